"""Noticing that motion capture has lost a drone, whose own estimate goes on without it."""

import importlib.util
import math
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data


class Sightings:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._seen: dict[str, float] = {}

    def listen(self, node: Node) -> None:
        # Crazyswarm2's hardware servers depend on this package; its simulator does not.
        if importlib.util.find_spec("motion_capture_tracking_interfaces"):
            from motion_capture_tracking_interfaces.msg import NamedPoseArray

            node.create_subscription(NamedPoseArray, "/poses", self.note, qos_profile_sensor_data)

    def note(self, message: Any) -> None:
        for named in message.poses:
            if math.isfinite(named.pose.position.x):
                self._seen[named.name] = self._clock()

    def last(self, name: str) -> float | None:
        """None for a drone that it has never seen, which must have other positioning."""
        return self._seen.get(name)
