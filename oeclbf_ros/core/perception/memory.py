"""A drone's map: where beams have hit, and where they have found free space.

It is a square grid of fixed size that moves with the drone. A cell holds its hits as a 4 x 4 bit
mask, so a remembered point is good to an eighth of a cell.
"""

import math
from typing import NamedTuple

import numpy as np

from oeclbf_ros.compiled import direct, kernel
from oeclbf_ros.core.envelope import BLIND_RANGE, Envelope
from oeclbf_ros.core.perception.scans import DX, DY, HIT, KIND, LENGTH, NO_RETURN, UNKNOWN, Rays
from oeclbf_ros.core.vectors import Array

SIDE = 512  # cells
FREE = 2  # votes for a cell to count as seen free; a cone's no-return gives one, all else two
PINNED = 255  # in place of votes: a cone's near hit, which no-returns cannot erase
NEAR_HIT = 0.5  # m
CONE_RANGE = 2.0  # m past which a cone is too wide to say where its hit lies
CENTRE_BIT = 5
UNPLACED = 2**40  # the corner of a memory that is still empty
CORNER, EXTENT = 0, 2  # in Memory.frame


class Memory(NamedTuple):
    hits: Array  # uint16 masks
    votes: Array  # uint8
    room: Array  # uint8 cache of `room_at`; 0 where it must be computed again
    frame: Array  # the world cell of index (0, 0); then least and greatest index with a hit


def empty_memory() -> Memory:
    # The operating system backs zeros with real pages only where the drone goes.
    hits, votes, room = (np.zeros((SIDE, SIDE), kind) for kind in (np.uint16, np.uint8, np.uint8))
    return Memory(hits, votes, room, np.array([UNPLACED, UNPLACED, SIDE, SIDE, -1, -1]))


@kernel
def cell_of(e: Envelope, m: Memory, x: float, y: float) -> tuple[int, int]:
    return math.floor(x / e.cell) - m.frame[CORNER], math.floor(y / e.cell) - m.frame[CORNER + 1]


@kernel
def centre_of(e: Envelope, m: Memory, i: int, j: int) -> tuple[float, float]:
    return (i + m.frame[CORNER] + 0.5) * e.cell, (j + m.frame[CORNER + 1] + 0.5) * e.cell


@kernel
def bit_offset(bit: int) -> tuple[float, float]:
    """From the centre of a cell to one of its hits, in cells."""
    return ((bit >> 2) - 1.5) / 4, ((bit & 3) - 1.5) / 4


@kernel
def inside(i: int, j: int) -> bool:
    return 0 <= i < SIDE and 0 <= j < SIDE


@kernel
def ample_room(e: Envelope) -> float:
    """Distance from obstacles past which more makes no difference to guidance."""
    return e.clearance + e.separation * 0.7


@kernel
def room_at(e: Envelope, m: Memory, i: int, j: int) -> float:
    """Distance from a cell's centre to the nearest remembered hit, up to `ample_room`."""
    ample = ample_room(e)
    if not inside(i, j):
        return ample
    if m.room[i, j] == 0:
        least = (ample / e.cell) ** 2
        reach = int(ample / e.cell + 0.4)
        for a in range(max(i - reach, 0), min(i + reach + 1, SIDE)):
            for b in range(max(j - reach, 0), min(j + reach + 1, SIDE)):
                mask = m.hits[a, b]
                if mask:
                    for bit in range(16):
                        if mask >> bit & 1:
                            dx, dy = bit_offset(bit)
                            least = min(least, (a - i + dx) ** 2 + (b - j + dy) ** 2)
        m.room[i, j] = 1 + round(254 * math.sqrt(least) * e.cell / ample)
    return (m.room[i, j] - 1) * ample / 254


