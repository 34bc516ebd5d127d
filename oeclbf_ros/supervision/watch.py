"""Reading a whole swarm from its backend, and saying what stands in the way of take-off."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.interface import Scan
from oeclbf_ros.core.rotations import heading
from oeclbf_ros.sim.lidar import Lidars
from oeclbf_ros.supervision.backend import Backend, Flag, Ranges
from oeclbf_ros.supervision.faults import Fault
from oeclbf_ros.supervision.monitor import Monitor

OFF_START = 0.15  # m that a drone may stand from the spot under its start
ON_FLOOR = 0.15  # m
CHARGED = 3.7  # V at rest


class Watch:
    def __init__(self, backend: Backend) -> None:
        self.backend, scenario = backend, backend.scenario
        self.envelope = derive(scenario)
        self.monitors = [Monitor(scenario, self.envelope) for _ in scenario.drones]
        self.outside_scans: dict[int, Ranges] = {}  # from `lidar.topic`, by drone
        self._lidars = Lidars(scenario, np.random.default_rng(scenario.seed))
        self._cast_at = -math.inf
        self.impostor = False  # whether something else poses as the supervisor

    def sense(self, now: float, airborne: list[bool]) -> None:
        backend, monitors = self.backend, self.monitors
        for k, monitor in enumerate(monitors):
            monitor.update(now, backend.read(k), backend.state_period, airborne[k])
        virtual = self._cast(now) if backend.wants_virtual_scans() else None
        for k, monitor in enumerate(monitors):
            real = self.outside_scans.get(k) or monitor.telemetry.scan
            monitor.look(now, real if virtual is None else virtual.get(k))
            if self.impostor:
                monitor.faults.add(Fault.IMPOSTOR)

    def _cast(self, now: float) -> dict[int, Scan]:
        """The scenario's obstacles, as seen from where the drones really are."""
        states = {k: m.state for k, m in enumerate(self.monitors) if m.state}
        period = (self.backend.scenario.scan_steps - 0.5) * self.envelope.dt
        if not states or now - self._cast_at < period:
            return {}
        self._cast_at = now
        positions = np.array([state.position for state in states.values()])
        yaws = np.array([heading(state.rotation) for state in states.values()])
        scans = self._lidars.scan(now, positions, yaws, self.backend.began)
        return dict(zip(states, scans, strict=True))

    def notes(self) -> Iterator[str]:
        scenario = self.backend.scenario
        for drone, monitor in zip(scenario.drones, self.monitors, strict=True):
            if state := monitor.state:
                volts, off = monitor.telemetry.volts, math.dist(state.position[:2], drone.start[:2])
                battery = f"battery {volts:.2f} V" if volts else "battery unknown"
                yield f"{drone.name}: {100 * off:.0f} cm from its start, {battery}"
        if self.backend.wants_virtual_scans():
            yield "scans are virtual: the drones avoid the scenario's obstacles, and nothing real"

    def problems(
        self, drone: int, faults: Iterable[Fault], first_flight: bool = True
    ) -> Iterator[str]:
        """Why it may not take off. Each names the mend."""
        monitor, start = self.monitors[drone], self.backend.scenario.drones[drone].start
        if particular := list(self.backend.problems(drone)):
            yield from particular
            return
        yield from map(str, faults)
        telemetry, state = monitor.telemetry, monitor.state
        if telemetry.volts and telemetry.volts < CHARGED:
            yield f"its battery is at {telemetry.volts:.2f} V; charge it above {CHARGED:g} V"
        if not (first_flight and state) or self.backend.lockstep:
            return
        x, y, z = state.position
        if (off := math.dist((x, y), start[:2])) > OFF_START:
            yield (
                f"it reports ({x:.2f}, {y:.2f}), {off:.2f} m from its start; put it at "
                f"({start[0]:g}, {start[1]:g}) or, on a Flow deck, set kalman.initialX and initialY"
            )
        if abs(z) > ON_FLOOR or (telemetry.flags or Flag(0)) & Flag.FLYING:
            yield f"it reports a height of {z:.2f} m or running motors; set it down at z = 0"
