"""The project's types as ROS messages, in CDR. Nodes publish these bytes, and bags store them.

The functions that read a message take rclpy's classes as well.
"""

import functools
import math
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from oeclbf_ros.bags.channels import (
    CLOCK,
    COPIES,
    GOAL,
    NEIGHBOURS,
    ODOM,
    PHASE,
    SCAN,
    SETPOINT,
    STATE,
)
from oeclbf_ros.bags.stencil import Stencil
from oeclbf_ros.core import broadcast
from oeclbf_ros.core.insight import Insight
from oeclbf_ros.core.interface import Mode, Scan, Setpoint
from oeclbf_ros.core.rotations import from_quaternion, heading, level, to_quaternion
from oeclbf_ros.core.vectors import ZERO, Array, Vec
from oeclbf_ros.supervision.backend import Estimate, Ranges

WORLD = "world"
LEVEL = "/level"  # ends the frame of a scan that the supervisor has levelled
STORE = get_typestore(Stores.ROS2_JAZZY)
_TYPES: dict[str, Any] = STORE.types
_Time, _Duration = (_TYPES[f"builtin_interfaces/msg/{name}"] for name in ("Time", "Duration"))
_Header, _Layout, _Dimension = (
    _TYPES[f"std_msgs/msg/{name}"] for name in ("Header", "MultiArrayLayout", "MultiArrayDimension")
)
_Vector, _Point, _Quaternion, _Pose, _Twist, _Transform, _PoseWith, _TwistWith = (
    _TYPES[f"geometry_msgs/msg/{name}"]
    for name in (
        "Vector3", "Point", "Quaternion", "Pose", "Twist", "Transform", "PoseWithCovariance",
        "TwistWithCovariance",
    )
)  # fmt: skip
_Waypoint = _TYPES["trajectory_msgs/msg/MultiDOFJointTrajectoryPoint"]
_STILL, _NO_COVARIANCE, _NO_INTENSITIES = _Vector(*ZERO), np.zeros(36), np.zeros(0, np.float32)


def decode(raw: bytes, kind: str) -> Any:
    return STORE.deserialize_cdr(raw, kind)


def encode(kind: str, *fields: Any) -> bytes:
    return bytes(STORE.serialize_cdr(_TYPES[kind](*fields), kind))


def seconds(stamp: Any) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def stamp_parts(time: float) -> tuple[int, int]:
    return divmod(round(time * 1e9), 10**9)


def _header(time: float, frame: str = WORLD) -> Any:
    return _Header(_Time(*stamp_parts(time)), frame)


def xyz(field: Any) -> Vec:
    return field.x, field.y, field.z


def rotation_of(q: Any) -> Array:
    return from_quaternion((q.x, q.y, q.z, q.w))


def from_pose(message: Any) -> Estimate:
    """A `PoseStamped`, or the pose of an `Odometry`."""
    time, pose = seconds(message.header.stamp), getattr(message.pose, "pose", message.pose)
    return Estimate(time, xyz(pose.position), rotation_of(pose.orientation))


def from_transform(message: Any) -> Estimate:
    time, transform = seconds(message.header.stamp), message.transform
    return Estimate(time, xyz(transform.translation), rotation_of(transform.rotation))


def encode_clock(time: float) -> bytes:
    return encode(CLOCK.kind, _Time(*stamp_parts(time)))


def encode_text(text: str) -> bytes:
    return encode(PHASE.kind, text)


def decode_text(raw: bytes) -> str:
    return str(decode(raw, PHASE.kind).data)


def decode_goal(raw: bytes) -> tuple[Vec, str | None]:
    """The place; and what is wrong with its frame, if anything."""
    message = decode(raw, GOAL.kind)
    frame = message.header.frame_id
    problem = None if frame in ("", WORLD) else f"its frame is {frame}; send it in {WORLD}"
    return xyz(message.pose.position), problem


