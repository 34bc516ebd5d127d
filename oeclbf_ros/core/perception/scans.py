"""Reading a scan as REP 117 defines it."""

import math
from typing import NamedTuple

import numpy as np

from oeclbf_ros.compiled import direct, kernel
from oeclbf_ros.core.broadcast import LANDMARKS, NOWHERE, SCAN_POSE, SCAN_TIME, SECTORS
from oeclbf_ros.core.interface import Scan
from oeclbf_ros.core.vectors import Array

UNKNOWN, NO_RETURN, HIT = 0.0, 1.0, 2.0
DX, DY, LENGTH, KIND = range(4)  # the columns of Rays.beams


class Rays(NamedTuple):
    """A scan in the world frame. Each beam is free for LENGTH along (DX, DY)."""

    x: float
    y: float
    spacing: float  # rad
    beams: Array


def read(scan: Scan) -> Rays | None:
    """None if the scan says nothing: it is empty, malformed, or every beam is invalid."""
    start = scan.yaw + scan.angle_min
    finite = math.isfinite(scan.time + scan.x + scan.y + start + scan.angle_increment)
    if not (finite and scan.angle_increment and 0 <= scan.range_min < scan.range_max < math.inf):
        return None
    # Drivers write ranges as float32, so the limits are compared at that precision.
    ranges = np.ascontiguousarray(scan.ranges, dtype=np.float32)
    beams = np.empty((len(ranges), 4))
    limits = float(scan.range_min), float(scan.range_max)
    if not _classify(ranges, float(start), float(scan.angle_increment), limits, beams):
        return None
    return Rays(float(scan.x), float(scan.y), abs(float(scan.angle_increment)), beams)


def beam_ends(rays: Rays, kind: float, short_by: float = 0.0) -> Array:
    """The (x, y) of each beam of that kind."""
    beams = rays.beams[rays.beams[:, KIND] == kind]
    return (rays.x, rays.y) + (beams[:, LENGTH, None] - short_by) * beams[:, DX : DY + 1]


@direct
@kernel
def _classify(
    ranges: Array, start: float, increment: float, limits: tuple[float, float], beams: Array
) -> bool:
    shortest, longest = np.float32(limits[0]), np.float32(limits[1])
    dx, dy, c, s = math.cos(start), math.sin(start), math.cos(increment), math.sin(increment)
    usable = False
    for i, value in enumerate(ranges):
        length, kind = 0.0, UNKNOWN  # NaN, 0 and anything outside the limits
        if value == math.inf or value == longest:  # older drivers say "no return" by range_max
            length, kind = limits[1], NO_RETURN
        elif value == -math.inf:
            length, kind = limits[0], HIT
        elif shortest <= value < longest and value > 0:
            length, kind = value, HIT
        beams[i, DX], beams[i, DY], beams[i, LENGTH], beams[i, KIND] = dx, dy, length, kind
        dx, dy = c * dx - s * dy, s * dx + c * dy
        usable |= kind != UNKNOWN
    return usable


@direct
@kernel
def summarise(rays: Rays, time: float, yaw: float, state: Array) -> None:
    """Put the scan's pose, and the nearest hit in each sector, into the drone's message."""
    state[SCAN_TIME] = time
    state[SCAN_POSE], state[SCAN_POSE + 1], state[SCAN_POSE + 2] = rays.x, rays.y, yaw
    beams = rays.beams
    for sector in range(SECTORS):
        nearest, x, y = math.inf, NOWHERE, NOWHERE
        for i in range(sector * len(beams) // SECTORS, (sector + 1) * len(beams) // SECTORS):
            if beams[i, KIND] == HIT and beams[i, LENGTH] < nearest:
                nearest = beams[i, LENGTH]
                x, y = rays.x + nearest * beams[i, DX], rays.y + nearest * beams[i, DY]
        state[LANDMARKS + 2 * sector], state[LANDMARKS + 2 * sector + 1] = x, y
