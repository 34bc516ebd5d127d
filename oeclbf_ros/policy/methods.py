"""The methods `learned` and `learned-safe`. Both drive the simulated motors themselves."""

import math
from time import perf_counter

import numpy as np

import oeclbf_ros.sim.crazyflie as cf
from oeclbf_ros.core.broadcast import BODY, GOAL, LEAD, MODE, TIME, VELOCITY
from oeclbf_ros.core.controller import Controller
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.guidance.navigator import TAKE_OFF
from oeclbf_ros.core.interface import Mode, Observation, Report, Setpoint, Step, Triple, Velocity
from oeclbf_ros.core.motion import as_vec
from oeclbf_ros.core.perception.senses import Senses
from oeclbf_ros.core.safety.qp import SOLVED
from oeclbf_ros.core.safety.rows import HARMLESS
from oeclbf_ros.core.vectors import ZERO, Array, Vec, plus
from oeclbf_ros.errors import InputError
from oeclbf_ros.policy.model import Policy
from oeclbf_ros.policy.observation import PERIOD, SIZE, drive, observe
from oeclbf_ros.settings import Settings

FARTHEST = 3.0  # m; for a goal much farther off, a network with no limit of its own dives
CARROT = 0.8  # s of the guidance's velocity ahead, where the policy's goal is put
CATCH_UP = 0.1  # s in which the reference makes for where the policy is heading
TAKES_OVER, HANDS_BACK = 0.6, 0.3  # shares of the tracking allowance
STUCK = 0.1  # m/s along the way; the policy may come to rest well short of a goal
KEEPS = 0.3  # s for which the filter stays in charge


class Onboard:
    """The policy in the place of the drone's own controller. Neighbours are as last heard."""

    def __init__(self, settings: Settings, senses: Senses) -> None:
        if settings.vehicle.model != "crazyflie":
            raise InputError(f"vehicle.model: {settings.method.value} drives motors; use crazyflie")
        self._policy, self._senses = Policy(settings.policy_model), senses
        self._row = np.zeros((1, SIZE), np.float32)
        self.state = cf.at_rest(np.ones((1, 3)))[0]  # its own; the simulator plugs in the real one
        self.goal, self.in_charge = ZERO, False
        self.fly(self.state.copy(), PERIOD)  # compiles

    def fly(self, state: Array, duration: float) -> None:
        e, table, own = self._senses.envelope, self._senses.neighbours.table, self._senses.own
        others = np.c_[table[:, BODY : BODY + 3], table[:, VELOCITY : VELOCITY + 3]]
        ages = np.minimum(own[TIME] - table[:, TIME : TIME + 1], e.silence)
        others[:, :3] += (ages - e.dt) * others[:, 3:]  # a message is a step ahead
        scratch = np.empty(len(others))
        for _ in range(round(duration / PERIOD)):
            observe(state, self._aim(state), others, -1, scratch, self._row[0])
            drive(state, self._policy(self._row)[0], cf.MASS, cf.MOTOR_LAG)
            others[:, :3] += PERIOD * others[:, 3:]

    def _aim(self, state: Array) -> Vec:
        """The goal, drawn in along the straight way to it."""
        (x, y, z), (to_x, to_y, to_z) = state[cf.POSITION : cf.POSITION + 3].tolist(), self.goal
        reach = min(self._policy.reach, FARTHEST)
        share = reach / max(abs(to_x - x), abs(to_y - y), reach)
        if z < min(TAKE_OFF, to_z / 2):  # the floor would hold a tilt back, at the thrust's cost
            share = 0.0
        return x + share * (to_x - x), y + share * (to_y - y), z + min(max(to_z - z, -reach), reach)


class Learned:
    """As published: it sees no obstacles and no fence, and guarantees nothing."""

    def __init__(self, settings: Settings, drone_id: int) -> None:
        self.senses = Senses(derive(settings), drone_id)
        self.onboard, self._held = Onboard(settings, self.senses), False
        self.onboard.in_charge = True

    def step(self, observation: Observation, goal: Triple | None) -> Step:
        began, e, own = perf_counter(), self.senses.envelope, self.senses.own
        self.senses.take_in(observation._replace(engaged=False))
        here = as_vec(observation.position, "position")
        velocity = as_vec(observation.velocity, "velocity")
        if goal is None or isinstance(goal, Velocity):
            self.onboard.goal = self.onboard.goal if self._held else here
            self._held, mode = True, Mode.HOLD
        else:
            self.onboard.goal, self._held = as_vec(goal, "goal"), False
            arrived = math.dist(here, self.onboard.goal) < e.tolerance
            mode = Mode.ARRIVED if arrived else Mode.SEEK
        place = own[GOAL : GOAL + 3] = self.onboard.goal
        own[BODY : BODY + 3], own[MODE] = plus(here, velocity, e.dt), int(mode)
        setpoint = Setpoint(observation.time, place, ZERO, ZERO, 0.0, 0.0, place, ZERO)
        report = Report(mode, math.inf, math.inf, (), {}, SOLVED, perf_counter() - began)
        return Step(setpoint, own.copy(), report)


class LearnedSafe(Controller):
    """The policy has the motors while the filter's reference can follow it; else the filter has.

    The reference is always one that the filter has passed, and whoever flies must stay within the
    tracking allowance of it. So the drone can always still brake, as under `oeclbf`.
    """

    def __init__(self, settings: Settings, drone_id: int) -> None:
        super().__init__(settings, drone_id)
        if self.filter.envelope.sweep:
            raise InputError("lidar.beams: the policy cannot turn to sweep; use 24 beams or more")
        self.onboard, self._kept_until = Onboard(settings, self.senses), -math.inf
        self._flew, self.steps_by_policy = False, 0

    def step(self, observation: Observation, goal: Triple | None) -> Step:
        self._flew, self.onboard.in_charge = self.onboard.in_charge, False
        return super().step(observation, goal)

    def act(self, time: float, wish: Vec, mode: Mode) -> Step:
        e, own, onboard = self.filter.envelope, self.senses.own, self.onboard
        here, goal = (
            as_vec(onboard.state[: cf.VELOCITY], "position"),
            as_vec(own[GOAL : GOAL + 3], "goal"),
        )
        error = math.dist(here, own[BODY : BODY + 3]) / e.tracking
        if (
            time < self._kept_until
            or mode not in (Mode.SEEK, Mode.EXPLORE)
            or error > (TAKES_OVER if self._flew else HANDS_BACK)
            or math.dist(here, goal) < 2 * e.tolerance  # the policy does not come to rest exactly
        ):
            return self.filter.act(time, wish, mode)
        near = mode == Mode.SEEK and math.dist(here, goal) < CARROT * e.speed
        onboard.goal = goal if near else (*plus(here, wish, CARROT)[:2], goal[2])
        onboard.fly(future := onboard.state.copy(), e.lag)
        velocity = future[cf.VELOCITY : cf.VELOCITY + 3]
        if velocity @ wish < STUCK * math.hypot(*wish):
            self._kept_until = time + KEEPS
            return self.filter.act(time, wish, mode)
        lacking = future[cf.POSITION : cf.POSITION + 3] - own[LEAD : LEAD + 3]
        step = self.filter.act(time, as_vec(velocity + lacking / CATCH_UP, "wish"), mode)
        undisturbed = step.report.solver == SOLVED and step.report.mode == mode
        onboard.in_charge = undisturbed and HARMLESS.issuperset(step.report.binding)
        self._kept_until = time if onboard.in_charge else time + KEEPS
        self.steps_by_policy += onboard.in_charge
        return step
