"""Gathering what drones hear between two steps: their own scans, and their neighbours' topics."""

import math
from collections import deque
from collections.abc import Collection, Sequence
from functools import partial

from rclpy.node import Node
from rclpy.subscription import Subscription

from oeclbf_ros.bags import channels, messages
from oeclbf_ros.core.broadcast import BODY, SCAN_POSE, SCAN_TIME, SIZE, TIME
from oeclbf_ros.core.interface import Scan
from oeclbf_ros.core.vectors import Array, Vec
from oeclbf_ros.ros import topics
from oeclbf_ros.settings import Comms, Settings
from oeclbf_ros.sim.link import Mailbox
from oeclbf_ros.supervision.backend import Ranges

POSE_HISTORY = 64  # odometry samples
BACKLOG = 12  # steps' worth of messages that may wait beyond the link's delay


class OwnScans:
    """Places each scan where the drone was when it was taken."""

    def __init__(self) -> None:
        self._poses: deque[tuple[float, float, float, float]] = deque(maxlen=POSE_HISTORY)
        self._latest: Ranges | None = None
        self.heard = False

    def offer(self, scan: Ranges) -> None:
        self._latest, self.heard = scan, True

    def add_pose(self, time: float, position: Vec, yaw: float) -> None:
        if self._poses and time <= self._poses[-1][0]:
            self._poses.clear()
        self._poses.append((time, position[0], position[1], yaw))

    def take(self) -> Scan | None:
        """The new scan, once there is odometry from both before and after it."""
        scan, after = self._latest, self._poses[-1]
        if scan is None or scan.time > after[0]:
            return None
        self._latest = None
        for before in reversed(self._poses):
            if before[0] <= scan.time:
                share = (scan.time - before[0]) / (after[0] - before[0] or 1.0)
                x, y = (before[k] + share * (after[k] - before[k]) for k in (1, 2))
                yaw = before[3] + share * math.remainder(after[3] - before[3], math.tau)
                return messages.placed(scan, x, y, yaw)
            after = before
        return None


class Hearing:
    """One subscription to each neighbour's `state` and `scan`, for all the drones of a process.

    With a seed, the scenario's link is imposed on what each of them takes.
    """

    def __init__(
        self,
        node: Node,
        namespaces: Sequence[str],
        own: Sequence[int],
        settings: Settings,
        seed: int,
    ) -> None:
        self._node, self._namespaces = node, namespaces
        self.own_scans = {k: OwnScans() for k in own}
        self.heard: set[int] = set()  # since they were last subscribed to
        self._wanted: dict[int, Collection[int]] = {}
        self._subscriptions: dict[int, list[Subscription]] = {}
        comms = settings.comms if seed >= 0 else Comms(range=10_000)
        delay = settings.delay_steps * settings.vehicle.dt if seed >= 0 else 0.0
        size = len(namespaces) * (settings.delay_steps + BACKLOG)
        self._states = Mailbox(comms, delay, 2 * seed, own, size, SIZE)
        self._scans = Mailbox(comms, delay, 2 * seed + 1, own, size, 1)
        self._placed: dict[int, Scan] = {}  # by slot
        self._unplaced: dict[int, Ranges] = {}  # by sender
        self._last: dict[int, Array] = {}
        self.listen(own[0], ())

    def listen(self, drone: int, neighbours: Collection[int]) -> None:
        """Follow these neighbours for that drone, and let go of any that no drone needs."""
        self._wanted[drone] = neighbours
        wanted = set(self.own_scans).union(*self._wanted.values())
        for sender in self._subscriptions.keys() - wanted:
            self.heard.discard(sender)
            for subscription in self._subscriptions.pop(sender):
                self._node.destroy_subscription(subscription)
        for sender in wanted - self._subscriptions.keys():
            callbacks = {channels.STATE: self._on_state, channels.SCAN: self._on_scan}
            namespace = self._namespaces[sender]
            self._subscriptions[sender] = [
                topics.subscribe(self._node, channel.under(namespace), partial(callback, sender))
                for channel, callback in callbacks.items()
            ]

    def _on_state(self, sender: int, raw: bytes) -> None:
        if (state := messages.decode_state(raw)) is not None:
            self.heard.add(sender)
            self._last[sender] = state
            self._states.post(sender, state[TIME], state[BODY : BODY + 3], state)
            if sender in self._unplaced:
                self._place(sender)

    def _on_scan(self, sender: int, raw: bytes) -> None:
        self._unplaced[sender] = scan = messages.decode_scan(raw)
        if sender in self.own_scans:
            self.own_scans[sender].offer(scan)
        if sender in self._last:
            self._place(sender)

    def _place(self, sender: int) -> None:
        """A scan can be shared once a message has said where it was taken."""
        state = self._last[sender]
        if abs(state[SCAN_TIME] - self._unplaced[sender].time) < 1e-6:
            pose = state[SCAN_POSE : SCAN_POSE + 3].tolist()
            scan = messages.placed(self._unplaced.pop(sender), *pose)
            self._placed[self._scans.post(sender, scan.time, state[BODY : BODY + 3], sender)] = scan

    def take(self, drone: int, now: float, position: Vec) -> tuple[Array, dict[int, Scan]]:
        heard = self._states.rows[self._states.collect(drone, now, position)]
        slots = self._scans.collect(drone, now, position)
        senders = self._scans.rows[slots, 0].tolist()
        scans = map(self._placed.__getitem__, slots.tolist())
        return heard, dict(zip(map(int, senders), scans, strict=True))
