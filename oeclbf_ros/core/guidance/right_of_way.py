"""Who goes first: priority inheritance with retreat, after PIBT, in continuous space.

A drone that others hold up *asks* for its lane, the next stretch of its route. A drone of lower
rank keeps out of that lane. If it stands in it, it is *pushed*: it borrows the asker's rank, less
one, and asks in turn for its own way out, so a whole queue backs out of a corridor. One that has
no way out is *cornered*, and outranks the asker until it is free. A lane widens for as long as
asking does not help.
"""

import math

import numpy as np

from oeclbf_ros.compiled import allocating_kernel, direct, kernel
from oeclbf_ros.core.broadcast import (
    ASKING,
    FIXED,
    GOAL,
    ID,
    LANE,
    LANE_POINTS,
    LEAD,
    LEADER,
    RANK,
    STANCE,
    WIDTH,
)
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.guidance.route import AIM, COUNT, NEAREST, Route, follow
from oeclbf_ros.core.guidance.search import Scratch, begin, expand, settle_next, trace
from oeclbf_ros.core.guidance.steering import berth
from oeclbf_ros.core.perception.memory import SIDE, Memory, ample_room, centre_of, room_at
from oeclbf_ros.core.vectors import (
    Array,
    Vec,
    add,
    dot,
    get,
    nearest_on_segment,
    norm,
    stretch,
    sub,
    unit,
)

GO, WAIT, PUSHED, PUSHED_ALONG = range(4)
DEPTH = 16  # times that a rank can be lent on; the limit also breaks any ring of loans
MOST_DRONES = 8192
SEARCH_CELLS = 2500


def rank_of(since: float, drone_id: int) -> float:
    """Whoever has been under way longest goes first, then the lower id. Exact in a float64."""
    return -float((math.floor(since) * MOST_DRONES + drone_id % MOST_DRONES) * DEPTH)


def rank_above(rank: float) -> float:
    """A rank that beats this one, the rank that it was borrowed from, and their like."""
    return (math.ceil(rank / DEPTH) + 1000.0 * MOST_DRONES) * DEPTH


@kernel
def lane_length(e: Envelope) -> float:
    return 4.5 * berth(e, 0.0)


@kernel
def lane_distance(e: Envelope, drone: Array, point: Vec) -> float:
    """With heights squashed, so a drone well above a lane is not in it."""
    point, a, least = stretch(point, e.squash), stretch(get(drone, LEAD), e.squash), math.inf
    for k in range(LANE_POINTS):
        b = stretch(get(drone, LANE + 3 * k), e.squash)
        least, a = min(least, norm(sub(point, nearest_on_segment(a, b, point)))), b
    return least


@kernel
def _heading(drone: Array) -> Vec:
    return unit(sub(get(drone, LANE), get(drone, LEAD)))


@kernel
def _commands(own: Array, other: Array, rank: float) -> bool:
    lent_too_often = -other[RANK] % DEPTH == DEPTH - 1
    asks = other[STANCE] == ASKING and other[LEADER] != own[ID]
    return bool(asks and other[RANK] > rank and not lent_too_often)


@direct
@kernel
def obstructed(e: Envelope, own: Array, table: Array) -> bool:
    """Whether a drone that could make way is in this one's lane."""
    here, heading = get(own, LEAD), _heading(own)
    for k in range(len(table)):
        there = get(table[k], LEAD)
        ahead = dot(sub(there, here), heading) > 0
        if ahead and table[k, STANCE] != FIXED and lane_distance(e, own, there) < own[WIDTH]:
            return True
    return False


def hemmed_in(e: Envelope, own: Array, table: Array) -> bool:
    """Whether any drone is near enough to be what holds this one up."""
    distances = np.linalg.norm(table[:, LEAD : LEAD + 3] - own[LEAD : LEAD + 3], axis=1)
    return bool((distances < lane_length(e)).any())


@direct
@kernel
def goal_taken(e: Envelope, own: Array, table: Array) -> bool:
    """Whether another drone rests so near this one's goal, and by right, that both cannot."""
    goal, here = get(own, GOAL), get(own, LEAD)
    for k in range(len(table)):
        other = table[k]
        rivals = norm(stretch(sub(get(other, GOAL), goal), e.squash)) < berth(e, 0.0)
        nearer = norm(sub(get(other, LEAD), goal)) < norm(sub(here, goal))
        if rivals and nearer and norm(sub(here, goal)) < lane_length(e):
            return True
    return False


