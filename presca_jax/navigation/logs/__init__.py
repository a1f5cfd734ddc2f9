"""Recorded drives: CARMEN logs, and the bags of ROS 1 and ROS 2."""
