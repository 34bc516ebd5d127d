"""Noticing things that move, from a drone's own scans.

A scan falls into *blobs*: runs of hits that lie close together. A blob has moved if part of it
stands where an earlier scan saw free space all round, which nothing still can do. Its velocity
comes from the like blob nearest to it in a recent scan, and is *doubtful* until it is confirmed.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from oeclbf_ros.compiled import allocating_kernel, direct, kernel
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.perception.scans import DX, DY, HIT, KIND, LENGTH, UNKNOWN, Rays
from oeclbf_ros.core.vectors import Array

PERIOD = 0.09  # s between the scans that are compared
RECENT, EARLIER = 0.25, 1.3  # s: the first scan gives the velocity; the second shows slow things
WIDEST = 1.2  # m; anything wider is taken to stand still
FASTEST = 2.5  # m/s
JOIN = 0.15  # m between two hits of one blob, beyond noise and the beams' spacing
ALIKE = 0.35  # share by which two views of one thing may differ in width
INTRUSION = 0.05  # m of free space round a hit that shows motion, beyond noise
HIDDEN, MISSED = 3.0, 0.5  # s that a mover coasts out of sight; or in sight, and not there
AGREE = 0.35  # m/s between two measurements of one velocity
DOUBT = 0.12  # m/s by which its velocity may be off
X, Y, RADIUS, VX, VY, SEEN_AT, DOUBTFUL = range(7)  # the columns of blobs and of movers
NO_MOVERS = np.zeros((0, 7))


class Look(NamedTuple):
    time: float
    rays: Rays
    blobs: Array


class Movers:
    """A sweeping sensor is too sparse to tell motion, and finds none."""

    def __init__(self, envelope: Envelope) -> None:
        self._e = envelope
        self._looks: deque[Look] = deque()
        self.table = NO_MOVERS

    def look(self, time: float, rays: Rays) -> None:
        looks = self._looks
        if self._e.sweep or (looks and 0 <= time - looks[-1].time < PERIOD):
            return
        while looks and not 0 <= time - looks[0].time < EARLIER:
            looks.popleft()
        for recent in reversed(looks):
            if time - recent.time >= RECENT:
                earliest = looks[0].rays
                break
        else:
            recent, earliest = Look(time, rays, NO_MOVERS), rays
        blobs, self.table = _track(self._e, time, rays, recent, earliest, self.table)
        looks.append(Look(time, rays, blobs))


@direct
@allocating_kernel
def _track(
    e: Envelope, time: float, rays: Rays, recent: Look, earliest: Rays, known: Array
) -> tuple[Array, Array]:
    """This scan's blobs, and the movers."""
    runs = _runs(e, rays)
    blobs, movers = np.zeros((len(runs), 7)), np.zeros((len(runs) + len(known), 7))
    for k, (first, nearest, last) in enumerate(runs):
        _outline(rays, first, nearest, last, blobs[k])
        blobs[k, SEEN_AT] = time
    count = 0
    for k, (first, _, last) in enumerate(runs):
        blob, mover = blobs[k], movers[count]
        owner, owners = _owner(known, blob)
        # A blob of two movers, or of part of one, has a false centre. Those movers coast.
        if owners and not known[owner, DOUBTFUL]:
            merged = owners > 1 and blob[RADIUS] > (1 + ALIKE) * known[owner, RADIUS]
            if merged or (blob[DOUBTFUL] and blob[RADIUS] < known[owner, RADIUS]):
                blob[DOUBTFUL] = True
                continue
        if not (
            _has_moved(e, rays, first, last, recent.rays)
            or _has_moved(e, rays, first, last, earliest)
        ):
            continue
        for column in range(len(blob)):
            mover[column] = blob[column]
        count += 1
        match = _earlier_self(e, recent.blobs, blobs, k)
        if match >= 0:
            _measure(mover, recent.blobs[match])
        elif owners and _are_alike(e, known[owner], blob):
            _measure(mover, known[owner])
        elif owners:
            mover[VX], mover[VY] = known[owner, VX], known[owner, VY]
        # A velocity is trusted once two measurements agree.
        if match < 0 or not owners or _change(mover, known[owner]) > AGREE:
            mover[DOUBTFUL] = True
    seen = count
    for old in known:
        age = time - old[SEEN_AT]
        due = old[X] + age * old[VX], old[Y] + age * old[VY]
        hidden = 0 <= age < (MISSED if _free_gap(e, rays, due) >= 0 else HIDDEN)
        for j in range(seen):
            hidden = hidden and _gap(old, movers[j]) >= 0
        if hidden:
            movers[count] = old
            movers[count, DOUBTFUL] = old[DOUBTFUL] or age > RECENT
            count += 1
    return blobs, movers[:count]


