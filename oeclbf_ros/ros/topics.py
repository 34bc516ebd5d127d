"""Publishing and subscribing to the flight's channels. Messages travel as bytes."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from oeclbf_ros.bags.channels import Channel
from oeclbf_ros.bags.messages import stamp_parts


@functools.cache
def kind_of(channel: Channel) -> Any:
    package, _, name = channel.kind.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def qos_of(channel: Channel) -> QoSProfile:
    reliability = ReliabilityPolicy.RELIABLE if channel.reliable else ReliabilityPolicy.BEST_EFFORT
    durability = DurabilityPolicy.TRANSIENT_LOCAL if channel.latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=channel.depth, reliability=reliability, durability=durability)


def advertise(node: Node, channel: Channel) -> Publisher:
    return node.create_publisher(kind_of(channel), channel.name, qos_of(channel))


def subscribe(node: Node, channel: Channel, callback: Callable[[bytes], None]) -> Subscription:
    return node.create_subscription(
        kind_of(channel), channel.name, callback, qos_of(channel), raw=True
    )


def stamp_of(time: float) -> Time:
    sec, nanosec = stamp_parts(time)
    return Time(sec=sec, nanosec=nanosec)


def set_xyz(field: Any, value: Any) -> None:
    field.x, field.y, field.z = value
