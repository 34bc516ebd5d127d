"""One drone's topics and services on a Crazyswarm2 server."""

import math
from typing import Any

from builtin_interfaces.msg import Duration
from crazyflie_interfaces.msg import FullState, Status
from crazyflie_interfaces.srv import Arm, Land, NotifySetpointsStop
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan
from std_srvs.srv import Empty

from oeclbf_ros.backends.radio import fits_packet
from oeclbf_ros.bags.messages import from_pose, seconds, stamp_parts, to_ranges
from oeclbf_ros.core.interface import Setpoint
from oeclbf_ros.core.rotations import level
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.crazyswarm2.frames import from_odom
from oeclbf_ros.supervision.backend import Estimate, Flag, Telemetry

TF, POSE, ODOM = range(3)  # sources of the state, worst first


class RemoteDrone:
    def __init__(self, node: Node, prefix: str, frame: str) -> None:
        self.telemetry, self.frame = Telemetry(), frame
        self._source, self._armed_at = TF, -math.inf
        self._command = FullState()
        self._command.header.frame_id = frame
        self.commands = node.create_publisher(FullState, f"{prefix}/cmd_full_state", 10)
        self._arm = node.create_client(Arm, f"{prefix}/arm")
        self.lander = node.create_client(Land, f"{prefix}/land")
        self._notify = node.create_client(NotifySetpointsStop, f"{prefix}/notify_setpoints_stop")
        self._emergency = node.create_client(Empty, f"{prefix}/emergency")
        for kind, name, callback in (
            (Odometry, "odom", lambda message: self.offer(ODOM, from_odom(message))),
            (PoseStamped, "pose", lambda message: self.offer(POSE, from_pose(message))),
            (LaserScan, "scan", self._on_scan),
            (Status, "status", self._on_status),
        ):
            node.create_subscription(kind, f"{prefix}/{name}", callback, qos_profile_sensor_data)

    @property
    def needs_tf(self) -> bool:
        return self._source == TF

    def offer(self, source: int, estimate: Estimate) -> None:
        """Once a better source has spoken, the others are ignored: they differ by their delays."""
        if source >= self._source:
            self._source, self.telemetry = source, self.telemetry._replace(estimate=estimate)

    def _on_scan(self, message: LaserScan) -> None:
        scan = to_ranges(message)
        self.telemetry = self.telemetry._replace(scan=scan, heard_at=scan.time)

    def _on_status(self, status: Status) -> None:
        self.telemetry = self.telemetry._replace(
            heard_at=seconds(status.header.stamp),
            flags=Flag(status.supervisor_info & sum(Flag)),
            volts=status.battery_voltage,
            battery_low=status.pm_state == Status.PM_STATE_LOW_POWER,
        )

    def arm(self, now: float) -> None:
        if now - self._armed_at > 0.5:
            self._armed_at = now
            _ask(self._arm, arm=True)  # the simulator has no such service

    def stream(self, setpoint: Setpoint) -> None:
        message, q = self._command, self._command.pose.orientation
        parts = setpoint.position, setpoint.velocity, setpoint.acceleration
        if fits_packet(setpoint):
            message.header.stamp = topics.stamp_of(setpoint.time)
            fields = message.pose.position, message.twist.linear, message.acc
            for field, part in zip(fields, parts, strict=True):
                topics.set_xyz(field, part)
            q.x, q.y, q.z, q.w = level(setpoint.yaw)
            message.twist.angular.z = setpoint.yaw_rate
            self.commands.publish(message)

    def land(self, height: float, duration: float) -> None:
        """Once released, an idle planner stops the motors, so it gets its plan first. No reply is
        waited for, and each drone is released by itself, since some servers lack /all's service."""
        sec, nanosec = stamp_parts(duration)
        time = Duration(sec=sec, nanosec=nanosec)
        asked = self.lander.call_async(Land.Request(height=height, duration=time))

        def release(_: object) -> None:
            _ask(self._notify)
            _ask(self.lander, height=height, duration=time)

        # The server takes its services in any order, so the release follows this one's reply.
        asked.add_done_callback(release)

    def stop(self) -> None:
        _ask(self._emergency)


def _ask(client: Any, **fields: Any) -> None:
    if client.service_is_ready():
        client.call_async(client.srv_type.Request(**fields))
