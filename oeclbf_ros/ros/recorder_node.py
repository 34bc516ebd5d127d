"""Records a flight's topics. A full disk stops the recording, and not the flight."""

import functools
import time
from pathlib import Path

from rclpy.node import Node

from oeclbf_ros.bags import channels, provenance
from oeclbf_ros.bags.channels import Channel
from oeclbf_ros.bags.writer import Bag
from oeclbf_ros.errors import FlightError
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.process import declare, is_simulated, ros_process
from oeclbf_ros.scenario.reading import load_scenario

DEPTH = 200  # messages a topic that may wait while the disk is busy


class RecorderNode(Node):
    def __init__(self, namespace: str) -> None:
        super().__init__("recorder", namespace=namespace)
        scenario = load_scenario(declare(self, "scenario", "forest", "Scenario file or name"))
        folder = Path(declare(self, "bag", "bag", "The bag's folder, which must not exist"))
        # Under its own names, a real flight's bag could be played into the next flight.
        stored = namespace if is_simulated(namespace) else channels.PLAYED
        self.bag = Bag(folder, provenance.about(scenario, stored))
        self._record(channels.DIAGNOSTICS, channels.DIAGNOSTICS)
        named = [c.under(drone.name) for c in channels.RECORDED for drone in scenario.drones]
        # The supervisor waits for `phase` to be subscribed to, so the journal goes before it.
        for channel in (channels.JOURNAL, channels.CLOCK, *named):
            self._record(channel.under(namespace), channel.under(stored))
        self.bag.save()

    def _record(self, live: Channel, stored: Channel) -> None:
        self.bag.add_topic(stored)
        deep = live._replace(depth=max(DEPTH, 8 * live.depth))
        topics.subscribe(self, deep, functools.partial(self._write, stored))

    def _write(self, channel: Channel, raw: bytes) -> None:
        self.bag.write(channel, time.time_ns(), raw)


def main() -> None:
    with ros_process() as spinner:
        spinner.add(node := RecorderNode(*spinner.namespaces))
        spinner.after_each = node.bag.save_if_due
        try:
            spinner.spin()
            node.bag.close()
        except OSError as error:
            raise FlightError(f"the recording ends here ({error}); the flight goes on") from None
