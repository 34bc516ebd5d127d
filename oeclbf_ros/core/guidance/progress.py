"""Noticing that a drone is held up. A QP with slack never says so itself."""

import math

from oeclbf_ros.core.envelope import Envelope
from oeclbf_ros.core.vectors import ZERO, Vec

SLOW = 0.3  # share of the wished velocity below which a drone is held up
HAUNT, CONFINED = 4.0, 6.0  # steps from one place, and s


class Progress:
    def __init__(self, envelope: Envelope, now: float, here: Vec, step: float) -> None:
        """`step` is the least distance that counts as having moved."""
        # The time to get going from rest, which every judgement allows for
        self.ramp = envelope.speed * envelope.dt / envelope.push + envelope.lag
        self.wished = ZERO
        self._share, self._step = 1.0, step
        self._measured_at, self._moved_at, self._anchor = now, now, here
        self._content_at, self._haunt = now, here
        self._stirred_at, self._spot = now, here

    def measure(self, now: float, here: Vec, velocity: Vec) -> None:
        (x, y, z), (vx, vy, vz) = self.wished, velocity
        if (squared := x * x + y * y + z * z) > 1e-6:
            weight = min(1.0, (now - self._measured_at) / (0.1 + self.ramp))
            self._share += weight * ((vx * x + vy * y + vz * z) / squared - self._share)
        self._measured_at = now
        if math.dist(here, self._anchor) > self._step:
            self._anchor, self._moved_at = here, now
        if math.dist(here, self._spot) > self._step / 10 or squared <= 1e-6:
            self._stirred_at, self._spot = now, here
        if math.dist(here, self._haunt) > HAUNT * self._step:
            self.be_content(now, here)

    def be_content(self, now: float, here: Vec) -> None:
        self._content_at, self._haunt = now, here

    def wedged(self, now: float) -> bool:
        """Whether it has long wished to move, and not stirred at all."""
        return now - self._stirred_at > CONFINED + 3 * self.ramp

    def confined(self, now: float) -> bool:
        """Whether all its tries have long kept it near one place."""
        return now - self._content_at > CONFINED + 3 * self.ramp

    def excuse(self, now: float) -> None:
        """The drone stands still because it should."""
        self._moved_at = now

    @property
    def slow(self) -> bool:
        return self._share < SLOW

    def stalled(self, now: float) -> bool:
        """True once for each spell of standing still."""
        if now - self._moved_at < 1.5 + 3 * self.ramp:
            return False
        self._moved_at = now
        return True
