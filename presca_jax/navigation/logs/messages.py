"""ROS messages as arrays. Those of rclpy, rospy and rosbags all have the same fields."""

from typing import Any

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.onboard.camera import Camera, as_matrix
from presca_jax.navigation.onboard.mapper import Grid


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
    """From a CameraInfo, whose fields ROS 1 spells in capitals. Binning only resizes a frame."""
    k, d, p = (np.ravel(getattr(info, n if hasattr(info, n) else n.upper())) for n in "kdp")
    k = np.array(p.reshape(3, 4)[:, :3] if is_rectified and p.any() else k, float).ravel()
    sides, part = (info.width, info.height), info.roi
    if part.width and part.height:
        sides, k[[2, 5]] = (part.width, part.height), k[[2, 5]] - (part.x_offset, part.y_offset)
    if is_rectified:
        return Camera(*sides, k.tolist())
    return Camera(*sides, k.tolist(), d.tolist(), info.distortion_model)
