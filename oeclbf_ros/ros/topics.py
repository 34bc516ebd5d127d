"""Each drone's topics, and the translation of their messages. docs/ros.md is the reference."""

import array
import functools
import math
from typing import Any, NamedTuple

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import PoseStamped, Quaternion, Transform, Twist
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Float64MultiArray, MultiArrayDimension, String
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint

from oeclbf_ros.core import broadcast
from oeclbf_ros.core.interface import Scan, Setpoint
from oeclbf_ros.core.rotations import from_quaternion, to_quaternion
from oeclbf_ros.core.vectors import ZERO, Array, Vec
from oeclbf_ros.supervision.backend import Estimate, Ranges

WORLD = "world"


class Topic(NamedTuple):
    name: str
    kind: Any
    qos: QoSProfile


RELIABLE = QoSProfile(depth=10, reliability=ReliabilityPolicy.RELIABLE)
ODOM = Topic("odom", Odometry, qos_profile_sensor_data)
SCAN = Topic("scan", LaserScan, qos_profile_sensor_data)
STATE = Topic("state", Float64MultiArray, qos_profile_sensor_data)
SETPOINT = Topic("setpoint", MultiDOFJointTrajectory, RELIABLE)
GOAL = Topic("goal_pose", PoseStamped, RELIABLE)
PHASE = Topic("phase", String, QoSProfile(depth=5, durability=DurabilityPolicy.TRANSIENT_LOCAL))
DRONE_TOPICS = (ODOM, SCAN, STATE, SETPOINT, GOAL, PHASE)


def seconds(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec * 1e-9)


def stamp_of(time: float) -> Time:
    sec, nanosec = divmod(round(time * 1e9), 10**9)
    return Time(sec=sec, nanosec=nanosec)


def xyz(field: Any) -> Vec:
    return field.x, field.y, field.z


def set_xyz(field: Any, value: Any) -> None:
    field.x, field.y, field.z = value


def rotation_of(q: Quaternion) -> Array:
    return from_quaternion((q.x, q.y, q.z, q.w))


def yaw_of(q: Quaternion) -> float:
    return math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y * q.y + q.z * q.z))


def world_velocity(odom: Odometry) -> Vec:
    """An `Odometry` holds its twist in the body frame."""
    x, y, z = (rotation_of(odom.pose.pose.orientation) @ xyz(odom.twist.twist.linear)).tolist()
    return x, y, z


def fill_odom(odom: Odometry, state: Estimate) -> None:
    odom.header.stamp, q = stamp_of(state.time), odom.pose.pose.orientation
    set_xyz(odom.pose.pose.position, state.position)
    set_xyz(odom.twist.twist.linear, ((state.velocity or ZERO) @ state.rotation).tolist())
    set_xyz(odom.twist.twist.angular, state.rates)
    q.x, q.y, q.z, q.w = to_quaternion(state.rotation)


def fill_scan(message: LaserScan, scan: Scan) -> None:
    message.header.stamp = stamp_of(scan.time)
    message.angle_min, message.angle_increment = scan.angle_min, scan.angle_increment
    message.angle_max = scan.angle_min + scan.angle_increment * (len(scan.ranges) - 1)
    message.range_min, message.range_max = scan.range_min, scan.range_max
    message.ranges = array.array("f", scan.ranges.tobytes())


def to_ranges(message: LaserScan) -> Ranges:
    angles = message.angle_min, message.angle_increment
    limits, ranges = (
        (message.range_min, message.range_max),
        np.frombuffer(message.ranges, np.float32),
    )
    return Ranges(seconds(message.header.stamp), *angles, *limits, ranges, message.time_increment)


def to_scan(message: LaserScan, x: float, y: float, yaw: float) -> Scan:
    """For the supervisor's scans, which are level and centred on the drone."""
    raw = to_ranges(message)
    return Scan(raw.time, x, y, yaw, *raw[1:6])


def empty_state() -> Float64MultiArray:
    message = Float64MultiArray()
    size = broadcast.SIZE
    message.layout.dim = [MultiArrayDimension(label=broadcast.LABEL, size=size, stride=size)]
    return message


def fill_state(message: Float64MultiArray, state: Array) -> None:
    message.data = array.array("d", state.tobytes())


# Every node of a process gets the same bytes from a neighbour, so they are decoded once.
@functools.lru_cache(maxsize=256)
def decode_state(raw: bytes) -> Array | None:
    """None if it has another layout."""
    message = deserialize_message(raw, Float64MultiArray)
    labels = [dimension.label for dimension in message.layout.dim]
    ours = labels == [broadcast.LABEL] and len(message.data) == broadcast.SIZE
    return np.frombuffer(message.data) if ours else None


@functools.lru_cache(maxsize=128)
def decode_scan(raw: bytes) -> LaserScan:
    return deserialize_message(raw, LaserScan)


def empty_setpoint(name: str, lag: float) -> MultiDOFJointTrajectory:
    """Point 0 is the setpoint. Point 1 is the lead, where the drone will be `lag` later."""
    now = MultiDOFJointTrajectoryPoint(
        transforms=[Transform()], velocities=[Twist()], accelerations=[Twist()]
    )
    later = MultiDOFJointTrajectoryPoint(
        transforms=[Transform()],
        velocities=[Twist()],
        time_from_start=Duration(nanosec=round(lag * 1e9)),
    )
    message = MultiDOFJointTrajectory(joint_names=[name], points=[now, later])
    message.header.frame_id = WORLD
    return message


def fill_setpoint(message: MultiDOFJointTrajectory, setpoint: Setpoint) -> None:
    now, later = message.points
    pose, twist = now.transforms[0], now.velocities[0]
    set_xyz(pose.translation, setpoint.position)
    pose.rotation.z, pose.rotation.w = math.sin(setpoint.yaw / 2), math.cos(setpoint.yaw / 2)
    set_xyz(twist.linear, setpoint.velocity)
    twist.angular.z = setpoint.yaw_rate
    set_xyz(now.accelerations[0].linear, setpoint.acceleration)
    set_xyz(later.transforms[0].translation, setpoint.lead)
    later.transforms[0].rotation = pose.rotation
    set_xyz(later.velocities[0].linear, setpoint.lead_velocity)


def to_setpoint(message: MultiDOFJointTrajectory) -> Setpoint | None:
    """None if a part is missing."""
    try:
        now, later = message.points
        return Setpoint(
            time=seconds(message.header.stamp),
            position=xyz(now.transforms[0].translation),
            velocity=xyz(now.velocities[0].linear),
            acceleration=xyz(now.accelerations[0].linear),
            yaw=yaw_of(now.transforms[0].rotation),
            yaw_rate=now.velocities[0].angular.z,
            lead=xyz(later.transforms[0].translation),
            lead_velocity=xyz(later.velocities[0].linear),
        )
    except (ValueError, IndexError):
        return None
