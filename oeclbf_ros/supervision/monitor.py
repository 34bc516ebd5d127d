"""One drone's telemetry, checked: its state in the world, its new scan, and its faults."""

import math
from collections import deque

import numpy as np

from oeclbf_ros.core.envelope import JITTER, Envelope
from oeclbf_ros.core.interface import Scan
from oeclbf_ros.core.rotations import heading
from oeclbf_ros.core.vectors import ZERO, Vec, plus
from oeclbf_ros.settings import Settings
from oeclbf_ros.supervision.backend import Estimate, Flag, Ranges, Telemetry
from oeclbf_ros.supervision.faults import Fault
from oeclbf_ros.supervision.ranging import levelled, usable

JUMP = 0.08  # m from the prediction, beyond what late stamps and full thrust explain
STAMP_ERROR = 0.03  # s
FULL_THRUST = 10.0  # m/s^2
BASELINE = 0.035  # s over which positions are differenced
TRACKING_TIMEOUT = 0.3  # s
TUMBLED = 0.2  # cosine of the tilt
FLAT_BATTERY = 3.0  # V: the firmware's critical level
MANY = 16  # noisy readings that never all repeat by chance
LINK_TIMEOUT = 1.5  # s: a status may come only once a second


class Monitor:
    def __init__(self, settings: Settings, envelope: Envelope) -> None:
        self._settings, self._e = settings, envelope
        self.telemetry = Telemetry()
        self.state: Estimate | None = None  # carried forward to the present step while `fresh`
        self.fresh = False
        self.measured: Estimate | None = None
        self.scan: Scan | None = None  # new in this step
        self.faults: set[Fault] = set()
        self.shift = ZERO  # the estimator's jumps in flight, which setpoints must follow
        self._history: deque[Estimate] = deque(maxlen=8)
        self._offered_at = self._scanned_at = self._excused_at = -math.inf
        self._first: tuple[Ranges | Scan, Estimate] | None = None  # of a run of equal scans
        self._frozen = False

    def update(self, now: float, telemetry: Telemetry, period: float, airborne: bool) -> None:
        """`period` is the usual time between estimates."""
        self.telemetry, self.faults, self.scan = telemetry, set(), None
        if estimate := telemetry.estimate:
            self._measure(estimate, airborne)
        timeout, measured = 2 * period + JITTER, self.measured
        self.fresh = measured is not None and now - measured.time <= timeout
        if measured and self.fresh:
            ahead = plus(measured.position, measured.velocity or ZERO, now - measured.time)
            self.state = measured._replace(time=now, position=ahead)
        else:
            self.state = measured and measured._replace(time=now, velocity=ZERO)
            since = measured.time + timeout / 2 if measured else -math.inf
            alive = telemetry.heard_at > max(since, now - LINK_TIMEOUT)
            self.faults.add(Fault.POSITION_LOST if alive else Fault.LINK_SILENT)

        flags, tracked_at = telemetry.flags or Flag(0), telemetry.tracked_at
        overturned = measured is not None and measured.rotation[2, 2] < TUMBLED
        for fault, present in (
            (Fault.POSITION_LOST, tracked_at is not None and now - tracked_at > TRACKING_TIMEOUT),
            (Fault.POSITION_JUMP, self.shift != ZERO),
            (Fault.LOW_BATTERY, telemetry.battery_low or 0 < (telemetry.volts or 0) < FLAT_BATTERY),
            (Fault.TUMBLE, overturned or flags & (Flag.TUMBLED | Flag.CRASHED)),
            (Fault.LOCKED, flags & Flag.LOCKED),
        ):
            if present:
                self.faults.add(fault)

    def _measure(self, estimate: Estimate, airborne: bool) -> None:
        last = self.measured
        total = estimate.time + sum(estimate.position) + sum(estimate.velocity or ZERO)
        total += estimate.rotation.sum()
        if (last and estimate.time <= last.time) or not math.isfinite(total):
            return
        position = plus(estimate.position, self.shift, -1.0)
        if last and airborne and not self._e.planar:
            gap, velocity = estimate.time - last.time, last.velocity or ZERO
            expected = plus(last.position, velocity, gap)
            slack = JUMP + STAMP_ERROR * math.hypot(*velocity) + FULL_THRUST * gap**2
            if math.dist(position, expected) > slack:
                position, self.shift = expected, plus(estimate.position, expected, -1.0)
        self.measured = estimate._replace(
            position=position, velocity=estimate.velocity or self._differenced(estimate, position)
        )
        self._history.append(self.measured)

    def _differenced(self, estimate: Estimate, position: Vec) -> Vec:
        for old in reversed(self._history):
            if (gap := estimate.time - old.time) >= BASELINE:
                return plus(ZERO, plus(position, old.position, -1.0), 1 / gap)
        return ZERO

    def look(self, now: float, scan: Ranges | Scan | None) -> None:
        """After `update`. Arrival alone does not make a scan fresh: its stamp must be new."""
        timeout, state = self._e.scan_timeout, self.state
        if (
            scan
            and state
            and self.fresh
            and self._offered_at < scan.time < now + timeout
            and usable(scan)
        ):
            self._offered_at = scan.time
            if self._is_news(scan, state):
                self._scanned_at = scan.time
                lidar = self._settings.lidar
                self.scan = levelled(scan, lidar, state) if isinstance(scan, Ranges) else scan
        if not self.fresh:  # the sensor is not to blame, and gets its time again afterwards
            self._excused_at = now if self._scanned_at > -math.inf else -math.inf
        elif now - max(self._scanned_at, self._excused_at) > timeout:
            self.faults.add(Fault.SCAN_FROZEN if self._frozen else Fault.SCAN_STALE)

    def _is_news(self, scan: Ranges | Scan, state: Estimate) -> bool:
        """A repeated reading, placed at a new pose, would move the obstacles with the drone."""
        settings, self._frozen = self._settings, False
        exact = isinstance(scan, Scan) and not settings.lidar.noise
        if exact or not self._first or self._first[0].ranges.tobytes() != scan.ranges.tobytes():
            self._first = scan, state
            return True
        before = self._first[1]
        turn = math.remainder(heading(state.rotation) - heading(before.rotation), math.tau)
        moved = math.dist(state.position[:2], before.position[:2]) > 0.02 or abs(turn) > 0.03
        returns = int(np.isfinite(scan.ranges).sum())
        period = settings.scan_steps * self._e.dt
        repeated = (
            returns * (scan.time - self._first[0].time) / period if settings.lidar.noise else 0
        )
        self._frozen = (moved and returns > 0) or repeated >= MANY
        # A deck that is logged faster than it measures repeats each reading.
        due = scan.time - self._scanned_at > 0.9 * period
        return due and not self._frozen
