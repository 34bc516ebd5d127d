"""The exact barrier rows, which carry the guarantee.

The decision is x, the shift of the drone's stop in this step; x = 0 is braking. A barrier's value
h is the spare distance, in metres, between the braking path and one thing to avoid, along the
unit normal n of a plane that separates them. Its row keeps the new stop on this side:

    n . x <= (the path's lead over the stop along n) + approach * max(h, 0)

which is dh/dt >= -alpha h, step by step. No bound is negative, so braking satisfies every row.
"""

import math
from typing import NamedTuple

import numpy as np

from oeclbf_ros.compiled import kernel
from oeclbf_ros.core.broadcast import BODY, GUIDE, ID, LEAD, STRAY, TIME, VELOCITY
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.motion import effort, stop_of, stopping_time
from oeclbf_ros.core.perception.memory import FREE, SIDE, Memory, bit_offset, cell_of, centre_of
from oeclbf_ros.core.perception.neighbours import reach, unheard_steps
from oeclbf_ros.core.perception.scans import DX, DY, HIT, KIND, LENGTH, Rays
from oeclbf_ros.core.vectors import (
    UP,
    Array,
    Vec,
    add,
    between_segments,
    cross,
    dot,
    get,
    nearest_on_segment,
    norm,
    scale,
    stretch,
    sub,
    unit,
)

MOST_ROWS = 160
MOST_POINTS = 8192
# What a row stands for. A neighbour's row has that drone's id, from 0 up.
OBSTACLE, UNSEEN, FENCE, SVM, LYAPUNOV, SPEED, ACCELERATION = range(-1, -8, -1)
NAMES = ("acceleration", "speed", "lyapunov", "svm", "fence", "unseen", "obstacle")
# The names of the rows that bind in open space too; and of all that stand for no danger
OWN_LIMITS = frozenset(NAMES[label] for label in (LYAPUNOV, SPEED, ACCELERATION))
HARMLESS = OWN_LIMITS | {NAMES[SVM]}
BOUND, LABEL = 3, 4  # the columns of Rows.table after the normal
X, Y, MARGIN, SOURCE, NX, NY, SPARE = range(7)  # the columns of a list of points


class Path(NamedTuple):
    """A braking path: the points in whose hull the reference stays if it brakes now."""

    body: Vec
    guide: Vec
    lead: Vec
    stop: Vec
    stray: float
    stride: float  # m: the farthest that the stop can shift in one step


class Rows(NamedTuple):
    table: Array
    used: Array  # one number; above MOST_ROWS if rows were lost, and the drone must brake
    least: Array  # one number: the smallest h


def name_of(label: int) -> str:
    return NAMES[label] if label < 0 else f"drone {label}"


def empty_rows() -> Rows:
    return Rows(np.zeros((MOST_ROWS, 5)), np.zeros(1, np.int64), np.full(1, math.inf))


@kernel
def braking_path(e: Envelope, own: Array) -> Path:
    speed = effort(e, get(own, VELOCITY)) + e.push
    lead, stop = get(own, LEAD), stop_of(e, own)
    # Speeding up lengthens the run; turning swings it aside.
    longer = speed * stopping_time(e, speed) - effort(e, sub(stop, lead))
    stride = longer + e.push * stopping_time(e, speed)
    return Path(get(own, BODY), get(own, GUIDE), lead, stop, own[STRAY], stride)


@kernel
def append(rows: Rows, normal: Vec, bound: float, label: float) -> None:
    k = rows.used[0]
    rows.used[0] += 1
    if k < MOST_ROWS:
        rows.table[k, 0], rows.table[k, 1], rows.table[k, 2] = normal
        rows.table[k, BOUND], rows.table[k, LABEL] = bound, label


@kernel
def extent(path: Path, direction: Vec) -> float:
    rear = max(dot(path.body, direction), dot(path.guide, direction))
    return max(rear, dot(path.lead, direction), dot(path.stop, direction))


@kernel
def _barrier_row(
    e: Envelope, rows: Rows, path: Path, normal: Vec, spare: float, label: float
) -> None:
    bound = extent(path, normal) - dot(path.stop, normal) + e.approach * max(spare, 0.0)
    if not bound >= path.stride * norm(normal):  # else no step can reach it; NaN is passed on
        append(rows, normal, bound, label)