@kernel
def _outline(rays: Rays, first: int, nearest: int, last: int, blob: Array) -> None:
    """The circle that would give those hits. It is doubtful if something nearer hides an edge."""
    (ax, ay), (bx, by) = _end(rays, first), _end(rays, last)
    depth = rays.beams[nearest, LENGTH]
    # From close by, less than half of a round thing shows, and it looks narrower than it is.
    half_angle = min((last - first) % len(rays.beams) * rays.spacing / 2, 1.0)
    radius = (math.hypot(bx - ax, by - ay) + depth * rays.spacing) / 2 / math.cos(half_angle)
    dx, dy = (ax + bx) / 2 - rays.x, (ay + by) / 2 - rays.y
    outward = (depth + radius) / (math.hypot(dx, dy) + 1e-9)
    blob[X], blob[Y], blob[RADIUS] = rays.x + outward * dx, rays.y + outward * dy, radius
    blob[DOUBTFUL] = _is_partly_hidden(rays, first, -1) or _is_partly_hidden(rays, last, 1)


@kernel
def _owner(known: Array, blob: Array) -> tuple[int, int]:
    """The mover that is due nearest a blob, and how many are due within it."""
    owner, count, least = -1, 0, 0.0
    for k in range(len(known)):
        gap = _gap(known[k], blob)
        count += gap < 0
        if gap < least:
            owner, least = k, gap
    return owner, count


@kernel
def _earlier_self(e: Envelope, earlier: Array, blobs: Array, k: int) -> int:
    """The row of a whole earlier blob that has become blob k, or -1."""
    blob = blobs[k]
    row = _nearest(earlier, blob)
    if row < 0 or earlier[row, DOUBTFUL] or _nearest(blobs, earlier[row]) != k:
        return -1  # if another is nearer to it, that is the pillar which it came from behind
    return row if _are_alike(e, earlier[row], blob) else -1


@kernel
def _are_alike(e: Envelope, earlier: Array, blob: Array) -> bool:
    return bool(abs(earlier[RADIUS] - blob[RADIUS]) < ALIKE * blob[RADIUS] + e.noise)


@kernel
def _change(mover: Array, before: Array) -> float:
    return math.hypot(mover[VX] - before[VX], mover[VY] - before[VY])


@kernel
def _measure(mover: Array, before: Array) -> None:
    age = mover[SEEN_AT] - before[SEEN_AT]
    mover[VX], mover[VY] = (mover[X] - before[X]) / age, (mover[Y] - before[Y]) / age


@kernel
def _gap(mover: Array, blob: Array) -> float:
    """From a blob to the place that a mover's velocity has taken it to."""
    age = blob[SEEN_AT] - mover[SEEN_AT]
    dx, dy = mover[X] + age * mover[VX] - blob[X], mover[Y] + age * mover[VY] - blob[Y]
    return math.hypot(dx, dy) - blob[RADIUS] - mover[RADIUS] / 2 - JOIN / 2 - 2 * DOUBT * age


@kernel
def _is_partly_hidden(rays: Rays, edge: int, side: int) -> bool:
    beside = rays.beams[(edge + side) % len(rays.beams)]
    return bool(beside[KIND] == HIT and beside[LENGTH] < rays.beams[edge, LENGTH])


