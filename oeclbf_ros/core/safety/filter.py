"""The safety filter: any wished velocity in, the nearest safe setpoint out."""

import functools
import math
from time import perf_counter

import numpy as np

from oeclbf_ros.choices import Part
from oeclbf_ros.compiled import direct, kernel
from oeclbf_ros.core.broadcast import COURSE, FIXED, GOAL, LEAD, MODE, SCAN_TIME, STANCE
from oeclbf_ros.core.envelope import Envelope, derive
from oeclbf_ros.core.guidance.evasion import evade
from oeclbf_ros.core.interface import Mode, Observation, Report, Step, Triple
from oeclbf_ros.core.motion import as_vec
from oeclbf_ros.core.perception.attention import Attention, OnnxAttention
from oeclbf_ros.core.perception.memory import Memory
from oeclbf_ros.core.perception.movers import Movers
from oeclbf_ros.core.perception.scans import Rays
from oeclbf_ros.core.perception.senses import Mapper, ScanPicker, Senses
from oeclbf_ros.core.rehearsal import rehearse
from oeclbf_ros.core.safety.problem import (
    COST,
    Decision,
    Problem,
    empty_problem,
    next_velocity,
    pose,
)
from oeclbf_ros.core.safety.qp import solve
from oeclbf_ros.core.safety.rows import (
    MOST_POINTS,
    MOST_ROWS,
    Rows,
    add_fence_rows,
    add_neighbour_rows,
    add_point_rows,
    braking_path,
    empty_rows,
    gather_points,
    name_of,
)
from oeclbf_ros.core.safety.svm import Svm, empty_svm, learn, window
from oeclbf_ros.core.vectors import ZERO, Array, Vec
from oeclbf_ros.settings import Settings

# Scratch space. Compiled code holds the GIL and keeps nothing in it between calls.
_POINTS = np.zeros((MOST_POINTS, 7))
_NO_ROW = -99
_RESTING = frozenset((Mode.ARRIVED, Mode.HOLD, Mode.BLIND, Mode.LISTEN))


