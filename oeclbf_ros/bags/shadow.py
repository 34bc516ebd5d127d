"""Running the safety filter beside a flight that it did not fly, from poses and scans alone.

At each step the filter starts from the recorded state, and is asked for the recorded velocity.
"""

import bisect
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from oeclbf_ros.bags import messages
from oeclbf_ros.bags.channels import GOAL, ODOM, SCAN
from oeclbf_ros.bags.reader import BagReader, Message
from oeclbf_ros.bags.replay import Replayed
from oeclbf_ros.core.broadcast import NO_MESSAGES
from oeclbf_ros.core.controller import Controller
from oeclbf_ros.core.envelope import derive
from oeclbf_ros.core.interface import Mode, Observation, Report, Scan, Setpoint, Velocity
from oeclbf_ros.core.rotations import heading
from oeclbf_ros.core.safety.rows import HARMLESS
from oeclbf_ros.core.vectors import ZERO
from oeclbf_ros.errors import InputError
from oeclbf_ros.scenario.schema import Drone, Scenario
from oeclbf_ros.settings import Lidar
from oeclbf_ros.supervision.backend import Estimate, Ranges, Telemetry
from oeclbf_ros.supervision.monitor import Monitor
from oeclbf_ros.supervision.ranging import LOWEST_CONE, usable

TF = "tf2_msgs/msg/TFMessage"
POSE_KINDS = (GOAL.kind, ODOM.kind, TF)  # best first: Crazyswarm2's odometry may negate the pitch
SCANS = r"(?:(?:/\w+)*/(?P<name>\w+))?/scan"
POSES = r"(?:(?:/\w+)*/(?P<name>\w+))?/(?:pose|odom)|/tf"
UNNAMED = "drone"
FOLLOWS = 0.2  # s for which steps follow each pose, so that a pause in the bag costs nothing


@dataclass
class Track:
    poses: dict[str, list[Estimate]] = field(default_factory=lambda: defaultdict(list))  # by type
    scans: list[Ranges] = field(default_factory=list)
    level: bool = False


