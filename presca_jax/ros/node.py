"""`presca ros`: messages in and out of a `Controller`.

Callbacks only keep what comes. Deciding and seeing each have a thread, so that neither holds up TF.
"""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import PointStamped, Pose, PoseStamped, PoseWithCovarianceStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from presca_jax.errors import PrescaError
from presca_jax.navigation.logs import messages
from presca_jax.robot.autosave import Autosave
from presca_jax.robot.controller import STOPPED, Controller
from presca_jax.robot.surroundings import OTHER_MAP
from presca_jax.ros import outgoing
from presca_jax.ros.camera import CameraInput
from presca_jax.ros.config import NodeConfig
from presca_jax.ros.liveness import Heartbeat
from presca_jax.ros.local_planner import LocalPlanner
from presca_jax.ros.qos import LATCHED, LATCHED_OR_NOT, LATEST
from presca_jax.ros.transforms import Transforms

_OF_ROS = ("use_sim_time", "start_type_description_service", "subgoal", "qos_overrides.")
_JUMP_S, _FAREWELL_S = 1.0, 2.0


@contextlib.contextmanager
def started(ros_arguments: Sequence[str]) -> Iterator[Node]:
    """rclpy's own handlers of signals would shut it down before a goal could be cancelled."""
    try:
        rclpy.init(args=["presca", *ros_arguments], signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise PrescaError(f"ROS refuses its arguments: {' '.join(str(error).split())}") from error
    try:
        yield Node("presca", automatically_declare_parameters_from_overrides=True)
    finally:
        rclpy.try_shutdown()


def settings_of(node: Node) -> dict[str, Any]:
    """Those that came as ROS parameters, by config field."""
    given = node.get_parameters_by_prefix("")
    return {name: each.value for name, each in given.items() if not name.startswith(_OF_ROS)}


class PrescaNode:
    def __init__(
        self, node: Node, controller: Controller, config: NodeConfig, folder: Path
    ) -> None:
        self._node, self._controller, self._config = node, controller, config
        has_camera = controller.navigator.needs_camera
        remedy = None if config.pose_topic else ", or give --pose_topic"
        self._transforms = Transforms(node, ": it places the frames" if has_camera else remedy)
        self._planner = LocalPlanner(node, controller, config)
        self._camera = (
            CameraInput(node, controller, self._transforms, config.compressed)
            if has_camera
            else None
        )
        self._autosave = Autosave(controller, folder, config.save_s, config.resume_s)
        self._maps = Heartbeat(3 * config.stale_s, may_rest=True)
        self._scans = Heartbeat(config.stale_s, may_rest=False)
        self._poses, self._pose = Heartbeat(config.stale_s, may_rest=True, is_needed=True), None
        self._said, self._map_fault, self._masked, self._time_s = "", "", b"", 0.0
        self._is_over = threading.Event()
        if not node.has_parameter("subgoal"):
            node.declare_parameter("subgoal", -1)  # the id that the services are about
        for quality in LATCHED_OR_NOT:
            self._hear(OccupancyGrid, "map", self._on_map, quality)
        for quality in (LATCHED, LATEST) if config.pose_topic else ():
            self._hear(PoseWithCovarianceStamped, str(config.pose_topic), self._on_pose, quality)
        node.create_subscription(
            LaserScan, "scan", lambda _: self._scans.hear(self._now()), LATEST, raw=True
        )
        self._hear(PoseStamped, "~/goal", self._on_goal, 1)
        self._hear(PointStamped, "clicked_point", self._on_click, 1)
        self._markers = node.create_publisher(MarkerArray, "~/markers", 1)
        self._mask = node.create_publisher(OccupancyGrid, "~/keepout_mask", LATCHED)
        self._status = node.create_publisher(String, "~/status", LATCHED)
        self._answers = node.create_publisher(String, "~/answer", LATCHED)
        self._offer("~/why_not", self._why_not)
        self._offer("~/correct", lambda: controller.correct(self._subgoal()))
        self._offer("~/stop", self._stop)
        self._offer("~/forget", self._autosave.forget)

    def spin(self) -> None:
        """Runs until it is interrupted. Then it cancels its goal, and saves."""
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._is_over.set())
        jobs = [
            (self._tick, self._config.period_s),
            *([(self._camera.look, 0)] if self._camera else []),
        ]
        threads = [threading.Thread(target=self._repeat, args=job) for job in jobs]
        (executor := SingleThreadedExecutor()).add_node(self._node)
        for name, network in self._controller.navigator.networks.items():
            how = "its quick network" if network == "quick" else "its slow backbone"
            self._node.get_logger().info(f"It finds {name} with {how}.")
        self._node.get_logger().info("Ready.")
        for thread in threads:
            thread.start()
        try:
            while not self._is_over.is_set():
                executor.spin_once(timeout_sec=0.1)
        finally:
            self._is_over.set()
            self._halt()
            while any(thread.is_alive() for thread in threads):
                executor.spin_once(timeout_sec=0.05)
            self._halt()  # a last decision may have sent another goal
            deadline = time.monotonic() + _FAREWELL_S
            while not self._planner.is_idle and time.monotonic() < deadline:
                executor.spin_once(timeout_sec=0.05)
            self._save(at_once=True)

    def _repeat(self, work: Callable[[], None], period_s: float) -> None:
        """By the wall's clock, since a simulated one may stand still."""
        due_s = time.monotonic()
        while not self._is_over.wait(max(due_s - time.monotonic(), 0)):
            due_s = time.monotonic() + period_s
            self._guarded(work)()

    def _tick(self) -> None:
        controller, now, pose = self._controller, self._now(), None
        if now < self._time_s - _JUMP_S:
            self._transforms.clear()
            if self._camera:
                self._camera.clear()
        self._time_s, fault = now, self._autosave.fault or self._input_fault(now)
        try:
            pose = messages.planar(self._robot_pose(now))
        except PrescaError as error:
            fault = fault or (str(error) if controller.grid else "")
        fault = fault or self._planner.fault()
        with controller.lock:
            orders, header = (
                controller.tick(pose, now, fault, is_followed=not self._planner.is_idle),
                self._header(),
            )
            decision, mask = controller.decision, controller.navigator.filter_mask()
            if (
                content := repr((header.frame_id, mask[0].shape, mask[2])).encode()
                + mask[0].tobytes()
            ) != self._masked:
                self._masked = content
                self._mask.publish(outgoing.mask(header, *mask))
            if orders.send and not controller.is_stopping:
                self._planner.send(outgoing.waypoint(header, decision.waypoint, decision.heading))
            if orders.cancel:
                self._halt()
        self._markers.publish(outgoing.markers(header, decision, controller.answer))
        hint = self._camera.fault if self._camera and "amera" in decision.reason else ""
        if self._autosave.fault or OTHER_MAP in decision.reason:
            hint = f"The service {self._node.resolve_service_name('~/forget')} sets it aside."
        self._say(
            f"{decision.status}: {decision.reason} {hint * (hint not in decision.reason)}".strip()
        )
        self._save()

    @property
    def _is_driving(self) -> bool:
        return self._controller.decision.status == "moving"

    def _input_fault(self, now: float) -> str:
        if limit_s := self._scans.silence_s(now, self._is_driving):
            return f"The laser has sent no scan for over {limit_s:.0f} s."
        if limit_s := self._maps.silence_s(now, self._is_driving):
            return f"The mapper has sent no map for over {limit_s:.0f} s."
        if self._controller.grid and not self._node.count_publishers(
            self._node.resolve_topic_name("map")
        ):
            return "The mapper has gone: nothing publishes the map."
        return self._map_fault

    def _robot_pose(self, now: float) -> np.ndarray:
        if not (topic := self._config.pose_topic):
            matrix, stamp_s = self._transforms.lookup(self._config.base_frame)
            if stamp_s and now - stamp_s > self._config.stale_s:  # a static transform has no time
                raise PrescaError(f"The transform to {self._config.base_frame} is out of date.")
            return matrix
        if not (message := self._pose):
            raise PrescaError(f"No pose has come on {topic}.")
        if self._poses.silence_s(now, self._is_driving):
            raise PrescaError(f"The pose on {topic} is out of date: none came while it drove.")
        return self._transforms.in_the_map(message.header, messages.matrix_of(message.pose.pose))

    def _save(self, *, at_once: bool = False) -> None:
        try:
            self._autosave.keep(at_once=at_once)
        except (OSError, PrescaError) as error:
            self._node.get_logger().error(f"Cannot save: {error}", throttle_duration_sec=60.0)

    def _on_map(self, message: OccupancyGrid) -> None:
        self._maps.hear(self._now(), message.header.stamp)
        try:
            self._controller.grid, self._map_fault = messages.grid_of(message), ""
            self._transforms.map_frame = message.header.frame_id.lstrip("/") or "map"
        except PrescaError as error:
            self._map_fault = str(error)

    def _on_pose(self, message: Any) -> None:
        self._pose = message
        self._poses.hear(self._now())

    def _on_goal(self, message: PoseStamped) -> None:
        with self._controller.lock:
            self._controller.stop()  # a goal that cannot be read must not leave the old one
            self._controller.goal = self._place_of(message.header, message.pose)

    def _on_click(self, message: PointStamped) -> None:
        place = self._place_of(message.header, Pose(position=message.point))
        nearest = self._controller.nearest_id(place)
        self._node.set_parameters([Parameter("subgoal", value=-1 if nearest is None else nearest)])
        self._why_not()

    def _place_of(self, header: Header, pose: Pose) -> tuple[float, float]:
        return messages.planar(self._transforms.in_the_map(header, messages.matrix_of(pose)))[:2]

    def _why_not(self) -> str:
        self._answers.publish(String(data=(text := self._controller.why_not(self._subgoal()))))
        return text

    def _stop(self) -> str:
        """It does not wait for a decision or a frame to end before it cancels."""
        self._controller.hear("cancelled")
        self._halt()
        return STOPPED

    def _halt(self) -> None:
        pose = self._controller.pose
        self._planner.halt(pose and outgoing.waypoint(self._header(), pose, pose[2]))

    def _now(self) -> float:
        return self._node.get_clock().now().nanoseconds / 1e9

    def _header(self) -> Header:
        stamp = self._node.get_clock().now().to_msg()
        return Header(stamp=stamp, frame_id=self._transforms.map_frame)

    def _subgoal(self) -> int | None:
        return number if (number := self._node.get_parameter("subgoal").value) >= 0 else None

    def _say(self, status: str) -> None:
        if status != self._said:
            self._said = status
            self._status.publish(String(data=status))
            self._node.get_logger().info(status)

    def _hear(self, kind: type, topic: str, react: Callable[[Any], object], quality: Any) -> None:
        guarded = self._guarded(react)
        self._node.create_subscription(kind, topic, lambda message: guarded(message), quality)

    def _offer(self, name: str, act: Callable[[], str]) -> None:
        def respond(_: Any, response: Any) -> Any:
            try:
                response.success, response.message = True, act()
            except (PrescaError, OSError) as error:
                response.success, response.message = False, str(error)
            return response

        self._node.create_service(Trigger, name, respond)

    def _guarded(self, action: Callable[..., object]) -> Callable[..., None]:
        """An exception would end the node, and leave nav2 driving to the last waypoint."""

        def run(*arguments: Any) -> None:
            try:
                action(*arguments)
            except PrescaError as error:
                self._node.get_logger().warning(str(error), throttle_duration_sec=5.0)
            except Exception as error:
                self._halt()
                self._say(f"waiting: It failed, with {error!r}.")

        return run
