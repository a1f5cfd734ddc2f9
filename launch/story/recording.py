"""Writes what the simulated robot senses as a ROS 2 bag."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from launch.story.rooms import BEAMS, CAMERA, MOUNT, RANGE_M, Robot
from presca_jax.concepts.photos.images import encoded

_TYPES = get_typestore(Stores.ROS2_JAZZY)


def _message(name: str, *fields: Any) -> Any:
    return _TYPES.types[name.replace("/", "/msg/")](*fields)


@contextlib.contextmanager
def recording(path: Path) -> Iterator[Callable[[Robot, float], None]]:
    """Gives a function that records a scan, a frame and their transforms at a time."""
    with Writer(path, version=9) as bag:
        connect = functools.cache(lambda *about: bag.add_connection(*about, typestore=_TYPES))

        def record(robot: Robot, time_s: float) -> None:
            for topic, message in _sensed(robot, stamp_ns := round(1e9 * time_s)).items():
                kind = message.__msgtype__
                bag.write(connect(topic, kind), stamp_ns, _TYPES.serialize_cdr(message, kind))

        yield record


def _sensed(robot: Robot, stamp_ns: int) -> dict[str, Any]:
    def header(frame: str) -> Any:
        stamp = _message("builtin_interfaces/Time", *divmod(stamp_ns, 10**9))
        return _message("std_msgs/Header", stamp, frame)

    def link(parent: str, child: str, matrix: np.ndarray) -> Any:
        turn = _message("geometry_msgs/Quaternion", *Rotation.from_matrix(matrix[:3, :3]).as_quat())
        moved = _message(
            "geometry_msgs/Transform", _message("geometry_msgs/Vector3", *matrix[:3, 3]), turn
        )
        return _message("geometry_msgs/TransformStamped", header(parent), child, moved)

    base, k = robot.camera_pose @ np.linalg.inv(MOUNT), np.array(CAMERA.k, float)
    lens = "plumb_bob", np.zeros(5), k, np.eye(3).ravel(), np.zeros(12), 0, 0
    whole = _message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    fan = BEAMS[0], BEAMS[-1], BEAMS[1] - BEAMS[0], 0.0, 0.1, 0.1, RANGE_M
    readings, picture = (
        (np.float32(robot.ranges()), np.zeros(0, np.float32)),
        encoded(robot.frame()),
    )
    return {
        "/tf": _message(
            "tf2_msgs/TFMessage", [link("map", "base_link", base), link("base_link", "eye", MOUNT)]
        ),
        "/scan": _message("sensor_msgs/LaserScan", header("base_link"), *fan, *readings),
        "/camera/camera_info": _message(
            "sensor_msgs/CameraInfo", header("eye"), CAMERA.height, CAMERA.width, *lens, whole
        ),
        "/camera/image/compressed": _message(
            "sensor_msgs/CompressedImage", header("eye"), "jpeg", np.frombuffer(picture, np.uint8)
        ),
    }
