"""A number for each 0.1 m square of the floor, which moves with the map when a loop is closed."""

import itertools
from collections.abc import Iterator, Mapping

import cv2
import numpy as np

from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard.areas import Area

SIDE = 80
"""Of a tile, in squares. Tiles keep the cost of a frame apart from the size of what is known."""
Tile = tuple[int, int]


def squares_of(points: np.ndarray) -> np.ndarray:
    """Their whole x and y."""
    return np.floor(np.asarray(points) / CELL_M).astype(int)


def middle_of(tile: Tile) -> np.ndarray:
    return (np.array(tile) + 0.5) * SIDE * CELL_M


class Layer:
    """It is 0 wherever nothing was written. Each tile is indexed by y, and then x."""

    def __init__(self, tiles: Mapping[Tile, np.ndarray] | None = None) -> None:
        self.tiles, self._areas = dict(tiles or {}), dict[Tile, Area | None]()

    def read(self, squares: np.ndarray) -> np.ndarray:
        flat = squares.reshape(-1, 2)
        values = np.zeros(len(flat), np.float32)
        for tile, is_in, at in _by_tile(flat):
            if tile in self.tiles:
                values[is_in] = self.tiles[tile][at]
        return values.reshape(squares.shape[:-1])

    def write(self, squares: np.ndarray, values: np.ndarray) -> None:
        for tile, is_in, at in _by_tile(squares):
            own = self.tiles.setdefault(tile, np.zeros((SIDE, SIDE), np.float32))
            if ((own[at] > 0) != (values[is_in] > 0)).any():
                self._areas.pop(tile, None)
            own[at] = values[is_in]

    @property
    def areas(self) -> list[Area]:
        """Where it is positive. An area is the same object until its tile changes."""
        for tile in self.tiles.keys() - self._areas.keys():
            mask, origin = self.tiles[tile] > 0, np.multiply(tile, SIDE * CELL_M).tolist()
            self._areas[tile] = Area(mask, CELL_M, origin) if mask.any() else None
        return [area for _, area in sorted(self._areas.items()) if area]

    def move(self, motions: Mapping[Tile, np.ndarray]) -> None:
        """Each motion is a 2×3 matrix in metres. Where two tiles then overlap, a mark wins."""
        lifted = {tile: self.tiles.pop(tile) for tile in motions if tile in self.tiles}
        for tile, values in lifted.items():
            turn, shift = motions[tile][:, :2], motions[tile][:, 2] / CELL_M
            corners = (np.add(tile, list(itertools.product((0, 1), repeat=2))) * SIDE) @ turn.T
            first = np.floor(corners.min(axis=0) + shift).astype(int)
            offset = turn @ (np.multiply(tile, SIDE) + 0.5) + shift - 0.5 - first
            matrix, size = np.column_stack([turn, offset]), (3 * SIDE // 2,) * 2
            moved = cv2.warpAffine(values, matrix, size, flags=cv2.INTER_NEAREST)
            squares, new = np.argwhere(moved)[:, ::-1] + first, moved[moved != 0]
            old = self.read(squares)
            self.write(squares, np.where(old == 0, new, np.maximum(old, new)))
        self._areas = {} if lifted else self._areas

    def to_arrays(self) -> dict[str, np.ndarray]:
        values = np.array(list(self.tiles.values()), np.float16).reshape(-1, SIDE, SIDE)
        return {"tiles": np.array(list(self.tiles), int).reshape(-1, 2), "values": values}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Layer":
        tiles = map(tuple, arrays["tiles"].tolist())
        return cls(dict(zip(tiles, arrays["values"].astype(np.float32), strict=True)))


def _by_tile(squares: np.ndarray) -> Iterator[tuple[Tile, np.ndarray, tuple[np.ndarray, ...]]]:
    tiles, within = np.divmod(squares, SIDE)
    codes = tiles[:, 0] * 2**31 + tiles[:, 1]
    for code, first in zip(*np.unique(codes, return_index=True), strict=True):
        (x, y), is_in = tiles[first].tolist(), codes == code
        yield (x, y), is_in, (within[is_in, 1], within[is_in, 0])
