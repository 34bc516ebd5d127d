"""What goes into a controller at each step, and what comes out."""

import enum
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple, Protocol

from oeclbf_ros.core.broadcast import NO_MESSAGES
from oeclbf_ros.core.vectors import Array, Vec

Triple = Sequence[float] | Array


class Scan(NamedTuple):
    """A level `LaserScan`, with the sensor's pose in the world at the time of the scan."""

    time: float
    x: float
    y: float
    yaw: float
    angle_min: float
    angle_increment: float  # negative for a clockwise or inverted scanner
    range_min: float
    range_max: float
    ranges: Array  # as REP 117: +inf no return, -inf too close, NaN invalid


class Observation(NamedTuple):
    """All that a drone learnt since its last step."""

    time: float
    position: Triple
    velocity: Triple
    yaw: float = 0.0
    scan: Scan | None = None  # its own, if a new one came
    messages: Array = NO_MESSAGES  # other drones' `Step.message`, one a row
    shared_scans: Mapping[int, Scan] = MappingProxyType({})  # other drones' new scans, by id
    engaged: bool = True  # False while something else flies the drone, as in take-off


class Velocity(NamedTuple):
    """In place of a goal: fly at this, in the world frame, as nearly as is safe."""

    x: float
    y: float
    z: float


class Setpoint(NamedTuple):
    """A full-state command in the world frame, to be held for one control period."""

    time: float
    position: Vec
    velocity: Vec
    acceleration: Vec
    yaw: float
    yaw_rate: float
    # Where the reference is heading. From these a backend can brake if no next setpoint comes.
    lead: Vec
    lead_velocity: Vec


class Mode(enum.IntEnum):
    SEEK = 0  # straight for the goal
    EXPLORE = 1  # round what it remembers, through what it has not seen
    YIELD = 2  # making way for a drone with the right of way
    ARRIVED = 3
    BLOCKED = 4  # other drones leave it no way for now
    UNREACHABLE = 5  # remembered obstacles leave it no way
    FILTER = 6  # following someone else's velocity
    HOLD = 7  # no goal
    BLIND = 8  # braking: no usable scan
    CUT_OFF = 9  # braking: its neighbours all fell silent
    LISTEN = 10  # braking: just started, and some neighbours may not have been heard yet
    EVADE = 11  # getting out of the way of something that moves


class Report(NamedTuple):
    mode: Mode
    barrier: float  # m: the least spare distance over the exact rows; inf if nothing is near
    svm_barrier: float  # the SVM's value at the stopping point; inf if nothing is near
    binding: tuple[str, ...]  # the rows that shaped the command
    attention: Mapping[int, float]  # weight by neighbour id
    solver: str  # "solved", or why the drone brakes instead
    seconds: float  # spent on this step


class Step(NamedTuple):
    setpoint: Setpoint
    message: Array  # to broadcast to the other drones
    report: Report


class Method(Protocol):
    """One drone's controller, as the simulator and the ROS node call it."""

    def step(self, observation: Observation, goal: Triple | None) -> Step:
        """Fly towards the goal, or at a `Velocity`; or hold if there is neither."""
