"""Choosing whose scans to use, with a graph attention network in onnxruntime."""

import math
from typing import Protocol

import numpy as np

from oeclbf_ros.compiled import allocating_kernel, direct, kernel
from oeclbf_ros.core.broadcast import (
    FIXED,
    GOAL,
    ID,
    LANDMARKS,
    LANE,
    LANE_POINTS,
    LEAD,
    SECTORS,
    STANCE,
    VELOCITY,
)
from oeclbf_ros.core.envelope import BLIND_RANGE, Envelope
from oeclbf_ros.core.onnx_model import opening
from oeclbf_ros.core.perception.memory import FREE, Memory, cell_of, inside
from oeclbf_ros.core.vectors import Array, Vec, add, dot, get, norm, stretch, sub, unit
from oeclbf_ros.resources import attention_model

# A model's metadata names its format, and with it how many of the features it reads.
FORMAT, FEATURES = "oeclbf_attention_v2", 23
FORMATS = {FORMAT: FEATURES, "oeclbf_attention_v1": 7 + SECTORS}
NEWS = 7 + SECTORS  # the first feature about what a neighbour knows and this drone does not
WAY_POINTS, WAY_STEP = 10, 0.35  # along the way ahead, and s of flight between them
MOST_CHOSEN = 1


class Attention(Protocol):
    def attend(self, nodes: Array, ids: list[int]) -> tuple[dict[int, float], list[int]]:
        """Each neighbour's weight, and the ids of those whose scans are to be read."""


class OnnxAttention:
    """Raises InputError at once if the model file is missing or is not an attention model."""

    def __init__(self, model: str | None = None) -> None:
        with opening(attention_model(model), "attention", list(FORMATS)) as (session, found):
            self._session, self._features = session, FORMATS[found]
            weights = self.attend(np.ones((4, FEATURES), np.float32), [1, 2, 3])[0]
            if not all(map(math.isfinite, weights.values())):
                raise ValueError("it does not give one finite weight for each neighbour")

    def attend(self, nodes: Array, ids: list[int]) -> tuple[dict[int, float], list[int]]:
        """Chooses the heaviest. NaN is never chosen."""
        values = self._session.run(["weights"], {"nodes": nodes[:, : self._features]})[0].tolist()
        weights = dict(zip(ids, values, strict=True))
        worthy = [drone for drone in ids if weights[drone] >= 0]
        return weights, sorted(worthy, key=weights.__getitem__, reverse=True)[:MOST_CHOSEN]


@kernel
def goal_heading(own: Array) -> Vec:
    return unit(stretch(sub(get(own, GOAL), get(own, LEAD)), 0.0))


@allocating_kernel
def way_ahead(e: Envelope, own: Array) -> Array:
    """Evenly spaced points (x, y) along the drone's lane and on to its goal."""
    way, here, leg = np.empty((WAY_POINTS, 2)), get(own, LEAD), 0
    has_lane = own[STANCE] != FIXED
    for k in range(WAY_POINTS):
        left = WAY_STEP * e.speed
        while leg <= LANE_POINTS:
            corner = get(own, LANE + 3 * leg if has_lane and leg < LANE_POINTS else GOAL)
            length = norm(sub(corner, here))
            if length > left:
                here = add(here, sub(corner, here), left / length)
                break
            here, left, leg = corner, left - length, leg + 1
        way[k, 0], way[k, 1] = here[0], here[1]
    return way


@kernel
def relevance(e: Envelope, way: Array, x: float, y: float) -> float:
    """1 for a place on the next stretch of the way; less the farther aside or ahead it is."""
    most, width = 0.0, 2 * e.clearance + WAY_STEP * e.speed / 2
    for k in range(len(way)):
        squared = ((x - way[k, 0]) ** 2 + (y - way[k, 1]) ** 2) / width**2
        most = max(most, (1 - 0.7 * k / len(way)) / (1 + squared * squared))
    return most


@kernel
def _add_news(e: Envelope, m: Memory, way: Array, drone: Array, node: Array) -> None:
    """How near it is to the way ahead, and to the part of that not seen yet; and of its scan's
    hits, how relevant they are, and which are not remembered yet."""
    x, y, reach = drone[LEAD], drone[LEAD + 1], BLIND_RANGE if e.cone else e.sensor_range
    node[NEWS], node[NEWS + 1] = relevance(e, way, x, y), e.sweep > 0
    for k in range(len(way)):
        i, j = cell_of(e, m, way[k, 0], way[k, 1])
        nearness = 2 / (1 + ((x - way[k, 0]) ** 2 + (y - way[k, 1]) ** 2) / reach**2) ** 2
        node[NEWS + 2] += nearness / len(way)
        node[NEWS + 3] += nearness / len(way) * (inside(i, j) and m.votes[i, j] != FREE)
    i, j = cell_of(e, m, x, y)
    node[NEWS + 4] = inside(i, j) and m.votes[i, j] != FREE
    for start in range(LANDMARKS, LANDMARKS + 2 * SECTORS, 2):
        i, j = cell_of(e, m, drone[start], drone[start + 1])
        if inside(i, j):
            weight, new = relevance(e, way, drone[start], drone[start + 1]), m.hits[i, j] == 0
            node[NEWS + 5] += weight / 2
            node[NEWS + 6] += weight * new
            node[NEWS + 7] += new / SECTORS


@direct
@allocating_kernel
def describe(e: Envelope, m: Memory, own: Array, table: Array) -> tuple[Array, Array]:
    """The graph's nodes, this drone first, and the neighbours' ids.

    Features are in a frame with x towards this drone's goal, scaled by sensor range and speed
    limit: position, velocity, the way to the goal, a mark for this drone, and for each sector
    round this drone, how near to it that node's scan shows an obstacle. Then `_add_news`.
    """
    nodes = np.zeros((len(table) + 1, FEATURES), np.float32)
    here, ahead = get(own, LEAD), goal_heading(own)
    left, way = (-ahead[1], ahead[0], 0.0), way_ahead(e, own)
    for k in range(len(nodes)):
        drone = own if k == 0 else table[k - 1]
        offset, velocity = sub(get(drone, LEAD), here), get(drone, VELOCITY)
        to_goal = sub(get(drone, GOAL), get(drone, LEAD))
        goal_scale = max(norm(to_goal), e.sensor_range)
        for axis, direction in enumerate((ahead, left)):
            nodes[k, axis] = dot(offset, direction) / e.sensor_range
            nodes[k, 2 + axis] = dot(velocity, direction) / e.speed
            nodes[k, 4 + axis] = dot(to_goal, direction) / goal_scale
        nodes[k, 6] = k == 0
        _add_news(e, m, way, drone, nodes[k])
        for start in range(LANDMARKS, LANDMARKS + 2 * SECTORS, 2):
            hit = (drone[start] - here[0], drone[start + 1] - here[1], 0.0)
            nearness = 1 - norm(hit) / (2 * e.sensor_range)
            if nearness > 0:
                bearing = math.atan2(dot(hit, left), dot(hit, ahead))
                column = 7 + round(bearing * SECTORS / math.tau) % SECTORS
                nodes[k, column] = max(nodes[k, column], nearness)
    return nodes, table[:, ID].astype(np.int64)
