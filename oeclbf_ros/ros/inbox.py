"""Gathering what a drone hears between two steps: its own scans, and its neighbours' topics."""

import math
from collections import deque

from rclpy.node import Node
from sensor_msgs.msg import LaserScan

from oeclbf_ros.core.broadcast import BODY, SCAN_POSE, SCAN_TIME, TIME
from oeclbf_ros.core.interface import Scan
from oeclbf_ros.core.vectors import Array, Vec
from oeclbf_ros.ros import topics
from oeclbf_ros.settings import Comms, Settings
from oeclbf_ros.sim.link import Receiver

POSE_HISTORY = 64  # odometry samples


class OwnScans:
    """Places each scan where the drone was when it was taken."""

    def __init__(self, node: Node) -> None:
        self._poses: deque[tuple[float, float, float, float]] = deque(maxlen=POSE_HISTORY)
        self._latest: LaserScan | None = None
        self.heard = False
        node.create_subscription(LaserScan, topics.SCAN.name, self._on_scan, topics.SCAN.qos)

    def _on_scan(self, message: LaserScan) -> None:
        self._latest, self.heard = message, True

    def add_pose(self, time: float, position: Vec, yaw: float) -> None:
        if self._poses and time <= self._poses[-1][0]:
            self._poses.clear()
        self._poses.append((time, position[0], position[1], yaw))

    def take(self) -> Scan | None:
        """The new scan, once there is odometry from both before and after it."""
        message = self._latest
        if message is None or (time := topics.seconds(message.header.stamp)) > self._poses[-1][0]:
            return None
        self._latest, after = None, self._poses[-1]
        for before in reversed(self._poses):
            if before[0] <= time:
                share = (time - before[0]) / (after[0] - before[0] or 1.0)
                x, y = (before[k] + share * (after[k] - before[k]) for k in (1, 2))
                yaw = before[3] + share * math.remainder(after[3] - before[3], math.tau)
                return topics.to_scan(message, x, y, yaw)
            after = before
        return None


class Neighbour:
    """One other drone's `state` and `scan`. With a seed, the scenario's link is imposed on both."""

    def __init__(
        self, node: Node, namespace: str, settings: Settings, seed: tuple[int, ...] | None
    ) -> None:
        self.heard = False
        self.listener: Vec = (0.0, 0.0, 0.0)  # where the drone that hears it is
        comms = settings.comms if seed else Comms(range=10_000)
        delay = settings.delay_steps * settings.vehicle.dt if seed else 0.0
        self._states: Receiver[Array] = Receiver(comms, delay, (*(seed or ()), 0))
        self._scans: Receiver[LaserScan] = Receiver(comms, delay, (*(seed or ()), 1))
        self._distance = math.inf
        self._state: Array | None = None
        self._scan: LaserScan | None = None
        for topic, callback in ((topics.STATE, self._on_state), (topics.SCAN, self._on_scan)):
            name = f"{namespace}/{topic.name}"
            node.create_subscription(topic.kind, name, callback, topic.qos, raw=True)

    def _on_state(self, raw: bytes) -> None:
        if (state := topics.decode_state(raw)) is not None:
            self.heard = True
            self._distance = math.dist(state[BODY : BODY + 3], self.listener)
            self._states.offer(state[TIME], self._distance, state)

    def _on_scan(self, raw: bytes) -> None:
        scan = topics.decode_scan(raw)
        self._scans.offer(topics.seconds(scan.header.stamp), self._distance, scan)

    def take(self, now: float) -> tuple[list[Array], Scan | None]:
        """Its new messages; and its new scan, once a message has said where that was taken."""
        states, scans = self._states.take(now), self._scans.take(now)
        state = self._state = states[-1] if states else self._state
        scan = self._scan = scans[-1] if scans else self._scan
        if scan is None or state is None or state[SCAN_TIME] != topics.seconds(scan.header.stamp):
            return states, None
        self._scan = None
        return states, topics.to_scan(scan, *state[SCAN_POSE : SCAN_POSE + 3].tolist())
