"""Measuring a policy on episodes that no training has drawn."""

from collections.abc import Callable

import numpy as np

from oeclbf_ros.core.vectors import Array
from oeclbf_ros.policy.environment import FALLS, Environment, episodes, figures

EPISODES = 200
SEED = 2**40  # beyond those that training accepts


def evaluate(
    policy: Callable[[Array], Array], count: int = EPISODES, seed: int = SEED
) -> dict[str, float]:
    """Each episode once and whole, with noise, and with the policy's mean action."""
    pool = episodes(count, seed)
    world, totals = Environment(count, pool, seed), np.zeros(5)
    for step in range(1, pool.ends.max() + 1):
        world.step(policy(world.observations))
        totals += world.worlds.totals[pool.ends[:, -1] == step].sum(axis=0)
    return figures(totals) | {"falls": float(totals[FALLS])}
