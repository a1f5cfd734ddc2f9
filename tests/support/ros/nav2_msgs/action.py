"""NavigateToPose, with a client that has the methods of rclpy's. ros_peer.py is the server."""

import dataclasses
import json
import types

import rclpy.action
from geometry_msgs.msg import PoseStamped
from rclpy.task import Future
from std_msgs.msg import String


class NavigateToPose:
    @dataclasses.dataclass
    class Goal:
        pose: PoseStamped
        behavior_tree: str = ""


class ActionClient:
    def __init__(self, node, kind, name):
        self._requests, self._futures = node.create_publisher(String, f"{name}/requests", 50), {}
        node.create_subscription(
            String, f"{name}/replies", lambda m: self._hear(**json.loads(m.data)), 50
        )

    def server_is_ready(self):
        return self._requests.get_subscription_count() > 0

    def send_goal_async(self, goal, goal_uuid):
        name, pose = bytes(goal_uuid.uuid).hex(), goal.pose.pose
        self._futures[name] = Future(), Future()
        self._ask(
            name=name,
            goal=[pose.position.x, pose.position.y, pose.orientation.z, pose.orientation.w],
        )
        return self._futures[name][0]

    def _ask(self, **request):
        self._requests.publish(String(data=json.dumps(request)))

    def _hear(self, name, accepted=None, status=None):
        if name not in self._futures:
            return
        answer, result = self._futures[name]
        if status is not None:
            result.set_result(types.SimpleNamespace(status=status))
            return
        methods = {
            "get_result_async": lambda: result,
            "cancel_goal_async": lambda: self._ask(name=name),
        }
        answer.set_result(types.SimpleNamespace(accepted=accepted, **methods))


rclpy.action.ActionClient = ActionClient
