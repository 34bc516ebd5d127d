"""What a backend must do. docs/library.md shows how to add one."""

import abc
import enum
import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from oeclbf_ros.core.interface import Scan, Setpoint
from oeclbf_ros.core.vectors import ZERO, Array, Vec
from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.schema import Scenario

# The time of day, kept by a clock that cannot jump
_EPOCH = time.time() - time.monotonic()


class Options(NamedTuple):
    """The launch arguments that are not in the scenario."""

    server: str = ""  # the Crazyswarm2 server to start; none joins a running one
    crazyflies: str = ""  # path of crazyflies.yaml
    motion_capture: str = ""  # path of motion_capture.yaml

    @classmethod
    def of(cls, server: str, *paths: str) -> "Options":
        """A shell leaves the ~ in `crazyflies:=~/file` as it is."""
        files = [Path(path).expanduser().absolute() if path else None for path in paths]
        for key, file in zip(cls._fields[1:], files, strict=True):
            if file and not file.is_file():
                raise InputError(f"{key}: there is no file {file}; give the path of yours")
        return cls(server, *(str(file or "") for file in files))


class Estimate(NamedTuple):
    """Where the drone believes it is, in the world frame."""

    time: float
    position: Vec
    rotation: Array  # body to world
    velocity: Vec | None = None  # if None, it is worked out from positions
    rates: Vec = ZERO  # rad/s, body frame


class Ranges(NamedTuple):
    """A `LaserScan` in its sensor's frame."""

    time: float
    angle_min: float
    angle_increment: float
    range_min: float
    range_max: float
    ranges: Array
    time_increment: float = 0.0


class Flag(enum.IntFlag):
    """Bits of the firmware's `supervisor.info`."""

    CAN_ARM = 1
    ARMED = 2
    CAN_FLY = 8
    FLYING = 16
    TUMBLED = 32
    LOCKED = 64
    CRASHED = 128


class Telemetry(NamedTuple):
    """The latest word from one drone. None means that the backend cannot tell."""

    estimate: Estimate | None = None
    heard_at: float = -math.inf  # when anything else last came from it
    tracked_at: float | None = None  # when its positioning system last saw it
    scan: Ranges | Scan | None = None  # a `Scan` is level and centred on the drone already
    flags: Flag | None = None
    volts: float | None = None
    battery_low: bool = False


class Backend(abc.ABC):
    """Carries out setpoints for a scenario's drones, by index. No method may block."""

    state_period = 0.02  # s between estimates
    lockstep = False  # whether time stands still until `advance`
    began = math.inf  # when the flight proper began; moving obstacles wait until then

    def __init__(self, scenario: Scenario, options: Options, node: Any) -> None:
        """`node` is the supervisor's rclpy node, for a backend that speaks ROS."""
        self.scenario = scenario

    @classmethod
    def simulated(cls, options: Options) -> bool:
        """True only if no real drone can be reached. Then the flight starts without a go."""
        return False

    @classmethod
    def adapt(cls, scenario: Scenario, options: Options) -> Scenario:
        """Before anything starts: fit the scenario to the vehicles, or raise InputError."""
        return scenario

    @abc.abstractmethod
    def read(self, drone: int) -> Telemetry: ...

    @abc.abstractmethod
    def arm(self, drone: int) -> None: ...

    @abc.abstractmethod
    def stream(self, drone: int, setpoint: Setpoint) -> None: ...

    @abc.abstractmethod
    def land(self, drone: int, height: float, duration: float) -> None:
        """Streaming has ended: let the drone land by itself. This may be repeated."""

    @abc.abstractmethod
    def stop(self, drone: int) -> None:
        """Motors off at once."""

    def now(self) -> float:
        return _EPOCH + time.monotonic()

    def wants_virtual_scans(self) -> bool:
        return self.scenario.lidar.is_virtual

    def problems(self, drone: int) -> Iterator[str]:
        """Its own reasons to refuse take-off, each with the mend."""
        return iter(())

    def notes(self) -> Iterator[str]:
        """What `oeclbf check` should say besides."""
        return iter(())

    def advance(self) -> None:  # noqa: B027
        """Called once a control period, after the commands."""

    def close(self) -> None:  # noqa: B027
        """The one method that may wait."""
