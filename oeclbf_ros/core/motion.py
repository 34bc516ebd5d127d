"""The reference that a drone follows, and the path on which it could brake.

A quadrotor reaches a commanded acceleration u only after a lag: lag * a' = u - a. The *guide*
g = p + lag * v then obeys g'' = u exactly, and the *body* p trails it: lag * p' = g - p. The guide
in turn trails the *lead*, which keeps u free of steps. So the controller steers the lead, a plain
double integrator, and sends p with u as feed-forward. A point vehicle is the same with no lags.

Braking runs the lead straight to its *stop*. Body and guide only ever move towards the next in
line, so they stay within the convex hull of the four points. That hull is the *braking path*.
"""

import math

import numpy as np

from oeclbf_ros.compiled import direct, kernel
from oeclbf_ros.core.broadcast import (
    BODY,
    GUIDE,
    ID,
    LANDMARKS,
    LEAD,
    LEADER,
    NOWHERE,
    SECTORS,
    SIZE,
    STRAY,
    TIME,
    VELOCITY,
)
from oeclbf_ros.core.envelope import (
    ATTITUDE_LAG,
    PID_POSITION_GAIN,
    PID_SPEED_GAIN,
    SMOOTHING,
    Envelope,
)
from oeclbf_ros.core.interface import Observation, Setpoint, Triple
from oeclbf_ros.core.vectors import ZERO, Array, Vec, add, get, norm, plus, put, scale, stretch, sub

# The firmware's feed-forward gives 72% to 100% of what is asked, by the drone's real mass.
FEED_FORWARD = 1 / 0.86
LOST = 0.3  # m of stray at which the reference starts again from where the drone is
LIFT_OFF = 0.05  # m; the floor would hold a turn back, and its torque would use up the thrust
LONGEST_GAP = 2.0  # s between steps, past which it does too


@kernel
def effort(e: Envelope, v: Vec) -> float:
    """The norm that limits apply to: climbing is harder than tilting."""
    return norm(stretch(v, e.climb_cost))


@kernel
def stopping_time(e: Envelope, speed: float) -> float:
    """T such that one step at `speed`, then braking, covers speed * T."""
    steps = math.ceil(speed / e.brake)
    return e.dt * (steps - e.brake * steps * (steps - 1) / (2 * speed)) if steps > 1 else e.dt


@kernel
def velocity_for(e: Envelope, run: Vec) -> Vec:
    """The velocity at which one step, then braking, covers exactly `run`."""
    total = effort(e, run) / e.dt
    steps = max(1, math.ceil((math.sqrt(1 + 8 * total / e.brake) - 1) / 2))
    speed = (total + e.brake * steps * (steps - 1) / 2) / steps
    return scale(run, 1 / stopping_time(e, speed))


@kernel
def braked(e: Envelope, velocity: Vec) -> Vec:
    speed = effort(e, velocity)
    return scale(velocity, 1 - e.brake / speed) if speed > e.brake else ZERO


@kernel
def stop_of(e: Envelope, state: Array) -> Vec:
    velocity = braked(e, get(state, VELOCITY))
    return add(get(state, LEAD), velocity, stopping_time(e, effort(e, velocity)))


@kernel
def speed_along(e: Envelope, direction: Vec) -> float:
    """The speed limit along a unit vector."""
    if e.planar:
        return e.speed / max(abs(direction[0]), abs(direction[1]), 1e-9)
    return e.speed / effort(e, direction)


@kernel
def within_limits(e: Envelope, before: Vec, after: Vec) -> bool:
    """Whether one step may change the velocity so. Slowing down is never too fast."""
    slack = 1 + 1e-9
    if effort(e, sub(after, before)) > slack * e.push:
        return False
    if e.planar:
        return max(abs(after[0]), abs(after[1])) <= slack * e.speed
    return effort(e, after) <= slack * max(e.speed, effort(e, before))


@kernel
def nearest_within_limits(e: Envelope, state: Array, wish: Vec) -> Vec:
    """The next velocity on the way to `wish`, with no regard for safety."""
    velocity, speed = get(state, VELOCITY), norm(wish)
    if speed > 0:
        wish = scale(wish, min(1.0, speed_along(e, scale(wish, 1 / speed)) / speed))
    change = sub(wish, velocity)
    return add(velocity, change, min(1.0, e.push / (effort(e, change) + 1e-30)))


@kernel
def advance(e: Envelope, state: Array, velocity: Vec) -> tuple[Vec, Vec, Vec, Vec]:
    """Step the state. Returns the position, velocity and acceleration to command, and the lead."""
    before, old_velocity = get(state, LEAD), get(state, VELOCITY)
    lead = add(before, velocity, e.dt)
    put(state, LEAD, lead)
    put(state, VELOCITY, velocity)
    if e.planar:
        put(state, GUIDE, lead)
        put(state, BODY, lead)
        return before, velocity, scale(sub(velocity, old_velocity), 1 / e.dt), lead

    body, guide = get(state, BODY), get(state, GUIDE)
    guide_velocity, was = _chase(e, guide, lead, before, SMOOTHING)
    put(state, GUIDE, add(guide, guide_velocity, e.dt))
    body_velocity, body_was = _chase(e, body, get(state, GUIDE), guide, ATTITUDE_LAG)
    put(state, BODY, add(body, body_velocity, e.dt))
    # Thrust acts at once, so the height gets the body's acceleration and not the guide's.
    change = (
        guide_velocity[0] - was[0],
        guide_velocity[1] - was[1],
        body_velocity[2] - body_was[2],
    )
    return (
        add(body, body_velocity, e.dt / 2),
        body_velocity,
        scale(change, FEED_FORWARD / e.dt),
        lead,
    )