@kernel
def _set_hits(e: Envelope, m: Memory, i: int, j: int, mask: int) -> None:
    m.hits[i, j] = mask
    reach = int(ample_room(e) / e.cell + 0.4)
    for a in range(max(i - reach, 0), min(i + reach + 1, SIDE)):
        for b in range(max(j - reach, 0), min(j + reach + 1, SIDE)):
            m.room[a, b] = 0
    f = m.frame
    f[EXTENT], f[EXTENT + 1] = min(f[EXTENT], i), min(f[EXTENT + 1], j)
    f[EXTENT + 2], f[EXTENT + 3] = max(f[EXTENT + 2], i), max(f[EXTENT + 3], j)


def keep_centred(e: Envelope, m: Memory, x: float, y: float) -> None:
    """Move the grid when the drone nears its edge; what falls off is forgotten."""
    i, j = m.frame[CORNER:EXTENT].tolist()
    di, dj = math.floor(x / e.cell) - i - SIDE // 2, math.floor(y / e.cell) - j - SIDE // 2
    if max(abs(di), abs(dj)) < SIDE * 3 // 8:
        return
    m.frame[CORNER : CORNER + 2] += di, dj
    if i == UNPLACED:
        return
    for layer in (m.hits, m.votes, m.room):
        a, b = np.nonzero(layer)
        values = layer[a, b]
        layer[a, b] = 0
        kept = (a >= di) & (a < SIDE + di) & (b >= dj) & (b < SIDE + dj)
        if layer is not m.room:
            layer[a[kept] - di, b[kept] - dj] = values[kept]
    a, b = np.nonzero(m.hits)
    m.frame[EXTENT:] = (a.min(), b.min(), a.max(), b.max()) if len(a) else (SIDE, SIDE, -1, -1)


def forget_far_arcs(e: Envelope, m: Memory, x: float, y: float) -> None:
    """Turn cones' arcs, but for pinned and nearby ones, back into unseen space."""
    i, j = cell_of(e, m, x, y)
    a, b = np.nonzero(m.hits)
    far = (np.hypot(a - i, b - j) * e.cell > NEAR_HIT) & (m.votes[a, b] != PINNED)
    m.hits[a[far], b[far]] = 0
    m.room[m.room > 0] = 0


@kernel
def free_footprint(e: Envelope, m: Memory, x: float, y: float, radius: float) -> None:
    """Count the disc where a drone stands as seen."""
    i0, j0 = cell_of(e, m, x - radius, y - radius)
    i1, j1 = cell_of(e, m, x + radius, y + radius)
    for i in range(max(i0, 0), min(i1 + 1, SIDE)):
        for j in range(max(j0, 0), min(j1 + 1, SIDE)):
            cx, cy = centre_of(e, m, i, j)
            if (cx - x) ** 2 + (cy - y) ** 2 <= radius**2:
                m.votes[i, j] = max(m.votes[i, j], FREE)


@direct
@kernel
def remember(e: Envelope, m: Memory, rays: Rays) -> None:
    if e.cone:
        for beam in range(len(rays.beams)):
            if rays.beams[beam, KIND] != UNKNOWN:
                _remember_cone(e, m, rays, beam)
    else:
        _clear_beams(e, m, rays)
        _add_hits(e, m, rays)


@kernel
def _clear_beams(e: Envelope, m: Memory, rays: Rays) -> None:
    """Mark the cells that beams cross as seen, and drop the hits that they pass through."""
    beams, count = rays.beams, len(rays.beams)
    x0, y0 = rays.x / e.cell - m.frame[CORNER], rays.y / e.cell - m.frame[CORNER + 1]
    stride = max(1, int(0.02 / rays.spacing))  # denser beams would cross the same cells
    width = stride * rays.spacing
    for k in range(0, count, stride):
        dx, dy = beams[k, DX], beams[k, DY]
        length = min(beams[k, LENGTH] / e.cell, SIDE / 4)
        # A hit has gone only if the beams on both sides pass it too; one alone may just graze it.
        before, after = beams[(k - stride) % count, LENGTH], beams[(k + stride) % count, LENGTH]
        passed = (min(beams[k, LENGTH], before, after) - e.noise / 2) / e.cell - 0.25
        along = 0.0
        while along < length:
            x, y = x0 + along * dx, y0 + along * dy
            along += 0.7
            if not (0 <= x < SIDE and 0 <= y < SIDE):
                break
            i, j = int(x), int(y)
            m.votes[i, j] = FREE
            mask = kept = int(m.hits[i, j])
            if mask and along < passed + 1.4:
                for bit in range(16):
                    if mask >> bit & 1:
                        ox, oy = bit_offset(bit)
                        ox, oy = ox + i + 0.5 - x0, oy + j + 0.5 - y0
                        depth, aside = ox * dx + oy * dy, abs(ox * dy - oy * dx)
                        if 0 < depth < passed and aside < min(max(depth * width, 0.13), 0.4):
                            kept &= ~(1 << bit)
                if kept != mask:
                    _set_hits(e, m, i, j, kept)


