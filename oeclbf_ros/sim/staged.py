"""A simulated swarm flown from outside, from the floor and back to it."""

from collections.abc import Sequence

import numpy as np

from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.interface import Scan, Setpoint
from oeclbf_ros.core.sortie import Phase, Sortie
from oeclbf_ros.core.vectors import Array
from oeclbf_ros.results.log import FlightLog
from oeclbf_ros.scenario.geometry import pairs_within
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.sim.lidar import Lidars
from oeclbf_ros.sim.vehicles import Vehicles

AT_START = 5e-4  # m


class StagedFlight:
    """The log covers the flight proper: it begins when every drone is at its start."""

    def __init__(self, scenario: Scenario, keep_flying: bool = False) -> None:
        self.scenario, self.log = scenario, FlightLog(scenario, keep_flying)
        self.phase, self.steps = Phase.WAITING, 0
        self._envelope = derive(scenario)
        self._starts = np.array([drone.start for drone in scenario.drones])
        places = self._starts.copy()
        places[self._over_clear_floor(places), 2] = 0.0
        self.vehicles = Vehicles(scenario.vehicle, places)
        self.sorties = [
            Sortie(self._envelope, tuple(place), drone.start)
            for place, drone in zip(places.tolist(), scenario.drones, strict=True)
        ]
        self._lidars = Lidars(scenario, np.random.default_rng(scenario.seed))

    @property
    def time(self) -> float:
        return self.steps * self.scenario.vehicle.dt

    def scans(self) -> list[Scan]:
        """Empty between scans."""
        if self.steps % self.scenario.scan_steps:
            return []
        return self._lidars.scan(self.time, self.vehicles.positions, self.vehicles.yaws)

    def take_off(self) -> None:
        self._enter(Phase.TAKING_OFF)

    def step(self, offered: Sequence[Setpoint | None]) -> None:
        vehicles, heights = self.vehicles, self.vehicles.positions[:, 2].tolist()
        commands = [
            sortie.step(self.time, height, setpoint)
            for sortie, height, setpoint in zip(self.sorties, heights, offered, strict=True)
        ]
        vehicles.step(commands)
        self.steps += 1
        if self.phase == Phase.TAKING_OFF:
            there = np.abs(vehicles.positions - self._starts).max() < AT_START
            if there and np.abs(vehicles.velocities).max() < 10 * AT_START:
                self._enter(Phase.FLYING)
        if self.phase == Phase.FLYING:
            self.log.add_positions(vehicles.positions)
            if self.log.finished:
                self._enter(Phase.LANDING)
                for k in np.flatnonzero(~self._over_clear_floor(vehicles.positions)):
                    self.sorties[k].phase = Phase.WAITING
        if self.phase == Phase.LANDING and all(s.phase != Phase.LANDING for s in self.sorties):
            self.phase = Phase.LANDED

    def _enter(self, phase: Phase) -> None:
        self.phase = phase
        for sortie in self.sorties:
            sortie.phase = phase

    def _over_clear_floor(self, positions: Array) -> Array:
        """A drone above another begins or ends in the air, and so does any point vehicle."""
        clear = np.full(len(positions), not self._envelope.planar)
        i, j = pairs_within(positions, 2 * self.scenario.vehicle.radius)
        clear[np.where(positions[i, 2] > positions[j, 2], i, j)] = False
        return clear
