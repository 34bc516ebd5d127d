"""The ROS 2 graph: thin nodes round the controller and the simulator."""
