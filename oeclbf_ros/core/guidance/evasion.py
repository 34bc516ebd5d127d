"""Getting out of the way of moving obstacles. Braking does not help against those."""

import math

from oeclbf_ros.compiled import kernel
from oeclbf_ros.core.broadcast import BODY, COURSE, LEAD, TIME, VELOCITY
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.guidance.route import NO_DISCS, open_share
from oeclbf_ros.core.motion import speed_along
from oeclbf_ros.core.perception.memory import Memory
from oeclbf_ros.core.perception.movers import DOUBT, DOUBTFUL, RADIUS, SEEN_AT, VX, VY, X, Y
from oeclbf_ros.core.vectors import (
    Array,
    Vec,
    add,
    dot,
    get,
    nearest_on_segment,
    norm,
    scale,
    stretch,
    sub,
    unit,
)

HORIZON, SAMPLES = 3.0, 20  # s, and the stretches of it that are checked
STEP = HORIZON / SAMPLES
CONTACT = 3.0  # times that a touch counts more than the loss of the spare distance
SPARE = 0.2  # m beyond the clearance
UNSURE = 0.9  # m/s by which a doubtful velocity may be off, for the next second
DIRECTIONS, PACES = 16, (1.0, 0.6, 0.3)
# Costs, as shares of the speed limit
RISK_COST = 30.0
CHANGE_COST = 0.7


@kernel
def evade(
    e: Envelope, m: Memory, own: Array, table: Array, movers: Array, wish: Vec, last: Vec
) -> tuple[Vec, bool]:
    """The velocity nearest the wish that no mover will meet; and whether it is another.

    `last` is the answer of the step before: a drone that keeps changing sides goes nowhere.
    """
    heading = unit(wish)
    limited = scale(heading, min(norm(wish), speed_along(e, heading)))
    risk = _risk(e, m, own, table, movers, limited)
    if risk == 0:
        return wish, False
    present = stretch(last, 0.0)
    best = limited
    least = RISK_COST * risk + CHANGE_COST * norm(sub(stretch(limited, 0.0), present)) / e.speed
    for k in range(DIRECTIONS * len(PACES) + 1):
        angle = math.tau * k / DIRECTIONS
        speed = e.speed * PACES[k // DIRECTIONS] if k < DIRECTIONS * len(PACES) else 0.0
        level = (speed * math.cos(angle), speed * math.sin(angle), 0.0)
        cost = norm(sub(level, stretch(limited, 0.0))) + CHANGE_COST * norm(sub(level, present))
        if cost / e.speed < least:
            cost = cost / e.speed + RISK_COST * _risk(e, m, own, table, movers, level)
            if cost < least:
                best, least = (level[0], level[1], limited[2]), cost
    return best, True


@kernel
def _risk(e: Envelope, m: Memory, own: Array, table: Array, movers: Array, velocity: Vec) -> float:
    """0 if every mover passes clear; more the sooner, longer and more squarely one would not."""
    body, lead = stretch(get(own, BODY), 0.0), stretch(get(own, LEAD), 0.0)
    present, velocity = stretch(get(own, VELOCITY), 0.0), stretch(velocity, 0.0)
    ramp = norm(sub(velocity, present)) * e.dt / (0.8 * e.push) + 1e-9
    stops_at = _free_time(e, m, own, table, velocity)
    worst = lasting = contact = 0.0
    before = body
    for sample in range(1, SAMPLES + 1):
        ahead = STEP * sample
        steered = ahead - e.lag
        place = add(body, sub(lead, body), min(1.0, ahead / (e.lag + 1e-9)))
        if steered > 0:
            turning = min(steered, ramp)
            coasted = turning - turning**2 / (2 * ramp)
            place = add(add(lead, present, coasted), velocity, min(steered - coasted, stops_at))
        urgency = 1 - 0.8 * sample / SAMPLES
        for mover in movers:
            since, walk = own[TIME] - mover[SEEN_AT] + ahead, (mover[VX], mover[VY], 0.0)
            centre = add((mover[X], mover[Y], 0.0), walk, since)
            miss = norm(sub(centre, nearest_on_segment(add(before, walk, STEP), place, centre)))
            touching = mover[RADIUS] + e.clearance
            needed = touching + SPARE + DOUBT * since + UNSURE * mover[DOUBTFUL] * min(since, 1.0)
            depth = urgency * max(1 - miss / needed, 0.0)
            worst, lasting = max(worst, depth), lasting + depth / SAMPLES
            contact = max(contact, urgency * (1 - miss / touching))
        before = place
    worst += lasting + CONTACT * contact
    # Pressing on across a mover's bows counts more, since the rows may stop the drone there.
    return worst * (1 + 0.5 * max(dot(velocity, present), 0.0) / e.speed**2)


@kernel
def _free_time(e: Envelope, m: Memory, own: Array, table: Array, velocity: Vec) -> float:
    """How long the drone can keep a level velocity before a wall, the fence or a drone stops it."""
    here, speed = get(own, LEAD), norm(velocity)
    if speed < 1e-6:
        return HORIZON
    end = add(here, velocity, HORIZON)
    time = HORIZON * open_share(e, m, NO_DISCS, here, end, e.clearance)
    for axis in range(2):
        if velocity[axis]:
            wall = e.fence_max[axis] if velocity[axis] > 0 else e.fence_min[axis]
            time = min(time, (abs(wall - here[axis]) - e.tracking) / abs(velocity[axis]))
    for other in table:
        offset = stretch(sub(get(other, LEAD), here), e.squash)
        closing = sub(velocity, stretch(get(other, COURSE), 0.0))
        if dot(offset, closing) > 0 and dot(offset, velocity) > 0:
            when = dot(offset, closing) / dot(closing, closing)
            inside = (1.2 * e.separation) ** 2 - norm(add(offset, closing, -when)) ** 2
            if inside > 0:
                time = min(time, when - math.sqrt(inside) / norm(closing))
    return max(time, 0.0)
