"""The simulator: vehicles, sensors and the link. It knows nothing of ROS."""
