"""One drone's state machine. It decides, at every step, who flies the drone and how."""

import enum
import math

from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.interface import Setpoint
from oeclbf_ros.core.motion import stop_of
from oeclbf_ros.core.vectors import ZERO, Array, Vec, plus
from oeclbf_ros.supervision import claims
from oeclbf_ros.supervision.backend import Estimate, Flag
from oeclbf_ros.supervision.faults import FATAL, Fault
from oeclbf_ros.supervision.monitor import Monitor
from oeclbf_ros.supervision.pilot import Pilot, Traffic

CONTROLLER_TIMEOUT = 0.25  # s; the drone brakes from the first step without a setpoint
ARMING_TIME, ARMING_TIMEOUT = 0.3, 4.0  # s
CLIMB_TIMEOUT = 8.0  # s, and as much again for each metre
LOWEST_HOVER = 0.3  # m that a drone climbs straight up before anything else
TRIM_RATE, MOST_TRIM = 1.5, 0.15  # 1/s and m: the firmware's Mellinger hovers off its setpoint
EXACT, NEAR, SETTLING = 4e-4, 0.05, 4.0  # m, m, s: at its start, or near it for that long
HAND_BACK = 0.1  # m above the floor, where the firmware takes over the landing
DRAIN = 0.1  # s for queued setpoints to arrive, since any later one would cancel that landing
LAST_DESCENT, REPEAT = 1.0, 0.3  # s
DESPERATE = 20.0  # s of landing


class Phase(str, enum.Enum):
    """Published on each drone's `phase` topic. The controller is in charge only while FLYING."""

    WAITING = "waiting"
    ARMING = "arming"
    TAKING_OFF = "taking_off"
    FLYING = "flying"
    HOLDING = "holding"
    LANDING = "landing"
    LANDED = "landed"
    DOWN = "down"  # motors off for good


GROUNDED = (Phase.WAITING, Phase.LANDED)
AIRBORNE = (Phase.TAKING_OFF, Phase.FLYING, Phase.HOLDING, Phase.LANDING)


class Order(enum.Enum):
    ARM = enum.auto()
    LAND = enum.auto()
    STOP = enum.auto()


