"""Keeping a route to a place, round remembered obstacles and whatever else will not make way."""

import math

import numpy as np

from oeclbf_ros.compiled import allocating_kernel, direct
from oeclbf_ros.core.broadcast import FIXED, LEAD, STANCE, TIME
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.guidance.route import (
    COUNT,
    NO_WAY,
    STRAIGHT,
    empty_route,
    lead_straight_to,
    update,
)
from oeclbf_ros.core.guidance.search import SCRATCH
from oeclbf_ros.core.guidance.steering import berth
from oeclbf_ros.core.perception.memory import Memory, forget_far_arcs
from oeclbf_ros.core.perception.neighbours import reach, unheard_steps
from oeclbf_ros.core.vectors import Array, Vec

RETRY = 1.0  # s between searches for a place that had no route
DOUBTS = 4  # times that a drone goes to look at what only distant cones say is closed
SQUEEZES = 3  # times that it tries a gap that may be just too narrow
BUMP_LIFE = 30.0  # s for which a spot that stopped the drone is avoided
BUMP_TOLL, FIXED_TOLL = 10.0, 50.0  # extra cost per metre; finite, so the drone can leave a disc


_update = direct(update)


class Planner:
    def __init__(self, envelope: Envelope, own: Array, explores: bool) -> None:
        self.route = empty_route()
        self._e, self._own, self._explores = envelope, own, explores
        self._bumps: list[tuple[float, Vec]] = []
        self._disc_count, self._retry_at = 0, -math.inf
        self._doubts_left = DOUBTS if envelope.cone else 0
        self._strict, self._squeezes_left = envelope, SQUEEZES

    def plan(self, now: float, memory: Memory, table: Array, here: Vec, place: Vec) -> int:
        """STRAIGHT, DETOUR or NO_WAY. With no way, the route stays where the drone is."""
        if not self._explores:
            lead_straight_to(self.route, place)
            return STRAIGHT
        if now >= self._retry_at:
            discs = self._discs(now, table, place)
            if len(discs) != self._disc_count:
                self._disc_count, self.route.cursor[COUNT] = len(discs), 0
            found = _update(self._e, memory, SCRATCH, self.route, discs, here, place)
            if found != NO_WAY:
                return found
            if self._doubts_left:
                self._doubts_left -= 1
                forget_far_arcs(self._e, memory, here[0], here[1])
                return self.plan(now, memory, table, here, place)
            if self._squeezes_left and self._e is self._strict:
                # A gap that is just wide enough may have no cell's centre in its middle.
                self._e = self._e._replace(passable=self._e.clearance - 0.4 * self._e.cell)
                return self.plan(now, memory, table, here, place)
            self._retry_at = now + RETRY
        lead_straight_to(self.route, here)
        return NO_WAY

    def bump(self, now: float, spot: Vec) -> None:
        """The rows stopped the drone where the grid showed a way: try others first."""
        self._bumps.append((now, spot))
        if self._e is not self._strict:
            self._e, self._squeezes_left = self._strict, self._squeezes_left - 1

    def _discs(self, now: float, table: Array, place: Vec) -> Array:
        discs = _keep_outs(self._e, self._own, table, place)
        if not self._bumps:
            return discs
        self._bumps = [bump for bump in self._bumps if now - bump[0] < BUMP_LIFE]
        bumps = [(x, y, self._e.clearance, BUMP_TOLL) for _, (x, y, _) in self._bumps]
        return np.vstack([discs, *bumps])


@direct
@allocating_kernel
def _keep_outs(e: Envelope, own: Array, table: Array, place: Vec) -> Array:
    """A disc round all the places where each drone that will not make way can be.

    One that covers the route's end is left out: the search would try every way round it first.
    """
    discs, count = np.zeros((len(table), 4)), 0
    for k in range(len(table)):
        other = table[k]
        height = abs(other[LEAD + 2] - own[LEAD + 2]) * e.squash
        if other[STANCE] == FIXED and height < e.separation:
            steps = unheard_steps(e, own[TIME], other)
            for axis, (x, y) in enumerate(((1.0, 0.0), (0.0, 1.0))):
                high = reach(e, other, steps, (x, y, 0.0))
                low = -reach(e, other, steps, (-x, -y, 0.0))
                discs[count, axis] = (high + low) / 2
                discs[count, 2] = max(discs[count, 2], (high - low) / 2 + berth(e, 0.0))
            discs[count, 3] = FIXED_TOLL
            if math.hypot(discs[count, 0] - place[0], discs[count, 1] - place[1]) > discs[count, 2]:
                count += 1
            else:
                discs[count, 2] = 0.0
    return discs[:count]
