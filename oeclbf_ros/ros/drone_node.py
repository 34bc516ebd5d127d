"""One drone's node. Each odometry message that is due triggers one step of its controller."""

import math

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_msgs.msg import String

from oeclbf_ros.core.broadcast import NO_MESSAGES
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.interface import Observation
from oeclbf_ros.core.vectors import Vec
from oeclbf_ros.errors import InputError
from oeclbf_ros.methods import make_controller
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.diagnostics import Diagnostics
from oeclbf_ros.ros.inbox import Neighbour, OwnScans
from oeclbf_ros.ros.parameters import declare_settings
from oeclbf_ros.ros.process import declare, ros_process
from oeclbf_ros.scenario.checks import misplaced
from oeclbf_ros.supervision.supervisor import Phase


class DroneNode(Node):
    def __init__(self, namespace: str) -> None:
        super().__init__("controller", namespace=namespace)
        swarm, _, name = namespace.rpartition("/")
        self._settings = settings = declare_settings(self)
        names = declare(self, "drones", [name], "Every drone's name; its place here is its id")
        seed = declare(self, "link_seed", -1, "Seed for imposing `comms` on what is heard; -1: off")
        if name not in names:
            raise InputError(f"parameters of {namespace}: drones: {name} is not in {names}; add it")
        drone_id = names.index(name)
        self._controller = make_controller(settings, drone_id)
        self._goal: Vec | None = None
        self._height: float | None = None
        self._due, self._engaged = -math.inf, False
        self.add_on_set_parameters_callback(self._on_parameters)
        declare(self, "goal", None, "Where to fly, [x, y, z] in m; may be set in flight", False)

        self._scans = OwnScans(self)
        self._neighbours = {
            k: Neighbour(
                self, f"{swarm}/{other}", settings, (seed, drone_id, k) if seed >= 0 else None
            )
            for k, other in enumerate(names)
            if k != drone_id
        }
        self._names = names
        self._ready = False
        self._diagnostics = Diagnostics(self, self._awaited)
        self._state, self._setpoint = (
            topics.empty_state(),
            topics.empty_setpoint(name, derive(settings).lag),
        )
        self._state_out, self._setpoint_out = (
            self.create_publisher(topic.kind, topic.name, topic.qos)
            for topic in (topics.STATE, topics.SETPOINT)
        )
        for topic, callback in (
            (topics.GOAL, self._on_goal),
            (topics.PHASE, self._on_phase),
            (topics.ODOM, self._on_odom),
        ):
            self.create_subscription(topic.kind, topic.name, callback, topic.qos)

    def _awaited(self) -> list[str]:
        """Inputs that have never come. Until all do, no setpoint is sent and nobody takes off."""
        silent = [
            f"{self._names[k]}/state" for k, other in self._neighbours.items() if not other.heard
        ]
        return ["odom"] * (self._height is None) + ["scan"] * (not self._scans.heard) + silent

    def _on_phase(self, message: String) -> None:
        self._engaged = message.data == Phase.FLYING

    def _on_goal(self, message: PoseStamped) -> None:
        x, y, z = topics.xyz(message.pose.position)
        if z == 0:  # as RViz sends it
            z = self._goal[2] if self._goal else self._height or 0.0
        if message.header.frame_id not in ("", topics.WORLD):
            reason = f"its frame is {message.header.frame_id}; send it in {topics.WORLD}"
        else:
            reason = self.set_parameters([Parameter("goal", value=[x, y, z])])[0].reason
        if reason:
            self.get_logger().warning(f"goal_pose ignored: {reason}")

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        for value in (p.value for p in parameters if p.name == "goal" and p.value is not None):
            try:
                x, y, z = (float(part) for part in value)
            except (TypeError, ValueError):
                return SetParametersResult(successful=False, reason="write the goal as [x, y, z]")
            if problem := misplaced(self._settings, (x, y, z)):
                return SetParametersResult(successful=False, reason=problem)
            self._goal = x, y, z
        return SetParametersResult(successful=True)

    def _on_odom(self, odom: Odometry) -> None:
        now, dt = topics.seconds(odom.header.stamp), self._settings.vehicle.dt
        position, velocity = topics.xyz(odom.pose.pose.position), topics.world_velocity(odom)
        yaw = topics.yaw_of(odom.pose.pose.orientation)
        if not math.isfinite(sum(position) + sum(velocity) + yaw):
            return
        self._height = position[2]
        self._scans.add_pose(now, position, yaw)
        if -1.5 * dt < now - self._due < -0.25 * dt:  # odometry may come faster than the steps
            return
        self._due = (self._due if abs(now - self._due) < dt / 2 else now) + dt

        messages, shared = [], {}
        for k, neighbour in self._neighbours.items():
            neighbour.listener = position
            states, scan = neighbour.take(now)
            messages += states
            if scan:
                shared[k] = scan
        heard = np.array(messages) if messages else NO_MESSAGES
        observation = Observation(
            now, position, velocity, yaw, self._scans.take(), heard, shared, self._engaged
        )
        step = self._controller.step(observation, self._goal if self._engaged else None)

        if self._engaged:  # otherwise the supervisor speaks for the drone
            topics.fill_state(self._state, step.message)
            self._state_out.publish(self._state)
        self._ready = self._ready or not self._awaited()
        if self._ready:
            self._setpoint.header.stamp = odom.header.stamp
            topics.fill_setpoint(self._setpoint, step.setpoint)
            self._setpoint_out.publish(self._setpoint)
        self._diagnostics.add(step.report)


def main() -> None:
    with ros_process() as spinner:
        for namespace in spinner.namespaces:
            spinner.add(DroneNode(namespace))
        spinner.spin()