def encode_goal(time: float, goal: Vec) -> bytes:
    return encode(GOAL.kind, _header(time), _Pose(_Point(*goal), _Quaternion(*level(0.0))))


@functools.cache
def _odom_stencil(name: str) -> Stencil:
    def serialise(v: list[float]) -> bytes:
        pose = _PoseWith(_Pose(_Point(*v[:3]), _Quaternion(*v[3:7])), _NO_COVARIANCE)
        twist = _TwistWith(_Twist(_Vector(*v[7:10]), _Vector(*v[10:])), _NO_COVARIANCE)
        return encode(ODOM.kind, _header(0.0), name, pose, twist)

    return Stencil(serialise, 13)


def encode_odom(name: str, state: Estimate) -> bytes:
    linear = state.rotation.T.dot(state.velocity or ZERO).tolist()
    values = *state.position, *to_quaternion(state.rotation), *linear, *state.rates
    return _odom_stencil(name).pack(stamp_parts(state.time), values)


def decode_odom(name: str, raw: bytes) -> tuple[float, Vec, Vec, float]:
    """Time, position, velocity in the world frame, and yaw. Its twist is in the body frame."""
    if unpacked := _odom_stencil(name).unpack(raw):
        time, v = unpacked
    else:
        odom = decode(raw, ODOM.kind)
        time, pose, linear = seconds(odom.header.stamp), odom.pose.pose, odom.twist.twist.linear
        v = *xyz(pose.position), *xyz(pose.orientation), pose.orientation.w, *xyz(linear)
    rotation = from_quaternion(v[3:7])
    x, y, z = rotation.dot(v[7:10]).tolist()
    return time, (v[0], v[1], v[2]), (x, y, z), heading(rotation)


def encode_scan(name: str, scan: Scan, period: float) -> bytes:
    angle_max = scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)
    return encode(
        SCAN.kind, _header(scan.time, name + LEVEL), scan.angle_min, angle_max,
        scan.angle_increment, 0.0, period, scan.range_min, scan.range_max, scan.ranges,
        _NO_INTENSITIES,
    )  # fmt: skip


def to_ranges(message: Any) -> Ranges:
    return Ranges(
        seconds(message.header.stamp), message.angle_min, message.angle_increment,
        message.range_min, message.range_max, np.array(message.ranges, np.float32),
        message.time_increment,
    )  # fmt: skip


def decode_scan(raw: bytes) -> Ranges:
    return to_ranges(decode(raw, SCAN.kind))


def placed(raw: Ranges, x: float, y: float, yaw: float) -> Scan:
    """For the supervisor's scans, which are level and centred on the drone."""
    return Scan(raw.time, x, y, yaw, *raw[1:6])


def encode_array(kind: str, label: str, data: Array) -> bytes:
    return encode(kind, _Layout([_Dimension(label, len(data), len(data))], 0), data)


def decode_array(raw: bytes, kind: str) -> tuple[str, Array]:
    message = decode(raw, kind)
    return "".join([dimension.label for dimension in message.layout.dim]), message.data


_BODY = 8 * broadcast.SIZE  # bytes
_STATE_HEAD = encode_array(STATE.kind, broadcast.LABEL, np.zeros(broadcast.SIZE))[:-_BODY]


def encode_state(state: Array) -> bytes:
    return _STATE_HEAD + state.tobytes()


def decode_state(raw: bytes) -> Array | None:
    """None if it has another layout."""
    if raw[:-_BODY] == _STATE_HEAD:
        return np.frombuffer(raw, offset=len(_STATE_HEAD))
    label, state = decode_array(raw, STATE.kind)  # another serialiser may pad it otherwise
    return state if label == broadcast.LABEL and len(state) == broadcast.SIZE else None


def encode_neighbours(digest: str, ids: Array) -> bytes:
    return encode_array(NEIGHBOURS.kind, digest, ids.astype(np.int32))


