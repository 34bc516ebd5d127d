"""Getting a swarm from one stage's slots to the next's.

Slots may be too close for a drone to pass between them. So the drones first take up a wider copy
of the formation, and then close up, which crosses no paths. Safety depends on nothing in here.
"""

import math

import numpy as np

from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.scenario.formations import LOWEST, least_distance, slots, standing_room
from oeclbf_ros.scenario.schema import Stage

PERIOD = 0.1  # s between decisions
REST = 0.8  # s of a stage for which its drones should stand in their slots
OPENING = 0.6  # s for which a swap spreads out where it stands
# In standing rooms
CONVERGING, PASSING = 1.5, 2.2  # the wider copy's spacing: for paths that never cross, and for any
DESCENT = 1.7  # from its place, where a swapping drone leaves its crossing height
WORTH = 0.1  # squared: what a new assignment must save


def assign(places: Array, targets: Array) -> Array:
    """Each drone's target, for the least sum of squared distances.

    Straight paths under that assignment do not meet (Turpin, Michael and Kumar, IJRR 2014).
    """
    return targets[_matching(places, targets)]


def _matching(places: Array, targets: Array) -> Array:
    from scipy.optimize import linear_sum_assignment  # slow to load, and only missions need it

    return linear_sum_assignment(-places @ targets.T)[1]


class Transition:
    def __init__(
        self, e: Envelope, stage: Stage, before: Array, random: np.random.Generator
    ) -> None:
        self._e, self._stage, self._before, self._room = e, stage, before, standing_room(e)
        swaps = stage.task == "swap"
        self.slots = (
            random.permutation(before) if swaps else assign(before, slots(e, stage, len(before)))
        )
        moves = np.abs(self.slots - before).max() > self._room / 2
        self._wide = self._opened(self.slots, (PASSING if swaps else CONVERGING) * moves)
        self._closed = False

    def goals(self, left: float, positions: Array | None, drones: list[int]) -> Array:
        """With `left` s of the stage to go. Only `drones` still take part."""
        e, stage = self._e, self._stage
        if stage.task == "moving_goal":
            return self.slots + (self._before - self.slots) * max(left - PERIOD, 0) / stage.duration
        if positions is None:
            return self._wide
        if stage.task != "swap":
            self._reassign(positions, np.array(drones))
        away = np.linalg.norm(positions - self._wide, axis=1)
        closing = np.linalg.norm(self.slots - self._wide, axis=1).max() * e.dt / e.push
        pressed = left < REST + e.lag + 2 * math.sqrt(closing)
        self._closed |= pressed or away[drones].max() < self._room
        goals = self.slots if self._closed else self._wide
        if stage.task != "swap" or e.planar:
            return goals
        crossing = np.linalg.norm((positions - goals)[:, :2], axis=1) > DESCENT * self._room
        if stage.duration - left < OPENING and not self._closed:
            goals = self._opened(self._before, PASSING)
        # Those bound for +x cross above those bound for -x.
        heights = (
            goals[:, 2] + np.sign(self.slots - self._before)[:, 0] * 0.55 * self._room / e.squash
        )
        heights = heights.clip(e.fence_min[2] + LOWEST, e.fence_max[2] - e.body)
        return np.c_[goals[:, :2], np.where(crossing, heights, goals[:, 2])]

    def _reassign(self, positions: Array, drones: Array) -> None:
        """A drone that others have shut out would push through them; better that they move up."""
        goals = self.slots if self._closed else self._wide
        better = drones[_matching(positions[drones], goals[drones])]
        now, then = (
            np.square(positions[drones] - goals[order]).sum() for order in (drones, better)
        )
        if now - then > WORTH * self._room**2:
            self._wide[drones], self.slots[drones] = self._wide[better], self.slots[better]

    def _opened(self, places: Array, rooms: float) -> Array:
        """Spread sideways to that spacing, inside the fence. A ring's inside is open already."""
        e, centre = self._e, places.mean(axis=0)
        offsets = (places - centre) * (1, 1, 0)
        if len(places) < 3 or np.ptp(np.linalg.norm(offsets, axis=1)) < e.cell:
            return places.copy()
        wanted = rooms * self._room / least_distance(places * (1, 1, e.squash))
        space = np.where(offsets > 0, e.fence_max - centre, centre - e.fence_min) - e.body
        allowed = (space / (np.abs(offsets) + 1e-9))[:, :2].min()
        return places + (max(min(wanted, allowed), 1.0) - 1) * offsets
