"""What both baselines share: the senses, the margins and the vehicle's limits of our own method."""

import abc
import math
from time import perf_counter

import numpy as np

from oeclbf_ros.core.broadcast import GOAL, LEAD, MODE, TIME, VELOCITY
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.interface import Mode, Observation, Report, Step, Triple, Velocity
from oeclbf_ros.core.motion import as_vec, nearest_within_limits
from oeclbf_ros.core.perception.senses import Senses
from oeclbf_ros.core.rehearsal import rehearse
from oeclbf_ros.core.safety.qp import SOLVED
from oeclbf_ros.core.vectors import Array, Vec
from oeclbf_ros.settings import Settings

STALL_TIME = 1.0  # s without progress, beyond the time to get going


class Baseline(abc.ABC):
    """A method that picks a velocity. With no answer, or with no goal, the drone brakes."""

    def __init__(self, settings: Settings, drone_id: int) -> None:
        self.envelope = derive(settings)
        self.senses = Senses(self.envelope, drone_id)
        self.mode, self.svm_barrier = Mode.SEEK, math.inf
        self.weights: dict[int, float] = {}
        self._moved: tuple[float, Array] = (-math.inf, np.full(3, math.inf))
        rehearse(type(self), lambda plain: type(self)(plain, 0))

    @abc.abstractmethod
    def choose(self, observation: Observation, goal: Vec) -> Array | None:
        """The next velocity, or None if its QP has no solution."""

    def step(self, observation: Observation, goal: Triple | None) -> Step:
        began, e, senses = perf_counter(), self.envelope, self.senses
        senses.take_in(observation)
        velocity = senses.reference.braking_velocity()
        mode = senses.halt or Mode.HOLD
        status = SOLVED
        if not (goal is None or isinstance(goal, Velocity) or senses.halt):
            senses.own[GOAL : GOAL + 3] = place = as_vec(goal, "goal")
            chosen = self.choose(observation, place)
            if chosen is None:
                status = "infeasible"
            else:
                chosen[2] *= not e.planar
                velocity = nearest_within_limits(e, senses.own, as_vec(chosen, "velocity"))
            mode = Mode.ARRIVED if math.dist(self.here, place) < e.tolerance / 2 else self.mode
        senses.own[MODE] = mode
        setpoint = senses.reference.command(observation.time, velocity, e.sweep)
        seconds = perf_counter() - began
        report = Report(mode, math.inf, self.svm_barrier, (), self.weights, status, seconds)
        return Step(setpoint, senses.own.copy(), report)

    @property
    def here(self) -> Array:
        return self.senses.own[LEAD : LEAD + 3]

    def stalled(self, now: float, goal: Vec) -> bool:
        """True once each time that the drone has stood still, short of `goal`, for too long."""
        e, (since, place) = self.envelope, self._moved
        waited = now - since > STALL_TIME + e.speed * e.dt / e.push
        arrived = math.dist(self.here, goal) < e.tolerance
        moved = arrived or math.dist(place, self.here) > e.separation
        if moved or waited:
            self._moved = now, self.here.copy()
        return waited and not moved

    def cell(self) -> tuple[Array, Array]:
        """Unit normals and distances of the fence, and of each neighbour's buffered bisector."""
        e, table = self.envelope, self.senses.neighbours.table
        ages = np.minimum(self.senses.own[TIME] - table[:, TIME : TIME + 1] - e.dt, e.silence)
        others = table[:, LEAD : LEAD + 3] + ages * table[:, VELOCITY : VELOCITY + 3]
        offsets = (others - self.here) * (1, 1, e.squash)
        lengths = np.linalg.norm(offsets, axis=1) + 1e-12
        normals = offsets * (1, 1, e.squash) / lengths[:, None]
        sizes = np.linalg.norm(normals, axis=1) + 1e-12
        gaps = (lengths - 1.05 * e.separation) / 2 / sizes
        walls = np.r_[e.fence_max - self.here, self.here - e.fence_min] - e.tracking
        normals = np.vstack([normals / sizes[:, None], np.eye(3), -np.eye(3)])
        return normals, np.r_[gaps, walls].clip(0, 1e3)

    def approach_speeds(self, gaps: Array) -> Array:
        """The v with v * reaction + v^2 / 2a = gap: the fastest that still stops in time."""
        e = self.envelope
        accel, reaction = e.brake / e.dt, (e.delay_steps + 1) * e.dt
        return accel * (np.sqrt(reaction**2 + 2 * gaps / accel) - reaction)

    def velocity_box(self) -> tuple[Array, Array]:
        """Least and greatest next velocity on each axis."""
        e, velocity = self.envelope, self.senses.own[VELOCITY : VELOCITY + 3]
        push = e.push * np.array([1, 1, 0 if e.planar else 1 / e.climb_cost])
        return np.maximum(velocity - push, -e.speed), np.minimum(velocity + push, e.speed)
