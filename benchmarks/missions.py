"""The four tasks, and people walking through a flight:  missions.py tasks|people"""

import sys

import numpy as np
from flying import log_of, on_every_core
from markdown_table import heading, row

from oeclbf_ros import parse_scenario
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.results.score import score
from oeclbf_ros.scenario import generators
from oeclbf_ros.scenario.formations import packing
from oeclbf_ros.settings import DOWNWASH

TASK_SEED, PEOPLE_SEED = 810_000, 831_000  # nothing was tuned on these
# Pillars, people, and their speed
ROOMS = (0, 1, 0.5), (0, 1, 1.0), (0, 1, 1.5), (3, 1, 1.0), (3, 2, 1.0), (6, 4, 1.0)


def flown(scenario, seconds=None):
    log = log_of(scenario, seconds)
    return score(scenario, np.array(log.samples)), log.stages()


def tightest(scenario):
    """Mean distance from the goal in a close packing at the controller's margins; and at none."""
    e, goal, count = derive(scenario), np.array([0, 0, 5.0]), len(scenario.drones)
    width = 2 * scenario.vehicle.radius
    packings = (
        packing(e, goal, count, e.separation),
        packing(e._replace(squash=width / DOWNWASH), goal, count, width),
    )
    return [np.linalg.norm(places - goal, axis=1).mean() for places in packings]


def tasks(*suites):
    heading(
        "Suite",
        "Unsafe",
        "From slots, m",
        "Worst flight",
        "From the shared goal",
        "At the margins",
        "Touching",
    )
    for suite in suites or [f"{task}-{count}" for count in (8, 32) for task in generators.TASKS]:
        scenarios = generators.generate(suite, 20, TASK_SEED)
        results = on_every_core(flown, scenarios)
        first = 1 if suite.startswith("swap") else 0  # a swap's first stage only forms the shape
        errors = np.array([[stage["to_slot"] for stage in stages[first:]] for _, stages in results])
        shared = [
            stage["to_goal"] for _, stages in results for stage in stages if "to_goal" in stage
        ]
        packed = (
            [f"{d:.2f}" for d in (np.mean(shared), *tightest(scenarios[0]))] if shared else [""] * 3
        )
        drones = 20 * len(scenarios[0].drones)
        unsafe = f"{sum((~scores.safe).sum() for scores, _ in results)} of {drones}"
        row(
            f"`{suite}`",
            unsafe,
            f"{errors.mean():.3f}",
            f"{errors.mean(axis=1).max():.2f}",
            *packed,
        )


def people():
    heading(
        "Pillars", "People", "Their speed, m/s", "Unsafe", "Least gap, cm", "Reached their goals"
    )
    for pillars, count, speed in ROOMS:
        scenarios = [
            parse_scenario(
                {
                    **generators.people(np.random.default_rng(seed), speed, count, pillars),
                    "seed": seed,
                }
            )
            for seed in range(PEOPLE_SEED, PEOPLE_SEED + 100)
        ]
        scores = [scores for scores, _ in on_every_core(flown, scenarios, 20)]
        safe, gaps, reached = (
            np.concatenate([getattr(s, key) for s in scores])
            for key in ("safe", "obstacle_gap", "success")
        )
        row(
            pillars,
            count,
            speed,
            f"{(~safe).sum()} of {len(safe)}",
            f"{100 * gaps.min():.0f}",
            reached.sum(),
        )


if __name__ == "__main__":
    {"tasks": tasks, "people": people}[sys.argv[1]](*sys.argv[2:])
