"""Distances to a scenario's obstacles, for checking and scoring."""

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from oeclbf_ros.scenario.schema import Circle, Scenario
from oeclbf_ros.settings import DOWNWASH


def moving(scenario: Scenario) -> list[Circle]:
    return [o for o in scenario.obstacles if isinstance(o, Circle) and o.path]


def standing(scenario: Scenario) -> Scenario:
    """Without the obstacles that move."""
    still = [o for o in scenario.obstacles if not (isinstance(o, Circle) and o.path)]
    return scenario.model_copy(update={"obstacles": still})


def centres(circle: Circle, times: ArrayLike) -> NDArray[np.float64]:
    """Where a moving circle is. Before t = 0 it waits at its centre."""
    corners = np.array([circle.circle, *(circle.path or ())])
    along = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    length = along[-1] or 1.0
    gone = length - abs(np.maximum(times, 0) * (circle.speed or 0) % (2 * length) - length)
    return np.stack([np.interp(gone, along, axis) for axis in corners.T], axis=-1)


def shapes(scenario: Scenario) -> tuple[NDArray[np.object_], NDArray[np.float64]]:
    """Each obstacle as a shape and a radius round it. A circle's shape is its centre."""
    obstacles = scenario.obstacles
    cores = [
        shapely.Point(o.circle) if isinstance(o, Circle) else shapely.Polygon(o.polygon)
        for o in obstacles
    ]
    radii = [o.radius if isinstance(o, Circle) else 0.0 for o in obstacles]
    return np.array(cores, dtype=object), np.array(radii)


def nearest_obstacle(
    scenario: Scenario, things: NDArray[np.object_]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """For each Shapely geometry, the distance to the nearest obstacle and that obstacle's index."""
    least, index = np.full(len(things), np.inf), np.full(len(things), -1)
    cores, radii = shapes(scenario)
    if len(cores):
        tree = shapely.STRtree(cores)
        # The nearest core need not be the nearest obstacle, but it bounds the search.
        (_, core), bound = tree.query_nearest(things, return_distance=True, all_matches=False)
        i, j = tree.query(things, "dwithin", bound - radii[core] + radii.max() + 1e-9)
        distances = shapely.distance(things[i], cores[j]) - radii[j]
        order = np.argsort(-distances)
        least[i[order]], index[i[order]] = distances[order], j[order]
    return least, index


def squashed(scenario: Scenario, positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """Heights scaled so that two drones touch, downwash included, at two radii."""
    return positions * np.array([1, 1, 2 * scenario.vehicle.radius / DOWNWASH])


def pairs_within(points: NDArray[np.float64], distance: float) -> NDArray[np.int64]:
    """Indices (2, n), with i < j, of the points that are horizontally this near."""
    flat = shapely.points(points[:, :2])
    pairs: NDArray[np.int64] = shapely.STRtree(flat).query(flat, "dwithin", distance)
    return pairs[:, pairs[0] < pairs[1]]
