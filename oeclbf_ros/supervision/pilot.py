"""The few manoeuvres that the supervisor flies by itself. None needs a scan.

Obstacles reach from floor to ceiling, so a drone may always go straight up or down, or back along
its own track. Each step is tried against the other drones' braking paths first.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oeclbf_ros.compiled import allocating_kernel
from oeclbf_ros.core.broadcast import BODY, GOAL, ID, LEAD, MODE, STRAY, TIME, VELOCITY
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.guidance.steering import cruise
from oeclbf_ros.core.interface import Mode, Observation, Setpoint
from oeclbf_ros.core.motion import Reference, advance, braked, nearest_within_limits, stop_of
from oeclbf_ros.core.perception.neighbours import unheard_steps
from oeclbf_ros.core.rotations import heading
from oeclbf_ros.core.safety.rows import braking_path, neighbour_barrier
from oeclbf_ros.core.vectors import ZERO, Array, Vec, get, norm, stretch, sub
from oeclbf_ros.supervision.backend import Estimate
from oeclbf_ros.supervision.claims import ask_for

PACE = 0.6  # m/s
CRUMB = 0.05  # m between remembered points of the track
TRACK = 200  # of those points
GRAZE = 0.02  # m between two bodies that only climb or sink


class Traffic(NamedTuple):
    messages: Array  # one row for each drone
    supervised: Array  # for each drone, whether the supervisor flies it or it is on the floor


class Pilot:
    """Mirrors the controller's reference, so that it can take over at any step."""

    def __init__(self, envelope: Envelope, drone_id: int) -> None:
        self._e, self._reference = envelope, Reference(envelope, drone_id)
        self.own = self._reference.state
        self.own[MODE] = Mode.HOLD
        self._track: deque[Vec] = deque(maxlen=TRACK)
        self._retracing = False

    @property
    def here(self) -> Vec:
        x, y, z = self.own[LEAD : LEAD + 3].tolist()
        return x, y, z

    @property
    def at_rest(self) -> bool:
        moving = np.abs(self.own[VELOCITY : VELOCITY + 3]).max() > 0.02
        return not moving and math.dist(self.own[BODY : BODY + 3], self.here) < 0.01

    def place(self, state: Estimate) -> None:
        """The drone stands there."""
        self._synchronise(state, state.position, ZERO, engaged=False)
        self._track.clear()

    def catch_up(self, state: Estimate, measured: bool) -> None:
        """Begin a step of the supervisor's own. With no measurement, trust the reference."""
        x, y, z = state.position if measured else self.own[BODY : BODY + 3].tolist()
        self._synchronise(state, (x, y, z), state.velocity or ZERO, engaged=True)

    def _synchronise(self, state: Estimate, place: Vec, velocity: Vec, engaged: bool) -> None:
        yaw = heading(state.rotation)
        self._reference.synchronise(Observation(state.time, place, velocity, yaw, engaged=engaged))
        self.own[GOAL : GOAL + 3] = self.here
        ask_for(self._e, self.own, ())

    def follow(self, setpoint: Setpoint) -> None:
        self._reference.resume(setpoint)
        self.own[TIME], self._retracing = setpoint.time, False
        if not self._track or math.dist(self._track[-1][:2], setpoint.position[:2]) > CRUMB:
            self._track.append(setpoint.position)

    def brake(self) -> Setpoint:
        return self._reference.command(float(self.own[TIME]), self._reference.braking_velocity())

    def go(self, target: Vec, traffic: Traffic, desperate: bool = False) -> Setpoint:
        """Straight towards a place, asking others to make way, and waiting while they have not."""
        e = self._e
        ask_for(e, self.own, (target,))
        velocity = _step_towards(e, self.own, target, *traffic, desperate)
        return self._reference.command(float(self.own[TIME]), velocity)

    def descend(self, height: float, traffic: Traffic, desperate: bool) -> Setpoint:
        """Stop, go back along the track until no drone is or will be beneath, and sink.

        A desperate drone would rather settle on one that has landed than fall on it.
        """
        if not self._retracing and self.own[VELOCITY : VELOCITY + 2].any():
            return self.brake()
        here, track = self.here, self._track
        others = np.arange(len(traffic.messages)) != self.own[ID]
        lower = traffic.messages[:, LEAD + 2] < here[2] - 0.05
        beneath = traffic.messages[traffic.supervised & others & lower]
        if not (desperate or self._clear([here], beneath)) and self._clear(track, beneath):
            while len(track) > 1 and math.dist(track[-1][:2], here[:2]) < 2 * CRUMB:
                track.pop()
            self._retracing = True
            return self.go((*track[-1][:2], here[2]), traffic)
        if self._retracing:
            self._retracing = False
            return self.brake()
        return self.go((here[0], here[1], height), traffic, desperate)

    def _clear(self, places: Sequence[Vec], beneath: Array) -> bool:
        """Whether any of the places is well away from all those drones' paths, seen from above.

        A wreck's path is the whole stretch on which it may lie.
        """
        offsets = np.array(places).reshape(-1, 1, 3)[..., :2] - beneath[:, LEAD : LEAD + 2]
        paths = beneath[:, BODY : BODY + 2] - beneath[:, LEAD : LEAD + 2]
        shares = (offsets * paths).sum(-1) / (np.square(paths).sum(-1) + 1e-12)
        offsets -= shares.clip(0, 1)[..., None] * paths
        needed = 1.15 * self._e.separation + beneath[:, STRAY]
        return bool((np.linalg.norm(offsets, axis=-1) > needed).all(axis=1).any())


@allocating_kernel
def _step_towards(
    e: Envelope, own: Array, target: Vec, table: Array, supervised: Array, desperate: bool
) -> Vec:
    """The next velocity; braking if going on would use up the gap to another drone."""
    here, braking = get(own, LEAD), braked(e, get(own, VELOCITY))
    vertical = norm(stretch(sub(target, here), 0.0)) < 3 * CRUMB and abs(target[2] - here[2]) > 0
    pace = min(1.0, PACE * (e.climb_cost if vertical else 0.5) / e.speed)
    velocity = nearest_within_limits(e, own, cruise(e, here, target, True, 0.0, pace))
    going, stopping = own.copy(), own.copy()
    advance(e, going, velocity)
    advance(e, stopping, braking)
    for k in range(len(table)):
        other = table[k]
        if other[ID] == own[ID] or (desperate and supervised[k]):
            continue
        aside = norm(stretch(sub(stop_of(e, other), target), 0.0)) - other[STRAY]
        upright = (
            supervised[k] and norm(stretch(sub(stop_of(e, other), get(other, BODY)), 0.0)) < CRUMB
        )
        if vertical and upright and aside > 2 * (e.body - e.tracking) + GRAZE:
            continue
        steps = unheard_steps(e, own[TIME], other)
        spare = neighbour_barrier(e, braking_path(e, going), other, steps)[0]
        if spare < min(0.0, neighbour_barrier(e, braking_path(e, stopping), other, steps)[0]):
            return braking
    return velocity
