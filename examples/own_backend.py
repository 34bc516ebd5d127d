"""The least that a backend can be: vehicles that are exactly where they are told to be."""

import numpy as np

from oeclbf_ros.core.rotations import from_angles
from oeclbf_ros.supervision.backend import Backend, Estimate, Telemetry


class Ideal(Backend):
    def __init__(self, scenario, options, node):
        super().__init__(scenario, options, node)
        self.poses = [((*drone.start[:2], 0.0), np.eye(3)) for drone in scenario.drones]

    @classmethod
    def simulated(cls, options):
        return True  # leave this method out for real vehicles

    def read(self, drone):
        return Telemetry(Estimate(self.now(), *self.poses[drone]))

    def arm(self, drone):
        pass

    def stream(self, drone, setpoint):
        self.poses[drone] = setpoint.position, from_angles(0, 0, setpoint.yaw)

    def land(self, drone, height, duration):
        (x, y, z), rotation = self.poses[drone]
        self.poses[drone] = (x, y, max(z - 0.04, 0.0)), rotation

    def stop(self, drone):
        (x, y, _), rotation = self.poses[drone]
        self.poses[drone] = (x, y, 0.0), rotation
