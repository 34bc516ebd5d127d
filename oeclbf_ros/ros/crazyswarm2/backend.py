"""`backend:=crazyswarm2`: starts a server or joins a running one."""

import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Empty
from tf2_msgs.msg import TFMessage

from oeclbf_ros.backends.radio import RadioBudget
from oeclbf_ros.bags.messages import from_transform, seconds
from oeclbf_ros.choices import Server
from oeclbf_ros.core.interface import Setpoint
from oeclbf_ros.core.vectors import ZERO
from oeclbf_ros.errors import FlightError
from oeclbf_ros.ros.crazyswarm2.configuration import CONTROLLERS, Robot, fit, read_robots
from oeclbf_ros.ros.crazyswarm2.drone import TF, RemoteDrone
from oeclbf_ros.ros.crazyswarm2.motion_capture import Sightings
from oeclbf_ros.ros.crazyswarm2.server import ServerProcess
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.supervision.backend import Backend, Options, Telemetry

JOINING, STARTING = 7.0, 60.0  # s for a server to be ready
SLOWEST_STATE = 10.0  # Hz
SERVER = "crazyflie_server"
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class Crazyswarm2Backend(Backend):
    def __init__(self, scenario: Scenario, options: Options, node: Node) -> None:
        super().__init__(scenario, options, node)
        # A simulator that we start lives beside us, where no real server listens.
        root = f"{node.get_namespace()}/all/server" if self.simulated(options) else ""
        names = [drone.name for drone in scenario.drones]
        robots = read_robots(Path(options.crazyflies)) if options.crazyflies else {}
        self._robots = [robots.get(name, Robot()) for name in names]
        self._drones = {
            name: RemoteDrone(node, f"{root}/{name}", robot.frame)
            for name, robot in zip(names, self._robots, strict=True)
        }
        self._listed = list(self._drones.values())
        self._server = ServerProcess(scenario, options, root) if options.server else None
        self._await_server(node, root)

        publishers = node.get_publishers_info_by_topic(f"{root}/clock")
        self._in_simulator = bool(root) or any(p.node_name == SERVER for p in publishers)
        links = {name: (r.uri, sum(r.logging.values())) for name, r in robots.items()}
        self._budget = RadioBudget({} if self._in_simulator else links)
        self._time = 0.0
        self._transforms: deque[bytes] = deque(maxlen=1 if self._in_simulator else 64)
        if self._in_simulator:  # its clock and its one transform message come at 2 kHz
            node.create_subscription(Clock, f"{root}/clock", self._on_clock, LATEST)
        else:
            rates = [r.logging.get("odom") or r.logging.get("pose") or 0 for r in self._robots]
            self.state_period = 1 / max(min(rates), SLOWEST_STATE)
        node.create_subscription(
            TFMessage, f"{root}/tf", self._on_tf, qos_profile_sensor_data, raw=True
        )
        self._sightings = Sightings(self.now)
        if not self._in_simulator:
            self._sightings.listen(node)

        self._onboard: dict[int, Any] = {}
        client = node.create_client(GetParameters, f"{root}/{SERVER}/get_parameters")
        client.wait_for_service(1.0)
        for k, name in enumerate(names):
            key = "sim.controller" if self._in_simulator else f"{name}.params.stabilizer.controller"
            self._onboard[k] = client.call_async(GetParameters.Request(names=[key]))

    def _await_server(self, node: Node, root: str) -> None:
        last_made = node.create_client(Empty, f"{root}/all/emergency")
        deadline = time.monotonic() + (STARTING if self._server else JOINING)
        while not last_made.wait_for_service(0.2):
            ended = self._server and self._server.process.poll() is not None
            if ended or time.monotonic() > deadline:
                self.close()
                absent = [
                    n for n, d in self._drones.items() if not d.commands.get_subscription_count()
                ]
                raise FlightError(
                    f"no Crazyswarm2 server is ready for {', '.join(absent) or 'these drones'}; "
                    "start one, or switch on or disable each drone that it waits for"
                )
        time.sleep(0.5)  # for the rest of it to be discovered

    @classmethod
    def simulated(cls, options: Options) -> bool:
        return options.server == Server.SIM

    @classmethod
    def adapt(cls, scenario: Scenario, options: Options) -> Scenario:
        return fit(scenario, options)

    def _on_clock(self, message: Clock) -> None:
        self._time = seconds(message.clock)

    def _on_tf(self, raw: bytes) -> None:
        """Decoded only when read, and only if some drone has no better source."""
        self._transforms.append(raw)

    def now(self) -> float:
        return self._time if self._in_simulator else super().now()

    def wants_virtual_scans(self) -> bool:
        return self._in_simulator or super().wants_virtual_scans()

    def read(self, drone: int) -> Telemetry:
        remote, name = self._listed[drone], self.scenario.drones[drone].name
        while remote.needs_tf and self._transforms:
            for message in deserialize_message(self._transforms.popleft(), TFMessage).transforms:
                owner = self._drones.get(message.child_frame_id)
                if owner and message.header.frame_id == owner.frame:
                    owner.offer(TF, from_transform(message))
        return remote.telemetry._replace(tracked_at=self._sightings.last(name))

    def arm(self, drone: int) -> None:
        self._listed[drone].arm(self.now())

    def stream(self, drone: int, setpoint: Setpoint) -> None:
        self._listed[drone].stream(setpoint)

    def land(self, drone: int, height: float, duration: float) -> None:
        self._listed[drone].land(height, duration)

    def stop(self, drone: int) -> None:
        remote = self._listed[drone]
        remote.stop()
        if self._in_simulator and (estimate := remote.telemetry.estimate):
            # Its emergency service only logs, so ask for less than no thrust.
            below = (*estimate.position[:2], -10.0)
            remote.stream(Setpoint(self.now(), below, ZERO, ZERO, 0.0, 0.0, below, ZERO))

    def problems(self, drone: int) -> Iterator[str]:
        remote, name = self._listed[drone], self.scenario.drones[drone].name
        yield from self._budget.problems(name)
        if not (remote.commands.get_subscription_count() and remote.lander.service_is_ready()):
            yield f"the server has no {name}; enable it in crazyflies.yaml"
        if not remote.telemetry.estimate:
            yield (
                f"no odom, pose or /tf from {remote.frame} to {name}; in crazyflies.yaml set "
                "firmware_logging.default_topics.odom.frequency: 50"
            )
        wanted, reply = self.scenario.vehicle.controller, self._onboard[drone].result()
        for value in reply.values if reply else ():
            found = value.string_value or CONTROLLERS.get(value.integer_value, "another")
            if value.type and found != wanted:
                yield (
                    f"it runs the {found} controller, and the margins are for {wanted}; set "
                    "stabilizer.controller under `all` in crazyflies.yaml, and pass that file"
                )

    def notes(self) -> Iterator[str]:
        yield from self._budget.notes()
        if not self._in_simulator and not self._robots[0].uri:
            yield "the radios' load is unknown without crazyflies.yaml"

    def close(self) -> None:
        if self._server:
            self._server.close()
