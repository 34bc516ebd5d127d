"""Shortest paths over the memory's cells. Space not yet seen counts as open."""

import heapq
import math
from typing import NamedTuple

import numpy as np

from oeclbf_ros.compiled import allocating_kernel, kernel
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.perception.memory import EXTENT, SIDE, Memory, cell_of, centre_of, room_at
from oeclbf_ros.core.vectors import Array, Vec

MOVES = ((1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, 1), (-1, -1), (1, -1))
GREED = 1.15  # weight of the A* heuristic: a much smaller search, for paths at most 15% longer
LONGEST = 1024  # cells of a route; a longer one is planned again from its end
Heap = list[tuple[float, int]]


class Scratch(NamedTuple):
    cost: Array
    parent: Array
    visit: Array  # the search that last reached a cell; one more once the cell is settled
    serial: Array


# Shared by all drones of a process: compiled code holds the GIL for a whole search.
SCRATCH = Scratch(
    np.zeros(SIDE**2), np.zeros(SIDE**2, np.int32), np.zeros(SIDE**2, np.int64), np.zeros(1, int)
)


@kernel
def comfort(e: Envelope) -> float:
    """The distance that a route keeps from obstacles where it can."""
    return e.clearance + 0.25 * e.separation


@kernel
def toll(discs: Array, x: float, y: float) -> float:
    """The extra cost per metre at a place, from discs (x, y, radius, cost) that cover it."""
    total = 0.0
    for k in range(len(discs)):
        if (x - discs[k, 0]) ** 2 + (y - discs[k, 1]) ** 2 < discs[k, 2] ** 2:
            total += discs[k, 3]
    return total


@allocating_kernel
def begin(e: Envelope, m: Memory, s: Scratch, start: Vec) -> Heap:
    i, j = cell_of(e, m, start[0], start[1])
    node = min(max(i, 0), SIDE - 1) * SIDE + min(max(j, 0), SIDE - 1)
    s.serial[0] += 2
    s.cost[node], s.parent[node], s.visit[node] = 0.0, -1, s.serial[0]
    return [(0.0, node)]


@allocating_kernel
def settle_next(s: Scratch, heap: Heap) -> int:
    """The cheapest cell not yet settled, or -1."""
    while heap:
        node = heapq.heappop(heap)[1]
        if s.visit[node] == s.serial[0]:
            s.visit[node] += 1
            return node
    return -1


@allocating_kernel
def expand(
    e: Envelope, m: Memory, s: Scratch, heap: Heap, node: int, discs: Array, goal: Vec, greed: float
) -> None:
    i, j = divmod(node, SIDE)
    here = room_at(e, m, i, j)
    for di, dj in MOVES:
        a, b = i + di, j + dj
        after = a * SIDE + b
        if not (0 <= a < SIDE and 0 <= b < SIDE) or s.visit[after] > s.serial[0]:
            continue
        x, y = centre_of(e, m, a, b)
        room = room_at(e, m, a, b)
        length = e.cell * (math.sqrt(2) if di and dj else 1.0)
        if room < e.passable and room <= here * 1.0001:
            continue  # a tight cell is open only on the way out of a tighter one
        if room + here < 1.15 * length:
            continue  # a wall may lie between the two
        if not (e.fence_min[0] < x < e.fence_max[0] and e.fence_min[1] < y < e.fence_max[1]):
            continue
        squeeze = max(0.0, (comfort(e) - room) / (comfort(e) - e.clearance))
        cost = s.cost[node] + length * (1 + squeeze + toll(discs, x, y))
        if s.visit[after] != s.serial[0] or cost < s.cost[after]:
            s.cost[after], s.parent[after], s.visit[after] = cost, node, s.serial[0]
            ahead = greed * math.sqrt((x - goal[0]) ** 2 + (y - goal[1]) ** 2)
            heapq.heappush(heap, (cost + ahead, after))


@kernel
def trace(e: Envelope, m: Memory, s: Scratch, node: int, points: Array) -> int:
    """Write the path to a settled cell, from the start on; returns its number of points."""
    count, back = 0, node
    while back >= 0:
        count, back = count + 1, s.parent[back]
    for k in range(count - 1, -1, -1):
        if k < len(points):
            points[k, 0], points[k, 1] = centre_of(e, m, node // SIDE, node % SIDE)
        node = s.parent[node]
    return min(count, len(points))


@allocating_kernel
def find_route(
    e: Envelope, m: Memory, s: Scratch, start: Vec, goal: Vec, discs: Array, points: Array
) -> int:
    """A* to the goal, or to the memory's edge if it lies beyond. 0 points if there is no way."""
    si, sj = cell_of(e, m, start[0], start[1])
    gi, gj = cell_of(e, m, goal[0], goal[1])
    beyond = not (0 < gi < SIDE - 1 and 0 < gj < SIDE - 1)
    # No shortest path goes far outside the box round all that is known.
    pad = comfort(e)
    for k in range(len(discs)):
        pad = max(pad, 2 * discs[k, 2])
    cells, f = int(pad / e.cell) + 2, m.frame[EXTENT:]
    i0, i1 = min(f[0], si, gi) - cells, max(f[2], si, gi) + cells
    j0, j1 = min(f[1], sj, gj) - cells, max(f[3], sj, gj) + cells
    near = 0.75 * e.cell
    if room_at(e, m, gi, gj) < e.clearance:
        near = max(near, 0.9 * e.tolerance)

    heap = begin(e, m, s, start)
    while True:
        node = settle_next(s, heap)
        if node < 0:
            return 0
        i, j = divmod(node, SIDE)
        x, y = centre_of(e, m, i, j)
        if math.hypot(x - goal[0], y - goal[1]) <= near:
            count = trace(e, m, s, node, points)
            if count < len(points):
                points[count, 0], points[count, 1] = goal[0], goal[1]
            return min(count + 1, len(points))
        if beyond and (min(i, j) == 0 or max(i, j) == SIDE - 1):
            return trace(e, m, s, node, points)
        if i0 <= i <= i1 and j0 <= j <= j1:
            expand(e, m, s, heap, node, discs, goal, GREED)
