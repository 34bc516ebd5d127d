"""Who flies a drone when: take-off, the controller's setpoints, and landing. For any backend."""

import enum
import math

from oeclbf_ros.core.broadcast import LEAD
from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.guidance.steering import cruise
from oeclbf_ros.core.interface import Observation, Setpoint
from oeclbf_ros.core.motion import Reference, nearest_within_limits
from oeclbf_ros.core.vectors import ZERO, Vec, get

CLIMB_SPEED = 0.6  # m/s
TOUCHDOWN = 0.01  # m


class Phase(str, enum.Enum):
    """Published on each drone's `phase` topic. The controller is in charge only while FLYING."""

    WAITING = "waiting"
    TAKING_OFF = "taking_off"
    FLYING = "flying"
    LANDING = "landing"
    LANDED = "landed"


class Sortie:
    """Gives one drone a setpoint at every step, whether or not its controller does."""

    def __init__(self, envelope: Envelope, position: Vec, start: Vec) -> None:
        self.phase = Phase.WAITING
        self.missed = 0  # steps in flight without a usable setpoint
        self._envelope, self._start = envelope, start
        self._reference = Reference(envelope)
        self._reference.synchronise(Observation(0.0, position, ZERO))

    def step(self, now: float, height: float, offered: Setpoint | None) -> Setpoint | None:
        """None means motors off. Without a fresh, finite setpoint the drone brakes and hovers."""
        e, reference = self._envelope, self._reference
        if self.phase == Phase.LANDING and height < TOUCHDOWN:
            self.phase = Phase.LANDED
        if self.phase in (Phase.WAITING, Phase.LANDED) and height < TOUCHDOWN:
            return None
        if self.phase == Phase.FLYING:
            if offered and abs(now - offered.time) < e.dt / 2 and _finite(offered):
                reference.resume(offered)
                return offered
            self.missed += 1
        velocity, here = reference.braking_velocity(), get(reference.state, LEAD)
        if self.phase == Phase.TAKING_OFF:
            velocity = self._towards(here, self._start)
        elif self.phase == Phase.LANDING and velocity[:2] == (0.0, 0.0):
            velocity = self._towards(here, (here[0], here[1], -TOUCHDOWN))
        return reference.command(now, velocity)

    def _towards(self, here: Vec, target: Vec) -> Vec:
        e = self._envelope
        wish = cruise(e, here, target, True, 0.0, min(1.0, CLIMB_SPEED * e.climb_cost / e.speed))
        return nearest_within_limits(e, self._reference.state, wish)


def _finite(setpoint: Setpoint) -> bool:
    return math.isfinite(sum(sum(f) if isinstance(f, tuple) else f for f in setpoint))
