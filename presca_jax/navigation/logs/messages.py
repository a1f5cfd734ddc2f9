"""ROS messages as arrays. Those of rclpy, rospy and rosbags all have the same fields."""

import io
from typing import Any

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.onboard.ground import Camera, as_matrix
from presca_jax.navigation.onboard.mapper import Grid

_CHANNELS = {
    "rgb8": [0, 1, 2],
    "bgr8": [2, 1, 0],
    "rgba8": [0, 1, 2],
    "bgra8": [2, 1, 0],
    "mono8": [0] * 3,
}
_DISTORTIONS = ("", "plumb_bob", "rational_polynomial")


def matrix_of(pose: Any) -> np.ndarray:
    """Of a Pose or a Transform. A quaternion that was left at zero is no turn."""
    is_pose = hasattr(pose, "position")
    at, turn = (pose.position, pose.orientation) if is_pose else (pose.translation, pose.rotation)
    quaternion = np.nan_to_num([turn.x, turn.y, turn.z, turn.w])
    return as_matrix([at.x, at.y, at.z, *(quaternion if quaternion.any() else (0, 0, 0, 1))])


def planar(matrix: np.ndarray) -> tuple[float, float, float]:
    """x, y and yaw."""
    return float(matrix[0, 3]), float(matrix[1, 3]), float(np.arctan2(matrix[1, 0], matrix[0, 0]))


def grid_of(message: Any) -> Grid:
    info, values = message.info, np.asarray(message.data, np.int8)
    if values.size != info.height * info.width:
        raise PrescaError(f"The map has {values.size} cells, not {info.height} × {info.width}.")
    return Grid(
        values.reshape(info.height, info.width), info.resolution, planar(matrix_of(info.origin))
    )


def ranges_of(readings: Any, least_m: float, most_m: float) -> np.ndarray:
    """As a `Scan` has them. By REP 117, +Inf met nothing; -Inf is too near and NaN is a fault.

    A number that is out of the laser's limits is no reading. Old lasers give one for glass and dark
    walls too, and clearing along those beams would open a building's outer walls.
    """
    ranges = np.asarray(readings, float)
    is_read = ((ranges >= least_m) & (ranges < most_m)) | np.isposinf(ranges)
    return np.where(is_read, ranges, np.nan)


def camera_of(info: Any, *, is_rectified: bool = False) -> Camera:
    """From a CameraInfo, whose fields ROS 1 spells in capitals."""
    k, d, p = (np.ravel(getattr(info, n if hasattr(info, n) else n.upper())) for n in "kdp")
    if is_rectified and p.any():
        return Camera(info.width, info.height, p.reshape(3, 4)[:, :3].ravel().tolist())
    if info.distortion_model not in _DISTORTIONS and not is_rectified:
        raise PrescaError(
            f"The camera's distortion is {info.distortion_model}, and only plumb_bob and "
            "rational_polynomial are known. Use its rectified images, image_rect."
        )
    return Camera(info.width, info.height, k.tolist(), [] if is_rectified else d.tolist())


def frame_of(message: Any) -> np.ndarray:
    """uint8 RGB, from an Image or a CompressedImage."""
    from PIL import Image

    try:
        if not hasattr(message, "encoding"):
            return np.asarray(Image.open(io.BytesIO(bytes(message.data))).convert("RGB"))
        if message.encoding not in _CHANNELS:
            raise PrescaError(f"Images must be {', '.join(_CHANNELS)}, not {message.encoding}.")
        rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)
        depth = len(message.encoding) - 1 if message.encoding != "mono8" else 1
        pixels = rows[:, : message.width * depth].reshape(message.height, message.width, depth)
    except (OSError, ValueError) as error:
        raise PrescaError(f"An image cannot be read: {error}.") from error
    return pixels[..., _CHANNELS[message.encoding]]
