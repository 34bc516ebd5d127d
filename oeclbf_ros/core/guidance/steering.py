"""Choosing a heading and pace that avoid other drones early, as velocity obstacles do."""

import math

from oeclbf_ros.compiled import direct, kernel
from oeclbf_ros.core.broadcast import COURSE, LEAD, TIME, VELOCITY
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.guidance.route import NO_DISCS, open_share
from oeclbf_ros.core.motion import effort, speed_along, stopping_time, velocity_for
from oeclbf_ros.core.perception.memory import Memory
from oeclbf_ros.core.vectors import Array, Vec, add, get, norm, scale, stretch, sub, turn, unit

ANGLES = tuple(math.radians(a) for a in (0, -10, 10, -20, 20, -32, 32, -45, 45, -60, 60, -80, 80))
PACES = (1.0, 0.55)
# Costs, as shares of full progress
TURN_COST = 0.15  # per rad
LEFT_COST = 0.6  # per rad more: all prefer the right, so a symmetric meeting becomes a roundabout
PACE_COST = 0.25
CHANGE_COST = 0.5  # per second of braking path: a heavy vehicle should not keep changing its mind
CONFLICT_COST = 1.0
WALL_COST = 1.2


@kernel
def berth(e: Envelope, speed: float) -> float:
    """How far apart two drones must be to pass without braking, with messages of the usual age."""
    steps = e.delay_steps + min(1.5, (e.overdue / e.dt - e.delay_steps) / 4)
    gained = steps * e.push
    swerve = gained * (steps - 1) * e.dt / 2 + gained * stopping_time(e, speed + gained)
    return 1.1 * e.separation + swerve


@kernel
def cruise(e: Envelope, here: Vec, target: Vec, final: bool, angle: float, pace: float) -> Vec:
    """The velocity towards a target, turned by `angle`. It stops at a final target."""
    offset = sub(target, here)
    direction = turn(unit(offset), angle)
    speed = pace * speed_along(e, direction)
    if final:  # the last few centimetres are eased, so the command does not chatter there
        distance = norm(offset)
        speed = min(speed, norm(velocity_for(e, offset)), distance / max(e.dt, e.lag / 2))
    return scale(direction, speed)


@direct
@kernel
def steer(
    e: Envelope, m: Memory, own: Array, table: Array, target: Vec, final: bool
) -> tuple[float, float]:
    """The angle and pace for `cruise` that best trade progress against conflicts ahead."""
    here = get(own, LEAD)
    straight = cruise(e, here, target, final, 0.0, 1.0)
    speed, distance = norm(straight), norm(sub(target, here))
    if speed < 1e-6 or not len(table):
        return 0.0, 1.0
    # A braking path is this many seconds long, and others may not cross it.
    span = e.lag + stopping_time(e, effort(e, straight)) + e.delay_steps * e.dt
    horizon = 2.5 * span + 2 * berth(e, speed) / speed
    if final:
        horizon = min(horizon, distance / speed + span)

    best, least = (0.0, 1.0), math.inf
    for pace in PACES:
        for angle in ANGLES:
            velocity = cruise(e, here, target, final, angle, pace)
            change = norm(sub(velocity, get(own, COURSE))) / speed
            cost = 1 - pace * math.cos(angle) + PACE_COST * (1 - pace)
            cost += TURN_COST * abs(angle) + LEFT_COST * max(angle, 0.0)
            cost += CHANGE_COST * min(span, 0.6) * change
            for k in range(len(table)):
                if cost < least:
                    cost += CONFLICT_COST * _conflict(e, own, table[k], velocity, span, horizon)
            if cost < least and angle:
                ahead = add(here, velocity, 0.7 * horizon)
                cost += WALL_COST * (1 - open_share(e, m, NO_DISCS, here, ahead, e.clearance))
            if cost < least:
                best, least = (angle, pace), cost
    return best


@kernel
def _conflict(
    e: Envelope, own: Array, other: Array, velocity: Vec, span: float, horizon: float
) -> float:
    """0 if the two would pass clear; towards 1 the sooner and more squarely they would meet."""
    theirs = get(other, COURSE)
    there = add(get(other, LEAD), get(other, VELOCITY), min(own[TIME] - other[TIME], e.silence))
    x, y, z = stretch(sub(there, get(own, LEAD)), e.squash)
    vx, vy, vz = stretch(sub(velocity, theirs), e.squash)
    closing = math.hypot(vx, vy)
    if closing < 1e-6:
        return 0.0
    vx, vy = vx / closing, vy / closing
    when = (x * vx + y * vy) / closing
    if when <= 0:
        return 0.0
    radius = berth(e, norm(theirs))
    # The miss distance, least over the time by which the other's braking path leads or trails it
    miss = max(0.0, abs(x * vy - y * vx) - span / 2 * abs(theirs[0] * vy - theirs[1] * vx))
    miss = math.hypot(miss, z - vz * min(when, horizon))
    if miss >= radius:
        return 0.0
    when -= math.sqrt(radius**2 - miss**2) / closing
    return max(0.0, 1 - max(when, 0.0) / horizon) * math.sqrt(1 - miss / radius)
