"""Running a mission: which goal each drone has when.

A drone flies the mission's stages, then its own waypoints, then to its goal.
"""

import bisect
import itertools
import math

import numpy as np

from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.vectors import Array, Vec
from oeclbf_ros.scenario.formations import packing
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.scenario.transition import PERIOD, Transition, assign


def gather(scenario: Scenario, places: Array, goal: Vec) -> Array:
    """Each drone's place round a shared goal; none if the fence leaves no room."""
    sites = packing(derive(scenario), np.array(goal), len(places))
    return assign(places, sites) if len(sites) else sites


class Director:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._e = scenario, derive(scenario)
        self._random = np.random.default_rng(scenario.seed)
        # Each drone's start, and then its slot in each stage so far
        self.places = [np.array([drone.start for drone in scenario.drones])]
        self.ends = list(itertools.accumulate(stage.duration for stage in scenario.mission))
        self._ahead = {
            k: [drone.goal, *reversed(drone.waypoints)]
            for k, drone in enumerate(scenario.drones)
            if scenario.mission or drone.waypoints
        }
        self._sent: dict[int, Vec] = {}
        self._due = -math.inf
        self._move: Transition | None = None

    @property
    def pending(self) -> set[int]:
        """The drones that have yet to be sent to their own goals."""
        return set(self._ahead)

    def timed(self, time: float) -> bool:
        """Whether a stage is still under way."""
        return bool(self._ahead and self.ends) and time < self.ends[-1] + PERIOD

    def staging(self, drone: int, time: float) -> bool:
        return drone in self._ahead and self.timed(time)

    def release(self, drone: int) -> None:
        """Someone else has taken this drone over."""
        self._ahead.pop(drone, None)

    def orders(self, time: float, positions: Array | None) -> dict[int, Vec]:
        """The goals that change now, by drone. There are no positions before the flight begins."""
        if not self._ahead:
            return {}
        index = bisect.bisect_right(self.ends, time + 1e-9)
        goals = (
            self._staged(index, time, positions) if index < len(self.ends) else self._own(positions)
        )
        changed = {k: goal for k, goal in goals.items() if goal != self._sent.get(k)}
        self._sent.update(changed)
        return changed

    def _staged(self, index: int, time: float, positions: Array | None) -> dict[int, Vec]:
        if time < self._due and index + 2 == len(self.places):
            return {}
        self._due = time + PERIOD - 1e-6
        while not self._move or len(self.places) < index + 2:
            stage = self._scenario.mission[len(self.places) - 1]
            self._move = Transition(self._e, stage, self.places[-1], self._random)
            self.places.append(self._move.slots)
        goals = self._move.goals(self.ends[index] - time, positions, list(self._ahead)).tolist()
        return {k: tuple(goals[k]) for k in self._ahead}

    def _own(self, positions: Array | None) -> dict[int, Vec]:
        goals = {}
        for k, ahead in list(self._ahead.items()):
            away = math.inf if positions is None else math.dist(positions[k], ahead[-1])
            if away < self._scenario.goal_tolerance and len(ahead) > 1:
                ahead.pop()
            goals[k] = ahead[-1]
            if len(ahead) == 1:
                self.release(k)
        return goals