class Shadow:
    def __init__(self, bag: BagReader, scans: str | None, poses: str | None) -> None:
        """`scans` and `poses` are topics, in which {name} stands for each drone's name."""
        self._patterns = _pattern(scans, SCANS), _pattern(poses, POSES)
        self._tracks: dict[str, Track] = defaultdict(Track)
        self._unreadable = 0
        self.lost: dict[int, float] = {}
        for message in bag.messages(lambda topic, kind: self._name(topic, kind) is not None):
            try:
                self._add(message, self._name(message.topic, message.kind) or UNNAMED)
            except Exception:  # rosbags raises several kinds on a malformed message
                self._unreadable += 1
        # A frame of /tf counts as a drone if it has a scan, or is named as Crazyswarm2 names them.
        self._names = sorted(
            name
            for name, track in self._tracks.items()
            if track.poses and (track.scans or set(track.poses) != {TF} or name.startswith("cf"))
        )
        if not any(self._tracks[name].scans for name in self._names):
            raise InputError(self._lack(bag))
        tracks = [self._tracks[name] for name in self._names]
        self._poses = [
            sorted(track.poses[min(track.poses, key=POSE_KINDS.index)], key=_time)
            for track in tracks
        ]
        self._scans = [sorted(track.scans, key=_time) for track in tracks]
        self.zero = min(poses[0].time for poses in self._poses)
        drones = [
            Drone.model_construct(name=name, start=poses[0].position, goal=poses[-1].position)
            for name, poses in zip(self._names, self._poses, strict=True)
        ]
        assumed = bag.scenario() or Scenario.model_construct(
            name="shadow", drones=drones, lidar=self._lidar()
        )
        self.scenario = assumed.model_copy(update={"drones": drones})

    def _name(self, topic: str, kind: str) -> str | None:
        found = self._patterns[kind != SCAN.kind].fullmatch(topic)
        if not found or kind not in (SCAN.kind, *POSE_KINDS):
            return None
        return found.groupdict().get("name") or ""

    def _add(self, raw: Message, name: str) -> None:
        message = messages.decode(raw.raw, raw.kind)
        if raw.kind == SCAN.kind:
            if usable(scan := messages.to_ranges(message)):
                self._tracks[name].scans.append(scan)
                self._tracks[name].level = message.header.frame_id.endswith(messages.LEVEL)
        elif raw.kind == TF:
            for transform in message.transforms:
                poses = self._tracks[transform.child_frame_id.strip("/")].poses
                poses[TF].append(messages.from_transform(transform))
        else:
            self._tracks[name].poses[raw.kind].append(messages.from_pose(message))

    def _lack(self, bag: BagReader) -> str:
        if not bag.topics:
            return "; ".join(bag.troubles() or [f"{bag.path}: it holds no topics"])
        scanned = any(track.scans for track in self._tracks.values())
        what = "no pose of a drone that has scans" if scanned else "no usable LaserScan"
        listed = ", ".join(sorted(bag.topics)[:30])
        mend = "--poses '/{name}/pose'" if scanned else "--scans '/{name}/scan'"
        return "; ".join([
            f"{bag.path}: it holds {what}", *bag.troubles(),
            f"name the topics as in {mend}. It has {listed}",
        ])  # fmt: skip

    def _lidar(self) -> Lidar:
        scans = max(self._scans, key=len)
        beams = round(math.tau / abs(scans[0].angle_increment))
        if beams <= 4:
            return Lidar(model="multiranger", noise=0.01)
        period = np.median(np.diff([scan.time for scan in scans])) if len(scans) > 1 else 0.1
        return Lidar(
            beams=min(beams, 10_000),
            range=min(scans[0].range_max, 200),
            rate=1 / min(max(float(period), 0.001), 1.0),
            noise=0.01,
        )

    def notes(self) -> list[str]:
        blind = [name for name, scans in zip(self._names, self._scans, strict=True) if not scans]
        notes = [
            "the bag has no journal, so the filter runs in shadow, on the velocity that was flown"
        ]
        if blind:
            notes.append(f"no scans from {', '.join(blind)}: the others avoid them, and no more")
        if self._unreadable:
            notes.append(f"{self._unreadable} messages could not be read")
        return notes

    def _times(self) -> list[float]:
        """Of the steps, in s from the first pose."""
        dt = self.scenario.vehicle.dt
        stamps = np.concatenate([[pose.time for pose in poses] for poses in self._poses])
        posed = np.unique(np.ceil((stamps - self.zero) / dt - 1e-3))
        ticks = np.unique(posed[:, None] + np.arange(round(FOLLOWS / dt)))
        return (dt * ticks[ticks <= posed[-1]]).tolist()

    def steps(self, drones: Collection[int]) -> Iterator[Replayed]:
        settings, count = self.scenario.settings(), len(self._names)
        controllers = [Controller(settings, k) for k in range(count)]
        monitors = [Monitor(settings, derive(settings)) for _ in range(count)]
        heard = NO_MESSAGES
        for time in self._times():
            said = []
            for k, monitor in enumerate(monitors):
                scan = self._sense(k, monitor, self.zero + time)
                if not (monitor.fresh and (state := monitor.state)):
                    continue
                velocity, yaw = state.velocity or ZERO, heading(state.rotation)
                observation = Observation(state.time, state.position, velocity, yaw, scan, heard)
                controllers[k].senses.reference.restart()
                step = controllers[k].step(observation, Velocity(*velocity))
                said.append(step.message)
                if k in drones:
                    acts = _steps_in(step.report) and state.position[2] > LOWEST_CONE
                    flown = Setpoint(*state[:2], velocity, ZERO, yaw, 0.0, state.position, velocity)
                    yield Replayed(k, time, observation, flown, step, controllers[k], acts)
            heard = np.array(said) if said else NO_MESSAGES

    def _sense(self, drone: int, monitor: Monitor, now: float) -> Scan | None:
        poses, scans = self._poses[drone], self._scans[drone]
        latest = bisect.bisect_right(poses, now + 1e-5, key=_time)
        monitor.update(now, Telemetry(poses[latest - 1] if latest else None), 0.1, False)
        latest, state = bisect.bisect_right(scans, now + 1e-5, key=_time), monitor.state
        if latest and state:
            raw, is_level = scans[latest - 1], self._tracks[self._names[drone]].level
            x, y, _ = state.position
            monitor.look(
                now, messages.placed(raw, x, y, heading(state.rotation)) if is_level else raw
            )
        return monitor.scan


def _steps_in(report: Report) -> bool:
    held = report.barrier < 0 or not HARMLESS.issuperset(report.binding)
    return held or report.mode == Mode.EVADE


def _time(stamped: Estimate | Ranges) -> float:
    return stamped.time


def _pattern(topic: str | None, default: str) -> re.Pattern[str]:
    if topic is None:
        return re.compile(default)
    before, name, after = f"/{topic.strip('/')}".partition("{name}")
    return re.compile(re.escape(before) + (r"(?P<name>\w+)" if name else "") + re.escape(after))
