"""ROS messages as arrays. Those of rclpy, rospy and rosbags all have the same fields."""

import io
from typing import Any

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.onboard.ground import as_matrix
from presca_jax.navigation.onboard.mapper import Grid

_CHANNELS = {
    "rgb8": [0, 1, 2],
    "bgr8": [2, 1, 0],
    "rgba8": [0, 1, 2],
    "bgra8": [2, 1, 0],
    "mono8": [0] * 3,
}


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
