"""Opening a backend under ROS, and the live part of `oeclbf check`."""

import functools
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rclpy.node import Node

from oeclbf_ros.bags import channels, messages
from oeclbf_ros.ros import topics
from oeclbf_ros.ros.process import ros_process
from oeclbf_ros.scenario.schema import Scenario
from oeclbf_ros.supervision.backend import Backend, Options
from oeclbf_ros.supervision.watch import Watch

WATCHED = 1.5  # s without a problem that the check wants to see; a status comes once a second


@contextmanager
def watching(
    node: Node, kind: type[Backend], scenario: Scenario, options: Options
) -> Iterator[Watch]:
    backend = kind(scenario, options, node)
    try:
        watch = Watch(backend)

        def on_scan(drone: int, raw: bytes) -> None:
            watch.outside_scans[drone] = messages.decode_scan(raw)

        if scenario.lidar.topic and not kind.simulated(options):
            for k, drone in enumerate(scenario.drones):
                name = scenario.lidar.topic.replace("{name}", drone.name)
                topics.subscribe(
                    node, channels.SCAN._replace(name=name), functools.partial(on_scan, k)
                )
        yield watch
    finally:
        backend.close()


def preflight(
    kind: type[Backend], scenario: Scenario, options: Options, namespace: str, deadline: float
) -> tuple[list[str], list[str]]:
    """What there is to say about the drones, and their problems. `deadline` is monotonic."""
    with ros_process([namespace]) as spinner:
        spinner.add(node := Node("check", namespace=namespace))
        with watching(node, kind, scenario, options) as watch:
            drones, troubled_at = list(enumerate(scenario.drones)), time.monotonic()
            deadline = max(deadline, troubled_at + 2 * WATCHED)
            problems = ["interrupted"]
            while spinner.running and time.monotonic() < min(deadline, troubled_at + WATCHED):
                spinner.spin_once(0.02)
                spinner.drain()
                watch.sense(watch.backend.now(), [False] * len(drones))
                problems = [
                    f"{drone.name}: {problem}"
                    for k, drone in drones
                    for problem in watch.problems(k, watch.monitors[k].faults)
                ]
                troubled_at = time.monotonic() if problems else troubled_at
            return [*watch.notes(), *watch.backend.notes()], problems
