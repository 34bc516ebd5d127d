"""A flight's topics. docs/ros.md is the reference."""

from typing import NamedTuple


class Channel(NamedTuple):
    name: str
    kind: str
    depth: int = 5
    reliable: bool = False
    latched: bool = False

    def under(self, namespace: str) -> "Channel":
        return self._replace(name=f"{namespace}/{self.name}")


# Each drone's
ODOM = Channel("odom", "nav_msgs/msg/Odometry")
SCAN = Channel("scan", "sensor_msgs/msg/LaserScan")
STATE = Channel("state", "std_msgs/msg/Float64MultiArray")
NEIGHBOURS = Channel("neighbours", "std_msgs/msg/Int32MultiArray")
SETPOINT = Channel("setpoint", "trajectory_msgs/msg/MultiDOFJointTrajectory", 10, True)
GOAL = Channel("goal_pose", "geometry_msgs/msg/PoseStamped", 10, True)
MISSION_GOAL = Channel("mission_goal", GOAL.kind, 1, True, True)
VELOCITY = Channel("cmd_vel", "geometry_msgs/msg/Twist")
PHASE = Channel("phase", "std_msgs/msg/String", 5, True, True)
STATUS = Channel("status", PHASE.kind, 1, True, True)
ACTIVE_GOAL = Channel("active_goal", GOAL.kind, 1, True, True)
FROM_USERS = (GOAL, VELOCITY)
RECORDED = (ODOM, SCAN, STATE, SETPOINT, GOAL, MISSION_GOAL, ACTIVE_GOAL, VELOCITY, PHASE, STATUS)

# The swarm's
CLOCK = Channel("clock", "rosgraph_msgs/msg/Clock", 10, True)
JOURNAL = Channel("journal", "std_msgs/msg/UInt8MultiArray", 10, True)  # in bags alone
COPIES = Channel("copies", JOURNAL.kind, 500, True, True)
INSIGHT = Channel("insight", STATE.kind, 20)
MARKERS = Channel("markers", "visualization_msgs/msg/MarkerArray", 1, True)
DIAGNOSTICS = Channel("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray", 10, True)

# A real flight is recorded under this namespace, in which no supervisor ever listens.
PLAYED = "/recorded"