@kernel
def _chase(e: Envelope, point: Vec, target: Vec, old_target: Vec, lag: float) -> tuple[Vec, Vec]:
    """The velocity of a point that trails a target by `lag`, in this step and in the last."""
    return scale(sub(target, point), 1 / (lag + e.dt)), scale(sub(old_target, point), 1 / lag)


_advance = direct(advance)


@direct
@kernel
def _synchronise(e: Envelope, state: Array, time: float, position: Vec, velocity: Vec) -> bool:
    elapsed = time - state[TIME]
    state[TIME] = time
    continues = 0 <= elapsed <= LONGEST_GAP
    if continues and not e.planar:
        for _ in range(round(elapsed / e.dt) - 1):  # the backend braked through missed steps
            advance(e, state, braked(e, get(state, VELOCITY)))
        state[STRAY] = max(0.0, norm(sub(position, get(state, BODY))) - e.tracking)
        if state[STRAY] < LOST:
            return True
    velocity = stretch(velocity, 0.0) if e.planar else velocity
    # A point vehicle's next step is already fixed by its velocity.
    lead = add(position, velocity, e.dt if e.planar else e.lag)
    put(state, BODY, lead if e.planar else position)
    put(state, GUIDE, lead if e.planar else add(position, velocity, ATTITUDE_LAG))
    put(state, LEAD, lead)
    put(state, VELOCITY, velocity)
    state[STRAY] = 0.0
    return continues


@direct
@kernel
def _braking_velocity(e: Envelope, state: Array) -> Vec:
    return braked(e, get(state, VELOCITY))


class Reference:
    """One drone's reference, kept in the message that it broadcasts."""

    def __init__(self, envelope: Envelope, drone_id: int = 0) -> None:
        self.envelope = envelope
        self.state = np.zeros(SIZE)
        self.state[[ID, TIME, LEADER]] = drone_id, -math.inf, -1
        self.state[LANDMARKS : LANDMARKS + 2 * SECTORS] = NOWHERE
        self._yaw = 0.0

    def synchronise(self, observation: Observation) -> None:
        """Catch up with the clock, and compare the reference with the measured state."""
        position = as_vec(observation.position, "position")
        velocity = as_vec(observation.velocity, "velocity")
        if not math.isfinite(observation.time + observation.yaw):
            raise ValueError("the observation's time and yaw must be finite")
        if not observation.engaged:
            self.restart()
        if not _synchronise(self.envelope, self.state, float(observation.time), position, velocity):
            self._yaw = observation.yaw

    def restart(self) -> None:
        """Begin again from the next measured state."""
        self.state[TIME] = -math.inf

    def resume(self, setpoint: Setpoint) -> None:
        """Take over the reference that made a setpoint."""
        e, state = self.envelope, self.state
        for point, ahead in ((BODY, e.dt / 2), (GUIDE, e.dt / 2 + ATTITUDE_LAG)):
            place = plus(setpoint.position, setpoint.velocity, ahead)
            state[point : point + 3] = setpoint.lead if e.planar else place
        state[LEAD : LEAD + 3] = setpoint.lead
        state[VELOCITY : VELOCITY + 3] = setpoint.lead_velocity
        self._yaw = setpoint.yaw

    def command(self, time: float, velocity: Vec, yaw_rate: float = 0.0) -> Setpoint:
        """Step the lead at `velocity`."""
        position, speed, acceleration, lead = _advance(self.envelope, self.state, velocity)
        if position[2] < LIFT_OFF and not self.envelope.planar:
            yaw_rate = 0.0
        self._yaw = math.remainder(self._yaw + yaw_rate * self.envelope.dt, math.tau)
        return Setpoint(time, position, speed, acceleration, self._yaw, yaw_rate, lead, velocity)

    def braking_velocity(self) -> Vec:
        return _braking_velocity(self.envelope, self.state)


def for_firmware(e: Envelope, setpoint: Setpoint) -> Setpoint:
    """The PID controller ignores velocity and acceleration, so they go into the position."""
    if not e.pid:
        return setpoint
    speed = plus(setpoint.velocity, setpoint.acceleration, 1 / (FEED_FORWARD * PID_SPEED_GAIN))
    return setpoint._replace(position=plus(setpoint.position, speed, 1 / PID_POSITION_GAIN))


def as_vec(triple: Triple, name: str) -> Vec:
    x, y, z = triple.tolist() if isinstance(triple, np.ndarray) else triple
    if not math.isfinite(x + y + z):
        raise ValueError(f"the {name} must be finite, not {(x, y, z)}")
    return float(x), float(y), float(z)
