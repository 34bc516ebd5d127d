"""Who flies a drone when, and what happens when something fails. No ROS, and any backend."""
