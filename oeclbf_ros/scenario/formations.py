"""Where a swarm stands in each stage of a mission. Slots keep clear of each other's downwash."""

import functools
import itertools
import math

import numpy as np

from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.guidance.steering import berth
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.scenario.schema import Stage

LOWEST = 0.4  # m: no slot of a packing is nearer the floor
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


def standing_room(e: Envelope) -> float:
    """The least distance between slots at which drones settle without pushing each other."""
    return 1.02 * berth(e, 0.0)


def slots(e: Envelope, stage: Stage, count: int) -> Array:
    """For any stage but a swap, which keeps the slots of the stage before."""
    assert stage.at is not None
    if stage.shape is None:
        return packing(e, np.array(stage.at), count)
    return stage.at + _shape(stage.shape, count, max(stage.spacing, standing_room(e)), e.squash)


@functools.lru_cache(maxsize=16)
def _shape(shape: str, count: int, spacing: float, squash: float) -> Array:
    k = np.arange(count)
    if count == 1:
        return np.zeros((1, 3))
    if shape == "circle":
        angles, radius = math.tau * k / count, spacing / (2 * math.sin(math.pi / count))
        return radius * np.c_[np.cos(angles), np.sin(angles), 0 * k]
    if shape == "sphere":
        z = 1 - (2 * k + 1) / count
        ring, angles = np.sqrt(1 - z * z), GOLDEN_ANGLE * k
        points = np.c_[ring * np.cos(angles), ring * np.sin(angles), z]
        return points * spacing / least_distance(points * (1, 1, squash))
    side = math.ceil(count ** (1 / 2 if shape == "grid" else 1 / 3) - 1e-9)
    layer, place = np.divmod(k, side**2)
    points = spacing * np.c_[place % side, place // side, layer / min(1.0, squash)]
    return points - (points.min(axis=0) + points.max(axis=0)) / 2


def least_distance(points: Array) -> float:
    return min(np.linalg.norm(points[:k] - points[k], axis=1).min() for k in range(1, len(points)))


def packing(e: Envelope, goal: Array, count: int, apart: float | None = None) -> Array:
    """The sites nearest a goal, inside the fence, of a close packing of downwash ellipsoids.

    Fewer than `count` if the fence leaves no room.
    """
    apart = apart or standing_room(e)
    low = np.add(e.fence_min, (e.body, e.body, min(LOWEST, goal[2] - e.fence_min[2])))
    high = np.maximum(np.subtract(e.fence_max, e.body), goal)
    best, least = np.zeros((0, 3)), math.inf
    for sites in _lattices(count, 0.0 if e.planar else e.squash):
        places = goal + apart * sites
        places = places[((places >= np.minimum(low, goal)) & (places <= high)).all(axis=1)][:count]
        if len(places) == count and (total := np.linalg.norm(places - goal, axis=1).sum()) < least:
            best, least = places, total
    return best


@functools.lru_cache(maxsize=4)
def _lattices(count: int, squash: float) -> list[Array]:
    """Unit lattices, nearest site first, round a site, the middle of an edge, and a hollow."""
    reach = math.ceil(1.4 * math.sqrt(count)) + 1  # enough for one layer in a corner
    across, layers = range(-reach, reach + 1), math.ceil(count ** (1 / 3)) if squash else 0
    i, j, k = np.array(list(itertools.product(across, across, range(-layers, layers + 1)))).T
    row = math.sqrt(3) / 2
    sites = np.c_[i + (j + k) % 2 / 2, row * (j + k % 2 / 3), k * math.sqrt(2 / 3) / (squash or 1)]
    shifted = [sites - (*centre, 0) for centre in ((0, 0), (0.5, 0), (0.5, row / 3))]
    return [s[np.argsort(np.linalg.norm(s, axis=1).round(9), kind="stable")] for s in shifted]