@kernel
def _add_hits(e: Envelope, m: Memory, rays: Rays) -> None:
    beams = rays.beams
    for k in range(len(beams)):
        if beams[k, KIND] == HIT:
            x = (rays.x + beams[k, LENGTH] * beams[k, DX]) / e.cell - m.frame[CORNER]
            y = (rays.y + beams[k, LENGTH] * beams[k, DY]) / e.cell - m.frame[CORNER + 1]
            if 0 <= x < SIDE and 0 <= y < SIDE:
                i, j = int(x), int(y)
                bit = 1 << (4 * int(4 * (x - i)) + int(4 * (y - j)))
                if not m.hits[i, j] & bit:
                    _set_hits(e, m, i, j, int(m.hits[i, j]) | bit)


@kernel
def _remember_cone(e: Envelope, m: Memory, rays: Rays, beam: int) -> None:
    """A cone is empty up to its range, and the obstacle lies somewhere on the arc there."""
    dx, dy, length = rays.beams[beam, DX], rays.beams[beam, DY], rays.beams[beam, LENGTH]
    silent = rays.beams[beam, KIND] == NO_RETURN
    has_arc = not silent and length < CONE_RANGE
    clear = min(length, BLIND_RANGE if silent else CONE_RANGE) - e.noise - 0.5 * e.cell
    outer = length + 0.7 * e.cell if has_arc else clear
    cosine, aside = math.cos(e.cone / 2), outer * math.tan(e.cone / 2)
    ex, ey = rays.x + outer * dx, rays.y + outer * dy
    wx, wy = aside * abs(dy), aside * abs(dx)
    i0, j0 = cell_of(e, m, min(rays.x, ex - wx), min(rays.y, ey - wy))
    i1, j1 = cell_of(e, m, max(rays.x, ex + wx), max(rays.y, ey + wy))
    # The first pass blames the arc's cells not known to be free. If there are none, something
    # has moved in, and the second pass blames them all.
    for blame_all in (False, True):
        explained = not has_arc
        for i in range(max(i0, 0), min(i1 + 1, SIDE)):
            for j in range(max(j0, 0), min(j1 + 1, SIDE)):
                x, y = centre_of(e, m, i, j)
                x, y = x - rays.x, y - rays.y
                distance = math.sqrt(x * x + y * y)
                # Close by, a cone is narrower than a cell, and must still be able to blame one.
                leeway = (
                    0.0 if distance < clear else 0.02 * e.cell + 0.3 * e.cell**2 / (length + e.cell)
                )
                if x * dx + y * dy < cosine * distance - leeway or distance > outer + e.cell:
                    continue
                votes = m.votes[i, j]
                if distance < clear:
                    if not (silent and votes == PINNED):
                        m.votes[i, j] = min(votes + 1, FREE) if silent else FREE
                        if m.votes[i, j] == FREE and m.hits[i, j]:
                            _set_hits(e, m, i, j, 0)
                elif has_arc and (votes != FREE or blame_all):
                    explained = True
                    if abs(distance - length) <= 0.7 * e.cell:
                        m.votes[i, j] = PINNED if length < NEAR_HIT or votes == PINNED else 0
                        if not m.hits[i, j]:
                            _set_hits(e, m, i, j, 1 << CENTRE_BIT)
        if explained:
            return
