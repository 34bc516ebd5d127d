"""Following a route: checking that it is still open, and picking the point to aim at."""

import math
from typing import NamedTuple

import numpy as np

from oeclbf_ros.compiled import allocating_kernel, direct, kernel
from oeclbf_ros.core.broadcast import LANE, LANE_POINTS, LEAD
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.guidance.search import LONGEST, Scratch, comfort, find_route, toll
from oeclbf_ros.core.perception.memory import CORNER, Memory, cell_of, room_at
from oeclbf_ros.core.vectors import Array, Vec, add, get, norm, put, stretch, sub

COUNT, NEAREST, AIM = range(3)  # in Route.cursor
STRAIGHT, DETOUR, NO_WAY = range(3)
NO_DISCS = np.zeros((0, 4))


class Route(NamedTuple):
    points: Array  # (n, 2)
    cursor: Array  # how many points there are; the one nearest the drone; the one it aims at


def empty_route() -> Route:
    return Route(np.zeros((LONGEST, 2)), np.zeros(3, np.int64))


@kernel
def room_between_cells(e: Envelope, m: Memory, x: float, y: float) -> float:
    u, v = x / e.cell - m.frame[CORNER] - 0.5, y / e.cell - m.frame[CORNER + 1] - 0.5
    i, j = math.floor(u), math.floor(v)
    u, v = u - i, v - j
    low = (1 - v) * room_at(e, m, i, j) + v * room_at(e, m, i, j + 1)
    high = (1 - v) * room_at(e, m, i + 1, j) + v * room_at(e, m, i + 1, j + 1)
    return (1 - u) * low + u * high


@kernel
def open_share(e: Envelope, m: Memory, discs: Array, a: Vec, b: Vec, need: float) -> float:
    """How much of the line from a to b keeps `need` from obstacles and enters no new disc."""
    length = math.hypot(b[0] - a[0], b[1] - a[1]) + 1e-12
    dx, dy = (b[0] - a[0]) / length, (b[1] - a[1]) / length
    first = room_between_cells(e, m, a[0], a[1])
    along = 0.5 * e.cell
    while along < min(length, 400 * e.cell):
        x, y = a[0] + along * dx, a[1] + along * dy
        room = room_between_cells(e, m, x, y)
        if room < min(need, first - 0.1 * e.cell) or toll(discs, x, y) > 0:
            return along / length
        along += max(0.5 * e.cell, room - need)
    return 1.0


@kernel
def follow(e: Envelope, m: Memory, route: Route, discs: Array, here: Vec) -> bool:
    """Move the cursor on. False if the drone has left the route."""
    points, cursor = route
    count, nearest, least = cursor[COUNT], cursor[NEAREST], math.inf
    for k in range(nearest, min(cursor[AIM] + 2, count)):
        distance = math.hypot(points[k, 0] - here[0], points[k, 1] - here[1])
        if distance <= least:
            nearest, least = k, distance

    # Aim at the farthest point that can be reached straight, no tighter than the route itself.
    aim, need, misses = -1, comfort(e), 0
    k = checked = nearest
    while k < count - 1 and misses < 2:
        k = min(k + 1 + (k - nearest) // 4, count - 1)
        while checked < k:
            checked += 1
            i, j = cell_of(e, m, points[checked, 0], points[checked, 1])
            need = min(need, room_at(e, m, i, j))
        target = (points[k, 0], points[k, 1], 0.0)
        if open_share(e, m, discs, here, target, need - 0.2 * e.cell) == 1:
            aim, misses = k, 0
        else:
            misses += 1
    cursor[NEAREST], cursor[AIM] = nearest, min(max(aim, nearest + 2), count - 1)
    return least < 2 * e.cell or aim > nearest + 1


@kernel
def _still_open(e: Envelope, m: Memory, route: Route) -> bool:
    points, cursor = route
    for k in range(cursor[NEAREST] + 2, cursor[COUNT] - 1):
        i, j = cell_of(e, m, points[k, 0], points[k, 1])
        if room_at(e, m, i, j) < e.passable:
            return False
    return True


@allocating_kernel
def update(
    e: Envelope, m: Memory, s: Scratch, route: Route, discs: Array, here: Vec, goal: Vec
) -> int:
    """Keep `route` leading to the goal, planning again only when it must."""
    points, cursor = route
    if open_share(e, m, discs, here, goal, comfort(e) - 0.2 * e.cell) == 1:
        points[0, 0], points[0, 1] = goal[0], goal[1]
        cursor[COUNT], cursor[NEAREST], cursor[AIM] = 1, 0, 0
        return STRAIGHT
    count = cursor[COUNT]
    ends_at_goal = count and points[count - 1, 0] == goal[0] and points[count - 1, 1] == goal[1]
    usable = count > 1 and (ends_at_goal or cursor[AIM] < count - 1)
    if usable and follow(e, m, route, discs, here) and _still_open(e, m, route):
        return DETOUR
    cursor[COUNT] = find_route(e, m, s, here, goal, discs, points)
    cursor[NEAREST] = cursor[AIM] = 0
    if not cursor[COUNT]:
        return NO_WAY
    follow(e, m, route, discs, here)
    return DETOUR


@direct
@kernel
def announce(route: Route, own: Array, height: float, length: float) -> tuple[Vec, bool]:
    """Write the next `length` of the route into the message as its lane.

    Returns the point to aim at, and whether that is the route's end. The drone climbs evenly
    along the route to `height`.
    """
    points, cursor = route
    here, aim, last = get(own, LEAD), cursor[AIM], cursor[COUNT] - 1
    end = (points[last, 0], points[last, 1], height)
    target = (points[aim, 0], points[aim, 1], height)
    run, rest = norm(stretch(sub(target, here), 0.0)), norm(sub(end, target))
    target = (target[0], target[1], height + (here[2] - height) * rest / (run + rest + 1e-12))

    first = norm(sub(target, here))
    corner = add(here, sub(target, here), min(1.0, length / (first + 1e-12)))
    put(own, LANE, corner)
    k, flown = aim, first
    for point in range(1, LANE_POINTS):
        while k < last and flown < first + (length - first) * point / (LANE_POINTS - 1):
            k += 1
            flown += math.hypot(points[k, 0] - points[k - 1, 0], points[k, 1] - points[k - 1, 1])
            corner = (points[k, 0], points[k, 1], corner[2])
        put(own, LANE + 3 * point, corner)
    return target, aim == last


def lead_straight_to(route: Route, place: Vec) -> None:
    route.points[0], route.cursor[:] = place[:2], (1, 0, 0)
