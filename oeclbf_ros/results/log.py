"""The record of a flight as it goes, and the rule for when it ends."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oeclbf_ros.core.interface import Mode, Report
from oeclbf_ros.core.safety.qp import SOLVED
from oeclbf_ros.core.vectors import Array, Vec
from oeclbf_ros.results.score import stage_errors
from oeclbf_ros.results.series import Series
from oeclbf_ros.scenario.director import Director
from oeclbf_ros.scenario.schema import Scenario

RESTING = 0.05  # m/s
REST_TIME = 0.3  # s that the whole swarm must rest for the flight to end
STAY_TIME = 3.0  # s at their goals that will do instead, since a real estimate never rests
GIVE_UP_TIME = 10.0  # s, if some rest short of a goal that they report as unreachable
NEW_GOAL = 0.5  # m that a goal must jump to be an event


class Event(NamedTuple):
    time: float
    drone: int
    text: str


class FlightLog:
    def __init__(self, scenario: Scenario, keep_flying: bool = False) -> None:
        self.scenario, self._keep_flying = scenario, keep_flying
        self.director, count = Director(scenario), len(scenario.drones)
        self.samples = Series((count, 3), float)
        self.mode_samples, self.step_times = Series((count,), np.uint8), Series((count,), "f4")
        self.events: list[Event] = []
        self.modes, self.seconds = [Mode.HOLD] * count, [0.0] * count
        self.grounded: set[int] = set()  # drones that have landed early, or never left
        self.steered: set[int] = set()  # those under someone's velocity, or waiting for more
        self.arrived = 0
        self.finished = False
        self.steps_under_way, self.seconds_under_way, self.solver_failures = 0, 0.0, 0
        self.goals = np.array([drone.goal for drone in scenario.drones])
        self.given_at = np.zeros(count, int)  # the sample at which each got its goal
        self._last_motion = self._last_absence = 0.0

    @property
    def time(self) -> float:
        return (len(self.samples) - 1) * self.scenario.vehicle.dt

    def note(self, drone: int, text: str) -> None:
        self.events.append(Event(max(self.time, 0.0), drone, text))

    def set_goal(self, drone: int, goal: Vec) -> None:
        self.steered.discard(drone)
        if jump := math.dist(goal, self.goals[drone]):
            self.goals[drone], self.given_at[drone] = goal, max(len(self.samples) - 1, 0)
            if jump > NEW_GOAL and not self.director.staging(drone, self.time):
                self.note(drone, "new goal ({:.2f}, {:.2f}, {:.2f})".format(*goal))

    def stages(self) -> list[dict[str, Any]]:
        """For each stage flown, the drones' mean distances in m over its last second."""
        return stage_errors(self.scenario, self.director, np.array(self.samples))

    def add_reports(self, reports: Sequence[Report]) -> None:
        self.modes = [report.mode for report in reports]
        self.seconds = [report.seconds for report in reports]
        under_way = [report.seconds for report in reports if report.mode != Mode.ARRIVED]
        self.steps_under_way += len(under_way)
        self.seconds_under_way += sum(under_way)
        self.solver_failures += sum(report.solver != SOLVED for report in reports)

    def add_positions(self, positions: Array) -> None:
        """The true positions, once every control period from t = 0."""
        scenario, dt = self.scenario, self.scenario.vehicle.dt
        moved = np.abs(positions - self.samples.last).max() if self.samples else 0.0
        self.samples.append(positions)
        self.mode_samples.append(np.frombuffer(bytes(self.modes), np.uint8))
        self.step_times.append(self.seconds)
        for k in self.steered:  # wherever it stops is where it was wanted
            self.goals[k], self.given_at[k] = positions[k], len(self.samples) - 1
        away = np.linalg.norm(positions - self.goals, axis=1) >= scenario.goal_tolerance
        self.arrived = len(away) - int(away.sum())
        short = [k for k in np.flatnonzero(away).tolist() if k not in self.grounded]
        trying = any(self.modes[k] != Mode.UNREACHABLE for k in short)
        goes_on = (
            self._keep_flying or self.steered - self.grounded or self.director.timed(self.time)
        )
        if goes_on or trying or moved > RESTING * dt:
            self._last_motion = self.time
        rested = self.time - self._last_motion >= (GIVE_UP_TIME if short else REST_TIME)
        busy = (mode != Mode.ARRIVED for k, mode in enumerate(self.modes) if k not in self.grounded)
        if goes_on or short or any(busy):
            self._last_absence = self.time
        rested |= self.time - self._last_absence >= STAY_TIME
        out_of_time = self.time + dt > scenario.duration + 1e-9
        self.finished = (rested and len(self.samples) > 2) or out_of_time