@direct
@kernel
def duty(e: Envelope, own: Array, table: Array, rank: float) -> tuple[int, int]:
    """What this drone, with the lane in `own`, owes its neighbours; and the row of the pusher."""
    here, heading = get(own, LEAD), _heading(own)
    end = get(own, LANE + 3 * LANE_POINTS - 3)
    next_step = add(here, heading, min(berth(e, 0.0), norm(sub(end, here))))
    pusher, waits = -1, False
    for k in range(len(table)):
        other = table[k]
        if not _commands(own, other, rank):
            continue
        away = unit(sub(here, get(other, LEAD)))
        behind = dot(away, _heading(other)) < -0.2
        if lane_distance(e, other, here) < other[WIDTH] and not behind:
            if pusher < 0 or other[RANK] > table[pusher, RANK]:
                pusher = k
        elif lane_distance(e, other, next_step) < other[WIDTH]:
            follows = behind and dot(heading, _heading(other)) > 0.3
            waits |= not follows
    if pusher < 0:
        return (WAIT if waits else GO), pusher
    # It may simply go on if its own way leads away from the pusher, and does not end in the lane.
    other = table[pusher]
    leads_away = dot(heading, unit(sub(here, get(other, LEAD)))) > 0.2
    leads_away &= lane_distance(e, own, get(other, LEAD)) > 0.9 * e.separation
    ends_clear = lane_distance(e, other, get(own, GOAL)) > other[WIDTH]
    return (PUSHED_ALONG if leads_away and ends_clear else PUSHED), pusher


@allocating_kernel
def find_refuge(
    e: Envelope,
    m: Memory,
    s: Scratch,
    own: Array,
    table: Array,
    rank: float,
    cornered: bool,
    route: Route,
) -> bool:
    """Route to the best place outside every lane of a higher rank. False if there is none.

    Only a cornered drone may plan to pass the owner of such a lane, and it must reach the open.
    """
    here, goal = get(own, LEAD), get(own, GOAL)
    discs, commanders = np.zeros((len(table), 4)), np.zeros(len(table), np.bool_)
    for k in range(len(table)):
        there = get(table[k], LEAD)
        commanders[k] = _commands(own, table[k], rank)
        if abs(there[2] - here[2]) * e.squash < e.separation:
            firm = (commanders[k] and not cornered) or table[k, STANCE] == FIXED
            radius = min(e.separation, 0.95 * norm(sub(there, here)))
            discs[k, 0], discs[k, 1], discs[k, 2] = there[0], there[1], radius
            discs[k, 3] = math.inf if firm else 2.0

    heap = begin(e, m, s, here)
    best, least = -1, math.inf
    for _ in range(SEARCH_CELLS):
        node = settle_next(s, heap)
        if node < 0 or s.cost[node] >= least:
            break
        i, j = divmod(node, SIDE)
        x, y = centre_of(e, m, i, j)
        place, room = (x, y, here[2]), room_at(e, m, i, j)
        in_the_open = room > 0.95 * ample_room(e)
        if in_the_open or (room >= e.clearance and not cornered):
            cost = s.cost[node] + _regret(e, table, commanders, place, in_the_open)
            cost += 0.3 * (norm(sub(place, here)) + norm(sub(goal, place)) - norm(sub(goal, here)))
            if cost < least:
                best, least = node, cost
        expand(e, m, s, heap, node, discs, here, 0.0)
    if best < 0:
        return False
    route.cursor[COUNT] = trace(e, m, s, best, route.points)
    route.cursor[NEAREST] = route.cursor[AIM] = 0
    follow(e, m, route, discs, here)
    return True


@kernel
def _regret(e: Envelope, table: Array, commanders: Array, place: Vec, in_the_open: bool) -> float:
    """The extra cost of a refuge; inf if it is none.

    Past a lane's far end the drone would soon be pushed again, and in a corridor it would still
    block the way, perhaps for good.
    """
    cost = 0.0
    for k in range(len(table)):
        if commanders[k]:
            distance = lane_distance(e, table[k], place)
            end = get(table[k], LANE + 3 * LANE_POINTS - 3)
            past_the_end = norm(sub(place, end)) < distance + 0.1 * e.cell
            if distance < 1.1 * table[k, WIDTH] or (past_the_end and not in_the_open):
                return math.inf
            cost += past_the_end * lane_length(e) / 2
    return cost