@kernel
def _has_moved(e: Envelope, rays: Rays, first: int, last: int, old: Rays) -> bool:
    """Whether a beam of the old scan went between two hits at the blob's edge, and on.

    One hit would not do, because a corner can stand unseen between two beams.
    """
    count = len(rays.beams)
    for edge, inward in ((first, 1), (last, -1)):
        outermost = _free_gap(e, old, _end(rays, edge))
        for k in range(1, (last - first) % count + 1 if outermost >= 0 else 0):
            gap = _free_gap(e, old, _end(rays, (edge + k * inward) % count))
            if gap < 0:
                break
            if gap != outermost:
                return True
    return False


@allocating_kernel
def _runs(e: Envelope, rays: Rays) -> list[tuple[int, int, int]]:
    """The first, nearest and last beam of each blob. The turn begins at a blob's edge."""
    beams, count = rays.beams, len(rays.beams)
    runs = [(0, 0, 0)][:0]
    start, first, nearest, last = -1, -1, -1, -1
    for turn in range(2 * count + 1):
        k = turn % count
        if beams[k, KIND] == UNKNOWN:
            continue
        joined = False
        if last >= 0 and beams[k, KIND] == HIT:
            (ax, ay), (bx, by) = _end(rays, last), _end(rays, k)
            allowed = JOIN + 2 * e.noise + 1.5 * beams[k, LENGTH] * rays.spacing
            joined = (bx - ax) ** 2 + (by - ay) ** 2 < allowed**2
        if joined:
            nearest, last = k if beams[k, LENGTH] < beams[nearest, LENGTH] else nearest, k
            continue
        if start >= 0 and last >= 0:
            (ax, ay), (bx, by), (cx, cy) = _end(rays, first), _end(rays, last), _end(rays, nearest)
            spread = max((bx - ax) ** 2 + (by - ay) ** 2, (cx - ax) ** 2 + (cy - ay) ** 2)
            if spread < WIDEST**2:
                runs.append((first, nearest, last))
        if start < 0 and (last >= 0 or beams[k, KIND] != HIT):
            start = turn
        elif start >= 0 and turn >= start + count:
            break
        first = nearest = last = k if beams[k, KIND] == HIT else -1
    return runs


@kernel
def _end(rays: Rays, beam: int) -> tuple[float, float]:
    length = rays.beams[beam, LENGTH]
    return rays.x + length * rays.beams[beam, DX], rays.y + length * rays.beams[beam, DY]


@kernel
def _free_gap(e: Envelope, rays: Rays, point: tuple[float, float]) -> int:
    """The beam before a point, if those on both sides passed right through a disc round it."""
    beams, count = rays.beams, len(rays.beams)
    x, y, margin = point[0] - rays.x, point[1] - rays.y, INTRUSION + 2 * e.noise
    distance, dx, dy = math.sqrt(x * x + y * y), beams[0, DX], beams[0, DY]
    if count < 3:
        return -1
    sense = 1.0 if dx * beams[1, DY] > dy * beams[1, DX] else -1.0
    middle = (sense * math.atan2(dx * y - dy * x, dx * x + dy * y)) % math.tau / rays.spacing
    half = 1 + min(INTRUSION / (distance + 1e-9), 1.0) / rays.spacing
    whole, passed = (count + 0.5) * rays.spacing > math.tau, 0
    for k in range(math.ceil(middle - half), math.floor(middle + half) + 1):
        if not (whole or 0 <= k < count):
            return -1
        if beams[k % count, KIND] != UNKNOWN:
            if beams[k % count, LENGTH] < distance + margin:
                return -1
            passed += 1
    return int(middle) if passed > half else -1


@kernel
def _nearest(blobs: Array, blob: Array) -> int:
    """The row of another scan's blob that is nearest, or -1 if nothing moves fast enough."""
    best, least = -1, math.inf
    for k in range(len(blobs)):
        distance = math.hypot(blobs[k, X] - blob[X], blobs[k, Y] - blob[Y])
        if distance < min(least, FASTEST * abs(blobs[k, SEEN_AT] - blob[SEEN_AT])):
            best, least = k, distance
    return best
