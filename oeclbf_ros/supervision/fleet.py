"""A flight from the floor and back to it: every drone's supervisor, on one backend."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from oeclbf_ros.choices import Command
from oeclbf_ros.core.broadcast import BODY, ID, NOWHERE, SIZE, VELOCITY
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.interface import Setpoint
from oeclbf_ros.core.motion import for_firmware, stop_of
from oeclbf_ros.core.vectors import ZERO, Array, Vec, plus
from oeclbf_ros.results.log import FlightLog
from oeclbf_ros.scenario.schema import Drone
from oeclbf_ros.supervision import claims
from oeclbf_ros.supervision.backend import Estimate
from oeclbf_ros.supervision.pilot import Pilot, Traffic
from oeclbf_ros.supervision.supervisor import (
    AIRBORNE,
    GROUNDED,
    LAST_DESCENT,
    LOWEST_HOVER,
    Order,
    Phase,
    Supervisor,
)
from oeclbf_ros.supervision.watch import Watch

BELOW_FLOOR = 0.05  # m that a landing aims under the floor, so that the motors stop on it


class Fleet:
    """Each control period, call `sense`, let the controllers answer, and call `act`.

    The log covers the flight proper: it begins when the drones are at their starts.
    """

    def __init__(self, watch: Watch, keep_flying: bool = False) -> None:
        self.watch, self.backend, self.scenario = watch, watch.backend, watch.backend.scenario
        self.log, self._keep_flying = FlightLog(self.scenario, keep_flying), keep_flying
        self.supervisors = [
            Supervisor(self.watch.envelope, monitor, k, self._first_hover(drone))
            for k, (monitor, drone) in enumerate(
                zip(self.watch.monitors, self.scenario.drones, strict=True)
            )
        ]
        self.time, self.ending = 0.0, False
        self.orders: dict[int, Vec] = {}  # the mission's goals that changed in this step
        count = len(self.supervisors)
        self._traffic = Traffic(np.zeros((count, SIZE)), np.ones(count, bool))
        self._traffic.messages[:, ID] = range(count)
        self._traffic.messages[:, BODY:VELOCITY] = NOWHERE
        _compile(self.watch.envelope, self._traffic)

    def _first_hover(self, drone: Drone) -> Vec:
        """A real sensor on the floor sees little else, so that drone climbs before it starts."""
        x, y, z = drone.start
        real = not (self.backend.lockstep or self.backend.wants_virtual_scans())
        return (
            (x, y, max(drone.goal[2], LOWEST_HOVER)) if real and z < LOWEST_HOVER else drone.start
        )

    @property
    def done(self) -> bool:
        return self.ending and not any(s.phase in AIRBORNE for s in self.supervisors)

    def problems(self, drone: int) -> list[str]:
        """Why that drone may not take off now."""
        supervisor = self.supervisors[drone]
        found: Iterable[object] = supervisor.faults
        if supervisor.phase in GROUNDED:
            found = self.watch.problems(drone, supervisor.faults, supervisor.phase == Phase.WAITING)
        return [f"{self.scenario.drones[drone].name}: {problem}" for problem in found]

    def command(self, command: Command, drone: int | None = None) -> list[str]:
        """For one drone or all. Returns the reasons for a refusal, which applies to all."""
        drones = range(len(self.supervisors)) if drone is None else [drone]
        if command == Command.TAKEOFF:
            refusals = [problem for k in drones for problem in self.problems(k)]
            if self.ending or any(self.supervisors[k].phase == Phase.LANDING for k in drones):
                refusals.append("a landing is under way; wait for its end")
            if refusals:
                return refusals
        for k in drones:
            supervisor = self.supervisors[k]
            if self.log.samples and not self.ending:
                self.log.note(k, f"told to {command.value}")
            {
                Command.TAKEOFF: supervisor.take_off,
                Command.HOLD: supervisor.hold,
                Command.LAND: supervisor.land,
                Command.EMERGENCY: supervisor.emergency,
            }[command]()
        return []

    def end(self) -> None:
        self.ending = True
        self.command(Command.LAND)

    def places(self) -> Array:
        """Where each drone is; a drone never heard from counts as at its start."""
        drones = zip(self.watch.monitors, self.scenario.drones, strict=True)
        return np.array([m.state.position if m.state else d.start for m, d in drones])

    def figures(self) -> dict[str, Any]:
        """For the flight's summary."""
        named = zip(self.scenario.drones, self.supervisors, strict=True)
        return {
            "missed_setpoints": sum(supervisor.missed for supervisor in self.supervisors),
            "faults": {d.name: [f.name.lower() for f in s.causes] for d, s in named if s.causes},
        }

    def abandon(self) -> bool:
        """The last resort, if stepping cannot go on: the firmware lands each drone where it is."""
        for k, supervisor in enumerate(self.supervisors):
            if supervisor.phase in AIRBORNE:
                self._hand_back(k, LAST_DESCENT + 2 * abs(supervisor.pilot.here[2]))
        return any(supervisor.phase in AIRBORNE for supervisor in self.supervisors)

    def _hand_back(self, drone: int, duration: float) -> None:
        floor = self.supervisors[drone].floor + self.watch.monitors[drone].shift[2]
        self.backend.land(drone, floor - BELOW_FLOOR, duration)

    def sense(self, now: float) -> None:
        self.time = now
        self.watch.sense(now, [s.phase in AIRBORNE for s in self.supervisors])
        climbing = [s for s in self.supervisors if s.phase in (Phase.ARMING, Phase.TAKING_OFF)]
        if climbing and all(s.at_start for s in climbing):
            self.backend.began = min(self.backend.began, now)
            for supervisor in climbing:
                supervisor.release()
        if now >= self.backend.began and not self.ending:
            self._record(now - self.backend.began)
        log = self.log
        self.orders = log.director.orders(
            max(log.time, 0.0), log.samples.last if log.samples else None
        )
        for drone, goal in self.orders.items():
            log.set_goal(drone, goal)
        flown = any(s.phase != Phase.WAITING for s in self.supervisors)
        busy = any(s.phase in (Phase.ARMING, *AIRBORNE) for s in self.supervisors)
        if self.log.finished or (flown and not (busy or self._keep_flying)):
            self.end()

    def _record(self, elapsed: float) -> None:
        log, dt = self.log, self.scenario.vehicle.dt
        log.grounded = {k for k, s in enumerate(self.supervisors) if s.phase not in AIRBORNE}
        positions = self.places()
        positions[:, 2] = positions[:, 2].clip(0)  # an estimate may lie a little under the floor
        while not log.finished and (steps := round((elapsed - log.time) / dt)) > 0:
            last = log.samples.last if log.samples else positions
            log.add_positions(last + (positions - last) / steps)  # steps > 1 after a late tick

    def act(self, offered: Sequence[Setpoint | None]) -> None:
        backend, (messages, supervised) = self.backend, self._traffic
        for k, (supervisor, setpoint) in enumerate(zip(self.supervisors, offered, strict=True)):
            phase, causes = supervisor.phase, len(supervisor.causes)
            command = supervisor.step(self.time, setpoint, self._traffic)
            for cause in supervisor.causes[causes:]:
                self.log.note(k, f"fault {cause}")
            if supervisor.phase != phase and self.log.samples and not self.ending:
                self.log.note(k, supervisor.phase.value)
            monitor = self.watch.monitors[k]
            if monitor.state:
                own = supervisor.message
                messages[k] = supervisor.pilot.own if own is None else own
                supervised[k] = supervisor.phase != Phase.FLYING
            if isinstance(command, Setpoint):
                sent = for_firmware(self.watch.envelope, command)
                place = plus(plus(sent.position, supervisor.trim), monitor.shift)
                backend.stream(k, sent._replace(position=place))
            elif command == Order.LAND:
                self._hand_back(k, LAST_DESCENT)
            elif command == Order.ARM:
                backend.arm(k)
            elif command == Order.STOP:
                backend.stop(k)
        backend.advance()


def _compile(e: Envelope, traffic: Traffic) -> None:
    """Run each manoeuvre once, so that no drone in the air waits for Numba."""
    pilot, state = Pilot(e, 0), Estimate(0.0, (0.0, 0.0, 1.0), np.eye(3), ZERO)
    pilot.place(state)
    pilot.brake()
    pilot.descend(0.0, traffic, False)
    stop_of(e, claims.falling(e, pilot.own, state))
