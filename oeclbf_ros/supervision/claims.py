"""What the other drones are told about one that no controller flies."""

import math
from collections.abc import Sequence

from oeclbf_ros.core.broadcast import (
    ASKING,
    BODY,
    COURSE,
    FIXED,
    GUIDE,
    LANE,
    LANE_POINTS,
    LEAD,
    RANK,
    STANCE,
    STRAY,
    VELOCITY,
    WIDTH,
)
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.guidance.right_of_way import rank_above
from oeclbf_ros.core.guidance.steering import berth
from oeclbf_ros.core.interface import Setpoint
from oeclbf_ros.core.vectors import ZERO, Array, Vec, plus
from oeclbf_ros.sim.crazyflie import GRAVITY
from oeclbf_ros.sim.firmware import LEVEL_OUT, SHUT_DOWN
from oeclbf_ros.supervision.backend import Estimate

TOP_RANK = rank_above(2.0**48)
# Without setpoints the firmware chases the last one for 0.5 s, drifts level until 2 s, and falls.
FALLEN = 2.6  # s
LOOK_AHEAD = 0.4  # s of that drift that is claimed outright; the rest is asked for
ON_FLOOR = 0.1  # m
LANDING = 0.25  # m; above any height at which the supervisor hands a landing back


def ask_for(e: Envelope, message: Array, lane: Sequence[Vec]) -> None:
    """Ask every other drone to clear a lane. With no lane, they go round the drone."""
    message[STANCE], message[RANK] = ASKING if lane else FIXED, TOP_RANK
    message[WIDTH] = berth(e, 0.0) + message[STRAY]
    message[COURSE : COURSE + 3] = message[VELOCITY : VELOCITY + 3]
    for k in range(LANE_POINTS if lane else 0):
        message[LANE + 3 * k : LANE + 3 * k + 3] = lane[min(k, len(lane) - 1)]


def falling(e: Envelope, own: Array, state: Estimate) -> Array:
    """A drone with its motors off claims its way to the floor."""
    place, velocity = state.position, state.velocity or ZERO
    fall = (velocity[2] + math.sqrt(velocity[2] ** 2 + 2 * GRAVITY * max(place[2], 0))) / GRAVITY
    x, y, _ = plus(place, velocity, fall)
    lane = [(x, y, place[2]), (x, y, 0.0)] if place[2] > ON_FLOOR else []
    return _claim(e, own, (place, place, (x, y, 0.0)), 0.0, lane)


def adrift(e: Envelope, own: Array, last: Setpoint, age: float) -> Array:
    """A drone unheard for `age` since about that setpoint. It may hear the supervisor, or not."""

    def after(time: float) -> Vec:
        # Fitted to the simulated Crazyflie, which keeps 44% of its speed when it levels out
        chasing, drifting = min(time, LEVEL_OUT), max(min(time, FALLEN) - LEVEL_OUT, 0.0)
        place = plus(last.position, last.velocity, chasing - 0.56 * chasing**2 + 0.44 * drifting)
        x, y, _ = plus(place, last.acceleration, 0.08 * (chasing**2 + drifting))
        height = last.position[2] + 0.5 * last.velocity[2]
        return x, y, 0.0 if time > SHUT_DOWN + LOOK_AHEAD else height

    x, y, z = own[BODY : BODY + 3].tolist()
    commanded, end = (x, y, z), after(FALLEN)
    if age < FALLEN:
        corners = after(age), commanded, after(age + LOOK_AHEAD)
        # The fit is worst for a drone that fell silent in a turn.
        doubt = 0.05 * age * (1 + math.hypot(*last.velocity) + math.hypot(*last.acceleration[:2]))
        return _claim(e, own, corners, doubt, [(*end[:2], after(0.0)[2]), end])
    if z > LANDING:  # only a drone that hears the supervisor can still be in the air
        return own.copy()
    return _claim(e, own, (commanded, end, plus(end, (*last.velocity[:2], 0.0), 0.2)), 0.0, ())


def _claim(
    e: Envelope, own: Array, corners: Sequence[Vec], doubt: float, lane: Sequence[Vec]
) -> Array:
    message = own.copy()
    for start, corner in zip((BODY, GUIDE, LEAD), corners, strict=True):
        message[start : start + 3] = corner
    message[VELOCITY : VELOCITY + 3], message[STRAY] = ZERO, doubt
    ask_for(e, message, lane)
    return message
