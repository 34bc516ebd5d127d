"""A drone's orders: the last goal or velocity wins, and a user's ends its part in the mission."""

import math

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from oeclbf_ros.bags import channels, messages
from oeclbf_ros.choices import MethodName
from oeclbf_ros.core.interface import Velocity
from oeclbf_ros.core.vectors import ZERO, Vec, plus
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.process import declare
from oeclbf_ros.scenario.checks import misplaced
from oeclbf_ros.settings import Settings

STREAM_TIMEOUT = 0.5  # s without a velocity, after which the drone stops
FASTEST = 100.0  # m/s; a wish is cut down to this


class Orders:
    def __init__(self, node: Node, source: str, settings: Settings) -> None:
        self._node, self._settings = node, settings
        self.height: float | None = None  # the drone's
        self._order: Vec | None = None
        self._now = self._streamed_at = -math.inf
        node.add_on_set_parameters_callback(self._on_parameters)
        declare(node, "goal", None, "Where to fly, [x, y, z] in m; may be set in flight", False)
        self._standing: Vec | None = self._order
        self._taken_over = False
        for channel, callback in (
            (channels.GOAL, self._on_goal),
            (channels.MISSION_GOAL, self._on_mission_goal),
            (channels.VELOCITY, self._on_velocity),
        ):
            topics.subscribe(node, channel.under(source), callback)

    def at(self, now: float) -> Vec | None:
        self._now = now
        if isinstance(self._order, Velocity) and now - self._streamed_at > STREAM_TIMEOUT:
            self._order = None
        return self._order

    def start_over(self) -> None:
        """The clock has gone back, and whatever was ordered will be ordered again."""
        if self._taken_over:
            self._order, self._taken_over = self._standing, False

    def _on_goal(self, raw: bytes) -> None:
        (x, y, z), reason = messages.decode_goal(raw)
        if z == 0:  # as RViz sends it
            goal = None if isinstance(self._order, Velocity) else self._order
            z = goal[2] if goal else self.height or 0.0
        reason = reason or self._node.set_parameters([Parameter("goal", value=[x, y, z])])[0].reason
        if reason:
            self._node.get_logger().warning(f"goal_pose ignored: {reason}")

    def _on_mission_goal(self, raw: bytes) -> None:
        goal, _ = messages.decode_goal(raw)
        if not misplaced(self._settings, goal):
            self._standing = goal
            self._order = self._order if self._taken_over else goal

    def _on_velocity(self, raw: bytes) -> None:
        wish = messages.xyz(messages.decode(raw, channels.VELOCITY.kind).linear)
        speed = math.hypot(*wish)
        if self._settings.method != MethodName.OECLBF or not math.isfinite(speed):
            reason = "it must be finite, and the method must be oeclbf"
            self._node.get_logger().warning(f"cmd_vel ignored: {reason}", throttle_duration_sec=5)
            return
        self._order = Velocity(*plus(ZERO, wish, FASTEST / max(speed, FASTEST)))
        self._streamed_at, self._taken_over = self._now, True

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        for value in (p.value for p in parameters if p.name == "goal" and p.value is not None):
            try:
                x, y, z = (float(part) for part in value)
            except (TypeError, ValueError):
                return SetParametersResult(successful=False, reason="write the goal as [x, y, z]")
            if problem := misplaced(self._settings, (x, y, z)):
                return SetParametersResult(successful=False, reason=problem)
            self._order, self._taken_over = (x, y, z), True
        return SetParametersResult(successful=True)
