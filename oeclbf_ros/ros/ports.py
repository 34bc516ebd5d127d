"""The supervisor's end of each drone's topics."""

from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import String
from trajectory_msgs.msg import MultiDOFJointTrajectory

from oeclbf_ros.core.broadcast import GOAL, MODE
from oeclbf_ros.core.interface import Mode, Setpoint
from oeclbf_ros.ros import topics
from oeclbf_ros.supervision.fleet import Fleet
from oeclbf_ros.supervision.supervisor import Phase


class Port:
    def __init__(self, node: Node, fleet: Fleet, index: int) -> None:
        scenario = fleet.scenario
        self.name = name = scenario.drones[index].name
        self._fleet, self._index = fleet, index
        self._monitor, self._supervisor = fleet.watch.monitors[index], fleet.supervisors[index]
        self.setpoint: Setpoint | None = None
        self.responsive = False  # whether its controller is worth waiting for
        self._phase: Phase | None = None
        self._odom, self._scan = Odometry(child_frame_id=name), LaserScan()
        self._odom.header.frame_id, self._scan.header.frame_id = topics.WORLD, f"{name}/level"
        self._scan.scan_time = scenario.scan_steps * scenario.vehicle.dt
        self._state = topics.empty_state()
        self._odom_out, self._scan_out, self._state_out, self.phase_out = (
            node.create_publisher(topic.kind, f"{name}/{topic.name}", topic.qos)
            for topic in (topics.ODOM, topics.SCAN, topics.STATE, topics.PHASE)
        )
        for topic, callback in (
            (topics.SETPOINT, self._on_setpoint),
            (topics.STATE, self._on_state),
        ):
            raw = topic is topics.STATE
            node.create_subscription(
                topic.kind, f"{name}/{topic.name}", callback, topic.qos, raw=raw
            )

    def _on_setpoint(self, message: MultiDOFJointTrajectory) -> None:
        self.setpoint, self.responsive = topics.to_setpoint(message), True

    def _on_state(self, raw: bytes) -> None:
        flying = self._supervisor.phase == Phase.FLYING
        if flying and (state := topics.decode_state(raw)) is not None:
            log, mode = self._fleet.log, Mode(int(state[MODE]))
            log.modes[self._index] = mode
            if mode in (Mode.SEEK, Mode.EXPLORE, Mode.ARRIVED, Mode.UNREACHABLE):
                log.goals[self._index] = state[GOAL : GOAL + 3]

    @property
    def late(self) -> bool:
        answered = self.setpoint and self.setpoint.time > self._fleet.time - 1e-4
        return self.responsive and self._monitor.fresh and not answered

    def publish_senses(self) -> None:
        """The odometry comes last, because it makes the controller step."""
        self.publish_phase()
        state, scan = self._monitor.state, self._monitor.scan
        if scan:
            topics.fill_scan(self._scan, scan)
            self._scan_out.publish(self._scan)
        if state and self._monitor.fresh:
            topics.fill_odom(self._odom, state)
            self._odom_out.publish(self._odom)

    def publish_phase(self) -> None:
        if (phase := self._supervisor.phase) != self._phase:
            self._phase = phase
            self.phase_out.publish(String(data=phase.value))

    def publish_state(self) -> None:
        """In the controller's place, whenever that does not fly the drone."""
        if (message := self._supervisor.message) is not None:
            topics.fill_state(self._state, message)
            self._state_out.publish(self._state)
