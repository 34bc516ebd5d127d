"""What a step costs, in microseconds and in fits:  step_cost.py [steps|scale|bench|start|hour]

A *fit* is one `SVC(C=1e3, gamma=8).fit` on 64 samples of a scan, timed in the same run. Steps count
drones under way only. Run it on an idle computer.
"""

import json
import math
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from flying import command_seconds
from markdown_table import heading, row

from oeclbf_ros import Mode, Simulation, parse_scenario
from oeclbf_ros.choices import MethodName
from oeclbf_ros.scenario import generators
from oeclbf_ros.scenario.generators import generate
from oeclbf_ros.sim.flight import Flight
from oeclbf_ros.sim.runs import controllers_for

SEED = 700_000  # nothing was tuned on these


def fit_microseconds():
    """The median over the scans of a forest's drones, labelled as in the paper."""
    from sklearn.svm import SVC

    (forest,) = generate("forest", 1, SEED)
    world = forest.model_copy(update={"lidar": forest.lidar.model_copy(update={"beams": 64})})
    times = []
    for observation in Simulation(world).observe() * 40:
        ranges, angles = observation.scan.ranges, np.arange(64) * math.tau / 64
        samples = np.minimum(ranges, 4.0)[:, None] * np.c_[np.cos(angles), np.sin(angles)]
        began = time.perf_counter()
        SVC(C=1e3, gamma=8).fit(samples, np.isfinite(ranges))
        times.append(time.perf_counter() - began)
    return 1e6 * float(np.median(times))


def step_times(scenarios, longest=math.inf):
    """Of whole `step` calls, as a caller sees them."""
    times = []
    for scenario in scenarios:
        controllers = controllers_for(scenario)
        world, arrived = Simulation(scenario, controllers), False
        while not arrived and world.time < min(longest, scenario.duration):
            steps = []
            for controller, seen, goal in zip(
                controllers, world.observe(), world.goals, strict=True
            ):
                began = time.perf_counter()
                steps.append(controller.step(seen, goal))
                if steps[-1].report.mode != Mode.ARRIVED:
                    times.append(time.perf_counter() - began)
            world.carry_out(steps)
            arrived = all(step.report.mode == Mode.ARRIVED for step in steps)
    return 1e6 * np.array(times)


def crowded_forest(seed):
    """720 beams, and 15 neighbours that are always in range."""
    base = {
        "lidar": {**generators.CRAZYFLIE["lidar"], "beams": 720},
        "comms": {**generators.CRAZYFLIE["comms"], "range": 15.0},
    }
    return parse_scenario(generators.forest(np.random.default_rng(seed), base, 5, 16, 16))


def steps():
    fit, rects = fit_microseconds(), generate("rects-64", 4, SEED)
    paper = rects[0].model_copy(update={"method": MethodName.PAPER})
    heading("World", "Mean, µs", "Mean, fits", "99.9th percentile, µs", "in fits")
    for name, times in {
        "`rects-64`": step_times(rects),
        "`rects-64`, `--method paper`, first 3 s": step_times([paper], 3.0),
        "`forest`": step_times(generate("forest", 12, SEED)),
        "`forest`, 720 beams, 15 neighbours": step_times(
            map(crowded_forest, range(SEED, SEED + 4))
        ),
    }.items():
        mean, tail = times.mean(), np.percentile(times, 99.9)
        row(name, f"{mean:.0f}", f"{mean / fit:.3f}", f"{tail:.0f}", f"{tail / fit:.2f}")
    print(f"A fit took {fit:.0f} µs before, and {fit_microseconds():.0f} µs after.")


def megabytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def scale():
    """`rects-64` tiled, so that density and path lengths stay; each size in a new process."""
    heading("Drones", "µs a drone-step, simulator included", "Peak memory, MB")
    for tiles in (1, 2, 4, 8):
        subprocess.run([sys.executable, __file__, "tiled", str(tiles)], check=True)


def tiled(side):
    side, seconds, count = int(side), 0.0, 0
    for first in range(SEED, SEED + 4 if side == 1 else SEED + 1):
        world = {**generators.POINT, "obstacles": [], "drones": []}
        for k in range(side**2):
            tile = generators.rects(np.random.default_rng(first + k % 4), 64, 32, 4)
            shift = 4.6 * np.array([k % side, k // side, 0])
            world["obstacles"] += [
                {"polygon": (o["polygon"] + shift[:2]).tolist()} for o in tile["obstacles"]
            ]
            world["drones"] += [
                {
                    "name": f"{d['name']}_{k}",
                    **{key: (d[key] + shift).tolist() for key in ("start", "goal")},
                }
                for d in tile["drones"]
            ]
        scenario = parse_scenario(world)
        flight, began = Flight(scenario, controllers_for(scenario)), time.perf_counter()
        while flight.log.time < 6:
            flight.step()
            count += len(scenario.drones)
        seconds += time.perf_counter() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    row(64 * side**2, f"{1e6 * seconds / count:.0f}", f"{peak:.0f}")


def bench():
    fit = fit_microseconds()
    with tempfile.TemporaryDirectory() as folder:
        seconds = command_seconds("bench", "rects-64", "--jobs", 1, "--seed", SEED, "--out", folder)
        summaries = [json.loads(path.read_text()) for path in Path(folder).glob("*/summary.json")]
    every = sum(round(s["flight_time"] / 0.03) * 64 for s in summaries)
    under_way = sum(s["steps_under_way"] for s in summaries)
    heading("Whole process", "Drone-steps", "µs each", "Fits each")
    for name, count in (("every drone-step", every), ("charged to those under way", under_way)):
        row(
            f"{seconds:.1f} s, {name}",
            count,
            f"{1e6 * seconds / count:.0f}",
            f"{1e6 * seconds / count / fit:.3f}",
        )


def start():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "still.yaml"
        path.write_text("drones: [{name: cf1, start: [0, 0, 1], goal: [0, 0, 1]}]")
        sims = [command_seconds("sim", path, "--out", Path(folder) / str(k)) for k in range(6)]
    heading("Command", "Median of five, s")
    row("`oeclbf --help`", f"{np.median([command_seconds('--help') for _ in range(5)]):.2f}")
    row("`oeclbf sim` of a drone at its goal, to its exit", f"{np.median(sims[1:]):.2f}")


def hour():
    """Four drones in a forest, each with a new goal every eight seconds."""
    rng = np.random.default_rng(SEED)
    scenario = parse_scenario({**generators.forest(rng, {}, 5, 4, 16), "duration": 3600})
    flight = Flight(scenario, controllers_for(scenario), keep_flying=True)
    log, before = flight.log, (0.0, 0)
    heading("Minutes", "µs a step", "Memory, MB")
    while not log.finished:
        if flight.simulation.steps % 400 == 0:
            for k in range(4):
                side = 4.2 * rng.choice([-1.0, 1.0])
                flight.send(
                    k, (float(side), 2.0 * k - 3 + rng.uniform(-0.6, 0.6), rng.uniform(0.6, 2))
                )
        flight.step()
        if flight.simulation.steps % 30_000 == 0:
            mean = (log.seconds_under_way - before[0]) / (log.steps_under_way - before[1])
            before = log.seconds_under_way, log.steps_under_way
            row(f"to {log.time / 60:.0f}", f"{1e6 * mean:.0f}", f"{megabytes():.0f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (steps, scale, bench, start, hour, tiled)}
    parts[sys.argv[1]](*sys.argv[2:])