@kernel
def point_barrier(path: Path, x: float, y: float, margin: float) -> tuple[float, Vec]:
    """h = distance from the path to a point, less the margin; and n, towards the point."""
    point = (x, y, 0.0)
    a, b = stretch(path.body, 0.0), stretch(path.guide, 0.0)
    c, d = stretch(path.lead, 0.0), stretch(path.stop, 0.0)
    offset = sub(point, nearest_on_segment(c, d, point))
    if a != c or b != c:
        for start, end in ((a, b), (a, c), (a, d), (b, c), (b, d)):
            other = sub(point, nearest_on_segment(start, end, point))
            if dot(other, other) < dot(offset, offset):
                offset = other
    normal = unit(offset)
    return dot(point, normal) - extent(path, normal) - margin - path.stray, normal


@kernel
def gather_points(
    e: Envelope, m: Memory, rays: Rays, path: Path, radius: float, points: Array, remembers: bool
) -> int:
    """List every hit and unseen cell that a step can bring near; to `radius`, one hit a cell."""
    near = 1.5 * e.clearance + path.stray + path.stride
    x0, x1 = -extent(path, (-1.0, 0.0, 0.0)) - near, extent(path, (1.0, 0.0, 0.0)) + near
    y0, y1 = -extent(path, (0.0, -1.0, 0.0)) - near, extent(path, (0.0, 1.0, 0.0)) + near
    count, beams = 0, rays.beams
    if not (e.cone and remembers):  # a cone's hit has no one place; the memory holds its arc
        for k in range(len(beams)):
            length = beams[k, LENGTH]
            x, y = rays.x + length * beams[k, DX], rays.y + length * beams[k, DY]
            if beams[k, KIND] == HIT and x0 < x < x1 and y0 < y < y1:
                count = _list(points, count, x, y, e.body + e.noise + e.beam_gap * length, OBSTACLE)
    if not remembers:
        return count

    # A sparse sensor's map is all it has. A dense one's only backs up the latest scan, and noise
    # has already thickened its walls.
    margin = e.clearance if e.sweep else e.body
    i0, j0 = cell_of(e, m, x0, y0)
    i1, j1 = cell_of(e, m, x1, y1)
    rim = max(0, math.ceil((radius - near) / e.cell))
    for i in range(max(i0 - rim, 1), min(i1 + rim + 1, SIDE - 1)):
        for j in range(max(j0 - rim, 1), min(j1 + rim + 1, SIDE - 1)):
            mask = m.hits[i, j]
            if mask:
                x, y = centre_of(e, m, i, j)
                for bit in range(16):
                    if mask >> bit & 1:
                        dx, dy = bit_offset(bit)
                        count = _list(
                            points, count, x + dx * e.cell, y + dy * e.cell, margin, OBSTACLE
                        )
                        if not (i0 <= i <= i1 and j0 <= j <= j1):
                            break
            elif m.votes[i, j] != FREE and FREE in (
                m.votes[i - 1, j],
                m.votes[i + 1, j],
                m.votes[i, j - 1],
                m.votes[i, j + 1],
            ):
                x, y = centre_of(e, m, i, j)
                count = _list(points, count, x, y, margin, UNSEEN)
    return count


@kernel
def _list(points: Array, count: int, x: float, y: float, margin: float, source: int) -> int:
    if count < len(points):
        points[count, X], points[count, Y] = x, y
        points[count, MARGIN], points[count, SOURCE] = margin, source
    return count + 1


