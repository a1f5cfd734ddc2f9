"""`presca ros`: messages in and out of a `Controller`."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import rclpy
from action_msgs.srv import CancelGoal
from geometry_msgs.msg import PointStamped, PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from presca_jax.errors import PrescaError
from presca_jax.navigation.logs import messages
from presca_jax.robot.controller import Controller
from presca_jax.ros import outgoing
from presca_jax.ros.config import NodeConfig

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def spin(controller: Controller, config: NodeConfig, ros_arguments: Sequence[str]) -> None:
    """Runs until it is interrupted."""
    rclpy.init(args=["presca", *ros_arguments])
    try:
        node = PrescaNode(controller, config)
        node.get_logger().info("Ready.")
        with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
            rclpy.spin(node)
    finally:
        rclpy.try_shutdown()


class PrescaNode(Node):
    def __init__(self, controller: Controller, config: NodeConfig) -> None:
        super().__init__("presca")
        self._controller, self._config, self._frame = controller, config, "map"
        self._latest: dict[type, Any] = {}
        self._said, self._map_fault, self._masked = "", "", b""
        self._camera_fault, has_camera = "", controller.navigator.needs_camera
        self._transforms = self._listen_to_tf() if has_camera or not config.pose_topic else None
        self.declare_parameter("subgoal", -1)  # the id that the services are about
        # A latched subscriber hears only latched publishers, and some mappers do not latch.
        for quality in (_LATCHED, QoSProfile(depth=1)):
            self._hear(OccupancyGrid, "map", self._on_map, quality)
        self._hear(PoseStamped, "~/goal", self._on_goal, 1)
        self._hear(PointStamped, "clicked_point", self._on_click, 1)
        kept = {
            PoseWithCovarianceStamped: config.pose_topic,
            CameraInfo: "camera_info",
            Image: "image",
        }
        for kind, topic in kept.items():
            if topic and (kind is PoseWithCovarianceStamped or has_camera):
                self._hear(kind, topic, functools.partial(self._latest.__setitem__, kind), _LATEST)
        self._waypoints = self.create_publisher(PoseStamped, "goal_pose", 1)
        self._markers = self.create_publisher(MarkerArray, "~/markers", 1)
        self._mask = self.create_publisher(OccupancyGrid, "~/keepout_mask", _LATCHED)
        self._status = self.create_publisher(String, "~/status", _LATCHED)
        self._answers = self.create_publisher(String, "~/answer", _LATCHED)
        self._cancel = self.create_client(CancelGoal, "navigate_to_pose/_action/cancel_goal")
        self._offer("~/why_not", self._why_not)
        self._offer("~/correct", lambda: controller.correct(self._subgoal()))
        self._offer("~/stop", self._stop)
        self.create_timer(config.period_s, self._guarded(self._tick))

    def _tick(self) -> None:
        controller, now = self._controller, self.get_clock().now()
        header, pose, fault = self._header(), None, self._map_fault
        try:
            self._look()
        except PrescaError as error:
            self._camera_fault = str(error)
        try:
            pose = messages.planar(self._robot_pose(now))
        except PrescaError as error:
            fault = fault or (str(error) if controller.grid else "")
        orders = controller.tick(pose, now.nanoseconds / 1e9, fault)
        if orders.send:
            place, heading = controller.decision.waypoint, controller.decision.heading
            self._waypoints.publish(outgoing.waypoint(header, place, heading))
        if orders.cancel:
            self._halt()
        self._markers.publish(outgoing.markers(header, controller.decision, controller.answer))
        hint = self._camera_fault if controller.decision.status == "waiting" else ""
        reason = controller.decision.reason
        self._say(f"{controller.decision.status}: {reason} {hint * (hint not in reason)}".strip())
        values, resolution, origin = controller.navigator.keep_out()
        content = repr((header.frame_id, values.shape, origin)).encode() + values.tobytes()
        if content != self._masked:
            self._masked = content
            self._mask.publish(outgoing.mask(header, values, resolution, origin))

    def _robot_pose(self, now: Time) -> np.ndarray:
        if not self._config.pose_topic:
            matrix, stamp = self._lookup(self._config.base_frame, Time())
            if (now.nanoseconds - Time.from_msg(stamp).nanoseconds) / 1e9 > self._config.stale_s:
                raise PrescaError(f"The transform to {self._config.base_frame} is out of date.")
            return matrix
        if not (message := self._latest.get(PoseWithCovarianceStamped)):
            raise PrescaError(f"No pose has come on {self._config.pose_topic}.")
        return self._in_the_map(message.header, messages.matrix_of(message.pose.pose))

    def _look(self) -> None:
        """A frame waits for one tick at most, by when the transforms of its moment have come."""
        if not (image := self._latest.pop(Image, None)):
            return
        if not (info := self._latest.get(CameraInfo)):
            raise PrescaError("Images come, but no camera_info.")
        stamp = Time.from_msg(image.header.stamp)
        pose, _ = self._lookup(image.header.frame_id, stamp)
        topic = self.resolve_topic_name("image")
        camera = messages.camera_of(info, is_rectified="_rect" in topic or "/rect" in topic)
        self._controller.see(messages.frame_of(image), camera, pose, stamp.nanoseconds / 1e9)
        self._camera_fault = ""

    def _on_map(self, message: OccupancyGrid) -> None:
        try:
            self._controller.grid, self._map_fault = messages.grid_of(message), ""
            self._frame = message.header.frame_id or self._frame
        except PrescaError as error:
            self._map_fault = str(error)

    def _on_goal(self, message: PoseStamped) -> None:
        self._controller.stop()  # a goal that cannot be read must not leave the old one standing
        matrix = self._in_the_map(message.header, messages.matrix_of(message.pose))
        self._controller.goal = messages.planar(matrix)[:2]

    def _on_click(self, message: PointStamped) -> None:
        nearest = self._controller.nearest_id((message.point.x, message.point.y))
        self.set_parameters([Parameter("subgoal", value=-1 if nearest is None else nearest)])
        self._why_not()

    def _why_not(self) -> str:
        self._answers.publish(String(data=(text := self._controller.why_not(self._subgoal()))))
        return text

    def _stop(self) -> str:
        self._halt()
        return self._controller.stop()

    def _halt(self) -> None:
        """Cancels all of nav2's goals. Any other local planner is sent to where the robot is."""
        if self._cancel.service_is_ready():
            self._cancel.call_async(CancelGoal.Request())
        elif pose := self._controller.pose:
            self._waypoints.publish(outgoing.waypoint(self._header(), pose, pose[2]))

    def _header(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=self._frame)

    def _subgoal(self) -> int | None:
        return number if (number := self.get_parameter("subgoal").value) >= 0 else None

    def _say(self, status: str) -> None:
        if status != self._said:
            self._said = status
            self._status.publish(String(data=status))
            self.get_logger().info(status)

    def _in_the_map(self, header: Header, matrix: np.ndarray) -> np.ndarray:
        if header.frame_id in ("", self._frame):
            return matrix
        return self._lookup(header.frame_id, Time())[0] @ matrix

    def _listen_to_tf(self) -> Any:
        try:
            import tf2_ros
        except ImportError as error:
            needs_it = self._controller.navigator.needs_camera
            remedy = ": it places the camera's frames" if needs_it else ", or give --pose_topic"
            raise PrescaError(f"tf2_ros is missing. Install it{remedy}.") from error
        self._listener = tf2_ros.TransformListener(buffer := tf2_ros.Buffer(), self)
        return buffer

    def _lookup(self, frame: str, time: Time) -> tuple[np.ndarray, Any]:
        if self._transforms is None or not self._transforms.can_transform(self._frame, frame, time):
            raise PrescaError(f"There is no transform from {self._frame} to {frame}.")
        found = self._transforms.lookup_transform(self._frame, frame, time)
        return messages.matrix_of(found.transform), found.header.stamp

    def _hear(self, kind: type, topic: str, react: Callable[[Any], object], quality: Any) -> None:
        guarded = self._guarded(react)
        self.create_subscription(kind, topic, lambda message: guarded(message), quality)

    def _offer(self, name: str, act: Callable[[], str]) -> None:
        def respond(_: Any, response: Any) -> Any:
            try:
                response.success, response.message = True, act()
            except PrescaError as error:
                response.success, response.message = False, str(error)
            return response

        self.create_service(Trigger, name, respond)

    def _guarded(self, action: Callable[..., object]) -> Callable[..., None]:
        """An exception would end the node, and leave nav2 driving to the last waypoint."""

        def run(*arguments: Any) -> None:
            try:
                action(*arguments)
            except PrescaError as error:
                self.get_logger().warning(str(error), throttle_duration_sec=5.0)
            except Exception as error:
                self._halt()
                self._say(f"waiting: It failed, with {error!r}.")

        return run
