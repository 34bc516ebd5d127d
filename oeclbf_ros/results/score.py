"""Scoring a flight from its true positions alone. Motion between samples counts as straight."""

from typing import Any, NamedTuple

import numpy as np
import shapely

from oeclbf_ros.core.vectors import Array
from oeclbf_ros.scenario.director import Director
from oeclbf_ros.scenario.geometry import (
    centres,
    moving,
    nearest_obstacle,
    pairs_within,
    squashed,
    standing,
)
from oeclbf_ros.scenario.schema import Scenario

AT_REST = 0.2  # m/s
BLOCK = 16  # samples for which near pairs are looked up at once


class Score(NamedTuple):
    """One value for each drone."""

    safe: Array
    success: Array  # safe, and within the tolerance of its goal at some time
    settled: Array  # safe, and resting there at the end
    time: Array  # s to its first arrival, or the scenario's duration
    spl: Array  # success times straight distance over distance flown
    peak_speed: Array  # m/s
    obstacle_gap: Array  # m: the least between its body and an obstacle
    drone_gap: Array  # m: the least between its downwash ellipsoid and another's; inf if far
    closest_sample: Array  # where drone_gap was least


def score(scenario: Scenario, positions: Array, given_at: Array | None = None) -> Score:
    """`positions` is (samples, drones, 3), one sample a control period.

    Arrival and SPL count from the sample at which each drone was given its goal.
    """
    radius, dt, tolerance = scenario.vehicle.radius, scenario.vehicle.dt, scenario.goal_tolerance
    positions = positions if len(positions) > 1 else positions[[0, 0]]
    paths = shapely.linestrings(positions[..., :2].swapaxes(0, 1))
    paths = shapely.simplify(paths, 1e-7, preserve_topology=False)
    obstacle_gap = nearest_obstacle(standing(scenario), paths)[0] - radius
    for circle in moving(scenario):
        offsets = positions[..., :2] - centres(circle, dt * np.arange(len(positions)))[:, None]
        passed = _least_between_samples(offsets).min(axis=0) - circle.radius - radius
        obstacle_gap = np.minimum(obstacle_gap, passed)
    separation, closest_sample = _separation(squashed(scenario, positions), 6 * radius)
    safe = (obstacle_gap >= 0) & (separation >= 2 * radius)
    if bounds := scenario.bounds:
        low, high = np.array(bounds.min) - 1e-3, np.array(bounds.max) + 1e-3
        safe &= ((positions >= low) & (positions <= high)).all(axis=(0, 2))

    distances = np.linalg.norm(positions - [drone.goal for drone in scenario.drones], axis=-1)
    near, steps = distances < tolerance, np.linalg.norm(np.diff(positions, axis=0), axis=-1)
    given_at = np.zeros(near.shape[1], int) if given_at is None else given_at
    sample = np.arange(len(near))[:, None]
    near &= sample >= given_at
    reached, arrival = near.any(axis=0), near.argmax(axis=0)
    flown = (steps * ((given_at <= sample) & (sample < arrival))[:-1]).sum(axis=0)
    straight = distances[given_at, np.arange(len(given_at))] - tolerance
    efficiency = np.where(flown > 0, straight / np.maximum(flown, 1e-9), 1.0)
    return Score(
        safe=safe,
        success=safe & reached,
        settled=safe & near[-1] & (steps[-1] < AT_REST * dt),
        time=np.where(reached, arrival * dt, scenario.duration),
        spl=(safe & reached) * efficiency,
        peak_speed=steps.max(axis=0) / dt,
        obstacle_gap=obstacle_gap,
        drone_gap=separation - 2 * radius,
        closest_sample=closest_sample,
    )


def stage_errors(scenario: Scenario, director: Director, positions: Array) -> list[dict[str, Any]]:
    dt, errors = scenario.vehicle.dt, []
    for stage, end, slots in zip(
        scenario.mission, director.ends, director.places[1:], strict=False
    ):
        if (last := round(end / dt)) < len(positions):
            second = positions[round((end - min(1.0, stage.duration)) / dt) : last + 1]
            errors.append({"task": stage.task, "to_slot": _mean_distance(second, slots)})
            if stage.at and not stage.shape:
                errors[-1]["to_goal"] = _mean_distance(second, np.array(stage.at))
    return errors


def _mean_distance(a: Array, b: Array) -> float:
    return float(np.linalg.norm(a - b, axis=-1).mean())


def _least_between_samples(offsets: Array) -> Array:
    start, motion = offsets[:-1], np.diff(offsets, axis=0)
    share = (-(start * motion).sum(-1) / ((motion**2).sum(-1) + 1e-18)).clip(0, 1)
    return np.linalg.norm(start + share[..., None] * motion, axis=-1)


def _separation(positions: Array, of_interest: float) -> tuple[Array, Array]:
    least, when = np.full(positions.shape[1], np.inf), np.zeros(positions.shape[1], int)
    for first in range(0, len(positions) - 1, BLOCK):
        block = positions[first : first + BLOCK + 1]
        travel = np.linalg.norm(block - block[0], axis=-1).max()
        i, j = pairs_within(block[0], of_interest + 2 * travel)
        distances = _least_between_samples(block[:, i] - block[:, j])
        drones, nearest = np.r_[i, j], np.tile(distances.min(axis=0), 2)
        np.minimum.at(least, drones, nearest)
        record = nearest == least[drones]
        when[drones[record]] = first + np.tile(distances.argmin(axis=0), 2)[record]
    return least, when
