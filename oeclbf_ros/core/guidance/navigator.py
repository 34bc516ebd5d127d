"""Turning a goal into a wished velocity: the route, the right of way, and ways out of a stall."""

import math
import random
from dataclasses import dataclass
from typing import NamedTuple

from oeclbf_ros.compiled import direct, kernel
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
    WIDTH,
)
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.guidance.planner import Planner
from oeclbf_ros.core.guidance.progress import Progress
from oeclbf_ros.core.guidance.right_of_way import (
    GO,
    PUSHED,
    PUSHED_ALONG,
    WAIT,
    duty,
    find_refuge,
    goal_taken,
    hemmed_in,
    lane_length,
    obstructed,
    rank_above,
    rank_of,
)
from oeclbf_ros.core.guidance.route import COUNT, DETOUR, NO_WAY, announce, empty_route
from oeclbf_ros.core.guidance.search import SCRATCH
from oeclbf_ros.core.guidance.steering import berth, cruise, steer
from oeclbf_ros.core.interface import Mode
from oeclbf_ros.core.perception.memory import Memory
from oeclbf_ros.core.vectors import Array, Vec, get, put

# s between decisions; the heading is corrected at every step. Drones that set off together decide
# together, because a roundabout needs that symmetry.
THINK_PERIOD = 0.09
ASK_TIME = 0.6  # s that an ask outlasts its cause
CORNERED_TIME = 0.4  # s without a refuge before a pushed drone pushes back
WRIGGLE_TIME = 1.0  # s
TAKE_OFF = 0.3  # m of height below which a drone only climbs


_cruise = direct(cruise)


class Aim(NamedTuple):
    """The arguments of `cruise`."""

    target: Vec
    final: bool
    angle: float = 0.0
    pace: float = 1.0


@dataclass
class Errand:
    """A place to go before the goal."""

    place: Vec
    until: float
    rank: float | None = None  # of a cornered drone, while it breaks out
    pusher: float = -1  # the id of the drone that cornered it, and where
    corner: Vec = (0.0, 0.0, 0.0)


