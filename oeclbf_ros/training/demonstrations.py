"""What each neighbour's scan would have been worth: the labels that the network learns from.

A scan is worth the cells that it would change in the drone's memory, each by its nearness to the
drone's way ahead. In flight only the neighbours' short messages are there to judge by.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from oeclbf_ros.compiled import kernel
from oeclbf_ros.core.broadcast import LEAD
from oeclbf_ros.core.controller import Controller
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.interface import Mode, Scan
from oeclbf_ros.core.perception.attention import (
    FEATURES,
    MOST_CHOSEN,
    describe,
    relevance,
    way_ahead,
)
from oeclbf_ros.core.perception.memory import (
    FREE,
    SIDE,
    Memory,
    cell_of,
    centre_of,
    empty_memory,
    remember,
)
from oeclbf_ros.core.perception.scans import read
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.scenario.generators import generate
from oeclbf_ros.sim.flight import Simulation

SUITES = ("rects-64", "crowd", "multiranger-crowd", "mixed", "multiranger-crowd")  # taken in turn
FIRST_SEED = 1_000_000  # far from the seeds that benchmarks use
SAMPLES, SAMPLE_PERIOD = 30, 0.35  # of each drone; s
MOST_NEIGHBOURS = 15
WINDOW = 60  # cells round the drone that count
FREE_WORTH = 0.2  # of a cell that is newly seen free, beside a new hit


class Demonstrations(NamedTuple):
    nodes: Array  # (samples, 1 + MOST_NEIGHBOURS, FEATURES), padded with zeros
    present: Array  # (samples, MOST_NEIGHBOURS)
    worths: Array  # the same shape


class RandomChoice:
    """Takes the network's place, so that no model is needed to make one."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def attend(self, nodes: Array, ids: list[int]) -> tuple[dict[int, float], list[int]]:
        chosen = self._random.permutation(ids)[:MOST_CHOSEN].tolist()
        return dict.fromkeys(ids, 1 / len(ids)), chosen


def demonstrate(flight: int, seed: int) -> tuple[int, Demonstrations]:
    (scenario,) = generate(SUITES[flight % len(SUITES)], 1, FIRST_SEED * (seed + 1) + flight)
    settings, count = scenario.settings(), len(scenario.drones)
    controllers = [Controller(settings, k, attention=RandomChoice(k)) for k in range(count)]
    simulation, scratch, samples = Simulation(scenario, controllers), empty_memory(), []
    scans: dict[int, Scan] = {}
    for _ in range(SAMPLES):
        for _ in range(round(SAMPLE_PERIOD / scenario.vehicle.dt)):
            observations = simulation.observe()
            scans |= {k: seen.scan for k, seen in enumerate(observations) if seen.scan}
            drones = zip(controllers, observations, simulation.goals, strict=True)
            steps = [controller.step(seen, goal) for controller, seen, goal in drones]
            simulation.carry_out(steps)
        arrived = [step.report.mode == Mode.ARRIVED for step in steps]
        under_way = [c for c, there in zip(controllers, arrived, strict=True) if not there]
        if len(under_way) < count / 4:
            break
        samples += [
            _sample(controller, scans, scratch)
            for controller in under_way
            if MOST_CHOSEN < len(controller.senses.neighbours.table) <= MOST_NEIGHBOURS
        ]
    return flight, _padded([sample for sample in samples if any(sample[1])])


def _sample(
    controller: Controller, scans: Mapping[int, Scan], scratch: Memory
) -> tuple[Array, list[float]]:
    e = controller.senses.envelope
    own = controller.senses.own
    memory = controller.filter.mapper.memory
    nodes, ids = describe(e, memory, own, controller.senses.neighbours.table)
    i, j = (
        min(max(index - WINDOW, 0), SIDE - 2 * WINDOW)
        for index in cell_of(e, memory, *own[LEAD : LEAD + 2])
    )
    window, way, worths = np.s_[i : i + 2 * WINDOW, j : j + 2 * WINDOW], way_ahead(e, own), []
    scratch.frame[:] = memory.frame
    for neighbour in ids.tolist():
        scratch.hits[window], scratch.votes[window] = memory.hits[window], memory.votes[window]
        if rays := read(scans[neighbour]):
            remember(e, scratch, rays)
        worths.append(_worth(e, memory, scratch, i, j, way))
    return nodes, worths


@kernel
def _worth(e: Envelope, before: Memory, after: Memory, i0: int, j0: int, way: Array) -> float:
    total = 0.0
    for i in range(i0, i0 + 2 * WINDOW):
        for j in range(j0, j0 + 2 * WINDOW):
            hit = (before.hits[i, j] > 0) != (after.hits[i, j] > 0)
            if hit or (after.votes[i, j] == FREE != before.votes[i, j]):
                x, y = centre_of(e, before, i, j)
                total += relevance(e, way, x, y) * (1.0 if hit else FREE_WORTH)
    return total


def _padded(samples: list[tuple[Array, list[float]]]) -> Demonstrations:
    nodes = np.zeros((len(samples), 1 + MOST_NEIGHBOURS, FEATURES), np.float32)
    worths = np.full((len(samples), MOST_NEIGHBOURS), -1, np.float32)
    for k, (graph, worth) in enumerate(samples):
        nodes[k, : len(graph)], worths[k, : len(worth)] = graph, worth
    return Demonstrations(nodes, worths >= 0, worths.clip(0))
