"""ROS messages and bags, without ROS: recording a flight, and running it again."""
