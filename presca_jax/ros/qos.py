"""The qualities of service that the node uses."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED_OR_NOT = (LATCHED, QoSProfile(depth=1))
"""A latched subscriber hears only latched publishers, and any other misses what came before it."""
