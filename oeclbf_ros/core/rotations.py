"""Attitudes. A matrix turns body vectors into world vectors; a quaternion is (x, y, z, w)."""

import math
from collections.abc import Sequence

import numpy as np

from oeclbf_ros.core.vectors import Array

Quaternion = tuple[float, float, float, float]


def from_quaternion(quaternion: Sequence[float]) -> Array:
    x, y, z, w = quaternion
    return np.array(
        [
            (1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
            (2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
            (2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
        ]
    )


def to_quaternion(rotation: Array) -> Quaternion:
    (a, b, c), (d, e, f), (g, h, i) = rotation.tolist()
    # Each row is the quaternion times one of its own parts; the largest is the best conditioned.
    rows = (
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    )
    x, y, z, w = rows[max(range(4), key=lambda k: rows[k][k])]
    size = math.hypot(x, y, z, w)
    return x / size, y / size, z / size, w / size


def from_angles(roll: float, pitch: float, yaw: float) -> Array:
    """About the fixed x, y and z axes in turn, as in REP 103."""
    rotation = np.eye(3)
    for axis, angle in zip(np.eye(3), (roll, pitch, yaw), strict=True):
        rotation = from_quaternion((*axis * math.sin(angle / 2), math.cos(angle / 2))) @ rotation
    return rotation


def to_angles(rotation: Array) -> tuple[float, float, float]:
    pitch = -math.asin(min(max(rotation[2, 0], -1.0), 1.0))
    return math.atan2(rotation[2, 1], rotation[2, 2]), pitch, heading(rotation)


def heading(rotation: Array) -> float:
    return math.atan2(rotation[1, 0], rotation[0, 0])


def level(yaw: float) -> Quaternion:
    return 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)
