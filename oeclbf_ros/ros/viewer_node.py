"""Shows a flight on the page and as markers. While nobody looks, it subscribes to nothing."""

import os
import time
from typing import TYPE_CHECKING

from rclpy.node import Node

from oeclbf_ros.bags import channels
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.process import declare, ros_process

if TYPE_CHECKING:
    from oeclbf_ros.ros.onlooker import Onlooker

PERIOD, IDLE_PERIOD = 0.1, 0.5  # s between pictures, and between looks for an audience
NICENESS = 15


def main() -> None:
    os.nice(NICENESS)
    with ros_process() as spinner:
        spinner.add(node := Node("viewer", namespace=spinner.namespaces[0]))
        scenario = declare(node, "scenario", "forest", "Scenario file or name")
        wants_page = declare(node, "view", False, "Serve the live page")
        source = declare(node, "source", "", "A played bag's namespace, to read poses from")
        markers = topics.advertise(node, channels.MARKERS)
        onlooker: Onlooker | None = None
        spinner.spun = True
        while spinner.running:
            if not onlooker and (wants_page or markers.get_subscription_count()):
                from oeclbf_ros.ros import onlooker as drawing  # slow to load

                onlooker = drawing.Onlooker(node, scenario, source, markers, wants_page)
            due = time.monotonic() + (PERIOD if onlooker and onlooker.update() else IDLE_PERIOD)
            while (left := due - time.monotonic()) > 0:
                spinner.spin_once(left)
        if onlooker:
            onlooker.close()