class SafetyFilter:
    """One drone's filter. Call `step` every `settings.vehicle.dt` and follow its setpoint.

    Drones that can meet need the same settings, distinct ids, and each other's `Step.message`.
    """

    def __init__(
        self,
        settings: Settings,
        drone_id: int = 0,
        without: frozenset[Part] = frozenset(),
        attention: Attention | None = None,
    ) -> None:
        self.envelope = derive(settings)
        self.senses = Senses(self.envelope, drone_id)
        self.attention = attention or OnnxAttention(settings.attention_model)
        self.picker = ScanPicker(self.senses, self.attention)
        self.mapper = Mapper(self.senses)
        self.movers = Movers(self.envelope)
        self.svm = empty_svm()
        self._rows, self._problem = empty_rows(), empty_problem()
        self._shares = Part.SHARED_SCANS not in without
        self._remembers = Part.MEMORY not in without
        self._parts = Part.SVM not in without, Part.EXACT_ROWS not in without, self._remembers
        self._began = 0.0
        self.decision: Decision | None = None  # of the last step
        rehearse(SafetyFilter, lambda plain: SafetyFilter(plain, attention=self.attention))

    def step(self, observation: Observation, velocity: Triple) -> Step:
        """Raises ValueError on a non-finite state or velocity."""
        wish = as_vec(velocity, "wished velocity")
        own = self.senses.own
        own[GOAL : GOAL + 3] = own[LEAD : LEAD + 3] + wish  # for attention: where it is a second on
        own[COURSE : COURSE + 3], own[STANCE] = wish, FIXED
        self.observe(observation)
        return self.act(observation.time, wish, Mode.FILTER)

    def observe(self, observation: Observation) -> None:
        """The first half of a step."""
        self._began = perf_counter()
        if self.senses.take_in(observation):
            if not self._remembers:
                self.mapper.forget()
            self.mapper.add_own_scan()
            self.movers.look(float(self.senses.own[SCAN_TIME]), self.senses.rays)
        if self._shares:
            self.take_shared_scans(observation)

    def take_shared_scans(self, observation: Observation) -> None:
        arrived, memory = observation.shared_scans, self.mapper.memory
        for rays in self.picker.pick(observation.time, arrived, memory):
            self.mapper.add(rays)

    def act(self, time: float, wish: Vec, mode: Mode) -> Step:
        """The second half. Whatever goes wrong, the answer is to brake, never the wish."""
        e, senses, problem = self.envelope, self.senses, self._problem
        if senses.halt:
            mode, wish, senses.own[STANCE] = senses.halt, ZERO, FIXED
            senses.own[COURSE : COURSE + 3] = ZERO
        elif len(self.movers.table):
            last = self.decision.wish if self.decision else ZERO
            memory, table = self.mapper.memory, senses.neighbours.table
            wish, evades = evade(e, memory, senses.own, table, self.movers.table, wish, last)
            if evades:
                mode, senses.own[COURSE : COURSE + 3] = Mode.EVADE, wish
        senses.own[MODE] = int(mode)  # NumPy is slow to take an enum
        count, barrier, svm_barrier = _build(
            e, senses.own, senses.neighbours.table, self.mapper.memory, senses.rays, self.svm,
            wish, mode != Mode.FILTER, self._parts, _POINTS, self._rows, problem,
        )  # fmt: skip
        status, x, multipliers = "too many rows", None, None
        if count:
            status, x, multipliers = solve(
                COST, problem.linear, problem.rows[:count], problem.bounds[:count]
            )
        binding: tuple[str, ...] = ()
        if x is None or multipliers is None or senses.halt:
            velocity = senses.reference.braking_velocity()
        else:
            velocity, labels = _conclude(e, senses.own, x, multipliers, problem.labels)
            binding = _names(labels)
        self.decision = Decision(wish, problem, count, x, multipliers)
        setpoint = senses.reference.command(time, velocity, 0.0 if mode in _RESTING else e.sweep)
        seconds = perf_counter() - self._began
        report = Report(mode, barrier, svm_barrier, binding, self.picker.weights, status, seconds)
        return Step(setpoint, senses.own.copy(), report)


@kernel
def build(
    e: Envelope,
    own: Array,
    neighbours: Array,
    memory: Memory,
    rays: Rays,
    svm: Svm,
    wish: Vec,
    seeks: bool,
    parts: tuple[bool, ...],
    points: Array,
    rows: Rows,
    problem: Problem,
) -> tuple[int, float, float]:
    """Returns the QP's number of rows (0 if they did not fit) and both barriers' values."""
    with_svm, with_exact_rows, with_memory = parts
    rows.used[0], rows.least[0] = 0, math.inf
    path = braking_path(e, own)
    count = gather_points(e, memory, rays, path, window(e), points, with_memory)
    if count > len(points):
        return 0, math.nan, math.nan
    learnt = learn(e, svm, path.stop, points[:count]) if with_svm else (math.inf, 0.0, 0.0)
    if with_exact_rows:
        add_point_rows(e, rows, path, points[:count])
    add_neighbour_rows(e, rows, path, own, neighbours)
    add_fence_rows(e, rows, path)
    if rows.used[0] > MOST_ROWS:
        return 0, rows.least[0], learnt[0]
    return pose(e, own, rows, learnt, wish, seeks, problem), rows.least[0], learnt[0]


_build = direct(build)


@direct
@kernel
def _conclude(
    e: Envelope, own: Array, x: Array, multipliers: Array, labels: Array
) -> tuple[Vec, tuple[int, ...]]:
    """The next velocity, and the labels of the binding rows, of which five unknowns have five."""
    a = b = c = d = f = _NO_ROW
    for k in range(len(multipliers) - 1, -1, -1):
        if multipliers[k]:
            a, b, c, d, f = labels[k], a, b, c, d
    return next_velocity(e, own, x), (a, b, c, d, f)


@functools.lru_cache(maxsize=4096)
def _names(labels: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(name_of(label) for label in dict.fromkeys(labels) if label != _NO_ROW)
