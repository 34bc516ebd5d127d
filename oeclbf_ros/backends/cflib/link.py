"""One drone's connection. cflib's calls can block, so they all run on this link's own thread."""

import logging
import math
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import platformdirs
from cflib.crazyflie import Crazyflie
from cflib.crazyflie.log import LogConfig
from cflib.utils.encoding import decompress_quaternion

from oeclbf_ros.backends.radio import fits_packet
from oeclbf_ros.core.interface import Setpoint
from oeclbf_ros.core.rotations import from_quaternion, level
from oeclbf_ros.scenario.schema import Drone, Scenario
from oeclbf_ros.settings import MULTIRANGER
from oeclbf_ros.supervision.backend import Estimate, Flag, Ranges, Telemetry

CONNECTING = 30.0  # s; the first connection downloads the drone's tables
STATE = [f"stateEstimateZ.{part}" for part in ("x", "y", "z", "vx", "vy", "vz", "quat")]
RANGES = [f"range.{side}" for side in ("back", "right", "front", "left")]
VARIANCES = [f"kalman.varP{axis}" for axis in "XYZ"]
STATUS = ["pm.state", "pm.vbatMV", "supervisor.info", *VARIANCES]
STATE_PERIOD, STATUS_PERIOD = 20, 100  # ms
LOG_PACKETS = 1000 / STATE_PERIOD + 1000 / STATUS_PERIOD + 10  # a second, with cflib's pings
CONTROLLERS = {"pid": 1, "mellinger": 2}
KALMAN, LOW_POWER = 2, 3
DECK, FLOW, ABSOLUTE = "bcMultiranger", ("bcFlow2", "bcFlow"), ("bcLighthouse4", "bcLoco")
SETTLED = 1e-3  # m^2: the spread of each variance over ten samples
TRACKED = 0.01  # m^2: a variance above this means that the beacons are out of sight

logging.getLogger("cflib").setLevel(logging.CRITICAL)  # its failures reach users as `problem`


