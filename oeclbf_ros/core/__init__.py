"""The controller. Nothing in here imports ROS or sees the true world."""
