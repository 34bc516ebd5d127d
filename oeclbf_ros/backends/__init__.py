"""What carries out setpoints. The one for Crazyswarm2 needs ROS, so it is in `ros`."""
