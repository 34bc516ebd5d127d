"""`oeclbf train policy`: progress, learning curves, checkpoints, and the model with its card."""

import csv
import json
import time
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from oeclbf_ros.errors import InputError
from oeclbf_ros.outputs import resumable
from oeclbf_ros.policy.environment import figures
from oeclbf_ros.policy.evaluation import EPISODES, evaluate
from oeclbf_ros.policy.model import Policy
from oeclbf_ros.policy.networks import Network
from oeclbf_ros.policy.observation import FORMAT, PERIOD, SIZE
from oeclbf_ros.policy.ppo import Learner
from oeclbf_ros.policy.recipe import Recipe
from oeclbf_ros.progress import progress_bar
from oeclbf_ros.resources import digest
from oeclbf_ros.training.onnx_export import export

MODEL, CARD, CHECKPOINT, CURVES = "policy.onnx", "policy.md", "checkpoint.pt", "curves"
POINTS = 50  # of the curves; each is a checkpoint too
LONGEST_UNSAVED = 120.0  # s
TITLES = {
    "reward": "reward a second",
    "distance": "m from the goal",
    "collisions": "collisions a drone-minute",
    "falls": "falls a drone-minute",
}
Curve = list[dict[str, float]]


def train_policy(out: Path | None, recipe: Recipe, threads: int | None, command: str) -> None:
    if threads:
        torch.set_num_threads(threads)
    with resumable(out, "policy", json.dumps(recipe._asdict())) as folder:
        learner, curve = _restore(recipe, folder / CHECKPOINT)
        _learn(learner, curve, folder)
        device = learner.policy.device.type
        _export(learner.actor.cpu(), folder / MODEL)
        card = _CARD.format(
            command=command,
            recipe=recipe,
            encoder=recipe.encoder.value,
            size=sum(parameter.numel() for parameter in learner.actor.parameters()),
            digest=digest(folder / MODEL),
            device=f"{device}, threads: {torch.get_num_threads()}",
            minutes=curve[-1]["seconds"] / 60,
            rate=curve[-1]["samples"] / curve[-1]["seconds"],
            episodes=EPISODES,
            **evaluate(Policy(str(folder / MODEL))),
        )
        (folder / CARD).write_text(card, "utf-8")
    print(card[card.index("| Distance") :], f"Model, card and curves: {folder}", sep="\n")
    print(f"To fly it, set policy_model: {folder.absolute() / MODEL}")


def _export(actor: Network, path: Path) -> None:
    # The graph may store two equal numbers as one, so its limits are named here.
    limits = {"reach": str(float(actor.reach)), "ceiling": str(float(actor.ceiling))}
    names, rows = ("observations", "motors"), ("drones", "drones")
    export(actor, torch.zeros(2, SIZE), path, {"format": FORMAT, **limits}, names, rows)


def _restore(recipe: Recipe, checkpoint: Path) -> tuple[Learner, Curve]:
    if not checkpoint.exists():
        return Learner(recipe), []
    try:
        saved = torch.load(checkpoint, "cpu", weights_only=True)
        learner = Learner(recipe, int(saved["curve"][-1]["samples"]))
        learner.policy.load_state_dict(saved["weights"])
        learner.policy.optimizer.load_state_dict(saved["optimiser"])
    except Exception as error:  # unpickling raises many kinds
        raise InputError(f"{checkpoint}: unreadable ({error}); remove it to start again") from None
    return learner, saved["curve"]


def _save(learner: Learner, curve: Curve, folder: Path) -> None:
    state = {
        "weights": learner.policy.state_dict(),
        "optimiser": learner.policy.optimizer.state_dict(),
    }
    torch.save({**state, "curve": curve}, draft := folder / "checkpoint.new")
    draft.replace(folder / CHECKPOINT)
    with (folder / f"{CURVES}.csv").open("w", newline="") as file:
        csv.writer(file).writerows([list(curve[0]), *(point.values() for point in curve)])


def _learn(learner: Learner, curve: Curve, folder: Path) -> None:
    total, totals = learner.recipe.samples, learner.environment.worlds.totals
    with progress_bar() as bar:
        task = bar.add_task("training", total=total, completed=learner.done)
        while learner.done < total:
            began, until, rewards = time.monotonic(), min(learner.done + total / POINTS, total), []
            while learner.done < until and time.monotonic() - began < LONGEST_UNSAVED:
                rewards.append(learner.improve())
                bar.update(task, completed=learner.done)
            seconds = time.monotonic() - began + (curve[-1]["seconds"] if curve else 0.0)
            reward = float(np.mean(rewards)) / PERIOD
            point = {"samples": learner.done, "seconds": seconds, "reward": reward}
            point |= figures(totals.sum(axis=0))
            totals[:] = 0
            curve.append(point)
            _save(learner, curve, folder)
            listed = ", ".join(f"{point[key]:.3f} {title}" for key, title in TITLES.items())
            print(f"{learner.done / 1e6:6.1f} M samples, {seconds:.0f} s: {listed}", flush=True)
    _draw(curve, folder / f"{CURVES}.png")


def _draw(curve: Curve, path: Path) -> None:
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    for k, (key, title) in enumerate(TITLES.items(), 1):
        axes = figure.add_subplot(2, 2, k, title=title, xlabel="million samples")
        axes.plot([p["samples"] / 1e6 for p in curve], [p[key] for p in curve])
        axes.set_yscale("symlog", linthresh=0.1 if key in ("collisions", "falls") else 2.0)
    figure.savefig(path)


_CARD = """\
# Swarm policy: {encoder}, {recipe.own_width} by {recipe.neighbour_width}

A drone's state and its six nearest neighbours in, four motor thrusts out, at 100 Hz. It has no
guarantee, sees no obstacles, knows nothing of downwash, and has flown in our simulator alone.

| | |
|---|---|
| Command | `{command}` |
| Input `observations` | float32 (drones, 54); `policy/observation.py` defines it |
| Output `motors` | float32 (drones, 4): -1 is no thrust, and 1 is 0.12 N |
| Size | {size} parameters |
| Training | PPO on {recipe.samples:,} samples, in {minutes:.1f} minutes ({rate:,.0f} a second; {device}) |
| SHA-256 | `{digest}` |

On {episodes} fresh episodes of eight drones:

| Distance from the goal, m | Collisions a drone-minute | Falls |
|---|---|---|
| {distance:.3f} | {collisions:.3f} | {falls:.0f} |
"""  # noqa: E501
