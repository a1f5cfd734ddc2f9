"""Sends waypoints to nav2's NavigateToPose, and hears how they end; or else to a plain topic."""

import collections
import functools
import math
import time
import uuid
from collections.abc import Callable
from typing import Any

import rclpy.action
from action_msgs.msg import GoalStatus, GoalStatusArray
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from unique_identifier_msgs.msg import UUID

from presca_jax.errors import PrescaError
from presca_jax.robot.controller import Controller, Outcome
from presca_jax.ros.config import NodeConfig
from presca_jax.ros.qos import LATCHED

_ACTION, _RETRY_S, _AT_ONCE_S, _MOST_AT_ONCE = "navigate_to_pose", 2.0, 0.5, 2
_LIVE = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING)


class LocalPlanner:
    """Only its latest goal counts: nav2 aborts the one that a new goal replaces.

    The action is used on the executor's thread alone. From another, rclpy may lose a reply.
    """

    def __init__(self, node: Node, controller: Controller, config: NodeConfig) -> None:
        self._controller, self._stale_s = controller, config.stale_s
        self._topic = node.create_publisher(PoseStamped, "goal_pose", 1)
        self._uses_nav2 = config.local_planner == "nav2"
        self._client: Any = None
        self._work: collections.deque[Callable[[], None]] = collections.deque()
        self._wake = node.create_guard_condition(self._do_the_work)
        self._own: collections.deque[bytes] = collections.deque(maxlen=64)
        self._latest: bytes | None = None
        self._unanswered, self._handles = dict[bytes, float](), dict[bytes, Any]()
        self._rejected_s, self._aborts_at_once = -math.inf, 0
        try:
            from nav2_msgs.action import NavigateToPose
            from nav2_msgs.msg import CostmapFilterInfo
        except ImportError as error:
            if self._uses_nav2:
                raise PrescaError("nav2_msgs is missing. Install nav2.") from error
            return
        self._goal = NavigateToPose.Goal
        if config.local_planner != "topic":
            self._client = rclpy.action.ActionClient(node, NavigateToPose, _ACTION)
            status = f"{node.resolve_topic_name(_ACTION)}/_action/status"
            node.create_subscription(GoalStatusArray, status, lambda m: self._on_status(m), LATCHED)
        self._others: set[bytes] | None = None
        # The filter subscribes to the mask only after this, and wants this base and multiplier.
        topic = node.resolve_topic_name("~/keepout_mask")
        self._info = node.create_publisher(CostmapFilterInfo, "~/costmap_filter_info", LATCHED)
        self._info.publish(
            CostmapFilterInfo(type=0, filter_mask_topic=topic, base=0.0, multiplier=1.0)
        )

    @property
    def is_idle(self) -> bool:
        """Whether no goal of its own is left in nav2."""
        return not (self._work or self._handles or self._unanswered)

    def fault(self) -> str:
        """Once nav2 has been seen, the robot waits while it is away."""
        is_ready, now = bool(self._client and self._client.server_is_ready()), time.monotonic()
        self._uses_nav2 |= is_ready
        if now - min(self._unanswered.copy().values(), default=now) > self._stale_s:
            self._unanswered, self._rejected_s = {}, now
        if self._uses_nav2 and not is_ready:
            return f"nav2's action {_ACTION} is not there."
        if now - self._rejected_s < _RETRY_S:
            return "nav2 does not accept goals. Is its bt_navigator active?"
        return ""

    def send(self, waypoint: PoseStamped) -> None:
        if self._uses_nav2:
            self._soon(functools.partial(self._send, waypoint))
        else:
            self._topic.publish(waypoint)

    def halt(self, here: PoseStamped | None) -> None:
        """Cancels its own goals, and no one else's. Another local planner is sent `here`."""
        if self._uses_nav2:
            self._soon(self._cancel)
        elif here:
            self._topic.publish(here)

    def _soon(self, work: Callable[[], None]) -> None:
        self._work.append(work)
        self._wake.trigger()

    def _do_the_work(self) -> None:
        while self._work:
            self._work[0]()
            self._work.popleft()

    def _send(self, waypoint: PoseStamped) -> None:
        self._latest = name = uuid.uuid4().bytes
        self._own.append(name)
        self._unanswered[name] = time.monotonic()
        sent = self._client.send_goal_async(
            self._goal(pose=waypoint), goal_uuid=UUID(uuid=list(name))
        )
        sent.add_done_callback(lambda reply: self._on_reply(name, reply.result()))

    def _cancel(self) -> None:
        self._latest = None
        for handle in self._handles.values():
            handle.cancel_goal_async()

    def _on_reply(self, name: bytes, handle: Any) -> None:
        self._unanswered.pop(name, None)
        if not handle.accepted:
            self._rejected_s = time.monotonic()
            return
        if name == self._latest:
            self._handles.clear()  # it replaces them, and a nav2 that died would never end them
        self._handles[name] = handle
        if self._latest is None:
            handle.cancel_goal_async()  # it was halted before nav2 answered
        ended = functools.partial(self._on_end, name, time.monotonic())
        handle.get_result_async().add_done_callback(lambda end: ended(end.result().status))

    def _on_end(self, name: bytes, began_s: float, status: int) -> None:
        """An abort that comes at once is a passing fault of nav2's, as of TF, unless it repeats."""
        self._handles.pop(name, None)
        if name != self._latest:
            return
        outcome: Outcome = "cancelled" if status == GoalStatus.STATUS_CANCELED else "ended"
        is_aborted = status == GoalStatus.STATUS_ABORTED
        is_at_once = is_aborted and time.monotonic() - began_s < _AT_ONCE_S
        self._aborts_at_once = (self._aborts_at_once + 1) * is_at_once
        if is_aborted and not self._aborts_at_once % _MOST_AT_ONCE:
            outcome = "failed"
        self._controller.hear(outcome)

    def _on_status(self, message: GoalStatusArray) -> None:
        """Someone who gives nav2 a new goal while the robot drives has taken over."""
        live = {bytes(e.goal_info.goal_id.uuid) for e in message.status_list if e.status in _LIVE}
        known, self._others = self._others, live.difference(self._own)
        if self._latest and known is not None and self._others - known:
            self._latest = None
            self._controller.hear("cancelled")
