"""The ROS 2 node. It needs the rclpy of your own ROS. Internal."""

__all__: list[str] = []