@kernel
def add_point_rows(e: Envelope, rows: Rows, path: Path, points: Array) -> None:
    """One row for the nearest point, then again for those that its plane does not shield.

    Reorders and overwrites `points`.
    """
    count = len(points)
    for k in range(count):
        spare, normal = point_barrier(path, points[k, X], points[k, Y], points[k, MARGIN])
        points[k, SPARE], points[k, NX], points[k, NY] = spare, normal[0], normal[1]
    while count:
        nearest = 0
        for k in range(count):
            if points[k, SPARE] < points[nearest, SPARE]:
                nearest = k
        spare, nx, ny = points[nearest, SPARE], points[nearest, NX], points[nearest, NY]
        rows.least[0] = min(rows.least[0], spare)
        if e.approach * spare > path.stride:
            return
        _barrier_row(e, rows, path, (nx, ny, 0.0), spare, points[nearest, SOURCE])
        # No part of the new path passes this plane, so a point a margin beyond it is safe too.
        plane = extent(path, (nx, ny, 0.0)) + e.approach * max(spare, 0.0) + path.stray
        kept = 0
        for k in range(count):
            depth = nx * points[k, X] + ny * points[k, Y] - points[k, MARGIN]
            if k != nearest and depth < plane and e.approach * points[k, SPARE] <= path.stride:
                for column in range(points.shape[1]):
                    points[kept, column] = points[k, column]
                kept += 1
        count = kept


@kernel
def add_fence_rows(e: Envelope, rows: Rows, path: Path) -> None:
    axes = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), UP)
    for axis in range(2 if e.planar else 3):
        for side, wall in ((1.0, e.fence_max[axis]), (-1.0, e.fence_min[axis])):
            normal = scale(axes[axis], side)
            spare = side * wall - extent(path, normal) - e.tracking - path.stray
            rows.least[0] = min(rows.least[0], spare)
            _barrier_row(e, rows, path, normal, spare, FENCE)


@kernel
def neighbour_barrier(e: Envelope, path: Path, other: Array, steps: int) -> tuple[float, Vec]:
    """h and n for a neighbour, where heights are squashed so that the downwash is a sphere.

    h is the gap between this path and all that the neighbour can have claimed since its message,
    less the separation. n is a unit vector in the squashed space.
    """
    velocity = get(other, VELOCITY)
    a, b = stretch(path.body, e.squash), stretch(path.stop, e.squash)
    c = stretch(get(other, BODY), e.squash)
    d = stretch(add(stop_of(e, other), velocity, steps * e.dt), e.squash)
    normal = unit(between_segments(a, b, c, d))
    return _span(e, path, other, steps, normal)[0] - e.separation, normal


@kernel
def _span(e: Envelope, path: Path, other: Array, steps: int, axis: Vec) -> tuple[float, float]:
    """The least and greatest of axis . (theirs - ours), over both drones' possible places."""
    forward = stretch(axis, e.squash)
    back, stray = scale(forward, -1.0), path.stray * norm(forward)
    least = -reach(e, other, steps, back) - extent(path, forward) - stray
    return least, reach(e, other, steps, forward) + extent(path, back) + stray


@kernel
def add_neighbour_rows(e: Envelope, rows: Rows, path: Path, own: Array, table: Array) -> None:
    cushion = 0.05 * e.separation  # kept in hand, so that h < 0 stays rare
    for k in range(len(table)):
        other = table[k]
        steps = unheard_steps(e, own[TIME], other)
        spare, normal = neighbour_barrier(e, path, other, steps)
        rows.least[0] = min(rows.least[0], spare)
        if spare >= 0:
            _barrier_row(e, rows, path, stretch(normal, e.squash), spare - cushion, other[ID])
            continue
        # The neighbour may already be as near as allowed. Shift only in directions that lead away
        # from every place where it can be: x . (theirs - ours) <= 0 at each corner of their box.
        gap = max(spare + e.separation, 0.0)
        left = unit(cross(UP, normal))
        above = cross(normal, left)
        append(rows, stretch(normal, e.squash), 0.0, other[ID])
        for aside in _span(e, path, other, steps, left):
            edge = add(scale(normal, gap), left, aside)
            if e.planar:
                append(rows, edge, 0.0, other[ID])
            else:
                for rise in _span(e, path, other, steps, above):
                    append(rows, stretch(add(edge, above, rise), e.squash), 0.0, other[ID])
        if gap == 0:  # it may be on any side
            for axis in (scale(normal, -1.0), left, scale(left, -1.0), above, scale(above, -1.0)):
                append(rows, axis, 0.0, other[ID])
