"""A swarm's true motion, under either vehicle model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from oeclbf_ros.core.interface import Setpoint
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.settings import Vehicle
from oeclbf_ros.sim import crazyflie as cf


class Onboard(Protocol):
    """Something on a Crazyflie that may drive its motors in place of its own controller."""

    state: Array
    in_charge: bool

    def fly(self, state: Array, duration: float) -> None: ...


class Vehicles:
    def __init__(self, vehicle: Vehicle, starts: Array) -> None:
        self._vehicle = vehicle
        self.pid = np.full(len(starts), vehicle.controller == "pid")  # else Mellinger
        self._states = cf.at_rest(starts)
        self.positions = self._states[:, cf.POSITION : cf.POSITION + 3]
        self.velocities = self._states[:, cf.VELOCITY : cf.VELOCITY + 3]
        self.body_rates = self._states[:, cf.RATES : cf.RATES + 3]
        self._onboard: dict[int, Onboard] = {}

    def install(self, drone: int, onboard: Onboard) -> None:
        self._onboard[drone], onboard.state = onboard, self._states[drone]

    @property
    def yaws(self) -> Array:
        return np.arctan2(self._states[:, cf.X_AXIS + 1], self._states[:, cf.X_AXIS])

    @property
    def rotations(self) -> Array:
        """Body to world, (n, 3, 3)."""
        x = self._states[:, cf.X_AXIS : cf.X_AXIS + 3]
        z = self._states[:, cf.Z_AXIS : cf.Z_AXIS + 3]
        return np.stack([x, np.cross(z, x), z], axis=-1)

    @property
    def uprightness(self) -> Array:
        """The cosine of each drone's tilt."""
        return self._states[:, cf.Z_AXIS + 2]

    def step(
        self,
        setpoints: Sequence[Setpoint | None],
        duration: float | None = None,
        levelled: Sequence[int] = (),
    ) -> None:
        """Fly for a control period. No setpoint means motors off; `levelled` only keep height."""
        commands = np.array(
            [
                (*s.position, *s.velocity, *s.acceleration, s.yaw, s.yaw_rate, 1.0)
                if s
                else (0.0,) * cf.COMMAND
                for s in setpoints
            ]
        )
        if self._vehicle.model == "crazyflie":
            for drone in levelled:
                commands[drone, cf.POWERED] *= cf.LEVELLED
            for drone, onboard in self._onboard.items():
                if onboard.in_charge:
                    onboard.fly(onboard.state, duration or self._vehicle.dt)
                    commands[drone, cf.POWERED] = cf.FLOWN
            cf.fly(self._states, commands, duration or self._vehicle.dt, self.pid)
        else:
            self._step_points(commands)

    def _step_points(self, commands: Array) -> None:
        """GCBF+'s planar double integrator: the position moves first, and limits are per axis."""
        dt, speed = self._vehicle.dt, self._vehicle.max_speed
        velocity, push = self.velocities[:, :2], self._vehicle.max_accel * dt
        self.positions[:, :2] += velocity * dt
        change = (commands[:, cf.VELOCITY : cf.VELOCITY + 2] - velocity).clip(-push, push)
        velocity[:] = (velocity + change).clip(-speed, speed)
        self._states[:, cf.X_AXIS] = np.cos(commands[:, cf.YAW])
        self._states[:, cf.X_AXIS + 1] = np.sin(commands[:, cf.YAW])
