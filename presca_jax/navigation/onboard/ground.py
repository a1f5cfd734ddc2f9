"""From a camera's frame to the ground that it shows, and lasting marks on that ground."""

from collections.abc import Mapping
from typing import Any, Literal

import jax
import numpy as np

from presca_jax.concepts.concept import REGION, Classifier
from presca_jax.concepts.learners.photos.detection import Detector
from presca_jax.navigation.maps.floor_view import BLOCK_CELLS, REACH_BLOCKS, picture_around
from presca_jax.navigation.maps.world import CELL_M, COLOURS, WALL, disc
from presca_jax.navigation.onboard.camera import RANGE_M, View
from presca_jax.navigation.onboard.layers import Layer, squares_of
from presca_jax.navigation.onboard.occupancy import SeenGrid

Sight = Literal["shown", "blank", "unfamiliar", "walled"]
"""What a frame came to. A wall close ahead is reason enough for one to be blank or unfamiliar."""
_MOST_EVIDENCE, _PRESUMED, _AT_ONCE = 3.0, -1e-3, 64
_DARK, _BRIGHT, _NOISE = 32, 250, 6  # levels of 255
_NEARLY_ALL, _BEARINGS, _WALLED = 0.995, 24, 0.4
_AROUND = disc(RANGE_M / CELL_M)


def shows_nothing(frame: np.ndarray) -> bool:
    """Whether it is black, white or of one colour, as from a covered or a dead camera."""
    stride = max(min(frame.shape[:2]) // 60, 1)
    pixels = frame[::stride, ::stride].reshape(-1, 3)
    is_flat = (np.abs(pixels - np.median(pixels, axis=0)) <= _NOISE).all(axis=1)
    return bool(max(is_flat.mean(), _is_clipped(pixels).mean()) >= _NEARLY_ALL)


def _is_clipped(colours: np.ndarray) -> np.ndarray:
    return (colours.max(axis=1) <= _DARK) | (colours.min(axis=1) >= _BRIGHT)


class GroundMarks:
    """For each concept, the evidence for it in squares of 0.1 m. Near sightings count for more."""

    def __init__(self, classifiers: Mapping[str, Classifier]) -> None:
        self.classifiers = dict(classifiers)
        self._regions = {n: each for n, each in classifiers.items() if each.kind == REGION}
        self._detector = Detector(list(self._regions.values()))  # type: ignore[arg-type]
        self.forget()

    def forget(self) -> None:
        self.layers = {name: Layer() for name in self.classifiers}

    def has_shown(self, squares: np.ndarray) -> np.ndarray:
        """Whether there is evidence at each square, for or against, on every concept."""
        shown = np.ones(squares.shape[:-1], bool)
        for layer in self.layers.values():
            shown &= layer.read(squares) != 0
        return shown

    def presume_clear(self, squares: np.ndarray) -> None:
        """For ground that no frame can show, as under the robot. Any sight outweighs it."""
        for layer in self.layers.values():
            unseen = squares[layer.read(squares) == 0]
            layer.write(unseen, np.full(len(unseen), _PRESUMED))

    def see(self, frame: np.ndarray, view: View, eye: np.ndarray, grid: SeenGrid | None) -> Sight:
        """Ground that walls hide from `eye` is left alone, and so is all of an unfamiliar frame.

        A pixel that is black or white may hide anything, so it never counts against a mark.
        """
        if not len(view.squares):
            return "walled"
        is_seen = np.ones(len(view.squares), bool)
        if grid:
            is_seen = grid.visible(grid.cells_of(eye), _cells(grid, view.squares))
        is_walled = is_seen.mean() < _WALLED
        if shows_nothing(frame) or _is_clipped(frame[*view.pixels.T]).all():
            return "walled" if is_walled else "blank"
        detections = dict(zip(self._regions, self._detector(frame), strict=True))
        if any(each.is_unfamiliar for each in detections.values()):
            return "walled" if is_walled else "unfamiliar"
        around = squares_of(eye) + _AROUND
        walls = around[grid.read(grid.wall, _cells(grid, around))] if grid else around[:0]
        squares, pixels = view.squares[is_seen], view.pixels[is_seen]
        least = np.where(_is_clipped(frame[*pixels.T]), 0, -1)
        weights = 1 / (1 + np.linalg.norm((squares + 0.5) * CELL_M - eye, axis=1))
        is_clear = least < 0
        for name, classifier in self.classifiers.items() if len(squares) else ():
            if name in detections:
                found = detections[name].probabilities[*pixels.T]
            else:
                found = _judged_from_above(classifier, squares, frame[*pixels.T], walls)
            total = self.layers[name].read(squares) + weights * np.maximum(2 * found - 1, least)
            self.layers[name].write(squares, total.clip(-_MOST_EVIDENCE, _MOST_EVIDENCE))
            is_clear &= total < 0
        blind = _too_near(around, view.squares, squares[is_clear], eye, is_seen)
        self.presume_clear(
            blind[grid.visible(grid.cells_of(eye), _cells(grid, blind))] if grid else blind
        )
        return "shown"


def _cells(grid: SeenGrid, squares: np.ndarray) -> np.ndarray:
    return grid.cells_of((squares + 0.5) * CELL_M)


def _too_near(
    around: np.ndarray, in_view: np.ndarray, clear: np.ndarray, eye: np.ndarray, is_seen: np.ndarray
) -> np.ndarray:
    """The squares under the frame's lower edge, in each direction in which that edge shows clear
    ground, or a wall. A camera never sees these, however the robot turns."""

    def polar(squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y = ((squares + 0.5) * CELL_M - eye).T
        return (np.arctan2(y, x) / (2 * np.pi) * _BEARINGS // 1 % _BEARINGS).astype(int), np.hypot(
            x, y
        )

    def nearest(squares: np.ndarray) -> np.ndarray:
        np.minimum.at(found := np.full(_BEARINGS, np.inf), *polar(squares))
        return found

    edge, unclear = nearest(in_view), in_view[is_seen]
    unclear = unclear[~np.isin(unclear @ [2**31, 1], clear @ [2**31, 1])]
    is_open = (edge < 1.5 * edge.min() + CELL_M) & (nearest(unclear) > edge + CELL_M)
    bearings, distances = polar(around)
    return around[distances < np.where(is_open, edge + CELL_M, 0)[bearings]]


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
