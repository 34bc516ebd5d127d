"""The learned policy:  policy.py speed | safe | swap PICTURE
policy.py fresh | compare   [NAME=MODEL.onnx ...]
"""

import sys
import time

import numpy as np
from flying import log_of, on_every_core
from markdown_table import heading, row
from matplotlib.figure import Figure

from oeclbf_ros.choices import MethodName
from oeclbf_ros.policy.environment import COLLISION, DRONES, Environment, episodes
from oeclbf_ros.policy.evaluation import evaluate
from oeclbf_ros.policy.model import Policy
from oeclbf_ros.results.score import score
from oeclbf_ros.scenario.generators import TASKS, generate
from oeclbf_ros.sim.flight import Flight
from oeclbf_ros.sim.runs import controllers_for

SEED, FLIGHTS = 820_000, {8: 5, 32: 2}  # nothing was trained or tuned on these


def speed():
    import torch

    from oeclbf_ros.policy.networks import HOVER
    from oeclbf_ros.policy.ppo import Learner
    from oeclbf_ros.policy.recipe import Recipe

    world, actions = Environment(128, episodes(128, 0), 0), np.full((128 * DRONES, 4), HOVER, "f4")
    began = time.perf_counter()
    for _ in range(5000):
        world.step(actions)
    heading("What", "A second")
    row(
        "Drone-steps of the environment, one core",
        f"{5000 * len(actions) / (time.perf_counter() - began):,.0f}",
    )
    for threads in (1, 2):
        torch.set_num_threads(threads)
        learner, began = Learner(Recipe()), time.perf_counter()
        while learner.done < 2_000_000:
            learner.improve()
        row(
            f"Samples of training 16x8, threads: {threads}",
            f"{learner.done / (time.perf_counter() - began):,.0f}",
        )


def _evaluated(model):
    return evaluate(Policy(model), 2000, 2**41)


def fresh(*models):
    """Ten times the episodes of a model's card, and none of those."""
    names, paths = zip(*(model.split("=") for model in models), strict=True)
    heading("Policy", "Distance, m", "Collisions a drone-minute", "Falls")
    for name, found in zip(names, on_every_core(_evaluated, paths), strict=True):
        row(name, f"{found['distance']:.3f}", f"{found['collisions']:.3f}", f"{found['falls']:.0f}")


def outcome(scenario):
    log = log_of(scenario)
    positions, stages = np.array(log.samples), log.stages()
    i, j = np.triu_indices(len(scenario.drones), 1)
    touching = np.linalg.norm(positions[:, i] - positions[:, j], axis=-1) < COLLISION
    return (
        np.mean([stage["to_slot"] for stage in stages]),
        (touching[1:] & ~touching[:-1]).sum(),
        (~score(scenario, positions).safe).sum(),
        positions[..., 0].size * scenario.vehicle.dt / 60,
    )


def compare(*models):
    entries = {
        name: {"method": MethodName.LEARNED, "policy_model": path}
        for name, path in (m.split("=") for m in models)
    }
    entries |= {
        f"`{m.value}`": {"method": m}
        for m in (MethodName.LEARNED_SAFE, MethodName.OECLBF, MethodName.BVC)
    }
    for count, flights in FLIGHTS.items():
        heading(f"{count} drones", *TASKS, "Collisions a drone-minute", "Unsafe")
        for name, changes in entries.items():
            scenarios = [
                s.model_copy(update=changes)
                for task in TASKS
                for s in generate(f"{task}-{count}", flights, SEED)
            ]
            results = np.array(on_every_core(outcome, scenarios))
            _, collisions, unsafe, minutes = results.sum(axis=0)
            distances = (f"{d:.2f}" for d in results[:, 0].reshape(len(TASKS), -1).mean(axis=1))
            row(
                name,
                *distances,
                f"{collisions / minutes:.2f}",
                f"{unsafe:.0f} of {count * len(scenarios)}",
            )
        print()


def swap(picture):
    (scenario,) = generate("swap", 1, SEED)
    figure = Figure(figsize=(8.5, 3), layout="constrained")
    speeds, accelerations = (
        figure.add_subplot(1, 2, k, xlabel="time (s)", ylabel=unit)
        for k, unit in ((1, "speed (m/s)"), (2, "acceleration (m/s²)"))
    )
    slow = scenario.vehicle.model_copy(update={"max_speed": 1.0})
    for label, changes in {
        "learned": {"method": MethodName.LEARNED},
        "bvc": {"method": MethodName.BVC},
        "bvc at 1 m/s, as published": {"method": MethodName.BVC, "vehicle": slow},
    }.items():
        world = scenario.model_copy(update=changes)
        dt = world.vehicle.dt
        velocity = np.gradient(np.array(log_of(world, 11).samples), dt, axis=0)
        for axes, values in (
            (speeds, velocity),
            (accelerations, np.gradient(velocity, dt, axis=0)),
        ):
            sizes, times = np.linalg.norm(values, axis=-1), dt * np.arange(len(values))
            (line,) = axes.plot(times, sizes.mean(axis=1), label=label)
            axes.fill_between(
                times,
                sizes.min(axis=1),
                sizes.max(axis=1),
                color=line.get_color(),
                alpha=0.15,
                lw=0,
            )
            print(f"{label}: peak {sizes.max():.1f}")
    speeds.legend(frameon=False)
    figure.savefig(picture, dpi=110)


def safe():
    """How much of the flying the policy does under the filter."""

    def share(scenario):
        controllers = controllers_for(
            scenario.model_copy(update={"method": MethodName.LEARNED_SAFE})
        )
        flight = Flight(scenario, controllers)
        while not flight.log.finished:
            flight.step()
        scores = score(scenario, np.array(flight.log.samples))
        by_policy = sum(controller.steps_by_policy for controller in controllers)
        return (
            (~scores.safe).sum(),
            scores.success.mean(),
            scores.time.mean(),
            by_policy / flight.log.steps_under_way,
        )

    heading("Suite", "Unsafe", "Success", "Time, s", "Steps flown by the policy")
    for suite in ("swap", "forest"):
        results = np.array(on_every_core(share, generate(suite, 5, SEED)))
        _, success, seconds, by_policy = results.mean(axis=0)
        row(
            f"`{suite}`",
            f"{results[:, 0].sum():.0f} of 40",
            f"{success:.3f}",
            f"{seconds:.1f}",
            f"{by_policy:.0%}",
        )


if __name__ == "__main__":
    {part.__name__: part for part in (speed, safe, swap, fresh, compare)}[sys.argv[1]](
        *sys.argv[2:]
    )
