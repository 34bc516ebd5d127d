"""A planner with no idea of obstacles steers cf1 of a running flight; the filter keeps it safe.

oeclbf fly cup --keep-flying    and, beside it,    python examples/own_planner.py
"""

import rclpy
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data

SECONDS = 9.0

rclpy.init()
node = rclpy.create_node("own_planner")
commands = node.create_publisher(Twist, "/sim/cf1/cmd_vel", 1)
times, places = [], []


def on_odom(odom):
    place = odom.pose.pose.position
    if times or place.x > -3.8:  # once it is under way
        times.append(odom.header.stamp.sec + 1e-9 * odom.header.stamp.nanosec)
        places.append(place)
        commands.publish(Twist(linear=Vector3(x=1.2, y=0.0, z=1.0 - place.z)))  # full stick ahead


node.create_subscription(Odometry, "/sim/cf1/odom", on_odom, qos_profile_sensor_data)
while not times or times[-1] - times[0] < SECONDS:
    rclpy.spin_once(node)
print(f"stopped at x = {places[-1].x:.2f}")  # with no more velocities, the drone holds there
rclpy.shutdown()
