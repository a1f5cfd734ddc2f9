"""Sends waypoints to nav2's NavigateToPose, and hears how they end; or else to a plain topic."""

import threading
import time
from typing import Any

import rclpy.action
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node

from presca_jax.errors import PrescaError
from presca_jax.robot.controller import Controller, Outcome
from presca_jax.ros.config import NodeConfig
from presca_jax.ros.qos import LATCHED

_OUTCOMES: dict[int, Outcome] = {
    GoalStatus.STATUS_SUCCEEDED: "reached",
    GoalStatus.STATUS_CANCELED: "cancelled",
}
_RETRY_S = 2.0


class LocalPlanner:
    """Only its latest goal counts: nav2 aborts the one that a new goal replaces."""

    def __init__(self, node: Node, controller: Controller, config: NodeConfig) -> None:
        self._controller, self._stale_s = controller, config.stale_s
        self._topic = node.create_publisher(PoseStamped, "goal_pose", 1)
        self._uses_nav2, self._client = config.local_planner == "nav2", None
        self._lock, self._latest = threading.RLock(), object()
        self._unanswered, self._handles = dict[object, float](), dict[object, Any]()
        self._rejected_s = -_RETRY_S
        try:
            from nav2_msgs.action import NavigateToPose
            from nav2_msgs.msg import CostmapFilterInfo
        except ImportError as error:
            if self._uses_nav2:
                raise PrescaError("nav2_msgs is missing. Install nav2.") from error
            return
        self._goal = NavigateToPose.Goal
        if config.local_planner != "topic":
            self._client = rclpy.action.ActionClient(node, NavigateToPose, "navigate_to_pose")
        # The filter subscribes to the mask only after this, and wants this base and multiplier.
        topic = node.resolve_topic_name("~/keepout_mask")
        self._info = node.create_publisher(CostmapFilterInfo, "~/costmap_filter_info", LATCHED)
        self._info.publish(
            CostmapFilterInfo(type=0, filter_mask_topic=topic, base=0.0, multiplier=1.0)
        )

    @property
    def is_idle(self) -> bool:
        """Whether no goal of its own is left in nav2."""
        return not (self._handles or self._unanswered)

    def fault(self) -> str:
        """Once nav2 has been seen, the robot waits while it is away."""
        is_ready = bool(self._client and self._client.server_is_ready())
        self._uses_nav2 |= is_ready
        with self._lock:
            if time.monotonic() - min(self._unanswered.values(), default=1e99) > self._stale_s:
                self._unanswered, self._rejected_s = {}, time.monotonic()
            if self._uses_nav2 and not is_ready:
                self._unanswered, self._handles = {}, {}
                return "nav2's action navigate_to_pose is not there."
        if time.monotonic() - self._rejected_s < _RETRY_S:
            return "nav2 does not accept goals. Is its bt_navigator active?"
        return ""

    def send(self, waypoint: PoseStamped) -> None:
        if not (self._uses_nav2 and self._client):
            self._topic.publish(waypoint)
            return
        with self._lock:
            self._latest = mine = object()
            self._unanswered[mine] = time.monotonic()
            sent = self._client.send_goal_async(self._goal(pose=waypoint))
        sent.add_done_callback(lambda reply: self._on_reply(mine, reply.result()))

    def halt(self, here: PoseStamped | None) -> None:
        """Cancels its own goals, and no one else's. Another local planner is sent `here`."""
        with self._lock:
            self._latest = object()
            for handle in self._handles.values():
                handle.cancel_goal_async()
        if here and not self._uses_nav2:
            self._topic.publish(here)

    def _on_reply(self, mine: object, handle: Any) -> None:
        with self._lock:
            self._unanswered.pop(mine, None)
            if not handle.accepted:
                self._rejected_s = time.monotonic()
                return
            self._handles[mine] = handle
            if mine is not self._latest and not self._has_successor():
                handle.cancel_goal_async()  # it was halted before nav2 answered
        handle.get_result_async().add_done_callback(
            lambda end: self._on_end(mine, end.result().status)
        )

    def _has_successor(self) -> bool:
        return self._latest in self._unanswered or self._latest in self._handles

    def _on_end(self, mine: object, status: int) -> None:
        with self._lock:
            self._handles.pop(mine, None)
            if mine is self._latest:
                self._controller.hear(_OUTCOMES.get(status, "failed"))
