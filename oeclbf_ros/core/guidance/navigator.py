"""Turning a goal into a wished velocity: the route, the right of way, and ways out of a stall."""

import math
import random

import numpy as np

from oeclbf_ros.compiled import kernel
from oeclbf_ros.core.broadcast import (
    ASKING,
    COURSE,
    FIXED,
    GOAL,
    ID,
    LEAD,
    LEADER,
    MOVING,
    PARKED,
    RANK,
    STANCE,
    TIME,
    VELOCITY,
)
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.guidance.right_of_way import (
    GO,
    PUSHED,
    PUSHED_ALONG,
    WAIT,
    duty,
    find_refuge,
    goal_taken,
    lane_length,
    obstructed,
    rank_of,
)
from oeclbf_ros.core.guidance.route import (
    COUNT,
    DETOUR,
    NO_WAY,
    STRAIGHT,
    Route,
    announce,
    empty_route,
    update,
)
from oeclbf_ros.core.guidance.search import SCRATCH
from oeclbf_ros.core.guidance.steering import berth, cruise, steer
from oeclbf_ros.core.interface import Mode
from oeclbf_ros.core.perception.memory import Memory
from oeclbf_ros.core.perception.neighbours import reach, unheard_steps
from oeclbf_ros.core.vectors import ZERO, Array, Vec, add, get, put, sub, unit

THINK_PERIOD = 0.09  # s between decisions; the heading is corrected at every step
SLOW = 0.45  # share of the wished progress below which a drone is held up
ASK_TIME = 0.6  # s that an ask outlasts its cause
RETRY = 2.0  # s between searches for a goal that had no route
BUMP_LIFE = 20.0  # s for which a place that stopped the drone is avoided
TAKE_OFF = 0.3  # m of height below which a drone only climbs
NO_DISCS = np.zeros((0, 4))


