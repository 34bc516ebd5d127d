"""The life of a node's process: start ROS, spin, and end cleanly."""

import contextlib
import gc
import os
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from oeclbf_ros.choices import NETWORKED
from oeclbf_ros.errors import FlightError, InputError

try:  # a fifth of the default executor's cost a message; Humble lacks it
    from rclpy.experimental.events_executor import EventsExecutor as Executor
except ImportError:
    from rclpy.executors import SingleThreadedExecutor as Executor

FAILED_LATER = 3  # the exit status of a node that had started well
LINGER = 0.6  # s of wall time


class Spinner:
    def __init__(self, namespaces: list[str]) -> None:
        self.namespaces = namespaces
        self.nodes: list[Node] = []
        self.executor, self.spun = Executor(), False
        self.after_each: Callable[[], None] = lambda: None  # called after each spin
        self._parent, self._interrupted = os.getppid(), False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, self._interrupt)

    def _interrupt(self, *_: object) -> None:
        self._interrupted = True

    @property
    def running(self) -> bool:
        """False after Ctrl-C, or once whatever started this process has died."""
        return not self._interrupted and os.getppid() == self._parent

    def add(self, node: Node) -> None:
        self.nodes.append(node)
        self.executor.add_node(node)

    def spin_once(self, timeout: float) -> None:
        self.executor.spin_once(timeout_sec=timeout)
        self.after_each()

    def drain(self) -> None:
        """Handle what has come in, without waiting."""
        self.spin_once(0.0)

    def spin_until(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            self.spin_once(0.02)
        return condition()

    def spin(self, until: Callable[[], bool] = lambda: False, lingers: bool = True) -> None:
        """Until told to end, and then while the supervisor's clock runs: it lands first."""
        self.spun = True
        gc.freeze()  # a full collection over all that was loaded would take several steps' time
        while self.running and not until():
            self.spin_once(0.1)
        while lingers and self._clock_runs():
            pass

    def _clock_runs(self) -> bool:
        clock = self.nodes[0].get_clock()
        since = clock.now()
        return self.spin_until(lambda: clock.now() != since, LINGER)


@contextmanager
def ros_process(namespaces: list[str] | None = None) -> Iterator[Spinner]:
    """By default, the command line names the namespaces of the nodes to make."""
    words = namespaces or remove_ros_args(sys.argv)[1:]
    namespaces = [word for word in words if word != NETWORKED]
    if any(map(is_simulated, namespaces)) and NETWORKED not in words:
        stay_on_localhost()
    with contextlib.suppress(AttributeError, OSError):  # only Linux has it, and may refuse
        # Else each message would take its sender's core away, and switching costs more than it.
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    spinner = Spinner(namespaces)
    try:
        yield spinner
    except (InputError, FlightError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(FAILED_LATER if spinner.spun else 2 if isinstance(error, InputError) else 1)
    except Exception:
        traceback.print_exc()
        sys.exit(FAILED_LATER if spinner.spun else 1)
    finally:
        spinner.executor.shutdown()
        for node in spinner.nodes:
            node.destroy_node()
        rclpy.shutdown()


def is_simulated(namespace: str) -> bool:
    return re.match(r"/sim\d*(/|$)", namespace) is not None


def stay_on_localhost() -> None:
    """Whatever the user's environment says, a simulation reaches no other computer."""
    for name in (
        "ROS_STATIC_PEERS",
        "ROS_DISCOVERY_SERVER",
        "ROS_LOCALHOST_ONLY",
        "FASTRTPS_DEFAULT_PROFILES_FILE",
        "FASTDDS_DEFAULT_PROFILES_FILE",
        "CYCLONEDDS_URI",
    ):
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def declare(node: Node, name: str, default: Any, description: str, fixed: bool = True) -> Any:
    """Declare a described parameter and return its value. A default of None means unset."""
    descriptor = ParameterDescriptor(description=description, read_only=fixed, dynamic_typing=True)
    return node.declare_parameter(name, default, descriptor).value
