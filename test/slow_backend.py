"""The simulator on a clock of its own, which crawls while a drone moves sideways."""

import time

from oeclbf_ros.backends.simulated import SimulatedBackend
from oeclbf_ros.supervision.backend import Backend


class Slow(Backend):
    def __init__(self, scenario, options, node):
        super().__init__(scenario, options, node)
        self._world = world = SimulatedBackend(scenario, options)
        self._time, self._wall = 0.0, time.monotonic()
        self.arm, self.stream = world.arm, world.stream
        self.land, self.stop = world.land, world.stop

    arm = stream = land = stop = None

    @classmethod
    def simulated(cls, options):
        return True

    def now(self):
        rate = 0.05 if abs(self._world.vehicles.velocities[0, 0]) > 0.1 else 0.5
        before, self._wall = self._wall, time.monotonic()
        self._time += rate * min(self._wall - before, 0.03)
        return self._time

    def read(self, drone):
        while self._world.now() < self._time - 0.019:
            self._world.advance()
        return self._world.read(drone)
