"""Does attention earn its place?  attention_study.py [FLIGHTS [MODEL]]

Each world is flown with every neighbour's scan. Beside each drone, controllers that choose scans in
other ways get the same observations, and start each step from the same reference. Then each way of
choosing flies the world by itself, for its outcome and cost.
"""

import math
import sys
import time

import numpy as np
from flying import on_every_core
from markdown_table import heading, row

from oeclbf_ros import Controller, Mode, Simulation, simulate
from oeclbf_ros.choices import Part
from oeclbf_ros.core.broadcast import BODY, STRAY
from oeclbf_ros.core.perception.attention import MOST_CHOSEN, OnnxAttention
from oeclbf_ros.results.score import score
from oeclbf_ros.scenario.generators import generate
from oeclbf_ros.training.demonstrations import RandomChoice

SEED = 900_000  # nothing was trained or tuned on these
SUITES = {"crowd": 1, "multiranger-crowd": 1, "rects-64": 0.25}  # and their share of the flights


class Nearest:
    def __init__(self, count):
        self.count = count

    def attend(self, nodes, ids):
        order = np.hypot(nodes[1:, 0], nodes[1:, 1]).argsort()[: self.count]
        return dict.fromkeys(ids, 1 / len(ids)), [ids[k] for k in order]


def controllers(scenario, way, model):
    made = []
    for k in range(len(scenario.drones)):
        choosers = {
            "all": Nearest(None),
            "nearest": Nearest(MOST_CHOSEN),
            "random": RandomChoice(k),
        }
        without = frozenset([Part.SHARED_SCANS] if way == "none" else [])
        made.append(
            Controller(scenario.settings(), k, without, choosers.get(way) or OnnxAttention(model))
        )
    return made


WAYS = ("all", "attention", "nearest", "random", "none")


def metered(controller, meter):
    """Count the scans read, and time all the work that neighbours' scans cause."""
    inner, add = controller.filter.take_shared_scans, controller.filter.mapper.add

    def timed(observation):
        began = time.perf_counter()
        inner(observation)
        meter["seconds"] += time.perf_counter() - began

    def counted(rays):
        meter["scans"] += 1
        add(rays)

    controller.filter.take_shared_scans, controller.filter.mapper.add = timed, counted


def errors(scenario, model):
    """By way of choosing, the mean distance of its command from that with all scans."""
    crews = {way: controllers(scenario, way, model) for way in WAYS}
    gaps = {way: [] for way in WAYS}
    world, under_way = Simulation(scenario), math.inf
    while under_way > len(scenario.drones) / 4 and world.time < scenario.duration:
        seen = world.observe()
        steps = {
            way: [c.step(o, d.goal) for c, o, d in zip(crew, seen, scenario.drones, strict=True)]
            for way, crew in crews.items()
        }
        under_way = sum(step.report.mode != Mode.ARRIVED for step in steps["all"])
        for way, crew in crews.items():
            for controller, step, flown in zip(crew, steps[way], steps["all"], strict=True):
                gaps[way].append(
                    math.dist(step.setpoint.lead_velocity, flown.setpoint.lead_velocity)
                )
                controller.senses.own[BODY:STRAY] = flown.message[BODY:STRAY]  # the same reference
        world.carry_out(steps["all"])
    return {way: np.mean(values) for way, values in gaps.items()}


def compare(scenario, model):
    figures = {}
    for way, error in errors(scenario, model).items():
        crew, meter = controllers(scenario, way, model), {"seconds": 0.0, "scans": 0}
        for controller in crew:
            metered(controller, meter)
        log = simulate(scenario, crew)
        scores, steps = score(scenario, np.array(log.samples)), len(log.samples) * len(crew)
        figures[way] = {key: total / steps for key, total in meter.items()} | {
            "error": error,
            "whole": np.mean(log.step_times),
            "settled": scores.settled.mean(),
            "time": scores.time.mean(),
        }
    return figures


def main(flights=6, model=None):
    heading(
        "Suite",
        "Scans of",
        "Scans a second",
        "Error, mm/s",
        "Less nearest's",
        "Settled",
        "Time, s",
        "Scans, µs",
        "Step, µs",
    )
    for suite, share in SUITES.items():
        scenarios = generate(suite, max(2, round(int(flights) * share)), SEED)
        results = on_every_core(compare, scenarios, model)

        def each(way, key, results=results):
            return np.array([result[way][key] for result in results])

        for way in WAYS:
            gain = 1e3 * (each(way, "error") - each("nearest", "error"))
            doubt = 2 * gain.std(ddof=1) / len(gain) ** 0.5
            row(
                f"`{suite}`",
                way,
                f"{each(way, 'scans').mean() / scenarios[0].vehicle.dt:.1f}",
                f"{1e3 * each(way, 'error').mean():.2f}",
                f"{gain.mean():+.2f} ± {doubt:.2f}" if way == "attention" else "",
                f"{each(way, 'settled').mean():.3f}",
                f"{each(way, 'time').mean():.2f}",
                f"{1e6 * each(way, 'seconds').mean():.1f}",
                f"{1e6 * each(way, 'whole').mean():.0f}",
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