class Link:
    def __init__(self, scenario: Scenario, drone: Drone, clock: Callable[[], float]) -> None:
        self.telemetry = Telemetry()
        self.decks: list[str] = []
        self.problem = f"no answer at {drone.uri}; switch it on, and check the address"
        self._scenario, self._drone, self._clock = scenario, drone, clock
        self._wants_deck = not (scenario.lidar.is_virtual or scenario.lidar.topic)
        self._cf = Crazyflie(rw_cache=platformdirs.user_cache_dir("oeclbf_ros") + "/cflib")
        self._variances: deque[list[float]] = deque(maxlen=10)
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._setpoint: Setpoint | None = None
        self._commanded = self._armed_at = -math.inf
        threading.Thread(target=self._run, daemon=True, name=drone.name).start()

    def _run(self) -> None:
        connected = threading.Event()
        self._cf.fully_connected.add_callback(lambda _: connected.set())
        self._cf.connection_failed.add_callback(self._on_failure)
        self._cf.connection_lost.add_callback(self._on_failure)
        self._cf.open_link(self._drone.uri)
        if not connected.wait(CONNECTING):
            return
        try:
            self._configure()
        except KeyError as error:
            self.problem = f"its firmware lacks {error}; update it to 2024.10 or later"
        while True:
            self._jobs.get()()

    def _on_failure(self, uri: str, message: str) -> None:
        reason = " ".join(message.splitlines()[:2])
        self.problem = f"no link to {uri} ({reason}); check the drone and the radio, then restart"

    def _configure(self) -> None:
        parameters = self._cf.param
        self.decks = [name for name, on in parameters.values.get("deck", {}).items() if on == "1"]
        self._log(STATUS, STATUS_PERIOD, self._on_status)
        self._log(STATE + RANGES if self._wants_deck else STATE, STATE_PERIOD, self._on_state)
        if self._wants_deck and DECK not in self.decks:
            self.problem = "it has no Multi-ranger deck; fit one, or set lidar.virtual: true"
            return
        if set(self.decks).isdisjoint(FLOW + ABSOLUTE):
            self.problem = "it has no Flow, Lighthouse or Loco deck; fit one, or use Crazyswarm2"
            return
        self.problem = "its motors run, or it sends no status; land it, or reboot it"
        while self.telemetry.flags is None or self.telemetry.flags & Flag.FLYING:
            time.sleep(0.05)

        self.problem = "its position estimate has not settled; keep it still, and check its deck"
        x, y, _ = self._drone.start
        settings = {
            "stabilizer.estimator": KALMAN,
            "stabilizer.controller": CONTROLLERS[self._scenario.vehicle.controller],
            **{"kalman.initialX": x, "kalman.initialY": y, "kalman.initialZ": 0},
            **{"kalman.initialYaw": 0, "kalman.resetEstimation": 1},
        }
        if "colAv" in parameters.values:  # it would rewrite the filter's setpoints
            settings["colAv.enable"] = 0
        for name, value in settings.items():
            parameters.set_value(name, value)
        time.sleep(0.1)
        parameters.set_value("kalman.resetEstimation", 0)
        self._variances.clear()
        while len(seen := list(self._variances)) < 10 or np.ptp(seen, axis=0).max() > SETTLED:
            time.sleep(0.05)
        self.problem = ""

    def _log(
        self, names: list[str], period: int, callback: Callable[[dict[str, Any]], None]
    ) -> None:
        block = LogConfig(names[0], period)
        for name in names:
            block.add_variable(name)
        self._cf.log.add_config(block)
        block.data_received_cb.add_callback(lambda _time, values, _block: callback(values))
        block.start()

    def _on_state(self, values: dict[str, Any]) -> None:
        now, (x, y, z, vx, vy, vz) = self._clock(), (values[name] / 1000 for name in STATE[:6])
        rotation = from_quaternion(decompress_quaternion(values[STATE[6]]).tolist())
        estimate, scan = Estimate(now, (x, y, z), rotation, (vx, vy, vz)), None
        if self._wants_deck:
            ranges = np.array([values[name] / 1000 for name in RANGES], np.float32)
            ranges[ranges > MULTIRANGER["range"]] = math.inf
            scan = Ranges(now, -math.pi, math.pi / 2, 0.01, MULTIRANGER["range"], ranges)
        self.telemetry = self.telemetry._replace(estimate=estimate, scan=scan)

    def _on_status(self, values: dict[str, Any]) -> None:
        now, tracked_at = self._clock(), self.telemetry.tracked_at
        self._variances.append(variances := [values[name] for name in VARIANCES])
        if not set(self.decks).isdisjoint(ABSOLUTE):  # a Flow deck's variance always grows
            tracked_at = now if max(variances) < TRACKED else tracked_at or -math.inf
        self.telemetry = self.telemetry._replace(
            heard_at=now,
            tracked_at=tracked_at,
            flags=Flag(values["supervisor.info"] & sum(Flag)),
            volts=values["pm.vbatMV"] / 1000,
            battery_low=values["pm.state"] == LOW_POWER,
        )

    def arm(self) -> None:
        if self._clock() - self._armed_at > 0.2:
            self._armed_at = self._clock()
            self._jobs.put(lambda: self._cf.supervisor.send_arming_request(True))

    def stream(self, setpoint: Setpoint) -> None:
        self._setpoint, self._commanded = setpoint, self._clock()
        self._jobs.put(lambda: self._send(setpoint))

    def _send(self, s: Setpoint) -> None:
        """Only the newest: behind a blocked radio the others have gone stale."""
        parts = s.position, s.velocity, s.acceleration
        if s is self._setpoint and fits_packet(s):
            # cflib documents degrees a second, but the firmware reads radians.
            self._cf.commander.send_full_state_setpoint(*parts, level(s.yaw), 0, 0, s.yaw_rate)

    def land(self, height: float, duration: float) -> None:
        def hand_back() -> None:
            # Once released, an idle planner stops the motors, so it gets its plan first. Packets
            # on different ports may pass each other, and a repeated `land` is ignored.
            self._cf.high_level_commander.land(height, duration, yaw=None)
            self._cf.commander.send_notify_setpoint_stop()
            self._cf.high_level_commander.land(height, duration, yaw=None)

        self._setpoint = None
        self._jobs.put(hand_back)

    def stop(self) -> None:
        self._setpoint = None
        self._jobs.put(self._cf.supervisor.send_emergency_stop)

    def close(self) -> None:
        """cflib's last word is zero thrust. That would cancel a landing, and the silence after it
        would lock a drone that still counts as flying, as it does for 2 s after its motors stop."""
        deadline = self._clock() + 12
        while self._clock() < deadline and (
            self._clock() - self._commanded < 0.5 or (self.telemetry.flags or 0) & Flag.FLYING
        ):
            if self._commanded < 0 or self._clock() - self.telemetry.heard_at > 1:
                return  # someone else flies it, or it cannot hear us
            time.sleep(0.05)
        self._cf.close_link()
