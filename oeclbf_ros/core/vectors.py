"""Geometry on 3-tuples, which compiled code keeps in registers."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from oeclbf_ros.compiled import kernel

Vec = tuple[float, float, float]
Array = NDArray[Any]
ZERO: Vec = (0.0, 0.0, 0.0)
UP: Vec = (0.0, 0.0, 1.0)


def plus(a: Sequence[float], b: Sequence[float], factor: float = 1.0) -> Vec:
    """`add` for plain Python, where a call into compiled code would cost more than the sum."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@kernel
def get(array: Array, start: int) -> Vec:
    return array[start], array[start + 1], array[start + 2]


@kernel
def put(array: Array, start: int, v: Vec) -> None:
    array[start], array[start + 1], array[start + 2] = v


@kernel
def add(a: Vec, b: Vec, factor: float) -> Vec:
    """a + factor * b"""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@kernel
def sub(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def scale(a: Vec, factor: float) -> Vec:
    return factor * a[0], factor * a[1], factor * a[2]


@kernel
def stretch(a: Vec, z_factor: float) -> Vec:
    return a[0], a[1], z_factor * a[2]


@kernel
def dot(a: Vec, b: Vec) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def norm(a: Vec) -> float:
    return math.sqrt(dot(a, a))


@kernel
def unit(a: Vec) -> Vec:
    """The direction of a; +x if it has none."""
    length = norm(a)
    return scale(a, 1 / length) if length > 1e-12 else (1.0, 0.0, 0.0)


@kernel
def turn(a: Vec, angle: float) -> Vec:
    """Rotate counter-clockwise about z."""
    c, s = math.cos(angle), math.sin(angle)
    return c * a[0] - s * a[1], s * a[0] + c * a[1], a[2]


@kernel
def nearest_on_segment(a: Vec, b: Vec, point: Vec) -> Vec:
    along = sub(b, a)
    fraction = dot(sub(point, a), along) / (dot(along, along) + 1e-30)
    return add(a, along, min(max(fraction, 0.0), 1.0))


@kernel
def between_segments(a: Vec, b: Vec, c: Vec, d: Vec) -> Vec:
    """The shortest vector from segment ab to segment cd."""
    u, v, w = sub(b, a), sub(d, c), sub(a, c)
    uu, uv, vv = dot(u, u), dot(u, v), dot(v, v)
    determinant = uu * vv - uv * uv
    fraction = (uv * dot(v, w) - vv * dot(u, w)) / determinant if determinant > 1e-18 else 0.0
    far = nearest_on_segment(c, d, add(a, u, min(max(fraction, 0.0), 1.0)))
    return sub(far, nearest_on_segment(a, b, far))