@functools.cache
def _setpoint_stencil(name: str, lag: float) -> Stencil:
    """Point 0 is the setpoint. Point 1 is the lead, where the drone will be `lag` later."""

    def serialise(v: list[float]) -> bytes:
        now = _Waypoint(
            [_Transform(_Vector(*v[:3]), _Quaternion(0.0, 0.0, *v[3:5]))],
            [_Twist(_Vector(*v[5:8]), _Vector(0.0, 0.0, v[8]))],
            [_Twist(_Vector(*v[9:12]), _STILL)],
            _Duration(0, 0),
        )
        later = _Waypoint(
            [_Transform(_Vector(*v[12:15]), _Quaternion(0.0, 0.0, *v[15:17]))],
            [_Twist(_Vector(*v[17:]), _STILL)],
            [],
            _Duration(*stamp_parts(lag)),
        )
        return encode(SETPOINT.kind, _header(0.0), [name], [now, later])

    return Stencil(serialise, 20)


def encode_setpoint(name: str, s: Setpoint, lag: float) -> bytes:
    turn = level(s.yaw)[2:]
    now = *s.position, *turn, *s.velocity, s.yaw_rate, *s.acceleration
    return _setpoint_stencil(name, lag).pack(
        stamp_parts(s.time), (*now, *s.lead, *turn, *s.lead_velocity)
    )


def decode_setpoint(name: str, raw: bytes, lag: float) -> Setpoint | None:
    """None if a part is missing."""
    if unpacked := _setpoint_stencil(name, lag).unpack(raw):
        time, v = unpacked
        yaw = 2 * math.atan2(v[3], v[4])
        return Setpoint._make((time, v[:3], v[5:8], v[9:12], yaw, v[8], v[12:15], v[17:]))
    message = decode(raw, SETPOINT.kind)
    try:
        now, later = message.points
        return Setpoint(
            time=seconds(message.header.stamp),
            position=xyz(now.transforms[0].translation),
            velocity=xyz(now.velocities[0].linear),
            acceleration=xyz(now.accelerations[0].linear),
            yaw=heading(rotation_of(now.transforms[0].rotation)),
            yaw_rate=now.velocities[0].angular.z,
            lead=xyz(later.transforms[0].translation),
            lead_velocity=xyz(later.velocities[0].linear),
        )
    except (ValueError, IndexError):
        return None


def encode_copies(copies: list[tuple[str, bytes]]) -> bytes:
    """Messages end to end, with a dimension for each one's topic and size."""
    layout = _Layout([_Dimension(name, len(raw), 1) for name, raw in copies], 0)
    return encode(
        COPIES.kind, layout, np.frombuffer(b"".join([raw for _, raw in copies]), np.uint8)
    )


def decode_copies(raw: bytes) -> list[tuple[str, bytes]]:
    message, at = decode(raw, COPIES.kind), 0
    data = message.data.tobytes()
    return [(part.label, data[at : (at := at + part.size)]) for part in message.layout.dim]


def encode_insight(insight: Insight) -> bytes:
    """One dimension for each table. The first table's label is the reason."""
    tables = [np.array([insight[:3]]), *insight[4:]]
    labels = insight.reason, *Insight._fields[4:]
    sizes = [_Dimension(label, *table.shape) for label, table in zip(labels, tables, strict=True)]
    return encode(STATE.kind, _Layout(sizes, 0), np.concatenate(tables, axis=None, dtype=float))


def decode_insight(raw: bytes) -> Insight:
    message = decode(raw, STATE.kind)
    shapes = [(dimension.size, dimension.stride) for dimension in message.layout.dim]
    parts = np.split(message.data, np.cumsum(np.prod(shapes, axis=1))[:-1])
    ((drone, time, mode),), *tables = map(np.reshape, parts, shapes)
    return Insight(int(drone), time, Mode(int(mode)), message.layout.dim[0].label, *tables)
