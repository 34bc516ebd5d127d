"""The built-in simulator as a backend."""

import numpy as np

from oeclbf_ros.core.interface import Scan, Setpoint
from oeclbf_ros.core.vectors import ZERO, plus
from oeclbf_ros.scenario.geometry import pairs_within
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.sim.firmware import Firmware, step_swarm
from oeclbf_ros.sim.lidar import Lidars
from oeclbf_ros.sim.vehicles import Vehicles
from oeclbf_ros.supervision.backend import Backend, Estimate, Flag, Options, Telemetry


class SimulatedBackend(Backend):
    """Drones begin on the floor, but for point vehicles and any that starts above another."""

    lockstep = True

    def __init__(self, scenario: Scenario, options: Options, node: object = None) -> None:
        super().__init__(scenario, options, node)
        self.state_period, self._steps = scenario.vehicle.dt, 0
        places = np.array([drone.start for drone in scenario.drones])
        i, j = pairs_within(places, 2 * scenario.vehicle.radius)
        self._aloft = set(np.where(places[i, 2] > places[j, 2], i, j).tolist())
        if scenario.vehicle.model == "crazyflie":
            places[[k for k in range(len(places)) if k not in self._aloft], 2] = 0.0
        self.vehicles = Vehicles(scenario.vehicle, places)
        self.boards = [Firmware() for _ in places]
        self._lidars = Lidars(scenario, np.random.default_rng(scenario.seed))
        self._scans: list[Scan] = []
        self._sense()

    @classmethod
    def simulated(cls, options: Options) -> bool:
        return True

    def now(self) -> float:
        return self._steps * self.scenario.vehicle.dt

    def wants_virtual_scans(self) -> bool:
        return False  # it casts them itself, from the true poses

    def read(self, drone: int) -> Telemetry:
        board, (position, rotation, velocity, rates) = self.boards[drone], self._states[drone]
        position = plus(position, board.bias)
        estimate = Estimate(self.now(), position, rotation, tuple(velocity), tuple(rates))
        return Telemetry(estimate, self.now(), None, self._scans[drone], Flag(board.info))

    def arm(self, drone: int) -> None:
        self.boards[drone].arm()

    def stream(self, drone: int, setpoint: Setpoint) -> None:
        self._aloft.discard(drone)
        self.boards[drone].stream(setpoint)

    def land(self, drone: int, height: float, duration: float) -> None:
        self.boards[drone].land(height, duration)
        self.boards[drone].release()

    def stop(self, drone: int) -> None:
        self.boards[drone].locked = True

    def advance(self) -> None:
        for k in self._aloft:
            start = self.scenario.drones[k].start
            self.boards[k].arm()
            self.boards[k].stream(Setpoint(0.0, start, ZERO, ZERO, 0.0, 0.0, start, ZERO))
        step_swarm(self.vehicles, self.boards, self.now(), self.scenario.vehicle.dt)
        self._steps += 1
        self._sense()

    def _sense(self) -> None:
        v = self.vehicles
        columns = v.positions.tolist(), v.rotations, v.velocities.tolist(), v.body_rates.tolist()
        self._states = list(zip(*columns, strict=True))
        # As real sensors do, they scan at different moments.
        every = self.scenario.scan_steps if self._steps else 1
        due = slice(self._steps % every, None, every)
        if len(positions := v.positions[due]):
            self._scans[due] = self._lidars.scan(self.now(), positions, v.yaws[due], self.began)
