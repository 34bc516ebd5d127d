"""Records a flight's topics. A full disk stops the recording, and not the flight."""

import functools
import hashlib
import importlib.metadata
import time
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock

from oeclbf_ros import __version__
from oeclbf_ros.errors import FlightError
from oeclbf_ros.resources import attention_model
from oeclbf_ros.results.bag import Bag
from oeclbf_ros.results.folder import as_line
from oeclbf_ros.ros import diagnostics, topics
from oeclbf_ros.ros.process import declare, ros_process
from oeclbf_ros.scenario.reading import load_scenario

DEPTH = 200  # messages a topic that may wait while the disk is busy
SAVE_PERIOD = 0.5  # s
LIBRARIES = ("numpy", "numba", "onnxruntime", "daqp")


class RecorderNode(Node):
    def __init__(self, namespace: str) -> None:
        super().__init__("recorder", namespace=namespace)
        scenario = load_scenario(declare(self, "scenario", "forest", "Scenario file or name"))
        folder = Path(declare(self, "bag", "bag", "The bag's folder, which must not exist"))
        model = attention_model(scenario.attention_model).read_bytes()
        about = {
            "scenario": as_line(scenario),
            "attention_sha256": hashlib.sha256(model).hexdigest(),
            "oeclbf_ros": __version__,
            **{name: importlib.metadata.version(name) for name in LIBRARIES},
        }
        self.bag, self._saved_at = Bag(folder, about), time.monotonic()
        self._record(topics.Topic(f"{namespace}/clock", Clock, topics.RELIABLE))
        self._record(topics.Topic(diagnostics.TOPIC, DiagnosticArray, topics.RELIABLE))
        for topic in topics.DRONE_TOPICS:
            for drone in scenario.drones:
                self._record(topic._replace(name=f"{namespace}/{drone.name}/{topic.name}"))

    def _record(self, topic: topics.Topic) -> None:
        qos = topic.qos
        kind = f"{topic.kind.__module__.partition('.')[0]}/msg/{topic.kind.__name__}"
        policies = qos.depth, int(qos.reliability), int(qos.durability)
        write = functools.partial(self._write, self.bag.add_topic(topic.name, kind, *policies))
        deep = QoSProfile(depth=DEPTH, reliability=qos.reliability, durability=qos.durability)
        self.create_subscription(topic.kind, topic.name, write, deep, raw=True)

    def _write(self, channel: int, raw: bytes) -> None:
        self.bag.write(channel, time.time_ns(), raw)
        if time.monotonic() - self._saved_at > SAVE_PERIOD:
            self._saved_at = time.monotonic()
            self.bag.save()


def main() -> None:
    with ros_process() as spinner:
        spinner.add(node := RecorderNode(*spinner.namespaces))
        try:
            spinner.spin()
            node.bag.close()
        except OSError as error:
            raise FlightError(f"the recording ends here ({error}); the flight goes on") from None
