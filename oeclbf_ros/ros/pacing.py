"""When the supervisor steps, and how long it waits for the controllers."""

import math
import time
from collections.abc import Sequence

from oeclbf_ros.errors import FlightError
from oeclbf_ros.ros.ports import Port
from oeclbf_ros.ros.process import Spinner
from oeclbf_ros.supervision.backend import Backend

PATIENCE = 0.5  # s of wall time that a simulator in lockstep waits for a setpoint
NETWORK_PATIENCE = 0.06  # s, where it may have been lost on its way
CATCH_UP = 0.2  # s of lost time that it makes good afterwards
DEADLINE = 0.7  # share of a period that any other backend waits
DEAD_CLOCK = 10.0  # s of wall time


class Pacer:
    """The built-in simulator runs at real time, but slows down for controllers that cannot keep
    up, so load changes how long a flight takes and not how it goes. Other clocks do not wait."""

    def __init__(self, backend: Backend, spinner: Spinner, networked: bool) -> None:
        self._patience = NETWORK_PATIENCE if networked else PATIENCE
        self._backend, self._spinner, self._dt = backend, spinner, backend.scenario.vehicle.dt
        self._due, self._step = time.monotonic(), 0

    @property
    def overran(self) -> bool:
        """Whether the present step has run past the start of the next."""
        if self._backend.lockstep:
            return time.monotonic() > self._due + self._dt
        return self._backend.now() > (self._step + 1) * self._dt

    def next_step(self) -> float:
        """Wait for it; returns its time, which is a whole number of periods."""
        backend, dt = self._backend, self._dt
        if backend.lockstep:
            self._due = max(self._due + dt, time.monotonic() - CATCH_UP)
            while (left := self._due - time.monotonic()) > 0:
                self._spinner.spin_once(left)
            return backend.now()
        give_up = time.monotonic() + DEAD_CLOCK
        self._spinner.drain()
        while (left := (self._step + 1) * dt - backend.now()) > 0:
            if time.monotonic() > give_up:
                raise FlightError("the backend's clock has stopped or gone back; restart both")
            self._spinner.spin_once(min(left, dt))
        self._step = max(self._step + 1, math.floor(backend.now() / dt))
        return self._step * dt

    def await_setpoints(self, ports: Sequence[Port]) -> None:
        backend, give_up = self._backend, time.monotonic() + self._patience
        deadline = backend.now() + DEADLINE * self._dt
        late = list(ports)
        while late:
            if not late[-1].late:
                late.pop()
                continue
            left = min(
                give_up - time.monotonic(),
                math.inf if backend.lockstep else deadline - backend.now(),
            )
            if left <= 0:
                for port in late:
                    port.responsive &= not port.late
                return
            self._spinner.spin_once(left)
