"""Running a graph's processes where there is no `ros2 launch`."""

import contextlib
import signal
import subprocess
import time

from oeclbf_ros.errors import FlightError
from oeclbf_ros.ros.graph import Graph

GRACE = 120.0  # s for the drones to land and the nodes to write their files, after an interrupt


def run(graph: Graph) -> bool:
    """Returns when the flight has ended or was interrupted, with no process left; false if a
    process has failed."""
    interrupted: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: interrupted.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    children: list[subprocess.Popen[bytes]] = []
    try:
        for process in graph.processes:
            children.append(subprocess.Popen(graph.command(process), stdin=subprocess.DEVNULL))
        while not interrupted and any(child.poll() is None for child in children):
            for process, child in zip(graph.processes, children, strict=True):
                if child.poll() is None or interrupted or not process.ends_flight(child.returncode):
                    continue
                if child.returncode in (0, 1):  # with 1, it has said why
                    return not child.returncode
                raise FlightError(
                    f"the {process.label} process ended with status {child.returncode}"
                )
            time.sleep(0.05)
        return not any(child.returncode for child in children)
    finally:
        deadline = time.monotonic() + GRACE
        while living := [child for child in children if child.poll() is None]:
            for child in living:  # again and again, since one that is starting up may miss it
                child.send_signal(signal.SIGINT if time.monotonic() < deadline else signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):
                living[0].wait(2.0)
        for number, handler in handlers.items():
            signal.signal(number, handler)
