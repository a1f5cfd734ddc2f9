"""From a camera's frame to the ground that it shows, and lasting marks on that ground."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from presca_jax.concepts.concept import REGION, Classifier
from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.floor_view import BLOCK_CELLS, REACH_BLOCKS, picture_around
from presca_jax.navigation.maps.world import CELL_M, COLOURS, WALL, disc
from presca_jax.navigation.onboard.areas import Area
from presca_jax.navigation.onboard.occupancy import SeenGrid

RANGE_M = 4.0  # beyond it, a pixel covers much ground, and a slight tilt moves it far
_MOST_EVIDENCE, _AT_ONCE = 3.0, 64
_DARK, _BRIGHT, _NOISE = 32, 250, 6  # levels of 255
_NEARLY_ALL = 0.995

Projection = Callable[[np.ndarray], np.ndarray]
"""From x and y on the ground to a row and a column, which are NaN for a point out of view."""


class Camera(NamedTuple):
    """A calibration, as in ROS's CameraInfo. `d` is plumb_bob or rational_polynomial distortion."""

    width: int
    height: int
    k: Sequence[float]  # the 3×3 matrix, row by row
    d: Sequence[float] = ()

    def projection(self, pose: np.ndarray, shape: tuple[int, ...]) -> Projection:
        """For a frame of `shape`, which may have been resized since the calibration."""
        fx, _, cx, _, fy, cy, *_ = np.ravel(self.k) if np.size(self.k) == 9 else np.zeros(9)
        if not (fx > 0 and fy > 0 and self.width > 0 and self.height > 0) or len(self.d) > 8:
            raise PrescaError(
                "The camera needs a size, a 3×3 matrix k, and at most 8 numbers in d."
            )
        k1, k2, p1, p2, k3, k4, k5, k6 = np.pad(np.asarray(self.d, float), (0, 8 - len(self.d)))
        # Distortion folds points far outside the view back into it.
        widest = 2 * ((max(cx, self.width - cx) / fx) ** 2 + (max(cy, self.height - cy) / fy) ** 2)

        def project(points: np.ndarray) -> np.ndarray:
            right, down, ahead = ((np.pad(points, ((0, 0), (0, 1))) - pose[:3, 3]) @ pose[:3, :3]).T
            x, y = np.array([right, down]) / np.where(ahead > 1e-3, ahead, np.nan)
            r2 = np.where(x * x + y * y < widest, x * x + y * y, np.nan)
            radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            col = fx * (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)) + cx
            row = fy * (y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)) + cy
            return (np.stack([row, col], 1) + 0.5) * shape[:2] / (self.height, self.width) - 0.5

        return project


def as_matrix(pose: Any) -> np.ndarray:
    """From a 4×4 matrix, or from x, y, z and a quaternion's x, y, z, w."""
    from scipy.spatial.transform import Rotation

    pose = np.asarray(pose, float)
    if pose.shape not in ((4, 4), (7,)) or not np.isfinite(pose).all() or not pose[3:].any():
        raise PrescaError("Give a pose as a 4×4 matrix, or as x, y, z and a quaternion x, y, z, w.")
    if pose.ndim == 2:
        return pose
    return np.block([[Rotation.from_quat(pose[3:]).as_matrix(), pose[:3, None]], [np.eye(4)[3:]]])


