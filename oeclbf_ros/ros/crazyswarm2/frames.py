"""One `Estimate` from either server's odometry, whose frames and units differ."""

import math

from nav_msgs.msg import Odometry

from oeclbf_ros.bags.messages import rotation_of, seconds, xyz
from oeclbf_ros.core.rotations import from_angles, to_angles
from oeclbf_ros.supervision.backend import Estimate


def from_odom(odom: Odometry) -> Estimate:
    """The cpp server leaves the child frame empty and gives the velocity in the world frame.

    The cflib server gives it in the body frame, with rates in degrees and the pitch negated.
    """
    time, pose, twist = seconds(odom.header.stamp), odom.pose.pose, odom.twist.twist
    rotation = rotation_of(pose.orientation)
    if not odom.child_frame_id:
        return Estimate(time, xyz(pose.position), rotation, xyz(twist.linear))
    roll, pitch, yaw = to_angles(rotation)
    rotation = from_angles(roll, -pitch, yaw)
    vx, vy, vz = (rotation @ xyz(twist.linear)).tolist()
    p, q, r = map(math.radians, xyz(twist.angular))
    return Estimate(time, xyz(pose.position), rotation, (vx, vy, vz), (p, q, r))
