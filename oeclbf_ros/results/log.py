"""The record of a flight as it goes, and the rule for when it ends."""

from collections.abc import Sequence

import numpy as np

from oeclbf_ros.core.interface import Mode, Report
from oeclbf_ros.core.safety.qp import SOLVED
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.scenario.schema import Scenario

RESTING = 0.05  # m/s
REST_TIME = 0.3  # s that the whole swarm must rest for the flight to end
STAY_TIME = 3.0  # s at their goals that will do instead, since a real estimate never rests
GIVE_UP_TIME = 10.0  # s, if some rest short of a goal that they report as unreachable


class FlightLog:
    def __init__(self, scenario: Scenario, keep_flying: bool = False) -> None:
        self.scenario, self._keep_flying = scenario, keep_flying
        self.samples: list[Array] = []
        self.modes = [Mode.HOLD] * len(scenario.drones)
        self.grounded: set[int] = set()  # drones that have landed early, or never left
        self.arrived = 0
        self.finished = False
        self.steps_under_way, self.seconds_under_way, self.solver_failures = 0, 0.0, 0
        self.goals = np.array([drone.goal for drone in scenario.drones])
        self._last_motion = self._last_absence = 0.0

    @property
    def time(self) -> float:
        return (len(self.samples) - 1) * self.scenario.vehicle.dt

    def add_reports(self, reports: Sequence[Report]) -> None:
        self.modes = [report.mode for report in reports]
        seconds = [report.seconds for report in reports if report.mode != Mode.ARRIVED]
        self.steps_under_way += len(seconds)
        self.seconds_under_way += sum(seconds)
        self.solver_failures += sum(report.solver != SOLVED for report in reports)

    def add_positions(self, positions: Array) -> None:
        """The true positions, once every control period from t = 0."""
        scenario, dt = self.scenario, self.scenario.vehicle.dt
        moved = np.abs(positions - self.samples[-1]).max() if self.samples else 0.0
        self.samples.append(positions.copy())
        away = np.linalg.norm(positions - self.goals, axis=1) >= scenario.goal_tolerance
        self.arrived = len(away) - int(away.sum())
        short = [k for k in np.flatnonzero(away).tolist() if k not in self.grounded]
        trying = any(self.modes[k] != Mode.UNREACHABLE for k in short)
        if self._keep_flying or trying or moved > RESTING * dt:
            self._last_motion = self.time
        rested = self.time - self._last_motion >= (GIVE_UP_TIME if short else REST_TIME)
        busy = (mode != Mode.ARRIVED for k, mode in enumerate(self.modes) if k not in self.grounded)
        if self._keep_flying or short or any(busy):
            self._last_absence = self.time
        rested |= self.time - self._last_absence >= STAY_TIME
        out_of_time = self.time + dt > scenario.duration + 1e-9
        self.finished = (rested and len(self.samples) > 2) or out_of_time
