"""Points and grids under affine motions. A matrix acts on two coordinates and 1."""

import cv2
import numpy as np


def shift(by: np.ndarray | tuple[float, float], scale: float = 1.0) -> np.ndarray:
    return np.array([[scale, 0, by[0]], [0, scale, by[1]], [0, 0, 1.0]])


def moved(motion: np.ndarray, points: np.typing.ArrayLike) -> np.ndarray:
    return np.asarray(points) @ motion[:2, :2].T + motion[:2, 2]


def warped(image: np.ndarray, to_image: np.ndarray, shape: np.typing.ArrayLike) -> np.ndarray:
    """For each cell of a grid of this shape, the image's nearest pixel; 0 off the image."""
    by_x_and_y = to_image[[1, 0]][:, [1, 0, 2]]
    rows, cols = np.asarray(shape).tolist()
    return cv2.warpAffine(
        image, by_x_and_y, (cols, rows), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    )