def shows_nothing(frame: np.ndarray) -> bool:
    """Whether it is black, white or of one colour, as from a covered or a dead camera."""
    stride = max(min(frame.shape[:2]) // 120, 1)
    pixels = frame[::stride, ::stride].reshape(-1, 3)
    is_flat = (np.abs(pixels - np.median(pixels, axis=0)) <= _NOISE).all(axis=1)
    return bool(max(is_flat.mean(), _is_clipped(pixels).mean()) >= _NEARLY_ALL)


def _is_clipped(colours: np.ndarray) -> np.ndarray:
    return (colours.max(axis=1) <= _DARK) | (colours.min(axis=1) >= _BRIGHT)


class GroundMarks:
    """For each concept, the evidence for it in squares of 0.1 m. Near sightings count for more."""

    def __init__(self, classifiers: Mapping[str, Classifier]) -> None:
        self.classifiers = dict(classifiers)
        self.forget()

    def forget(self) -> None:
        self._evidence: dict[str, dict[tuple[int, int], float]] = {n: {} for n in self.classifiers}
        self.areas = {name: Area.of_squares(np.zeros((0, 2), int)) for name in self.classifiers}

    def has_shown(self, points: np.ndarray) -> np.ndarray:
        """Whether there is evidence at each point, for or against, on every concept."""
        squares, shown = np.floor(points / CELL_M).astype(int).tolist(), np.ones(len(points), bool)
        for evidence in self._evidence.values():
            shown &= [evidence.get((x, y), 0.0) != 0 for x, y in squares]
        return shown

    def see(
        self, frame: np.ndarray, project: Projection, eye: np.ndarray, grid: SeenGrid | None
    ) -> bool:
        """Says whether the frame showed anything. Ground that walls hide from `eye` is left alone.

        A pixel that is black or white may hide anything, so it never counts against a mark.
        """
        squares = np.floor(eye / CELL_M).astype(int) + disc(RANGE_M / CELL_M)
        points = (squares + 0.5) * CELL_M
        pixels = np.round(np.nan_to_num(project(points), nan=-1).clip(-1, 1e6)).astype(int)
        shown: Any = ((pixels >= 0) & (pixels < frame.shape[:2])).all(axis=1)
        if not shown.any():
            raise PrescaError(
                f"The frame shows no floor within {RANGE_M:g} m. Its pose must be that of the "
                "camera's optical frame, with z ahead and y down."
            )
        if shows_nothing(frame) or _is_clipped(frame[*pixels[shown].T]).all():
            return False
        walls = squares[grid.read(grid.wall, grid.cells_of(points))] if grid else squares[:0]
        if grid:
            shown[shown] = grid.in_sight(grid.cells_of(eye), grid.cells_of(points[shown]))
        squares, pixels = squares[shown], pixels[shown]
        least = np.where(_is_clipped(frame[*pixels.T]), 0, -1)
        weights = 1 / (1 + np.linalg.norm(points[shown] - eye, axis=1))
        for name, classifier in self.classifiers.items() if len(squares) else ():
            if classifier.kind == REGION:
                found = np.asarray(classifier.probabilities(frame))[*pixels.T]  # type: ignore[attr-defined]
            else:
                found = _judged_from_above(classifier, squares, frame[*pixels.T], walls)
            self._add(name, squares, weights * np.maximum(2 * found - 1, least))
        return True

    def _add(self, name: str, squares: np.ndarray, votes: np.ndarray) -> None:
        evidence = self._evidence[name]
        for (x, y), vote in zip(squares.tolist(), votes.tolist(), strict=True):
            total = evidence.get((x, y), 0.0) + vote
            evidence[x, y] = max(-_MOST_EVIDENCE, min(total, _MOST_EVIDENCE))
        marked = [square for square, total in evidence.items() if total > 0]
        self.areas[name] = Area.of_squares(np.array(marked, int).reshape(-1, 2))


def _judged_from_above(
    classifier: Classifier, squares: np.ndarray, colours: np.ndarray, walls: np.ndarray
) -> np.ndarray:
    """For a concept that was taught in the simulator, on its view of the floor from above.

    A pixel of that view is a block of squares, so each place in a block gets a picture of its own.
    """
    side = int(2 * RANGE_M / CELL_M) // BLOCK_CELLS + 2 * REACH_BLOCKS + 2
    first = np.vstack([squares, walls]).min(axis=0) // BLOCK_CELLS - REACH_BLOCKS
    picture = np.zeros((side, side, 3), np.uint8)
    picture[*(walls // BLOCK_CELLS - first).T] = np.round(255 * COLOURS[WALL])
    picture[*(squares // BLOCK_CELLS - first).T] = colours
    places, found = squares % BLOCK_CELLS, np.zeros(len(squares))
    for place in np.unique(places, axis=0):
        is_there, own = (places == place).all(axis=1), picture.copy()
        blocks = squares[is_there] // BLOCK_CELLS - first
        own[*blocks.T] = colours[is_there]
        batches = np.pad(blocks - REACH_BLOCKS, ((0, -len(blocks) % _AT_ONCE), (0, 0)))
        judged = [_classify(classifier, own, some) for some in batches.reshape(-1, _AT_ONCE, 2)]
        found[is_there] = np.concatenate(judged)[: len(blocks)]
    return found


@jax.jit
def _classify(classifier: Classifier, picture: Any, corners: Any) -> Any:
    return jax.vmap(lambda corner: classifier(picture_around(picture, corner)))(corners)
