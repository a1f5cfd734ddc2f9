"""Frames wait here for their transforms and their depth, on a thread apart from the planner's."""

import collections
import threading
import time
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from presca_jax.errors import PrescaError
from presca_jax.navigation.logs import images, messages
from presca_jax.robot.controller import Controller
from presca_jax.ros.qos import LATCHED, LATEST
from presca_jax.ros.transforms import Transforms, seconds

_MOST_WAITING, _POLL_S = 24, 0.02
_PAIRED_S, _DEPTH_WAIT_S = 0.05, 0.3
"""How far apart a frame and its depth image may be stamped, and how long it waits for one."""


class CameraInput:
    def __init__(
        self, node: Node, controller: Controller, transforms: Transforms, is_compressed: bool
    ) -> None:
        self._controller, self._transforms, self.fault = controller, transforms, ""
        self._waiting, self._lock = list[tuple[Any, float]](), threading.Lock()
        self._depths: collections.deque[Any] = collections.deque(maxlen=4 * _MOST_WAITING)
        self._info: Any = None
        topic = node.resolve_topic_name("image").removesuffix("/compressed")
        is_compressed |= topic != node.resolve_topic_name("image")
        self._is_rectified = "_rect" in topic or "/rect" in topic
        kind, topic = (CompressedImage, f"{topic}/compressed") if is_compressed else (Image, topic)
        node.create_subscription(kind, topic, lambda image: self._on_image(image), LATEST)
        node.create_subscription(Image, "depth", lambda image: self._depths.append(image), LATEST)
        for quality in (LATEST, LATCHED):
            node.create_subscription(
                CameraInfo, "camera_info", lambda info: setattr(self, "_info", info), quality
            )

    def look(self) -> None:
        """Takes the newest frame that can be placed, or else pauses."""
        try:
            if not self._take_one():
                time.sleep(_POLL_S)
        except PrescaError as error:
            self.fault = str(error)
            time.sleep(_POLL_S)

    def clear(self) -> None:
        with self._lock:
            self._waiting = []
            self._depths.clear()

    def _on_image(self, image: Any) -> None:
        """A full queue is thinned, and not cut, so that it reaches back over a long lag."""
        with self._lock:
            self._waiting.append((image, time.monotonic()))
            if len(self._waiting) > _MOST_WAITING:
                gaps = [
                    later[1] - earlier[1]
                    for earlier, later in zip(self._waiting, self._waiting[2:], strict=False)
                ]
                is_outdated = self._waiting[-1][1] - self._waiting[0][1] > _MOST_WAITING / 4
                del self._waiting[0 if is_outdated else 1 + gaps.index(min(gaps))]

    def _take_one(self) -> bool:
        with self._lock:
            waiting, depths = self._waiting[::-1], list(self._depths)
        if waiting and not self._info:
            raise PrescaError("Images come, but no camera_info.")
        for number, (image, came_s) in enumerate(waiting, 1):
            stamp_s = seconds(image.header.stamp)
            gaps = [abs(seconds(each.header.stamp) - stamp_s) for each in depths]
            depth = depths[gaps.index(min(gaps))] if gaps and min(gaps) <= _PAIRED_S else None
            if depths and depth is None and time.monotonic() - came_s < _DEPTH_WAIT_S:
                continue
            try:
                pose, _ = self._transforms.lookup(image.header.frame_id, image.header.stamp)
            except PrescaError:
                if number == len(waiting):
                    raise
                continue
            with self._lock:
                self._waiting = [each for each in self._waiting if each[1] > came_s]
            if depth and depth.header.frame_id != image.header.frame_id:
                raise PrescaError(
                    f"The depth images are in the frame {depth.header.frame_id}, and not the "
                    "colour camera's. Give those that are aligned to it."
                )
            camera = messages.camera_of(self._info, is_rectified=self._is_rectified)
            depth_m = images.depth_of(depth) if depth else None
            self._controller.see(images.frame_of(image), camera, pose, stamp_s, depth_m)
            self.fault = ""
            return True
        return False