class Navigator:
    """Steers one drone for one goal, which may drift."""

    def __init__(
        self, envelope: Envelope, own: Array, goal: Vec, explores: bool, gives_way: bool
    ) -> None:
        self.goal, self.mode = goal, Mode.SEEK
        self._e, self._own, self._id = envelope, own, int(own[ID])
        self._explores, self._gives_way = explores, gives_way
        self._now, self._here = float(own[TIME]), get(own, LEAD)
        self._lane = lane_length(envelope)
        self._planner, self._refuge = Planner(envelope, own, explores), empty_route()
        self._progress = Progress(envelope, self._now, self._here, self._lane / 3)
        self._random = random.Random(self._id)
        self._aim = Aim(goal, True)
        self._errand: Errand | None = None
        self._since = self._had_refuge_at = self._now  # under way since; not cornered then
        self._due = self._asks_until = self._wriggles_until = -math.inf
        self._bearing = 0.0
        self._berth, self._insistence = berth(envelope, 0.0), 0.0
        own[GOAL : GOAL + 3] = goal

    def retarget(self, goal: Vec) -> bool:
        """Follow a goal that drifts, keeping the rank and route. False if it has jumped."""
        if goal != self.goal and math.dist(goal, self.goal) < self._berth:
            self.goal = self._own[GOAL : GOAL + 3] = goal
        return goal == self.goal

    def wish(self, memory: Memory, table: Array) -> Vec:
        e, own, now = self._e, self._own, float(self._own[TIME])
        if now >= self._due:
            self._now, self._due, self._here = now, now + THINK_PERIOD - 1e-6, get(own, LEAD)
            self._progress.measure(now, self._here, get(own, VELOCITY))
            self._insist(own[STANCE] == ASKING and self._progress.slow)
            self.mode, own[STANCE], self._aim = self._think(memory, table)
            target, final, _, pace = self._aim
            if self.mode not in (Mode.SEEK, Mode.EXPLORE, Mode.YIELD):
                self._progress.be_content(now, self._here)
            elif self._progress.confined(now) and hemmed_in(e, own, table):
                self.mode = Mode.BLOCKED  # it goes on trying
            self._wriggle()
            self._progress.wished = _cruise(e, self._here, target, final, 0.0, float(pace > 0))
        return _set_course(e, own, *self._aim)

    def _wriggle(self) -> None:
        """Drones wedged in an arch all ask, and none can go where it wants to. Any way that the
        rows allow loosens the arch, so each tries random ones for a while."""
        now, progress = self._now, self._progress
        if now > self._wriggles_until and self._own[STANCE] == ASKING and progress.wedged(now):
            self._wriggles_until = now + WRIGGLE_TIME + 2 * progress.ramp
        if now <= self._wriggles_until:
            if progress.slow:
                self._bearing = self._random.uniform(0, math.tau)
            self._aim = Aim(self._beside(self._bearing, self._lane), False)
            self._own[STANCE] = MOVING

    def _insist(self, in_vain: bool) -> None:
        """Widen the lane, up to twice, while asking does not help; narrow it slowly after."""
        change = THINK_PERIOD / (1 + 2 * self._progress.ramp) * (1.0 if in_vain else -0.3)
        self._insistence = min(max(self._insistence + change, 0.0), 1.3)
        self._own[WIDTH] = self._berth * max(1.0, 0.7 + self._insistence)

    def _think(self, memory: Memory, table: Array) -> tuple[Mode, float, Aim]:
        e, own, now, here = self._e, self._own, self._now, self._here
        if here[2] < min(TAKE_OFF, self.goal[2] - e.tolerance) and not e.planar:
            return Mode.SEEK, FIXED, Aim((*here[:2], min(2 * TAKE_OFF, self.goal[2])), True)
        errand = self._current_errand(table)
        arrived = not errand and math.dist(here, self.goal) < 0.5 * e.tolerance
        if arrived:
            self._since = now + 1
        rank = errand.rank if errand and errand.rank is not None else rank_of(self._since, self._id)
        own[RANK], own[LEADER] = rank, -1

        place = errand.place if errand else self.goal
        found = self._planner.plan(now, memory, table, here, place)
        height = here[2] if found == NO_WAY else place[2]
        onward = Aim(*announce(self._planner.route, own, height, self._lane))
        owed, pusher = duty(e, own, table, rank) if self._gives_way else (GO, -1)
        if owed != PUSHED:
            self._had_refuge_at = now
        if owed != GO or arrived or found == NO_WAY:
            self._progress.excuse(now)

        if owed in (PUSHED, PUSHED_ALONG):
            own[RANK], own[LEADER] = table[pusher, RANK] - 1, table[pusher, ID]
            if owed == PUSHED or found == NO_WAY or arrived:
                return self._make_way(memory, table)
            return Mode.YIELD, ASKING, onward
        if arrived:
            return Mode.ARRIVED, PARKED, Aim(self.goal, True)
        if owed == WAIT:
            return Mode.YIELD, MOVING, Aim(here, True, pace=0.0)
        if found == NO_WAY:
            self._errand = None
            return Mode.UNREACHABLE, PARKED, Aim(here, True, pace=0.0)
        if errand:
            mode = Mode.EXPLORE if errand.pusher < 0 else Mode.YIELD
            return mode, MOVING if errand.rank is None else ASKING, onward
        if goal_taken(e, own, table):
            close = math.dist(here, self.goal) < e.tolerance
            return Mode.ARRIVED if close else Mode.BLOCKED, PARKED, onward
        return self._proceed(memory, table, Mode.EXPLORE if found == DETOUR else Mode.SEEK, onward)

    def _proceed(
        self, memory: Memory, table: Array, mode: Mode, onward: Aim
    ) -> tuple[Mode, float, Aim]:
        e, own, now, here, progress = self._e, self._own, self._now, self._here, self._progress
        in_the_way = obstructed(e, own, table)
        if self._gives_way and in_the_way and (progress.slow or now < self._asks_until):
            self._asks_until = now + ASK_TIME + progress.ramp
        if math.dist(here, self.goal) < 0.9 * e.tolerance and progress.slow:
            self._since = now + 1
            return Mode.ARRIVED, PARKED, onward  # as near as its margins let it be
        if progress.stalled(now) and self._explores:
            ahead = math.atan2(onward.target[1] - here[1], onward.target[0] - here[0])
            if not in_the_way:
                self._planner.bump(now, self._beside(ahead, e.clearance))
            # As in the paper, a random point nearby breaks whatever symmetry holds it.
            aside = self._beside(ahead + math.pi + self._random.uniform(-2.0, 2.0), self._lane / 2)
            self._errand = Errand(aside, now + 0.3 + 2 * progress.ramp)
        if now < self._asks_until:
            return mode, ASKING, onward
        angle, pace = steer(e, memory, own, table, onward.target, onward.final)
        return mode, MOVING, onward._replace(angle=angle, pace=pace)

    def _beside(self, bearing: float, distance: float) -> Vec:
        x, y, z = self._here
        return x + distance * math.cos(bearing), y + distance * math.sin(bearing), z

    def _make_way(self, memory: Memory, table: Array) -> tuple[Mode, float, Aim]:
        e, own, now, here, refuge = self._e, self._own, self._now, self._here, self._refuge
        rank = float(own[RANK])
        if find_refuge(e, memory, SCRATCH, own, table, rank, False, refuge):
            self._had_refuge_at = now
            return Mode.YIELD, ASKING, Aim(*announce(refuge, own, here[2], self._lane))
        cornered = now - self._had_refuge_at > CORNERED_TIME
        if cornered and find_refuge(e, memory, SCRATCH, own, table, rank, True, refuge):
            x, y = refuge.points[refuge.cursor[COUNT] - 1].tolist()
            allowed = 3 + 6 * refuge.cursor[COUNT] * e.cell / e.speed
            self._errand = Errand(
                (x, y, here[2]), now + allowed, rank_above(rank), own[LEADER], here
            )
        return Mode.YIELD, MOVING, Aim(here, True, pace=0.0)

    def _current_errand(self, table: Array) -> Errand | None:
        """A drone that broke out drops its rank, and waits until its pusher has gone in."""
        errand = self._errand
        if errand is None:
            return None
        if math.dist(self._here, errand.place) < self._e.cell:
            errand.rank = None
        pushers = table[table[:, ID] == errand.pusher, LEAD : LEAD + 3]
        gone_in = not len(pushers) or math.dist(pushers[0], errand.corner) < self._lane / 2
        if self._now > errand.until or (errand.pusher >= 0 and errand.rank is None and gone_in):
            self._errand = None
            self._progress.excuse(self._now)
        return self._errand


@direct
@kernel
def _set_course(
    e: Envelope, own: Array, target: Vec, final: bool, angle: float, pace: float
) -> Vec:
    course = cruise(e, get(own, LEAD), target, final, angle, pace)
    put(own, COURSE, course)
    return course
