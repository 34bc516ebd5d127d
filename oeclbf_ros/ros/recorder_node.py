"""Records a flight's topics as a rosbag2 in MCAP."""

import functools
import time
from typing import Final

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from rosgraph_msgs.msg import Clock

from oeclbf_ros.ros import diagnostics, topics
from oeclbf_ros.ros.process import declare, ros_process

BAG_VERSION: Final = 8  # Humble cannot read version 9
DEPTH = 200  # messages a topic that may wait while the disk is busy


class RecorderNode(Node):
    def __init__(self, namespace: str) -> None:
        super().__init__("recorder", namespace=namespace)
        names = declare(self, "drones", ["cf1"], "The drones whose topics are recorded")
        path = declare(self, "bag", "bag", "The bag's folder, which must not exist")
        self.bag = Writer(path, version=BAG_VERSION, storage_plugin=StoragePlugin.MCAP)
        self.bag.open()
        self._types = get_typestore(Stores.ROS2_JAZZY)
        self._record(topics.Topic(f"{namespace}/clock", Clock, topics.RELIABLE))
        self._record(topics.Topic(diagnostics.TOPIC, DiagnosticArray, topics.RELIABLE))
        for topic in topics.DRONE_TOPICS:
            for name in names:
                self._record(topic._replace(name=f"{namespace}/{name}/{topic.name}"))

    def _record(self, topic: topics.Topic) -> None:
        qos, never = topic.qos, QosTime(0, 0)
        offered = Qos(
            QosHistory.KEEP_LAST, qos.depth, QosReliability(qos.reliability),
            QosDurability(qos.durability), never, never, QosLiveliness.AUTOMATIC, never, False,
        )  # fmt: skip
        kind = f"{topic.kind.__module__.partition('.')[0]}/msg/{topic.kind.__name__}"
        connection = self.bag.add_connection(
            topic.name, kind, typestore=self._types, offered_qos_profiles=[offered]
        )
        deep = QoSProfile(depth=DEPTH, reliability=qos.reliability, durability=qos.durability)
        write = functools.partial(self._write, connection)
        self.create_subscription(topic.kind, topic.name, write, deep, raw=True)

    def _write(self, connection: Connection, raw: bytes) -> None:
        self.bag.write(connection, time.time_ns(), raw)


def main() -> None:
    with ros_process() as spinner:
        spinner.add(node := RecorderNode(*spinner.namespaces))
        try:
            spinner.spin()
        finally:
            node.bag.close()


if __name__ == "__main__":
    main()
