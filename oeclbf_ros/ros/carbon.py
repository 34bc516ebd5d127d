"""Copies of what a process publishes, sent to the recorder in one message a step.

A subscription to each topic would cost a quarter of the graph's time, and could lose messages.
"""

from collections.abc import Callable

from rclpy.node import Node

from oeclbf_ros.bags import channels, messages
from oeclbf_ros.bags.channels import Channel
from oeclbf_ros.ros import topics


class Carbon:
    def __init__(self) -> None:
        self._copies: list[tuple[str, bytes]] = []
        self._out: Callable[[bytes], None] | None = None

    def connect(self, node: Node) -> None:
        """`node` lives in the swarm's namespace."""
        self._out = topics.advertise(node, channels.COPIES).publish

    def advertise(self, node: Node, channel: Channel) -> Callable[[bytes], None]:
        publisher = topics.advertise(node, channel)
        name = f"{node.get_namespace()}/{channel.name}".split("/", 2)[2]

        def publish(raw: bytes) -> None:
            publisher.publish(raw)
            self._copies.append((name, raw))

        return publish

    def add(self, channel: Channel, raw: bytes) -> None:
        """For the bag alone."""
        self._copies.append((channel.name, raw))

    def send(self) -> None:
        if self._out and self._copies:
            self._out(messages.encode_copies(self._copies))
            self._copies.clear()
