"""Choosing whose scans to use, with a graph attention network in onnxruntime."""

import functools
import math
from pathlib import Path
from typing import Protocol

import numpy as np
import onnxruntime

from oeclbf_ros.compiled import allocating_kernel, direct, kernel
from oeclbf_ros.core.broadcast import GOAL, ID, LANDMARKS, LEAD, SECTORS, VELOCITY
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.vectors import Array, Vec, dot, get, norm, stretch, sub, unit
from oeclbf_ros.errors import InputError
from oeclbf_ros.resources import attention_model

FORMAT = "oeclbf_attention_v1"  # in the model's metadata; names the meaning of the features
FEATURES = 7 + SECTORS
MOST_CHOSEN = 2
_MEND = "remove attention_model to use the shipped one, or make one with `oeclbf train attention`"


class Attention(Protocol):
    def attend(self, nodes: Array, ids: list[int]) -> tuple[dict[int, float], list[int]]:
        """Each neighbour's weight, and the ids of those whose scans are to be read."""


class OnnxAttention:
    """Raises InputError at once if the model file is missing or is not an attention model."""

    def __init__(self, model: str | None = None) -> None:
        path = attention_model(model)
        if not path.is_file():
            raise InputError(f"attention_model: there is no file {path}; {_MEND}")
        self._session = _open(path, path.stat().st_mtime_ns)

    def attend(self, nodes: Array, ids: list[int]) -> tuple[dict[int, float], list[int]]:
        """Chooses the heaviest few of those with an even share or more. NaN is never chosen."""
        values = self._session.run(["weights"], {"nodes": nodes})[0].tolist()
        weights = dict(zip(ids, values, strict=True))
        worthy = [drone for drone in ids if weights[drone] * len(ids) >= 0.999]
        return weights, sorted(worthy, key=weights.__getitem__, reverse=True)[:MOST_CHOSEN]


@functools.lru_cache(maxsize=4)
def _open(path: Path, _modified: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        found = session.get_modelmeta().custom_metadata_map.get("format")
        if found != FORMAT:
            raise ValueError(f"its format is {found}, not {FORMAT}")
        weights = session.run(["weights"], {"nodes": np.ones((4, FEATURES), np.float32)})[0]
        if weights.shape != (3,) or not np.isfinite(weights).all():
            raise ValueError("it does not give one finite weight for each neighbour")
    except Exception as error:  # onnxruntime's errors share no other base class
        raise InputError(
            f"attention_model: {path} is no attention model ({error}); {_MEND}"
        ) from None
    return session


@kernel
def goal_heading(own: Array) -> Vec:
    return unit(stretch(sub(get(own, GOAL), get(own, LEAD)), 0.0))


@direct
@allocating_kernel
def describe(e: Envelope, own: Array, table: Array) -> tuple[Array, Array]:
    """The graph's nodes, this drone first, and the neighbours' ids.

    Features are in a frame with x towards this drone's goal, scaled by sensor range and speed
    limit: position, velocity, the way to the goal, a mark for this drone, and for each sector
    round this drone, how near to it that node's scan shows an obstacle.
    """
    nodes = np.zeros((len(table) + 1, FEATURES), np.float32)
    here, ahead = get(own, LEAD), goal_heading(own)
    left = (-ahead[1], ahead[0], 0.0)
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
        for start in range(LANDMARKS, LANDMARKS + 2 * SECTORS, 2):
            hit = (drone[start] - here[0], drone[start + 1] - here[1], 0.0)
            nearness = 1 - norm(hit) / (2 * e.sensor_range)
            if nearness > 0:
                bearing = math.atan2(dot(hit, left), dot(hit, ahead))
                column = 7 + round(bearing * SECTORS / math.tau) % SECTORS
                nodes[k, column] = max(nodes[k, column], nearness)
    return nodes, table[:, ID].astype(np.int64)
