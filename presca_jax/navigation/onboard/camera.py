"""Which pixel of a frame shows which square of the ground: by its depth, or on a level floor."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.world import CELL_M, disc
from presca_jax.navigation.onboard.layers import squares_of

RANGE_M = 4.0  # beyond it, a pixel covers much ground
_LENGTHS = {"plumb_bob": 14, "rational_polynomial": 14, "equidistant": 4}
"""ROS's distortion models, and the most coefficients that OpenCV takes for each."""
_MISPLACED_M, _LEAST_BAND_M = 0.3, 0.6
"""How far a tilt may move a mark; and the depth of floor that is marked however far it moves."""
_STEEPEST, _ROUGHEST_M = math.tan(math.radians(12)), 0.06
_RAYS = (240, 160)


class Camera(NamedTuple):
    """A calibration, as in ROS's CameraInfo. A frame may have been resized since."""

    width: int
    height: int
    k: Sequence[float]  # the 3×3 matrix, row by row
    d: Sequence[float] = ()
    distortion_model: str = "plumb_bob"  # or rational_polynomial, or equidistant


class View(NamedTuple):
    """The squares of ground in a frame, each once, and the pixel that shows each."""

    squares: np.ndarray
    pixels: np.ndarray


def as_matrix(pose: Any) -> np.ndarray:
    """From a 4×4 matrix, or from x, y, z and a quaternion's x, y, z, w."""
    from scipy.spatial.transform import Rotation

    pose = np.asarray(pose, float)
    if pose.shape not in ((4, 4), (7,)) or not np.isfinite(pose).all() or not pose[3:].any():
        raise PrescaError("Give a pose as a 4×4 matrix, or as x, y, z and a quaternion x, y, z, w.")
    if pose.ndim == 2:
        return pose
    return np.block([[Rotation.from_quat(pose[3:]).as_matrix(), pose[:3, None]], [np.eye(4)[3:]]])


def on_a_level_floor(camera: Camera, pose: np.ndarray, shape: Sequence[int], tilt: float) -> View:
    """Only as far as a `tilt`, in radians, that the pose lacks would not move a mark far.

    From a height h, a tilt moves the ground at a distance d by (d² + h²) / h times its angle.
    """
    lens, height = _lens(camera), pose[2, 3]
    squares = squares_of(pose[:2, 3]) + _AROUND
    offsets = np.pad((squares + 0.5) * CELL_M, ((0, 0), (0, 1))) - pose[:3, 3]
    seen = offsets @ pose[:3, :3]
    # Distortion folds points far outside the view back into it.
    is_ahead = seen[:, 2] > lens.least_ahead * np.linalg.norm(seen, axis=1)
    pixels = np.floor(lens.shares(seen[is_ahead]) * shape[:2]).clip(-1, 1e6).astype(int)
    is_in = ((pixels >= 0) & (pixels < shape[:2])).all(axis=1)
    distances = np.hypot(*offsets[is_ahead, :2].T)
    reach_m = math.sqrt(max(_MISPLACED_M * height / max(tilt, 1e-9) - height**2, 0))
    is_in &= distances <= max(reach_m, distances[is_in].min(initial=RANGE_M) + _LEAST_BAND_M)
    return View(squares[is_ahead][is_in], pixels[is_in])


def by_depth(camera: Camera, pose: np.ndarray, shape: Sequence[int], depth_m: np.ndarray) -> View:
    """Ground is what lies no higher or lower than a ramp from under the camera could."""
    rays, shares = _lens(camera).rays
    depths = depth_m[*(shares * depth_m.shape).astype(int).T]
    is_read = (depths > 0) & (depths < 2 * RANGE_M)
    points = (rays[is_read] * depths[is_read, None]) @ pose[:3, :3].T + pose[:3, 3]
    distances = np.hypot(*(points[:, :2] - pose[:2, 3]).T)
    is_ground = (distances <= RANGE_M) & (abs(points[:, 2]) <= _ROUGHEST_M + _STEEPEST * distances)
    places, shares = points[is_ground, :2] / CELL_M, shares[is_read][is_ground]
    order = np.argsort(np.abs(places % 1 - 0.5).sum(axis=1))
    squares = np.floor(places[order]).astype(int)
    _, central = np.unique(squares @ [2**31, 1], return_index=True)
    return View(squares[central], (shares[order[central]] * shape[:2]).astype(int))


_AROUND = disc(RANGE_M / CELL_M)


class _Lens:
    def __init__(
        self, sides: tuple[int, int], k: np.ndarray, d: np.ndarray, is_fisheye: bool
    ) -> None:
        self._sides, self._k, self._d, self._is_fisheye = sides, k, d, is_fisheye

    def shares(self, points: np.ndarray) -> np.ndarray:
        """From the optical frame to down and across, as shares of the frame's sides."""
        plane = points[:, :2] / points[:, 2:]
        if not len(points) or not (self._is_fisheye or self._d.any()):
            pixels = plane * self._k.diagonal()[:2] + self._k[:2, 2]
        elif self._is_fisheye:
            pixels = cv2.fisheye.distortPoints(plane[None], self._k, self._d)[0]
        else:
            pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), self._k, self._d)[0]
        return (pixels.reshape(-1, 2)[:, ::-1] + 0.5) / self._sides

    @functools.cached_property
    def rays(self) -> tuple[np.ndarray, np.ndarray]:
        """Through a grid of pixels, each to a depth of 1; and those pixels, as shares."""
        shares = (np.indices(_RAYS).reshape(2, -1).T + 0.5) / _RAYS
        pixels = np.ascontiguousarray((shares * self._sides - 0.5)[:, None, ::-1])
        undistort: Any = cv2.fisheye.undistortPoints if self._is_fisheye else cv2.undistortPoints
        rays = np.pad(
            undistort(pixels, self._k, self._d).reshape(-1, 2), ((0, 0), (0, 1)), constant_values=1
        )
        is_sound = (np.abs(self.shares(rays) - shares) < 0.01).all(axis=1)
        return rays[is_sound], shares[is_sound]

    @functools.cached_property
    def least_ahead(self) -> float:
        """The cosine of the angle from the axis, within which all of the frame lies."""
        return 0.99 / np.linalg.norm(self.rays[0], axis=1).max(initial=1)


def _lens(camera: Camera) -> _Lens:
    k, d = (tuple(np.ravel(each).astype(float).tolist()) for each in (camera.k, camera.d))
    return _checked_lens(camera.height, camera.width, k, d, camera.distortion_model or "plumb_bob")


@functools.lru_cache(8)
def _checked_lens(height: int, width: int, k: tuple, d: tuple, model: str) -> _Lens:
    if len(k) != 9 or not (np.isfinite(k + d).all() and min(k[0], k[4], width, height) > 0):
        raise PrescaError("The camera needs a size and a 3×3 matrix k. Is it calibrated?")
    if model not in _LENGTHS:
        raise PrescaError(
            f"The camera's distortion is {model}, and only {', '.join(_LENGTHS)} are known. Use "
            "its rectified images, image_rect."
        )
    if any(d[(count := _LENGTHS[model]) :]):
        raise PrescaError(f"{model} distortion has at most {count} coefficients, not {len(d)}.")
    padded = np.pad(np.array(d[:count]), (0, max(count - len(d), 0)))
    return _Lens((height, width), np.reshape(k, (3, 3)), padded, model == "equidistant")
