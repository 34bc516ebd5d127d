"""Simulated Crazyflies that cflib reaches over UDP on this computer, to rehearse a flight."""

import contextlib
import math
import re
import socket
import time
from collections.abc import Callable

import numpy as np

from oeclbf_ros.core.interface import Scan
from oeclbf_ros.core.rotations import to_angles, to_quaternion
from oeclbf_ros.core.vectors import plus
from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.settings import Lidar
from oeclbf_ros.sim.crtp import VARIABLES, Crtp, compress
from oeclbf_ros.sim.firmware import Firmware, step_swarm
from oeclbf_ros.sim.lidar import Lidars
from oeclbf_ros.sim.vehicles import Vehicles

HOST = "127.0.0.1"
STEP = 0.01  # s
SCAN_STEPS = 10
INVALID_MM = 32_766


class Peer:
    """Each drone stands under its start with a Flow deck and a Multi-ranger. Like a real one, it
    takes the place where it was switched on for the origin, until its estimator is reset."""

    def __init__(self, scenario: Scenario) -> None:
        places = np.array([(*drone.start[:2], 0.0) for drone in scenario.drones])
        self.vehicles, self.steps = Vehicles(scenario.vehicle, places), 0
        self.boards = [Firmware() for _ in places]
        self.protocols = [Crtp(board) for board in self.boards]
        self.silent: set[int] = set()  # drones whose radio is out
        self.volts = [4.1] * len(places)
        for board, place in zip(self.boards, places.tolist(), strict=True):
            board.bias = plus((0, 0, 0), place, -1)
        deck = Lidar(model="multiranger", noise=scenario.lidar.noise)
        self._lidars = Lidars(
            scenario.model_copy(update={"lidar": deck}), np.random.default_rng(scenario.seed)
        )
        self._scans: list[Scan] = []
        self._clients: dict[int, tuple[str, int]] = {}
        self._sockets = [_listen(k, drone.uri) for k, drone in enumerate(scenario.drones)]
        self.step()  # compiles

    def serve(self, running: Callable[[], bool]) -> None:
        """In real time. Time lost to a busy computer is not made good, as a burst would be."""
        due = time.monotonic()
        try:
            while running():
                self.step()
                due = max(due + STEP, time.monotonic() - 5 * STEP)
                time.sleep(max(0.0, due - time.monotonic()))
        finally:
            for link in self._sockets:
                link.close()

    def step(self) -> None:
        now, vehicles = self.steps * STEP, self.vehicles
        if self.steps % SCAN_STEPS == 0:
            self._scans = self._lidars.scan(now, vehicles.positions, vehicles.yaws, math.inf)
        for k, rotation in enumerate(vehicles.rotations):
            self._receive(k)
            parameters, board = self.protocols[k].parameters, self.boards[k]
            position = vehicles.positions[k].tolist()
            if parameters["kalman.resetEstimation"]:
                board.bias = plus([parameters[f"kalman.initial{a}"] for a in "XYZ"], position, -1)
                parameters["kalman.resetEstimation"] = 0
            vehicles.pid[k] = parameters["stabilizer.controller"] != 2
            state = np.r_[plus(position, board.bias), vehicles.velocities[k]]
            ranges = [max(r, 0.0) for r in self._scans[k].ranges.tolist()]
            values = (
                *(1000 * state).clip(-32_767, 32_767).round().astype(int).tolist(),
                compress(to_quaternion(rotation)),
                *(round(1000 * r) if r < math.inf else INVALID_MM for r in ranges),
                *(1e-4,) * 3,
                *(3 * (self.volts[k] < 3.2), round(1000 * self.volts[k]), board.info, 40),
                *state[:3].tolist(),
                *np.degrees(to_angles(rotation)) * (1, -1, 1),  # the firmware's pitch is negated
                *vehicles.velocities[k] @ rotation,
                *np.degrees(vehicles.body_rates[k]),
            )
            for packet in self.protocols[k].logs(now, dict(zip(VARIABLES, values, strict=True))):
                self._send(k, packet)
        step_swarm(vehicles, self.boards, now, STEP)
        self.steps += 1

    def _receive(self, drone: int) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                packet, self._clients[drone] = self._sockets[drone].recvfrom(64)
                if drone not in self.silent and (reply := self.protocols[drone].answer(packet)):
                    self._send(drone, reply)

    def _send(self, drone: int, packet: bytes) -> None:
        if drone not in self.silent:
            self._sockets[drone].sendto(packet, self._clients[drone])


def _listen(index: int, uri: str | None) -> socket.socket:
    key, link = f"drones[{index}].uri", socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    if not (match := re.fullmatch(rf"udp://{re.escape(HOST)}:(\d+)", uri or "")):
        raise InputError(f"{key}: to rehearse, set it to udp://{HOST}:{19850 + index}")
    try:
        link.bind((HOST, int(match[1])))
    except (OSError, OverflowError) as error:
        raise InputError(f"{key}: cannot listen at {uri} ({error}); choose another port") from None
    link.setblocking(False)
    return link
