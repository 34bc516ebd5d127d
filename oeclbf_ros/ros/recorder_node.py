"""Records a flight's topics. A full disk stops the recording, and not the flight."""

import functools
import os
import time
from pathlib import Path

from rclpy.node import Node

from oeclbf_ros.bags import channels, messages, provenance
from oeclbf_ros.bags.writer import Bag
from oeclbf_ros.errors import FlightError
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.process import declare, is_simulated, ros_process
from oeclbf_ros.scenario.reading import load_scenario

NICENESS = 10  # it can catch up between steps
DEPTH = 4000  # messages a topic that may wait while the disk is busy


class RecorderNode(Node):
    def __init__(self, namespace: str) -> None:
        super().__init__("recorder", namespace=namespace)
        scenario = load_scenario(declare(self, "scenario", "forest", "Scenario file or name"))
        folder = Path(declare(self, "bag", "bag", "The bag's folder, which must not exist"))
        # Under its own names, a real flight's bag could be played into the next flight.
        stored = namespace if is_simulated(namespace) else channels.PLAYED
        self.bag = Bag(folder, provenance.about(scenario, stored))
        users = [c.under(drone.name) for c in channels.FROM_USERS for drone in scenario.drones]
        named = [c.under(drone.name) for c in channels.RECORDED for drone in scenario.drones]
        self._stored = {c.name: c.under(stored) for c in (channels.JOURNAL, channels.CLOCK, *named)}
        self._stored[channels.DIAGNOSTICS.name] = channels.DIAGNOSTICS
        for channel in self._stored.values():
            self.bag.add_topic(channel)
        self.bag.save()
        for channel in (channels.DIAGNOSTICS, *users):
            write = functools.partial(self._write, channel.name)
            topics.subscribe(self, channel._replace(depth=DEPTH), write)
        # The supervisor waits for this subscription, so it comes last.
        topics.subscribe(self, channels.COPIES._replace(depth=DEPTH), self._on_copies)

    def _on_copies(self, raw: bytes) -> None:
        for name, copy in messages.decode_copies(raw):
            self._write(name, copy)

    def _write(self, name: str, raw: bytes) -> None:
        self.bag.write(self._stored[name], time.time_ns(), raw)


def main() -> None:
    os.nice(NICENESS)
    with ros_process() as spinner:
        spinner.add(node := RecorderNode(*spinner.namespaces))
        spinner.after_each = node.bag.save_if_due
        try:
            spinner.spin()
            node.bag.close()
        except OSError as error:
            raise FlightError(f"the recording ends here ({error}); the flight goes on") from None
