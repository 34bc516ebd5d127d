"""Turning a sensor's ranges into the level scan, centred on the drone, that controllers read."""

import math

import numpy as np

from oeclbf_ros.core.envelope import BLIND_RANGE
from oeclbf_ros.core.interface import Scan
from oeclbf_ros.core.rotations import from_angles, heading
from oeclbf_ros.core.vectors import ZERO
from oeclbf_ros.settings import MULTIRANGER_CONE, Lidar
from oeclbf_ros.supervision.backend import Estimate, Ranges

FLOOR = 0.03  # m: a return from below this height is the floor's
LOWEST_CONE = 0.28  # m of height below which a Multi-ranger mostly sees the floor


def usable(scan: Ranges | Scan) -> bool:
    """False for a malformed scan, and for one of zeros or NaN, as from a missing deck."""
    header = scan.time + scan.angle_min + scan.angle_increment + scan.range_max
    if isinstance(scan, Ranges) and not abs(scan.time_increment) * len(scan.ranges) <= 1:
        return False
    sound = (
        math.isfinite(header)
        and 1e-6 < abs(scan.angle_increment) < 7
        and 0 <= scan.range_min < scan.range_max
    )
    ranges = scan.ranges
    inside = (ranges > 0) & (ranges >= scan.range_min) & (ranges <= np.float32(scan.range_max))
    return bool(sound and (inside | np.isinf(ranges)).any())


def levelled(raw: Ranges, lidar: Lidar, state: Estimate) -> Scan:
    """Apply the mount, the drone's tilt and its travel during the sweep; drop the floor's returns.

    Each beam goes to the nearest of the scan's even bearings, where the shortest one counts.
    """
    yaw, count = heading(state.rotation), np.arange(len(raw.ranges))
    tilt = from_angles(0.0, 0.0, -yaw) @ state.rotation
    angles = raw.angle_min + count * raw.angle_increment
    beams = np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    beams = beams @ (tilt @ from_angles(*lidar.mount[3:])).T
    velocity = np.array(state.velocity or ZERO) @ from_angles(0.0, 0.0, yaw)
    origins = tilt @ lidar.mount[:3] + np.outer(count * raw.time_increment, velocity)

    ranges = np.asarray(raw.ranges, np.float32)
    longest = np.float32(raw.range_max)
    empty = (ranges == math.inf) | (ranges == longest)
    hit = (ranges > 0) & (ranges >= np.float32(raw.range_min)) & (ranges < longest)
    lengths = np.where(hit, ranges, np.where(empty, raw.range_max, max(raw.range_min, 1e-3)))
    ends = origins + lengths[:, None] * beams
    heights = state.position[2] + ends[:, 2]
    on_floor = hit & (heights < FLOOR)
    if lidar.model == "multiranger":
        # A cone's lower edge may graze the floor. Far off, that is as good as no return.
        grazes = hit & (heights - math.sin(MULTIRANGER_CONE / 2) * lengths < FLOOR)
        empty |= grazes & (lengths > BLIND_RANGE + 0.1)
        on_floor = np.full(len(ranges), state.position[2] < LOWEST_CONE)
    known = (hit | empty | (ranges == -math.inf)) & ~on_floor

    bins = min(max(round(math.tau / abs(raw.angle_increment)), 4), 10_000)
    step = math.tau / bins
    first = math.remainder(math.atan2(beams[0, 1], beams[0, 0]), step) - step * (bins // 2)
    slots = np.rint((np.arctan2(ends[:, 1], ends[:, 0]) - first) / step).astype(int) % bins
    flat = np.minimum(np.hypot(ends[:, 0], ends[:, 1]), 0.999 * raw.range_max)
    result = np.full(bins, math.nan, np.float32)
    np.fmin.at(result, slots[known], np.where(empty, math.inf, flat)[known])
    x, y, _ = state.position
    return Scan(raw.time, x, y, yaw, first, step, 0.0, raw.range_max, result)