class Navigator:
    """Steers one drone for one goal."""

    def __init__(
        self, envelope: Envelope, own: Array, goal: Vec, explores: bool, gives_way: bool
    ) -> None:
        self.goal = goal
        self.mode = Mode.SEEK
        self._e, self._own, self._id = envelope, own, int(own[ID])
        self._explores, self._gives_way = explores, gives_way
        self._route, self._refuge = empty_route(), empty_route()
        self._lane = lane_length(envelope)
        # The time to get going from rest, which all judgements of progress allow for
        self._ramp = envelope.speed * envelope.dt / envelope.push + envelope.lag
        self._random = random.Random(self._id)
        self._target, self._final, self._angle, self._pace = goal, True, 0.0, 1.0
        self._since = self._thought_at = self._moved_at = float(own[TIME])
        self._due = self._asks_until = self._retry_at = self._wander_until = -math.inf
        self._last_place = self._anchor = get(own, LEAD)
        self._wished, self._progress = ZERO, 1.0
        self._cornered_rank: float | None = None
        self._bumps: list[tuple[float, Vec]] = []
        self._disc_count = 0
        own[GOAL : GOAL + 3] = goal

    def wish(self, memory: Memory, table: Array) -> Vec:
        now = float(self._own[TIME])
        if now >= self._due or now < self._thought_at:
            self._think(now, memory, table)
            self._thought_at, self._due = now, now + THINK_PERIOD - 1e-6
        return _set_course(self._e, self._own, self._target, self._final, self._angle, self._pace)

    def _think(self, now: float, memory: Memory, table: Array) -> None:
        e, own = self._e, self._own
        here = get(own, LEAD)
        self._measure_progress(now, here)
        if here[2] < min(TAKE_OFF, self.goal[2] - e.tolerance) and not e.planar:
            self._aim(Mode.SEEK, FIXED, (here[0], here[1], min(2 * TAKE_OFF, self.goal[2])), True)
            return
        arrived = math.dist(here, self.goal) < 0.5 * e.tolerance
        if arrived:
            self._since, self._moved_at, self._progress = now + 1, now, 1.0
        rank = rank_of(self._since, self._id)
        own[RANK], own[LEADER] = rank, -1

        if self._cornered_rank is not None:
            rank = self._cornered_rank
        found = self._plan(now, memory, table, here)
        target, final = announce(
            self._route, own, self.goal[2] if found != NO_WAY else here[2], self._lane
        )
        owed, pusher = duty(e, own, table, rank) if self._gives_way else (GO, -1)

        if owed in (PUSHED, PUSHED_ALONG):
            rank = own[RANK] = table[pusher, RANK] - 1
            own[LEADER] = table[pusher, ID]
            self._moved_at, self._cornered_rank = now, None
            if owed == PUSHED and found != -1:
                self._make_way(memory, table, rank, here)
            else:
                self._aim(Mode.YIELD, ASKING, target, final)
        elif self._cornered_rank is not None and self._break_out(now, memory, table, here):
            pass
        elif owed == WAIT and not arrived:
            self._moved_at, self._progress = now, 0.5 * (self._progress + SLOW)
            self._aim(Mode.YIELD, MOVING, here, True, 0.0)
        elif arrived:
            self._aim(Mode.ARRIVED, PARKED, self.goal, True)
        elif found == NO_WAY:
            self._aim(Mode.UNREACHABLE, PARKED, here, True, 0.0)
        else:
            self._proceed(now, memory, table, here, found, target, final)

    def _aim(self, mode: Mode, stance: float, target: Vec, final: bool, pace: float = 1.0) -> None:
        self.mode, self._own[STANCE] = mode, stance
        self._target, self._final, self._angle, self._pace = target, final, 0.0, pace
        self._wished = cruise(self._e, self._last_place, target, final, 0.0, pace)

    def _measure_progress(self, now: float, here: Vec) -> None:
        elapsed, (x, y, z) = now - self._thought_at, self._wished
        speed = x * x + y * y + z * z
        if elapsed > 0 and speed > 1e-6:
            vx, vy, vz = get(self._own, VELOCITY)
            share = (vx * x + vy * y + vz * z) / speed
            self._progress += min(1.0, elapsed / (0.1 + self._ramp)) * (share - self._progress)
        if math.dist(here, self._anchor) > self._lane / 3:
            self._anchor, self._moved_at = here, now
        self._last_place = here

    def _plan(self, now: float, memory: Memory, table: Array, here: Vec) -> int:
        if not self._explores:
            return _go_to(self._route, self.goal, STRAIGHT)
        if now < self._retry_at:
            return _go_to(self._route, here, NO_WAY)
        e = self._e
        discs = _keep_outs(e, self._own, table)
        if self._bumps:
            self._bumps = [bump for bump in self._bumps if now - bump[0] < BUMP_LIFE]
            bumps = [(x, y, e.clearance, 10.0) for _, (x, y, _) in self._bumps]
            discs = np.vstack([discs, *bumps])
        if len(discs) != self._disc_count:
            self._disc_count, self._route.cursor[COUNT] = len(discs), 0
        found = update(e, memory, SCRATCH, self._route, discs, here, self.goal)
        if found == NO_WAY:
            self._retry_at = now + RETRY
            return _go_to(self._route, here, NO_WAY)
        return found

    def _make_way(self, memory: Memory, table: Array, rank: float, here: Vec) -> None:
        if find_refuge(self._e, memory, SCRATCH, self._own, table, rank, self._refuge):
            target, final = announce(self._refuge, self._own, here[2], self._lane)
            self._aim(Mode.YIELD, ASKING, target, final)
        else:
            self._aim(Mode.YIELD, MOVING, here, True, 0.0)

    def _break_out(self, now: float, memory: Memory, table: Array, here: Vec) -> bool:
        return False

    def _proceed(
        self,
        now: float,
        memory: Memory,
        table: Array,
        here: Vec,
        found: int,
        target: Vec,
        final: bool,
    ) -> None:
        e, own = self._e, self._own
        mode = Mode.EXPLORE if found == DETOUR else Mode.SEEK
        if goal_taken(e, own, table):
            close = math.dist(here, self.goal) < e.tolerance
            self._aim(Mode.ARRIVED if close else Mode.BLOCKED, PARKED, target, final)
            return
        in_the_way = obstructed(e, own, table)
        if self._gives_way and in_the_way and (self._progress < SLOW or now < self._asks_until):
            self._asks_until = now + ASK_TIME + self._ramp
        if now - self._moved_at > 1.5 + 3 * self._ramp and self._explores:
            self._moved_at = now
            if not in_the_way:
                self._bumps.append((now, add(here, unit(sub(target, here)), e.clearance)))
        if now < self._asks_until:
            self._aim(mode, ASKING, target, final)
        else:
            self._aim(mode, MOVING, target, final)
            self._angle, self._pace = steer(e, memory, own, table, target, final)


def _go_to(route: Route, place: Vec, outcome: int) -> int:
    route.points[0], route.cursor[:] = place[:2], (1, 0, 0)
    return outcome


@kernel
def _set_course(
    e: Envelope, own: Array, target: Vec, final: bool, angle: float, pace: float
) -> Vec:
    course = cruise(e, get(own, LEAD), target, final, angle, pace)
    put(own, COURSE, course)
    return course


@kernel
def _keep_outs(e: Envelope, own: Array, table: Array) -> Array:
    """Discs round the drones that will not make way, for the route to go round."""
    discs, count = np.zeros((len(table), 4)), 0
    for k in range(len(table)):
        other = table[k]
        height = abs(other[LEAD + 2] - own[LEAD + 2]) * e.squash
        if other[STANCE] == FIXED and height < e.separation:
            steps = unheard_steps(e, own[TIME], other)
            east, west = (
                reach(e, other, steps, (1.0, 0.0, 0.0)),
                reach(e, other, steps, (-1.0, 0.0, 0.0)),
            )
            north, south = (
                reach(e, other, steps, (0.0, 1.0, 0.0)),
                reach(e, other, steps, (0.0, -1.0, 0.0)),
            )
            radius = max(east + west, north + south) / 2 + berth(e, 0.0)
            discs[count, 0], discs[count, 1] = (east - west) / 2, (north - south) / 2
            discs[count, 2], discs[count, 3] = radius, 50.0
            count += 1
    return discs[:count]