class Supervisor:
    def __init__(self, envelope: Envelope, monitor: Monitor, drone_id: int, start: Vec) -> None:
        self._e, self._monitor, self._start = envelope, monitor, start
        self.pilot = Pilot(envelope, drone_id)
        self.phase, self._since, self._now = Phase.WAITING, 0.0, 0.0
        self.faults = {Fault.LINK_SILENT: 0.0}  # those present, and since when
        self.causes: list[Fault] = []  # all that ever came up after a go
        self.message: Array | None = None  # to broadcast, if its controller has not
        self.missed = 0  # steps in flight without a setpoint
        self.floor, self.trim = 0.0, ZERO
        self.at_start = False
        self._target, self._near_since = start, math.inf
        self._resumes, self._held = Phase.FLYING, False
        self._latched: set[Fault] = set()
        self._answered_at = self._starved_at = self._landing_at = -math.inf
        self._released_at: float | None = None
        self._acknowledged: Setpoint | None = None  # the last one sent while the link worked

    def take_off(self) -> None:
        """Also ends a hold."""
        self._held = False
        if self.phase in GROUNDED and (state := self._monitor.state):
            x, y, z = state.position
            x, y = self._start[:2] if self.phase == Phase.WAITING else (x, y)
            self.floor = z if z < HAND_BACK else 0.0
            height = self._start[2] if self._start[2] > self.floor else self.floor + LOWEST_HOVER
            self._target = (x, y, self._start[2] if self.phase == Phase.WAITING else height)
            self.at_start, self._near_since, self._released_at = False, math.inf, None
            self._resumes = self.phase
            self._enter(Phase.ARMING)

    def release(self) -> None:
        """Hand a drone that is at its start to its controller."""
        self._enter(Phase.FLYING)

    def hold(self) -> None:
        self._held = self.phase in AIRBORNE
        if self.phase == Phase.ARMING:
            self.land()

    def land(self) -> None:
        if self.phase == Phase.ARMING:
            self._enter(self._resumes)
        elif self.phase in AIRBORNE and self.phase != Phase.LANDING:
            self._enter(Phase.LANDING)

    def emergency(self) -> None:
        self._latched.add(Fault.EMERGENCY_STOP)

    def step(
        self, now: float, offered: Setpoint | None, traffic: Traffic
    ) -> Setpoint | Order | None:
        """`offered` is the controller's newest setpoint. Returns what to send to the drone."""
        self._now, state, pilot = now, self._monitor.state, self.pilot
        fresh = state is not None and self._accept(offered, state)
        self._react(self._monitor.faults | self._latched)
        if state is None:
            return Order.STOP if self.phase == Phase.DOWN else None
        if self.phase == Phase.FLYING and fresh and offered:
            self.message, self._acknowledged = None, self._if_heard(offered)
            return offered

        self.missed += self.phase == Phase.FLYING
        # A drone that landed unheard is where it was sent, and not where it was last heard.
        if self.phase in AIRBORNE or (self.phase == Phase.LANDED and not self._monitor.fresh):
            pilot.catch_up(state, self._monitor.fresh)
        else:
            pilot.place(state)
        command = self._command(state, traffic)
        self.message = pilot.own.copy()
        if isinstance(command, Setpoint):
            self._acknowledged = self._if_heard(command)
        if Fault.LINK_SILENT in self.faults and (last := self._acknowledged):
            self.message = claims.adrift(self._e, pilot.own, last, now - last.time)
        elif self.phase == Phase.DOWN:
            self.message = claims.falling(self._e, pilot.own, state)
        return command

    def _if_heard(self, setpoint: Setpoint) -> Setpoint | None:
        measured = self._monitor.measured
        news = measured and (not self._acknowledged or measured.time > self._acknowledged.time)
        return setpoint if news else self._acknowledged

    def _accept(self, offered: Setpoint | None, state: Estimate) -> bool:
        """True if the setpoint is sound and for this step. A late one still moves the mirror."""
        e, now = self._e, self._now
        if not offered or not self._answered_at < offered.time < now + e.dt / 2:
            return False
        if now - offered.time > CONTROLLER_TIMEOUT or not _plausible(e, offered, state):
            return False
        self._answered_at = offered.time
        if self.phase != Phase.FLYING:
            return False
        before = self.pilot.own.copy()
        self.pilot.follow(offered)
        # A drone that starts near the fence may stay so, but not come nearer.
        allowed = max(-0.8 * e.tracking, self._beyond_fence(stop_of(e, before)) + 1e-9)
        inside = self._beyond_fence(stop_of(e, self.pilot.own)) <= allowed
        inside &= self._beyond_fence(state.position) < NEAR
        if not inside:
            self.pilot.own[:] = before
            self._latched.add(Fault.FENCE_BREACH)
        return inside and now - offered.time < e.dt / 2

    def _beyond_fence(self, place: Vec) -> float:
        """In m; negative inside. Its floor does not count, since drones come from there."""
        e = self._e
        limits = zip((*e.fence_min[:2], -math.inf), place, e.fence_max, strict=True)
        return max(max(low - x, x - high) for low, x, high in limits)

    def _react(self, present: set[Fault]) -> None:
        now = self._now
        if not self._monitor.fresh and self._answered_at > -math.inf:
            self._starved_at = now  # without a fresh state the controller is not stepped
        if now - max(self._answered_at, self._starved_at) > CONTROLLER_TIMEOUT:
            present.add(Fault.CONTROLLER_SILENT)
        self.faults = {fault: self.faults.get(fault, now) for fault in Fault if fault in present}
        if Fault.EMERGENCY_STOP in present or (present & FATAL and self.phase in AIRBORNE):
            self._latched |= present & FATAL
            self._enter(Phase.DOWN)
        if self.phase not in GROUNDED:
            self.causes += [fault for fault in self.faults if fault not in self.causes]
        if any(now - since >= fault.patience for fault, since in self.faults.items()):
            self.land()
        elif self.phase in (Phase.TAKING_OFF, Phase.FLYING) and (present or self._held):
            self._resumes = self.phase
            self._enter(Phase.HOLDING)
        elif self.phase == Phase.HOLDING and not (present or self._held) and self.pilot.at_rest:
            self._enter(self._resumes)
        if self.phase == Phase.LANDED:
            self._latched.discard(Fault.FENCE_BREACH)

    def _command(self, state: Estimate, traffic: Traffic) -> Setpoint | Order | None:
        elapsed = self._now - self._since
        if self.phase == Phase.DOWN:
            return Order.STOP if elapsed < LAST_DESCENT else None
        if self.phase == Phase.ARMING:
            flags = self._monitor.telemetry.flags
            if elapsed > ARMING_TIME and (flags is None or flags & Flag.CAN_FLY):
                self._enter(Phase.TAKING_OFF)
            elif elapsed > ARMING_TIMEOUT:
                self._latched.add(Fault.NOT_ARMED)
            return Order.ARM
        if self.phase == Phase.TAKING_OFF:
            return self._climb(state, traffic)
        if self.phase == Phase.LANDING:
            return self._descend(state, traffic, elapsed > DESPERATE)
        return self.pilot.brake() if self.phase in AIRBORNE else None

    def _climb(self, state: Estimate, traffic: Traffic) -> Setpoint:
        pilot, target, now = self.pilot, self._target, self._now
        if pilot.at_rest and math.dist(pilot.here, target) < EXACT:
            self._near_since = min(self._near_since, now)
            error = plus(target, state.position, -1.0)
            aloft = target[2] > self.floor + NEAR
            if aloft and now - self._near_since > 0.3:
                x, y, z = (
                    min(max(part, -MOST_TRIM), MOST_TRIM)
                    for part in plus(self.trim, error, TRIM_RATE * self._e.dt)
                )
                self.trim = x, y, z
            still = math.hypot(*state.velocity or ZERO) < 10 * EXACT
            exact = still and max(map(abs, error)) < EXACT
            self.at_start = exact or not aloft or now - self._near_since > SETTLING
        if not self.at_start and now - self._since > CLIMB_TIMEOUT * (1 + target[2]):
            # If only another drone's margin keeps it from its start, its controller can go on.
            self.at_start = pilot.at_rest and math.dist(state.position, pilot.here) < 2 * NEAR
            self._latched |= set() if self.at_start else {Fault.NO_CLIMB}
        low = pilot.here[2] < min(target[2], self.floor + LOWEST_HOVER) - NEAR
        return pilot.go((*pilot.here[:2], target[2]) if low else target, traffic)

    def _descend(
        self, state: Estimate, traffic: Traffic, desperate: bool
    ) -> Setpoint | Order | None:
        pilot, now = self.pilot, self._now
        if self._released_at is None:
            height = min(self.floor + HAND_BACK, pilot.here[2])
            if self._e.planar:
                if pilot.at_rest:
                    self._enter(Phase.LANDED)
                return pilot.brake()
            if not (pilot.at_rest and pilot.here[2] < self.floor + HAND_BACK + 0.01):
                return pilot.descend(height, traffic, desperate)
            self._released_at, self._landing_at = now, -math.inf
        elapsed = now - self._released_at - DRAIN
        pilot.brake()
        touched = state.position[2] < self.floor + NEAR or elapsed > 3 * LAST_DESCENT
        if elapsed > LAST_DESCENT + REPEAT and touched:
            self._enter(Phase.LANDED)
        # The request is repeated, because a lost one would leave the watchdog to lock the drone.
        elif 0 <= elapsed < 0.7 * LAST_DESCENT and now - self._landing_at > REPEAT:
            self._landing_at = now
            return Order.LAND
        return None

    def _enter(self, phase: Phase) -> None:
        if phase != self.phase:
            self.phase, self._since = phase, self._now


def _plausible(e: Envelope, setpoint: Setpoint, state: Estimate) -> bool:
    """Finite, near the drone and within its limits. Any NaN fails a comparison."""
    fastest = 2 * e.speed + 1.0
    return (
        math.dist(setpoint.position, state.position) < 0.5 + e.tracking + e.speed * e.dt
        and math.dist(setpoint.lead, setpoint.position) < fastest * (e.lag + e.dt)
        and math.hypot(*setpoint.velocity) < fastest
        and math.hypot(*setpoint.lead_velocity) < fastest
        and math.hypot(*setpoint.acceleration) < 2 * e.push / e.dt + 10
        and abs(setpoint.yaw) + abs(setpoint.yaw_rate) < 10
    )
