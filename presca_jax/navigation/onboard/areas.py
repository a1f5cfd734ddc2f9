"""A part of the floor, at the resolution and in the place that it was given."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard.occupancy import FINE_M, Point

_INSET_M = 1e-3  # so that a point on an edge belongs to the cell inside it


class Area:
    """The set cells of a mask that lies as an OccupancyGrid does. Points are x and y."""

    def __init__(self, mask: np.ndarray, resolution: float, origin: Sequence[float]) -> None:
        x, y, yaw, *_ = *origin, 0.0
        cos, sin = math.cos(yaw), math.sin(yaw)
        self._axes = resolution * np.array([[-sin, cos], [cos, sin]])  # a row on, and a column on
        rows, cols = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
        first, last = ((rows[at], cols[at]) if len(rows) else (0, 0) for at in (0, -1))
        self._mask = np.pad(mask[first[0] : last[0] + 1, first[1] : last[1] + 1], 1)
        self._corner, self._resolution = (x, y) + np.subtract(first, 1) @ self._axes, resolution

    def to_arrays(self) -> dict[str, np.ndarray]:
        (x, y), (cos, sin) = self._corner, self._axes[1]
        frame = np.array([self._resolution, x, y, math.atan2(sin, cos)])
        return {"mask": self._mask, "frame": frame}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Area":
        resolution, *origin = arrays["frame"].tolist()
        return cls(arrays["mask"], resolution, origin)

    def covers(self, points: Any) -> np.ndarray:
        cells = np.floor((points - self._corner) @ self._axes.T / self._resolution**2)
        cells = cells.clip(0, np.subtract(self._mask.shape, 1)).astype(int)
        return self._mask[cells[..., 0], cells[..., 1]]

    @property
    def corners(self) -> np.ndarray:
        """Of the box around it."""
        rows, cols = self._mask.shape
        return np.array([(0, 0), (0, cols), (rows, 0), (rows, cols)]) @ self._axes + self._corner

    @functools.cached_property
    def outline(self) -> np.ndarray:
        """Points along its edges, 5 cm apart at most."""
        half = 0.5 - min(_INSET_M / self._resolution, 0.25)
        along = np.linspace(-half, half, math.ceil(self._resolution / FINE_M) + 1)[:, None]
        edges = [
            np.argwhere(self._mask & ~np.roll(self._mask, np.negative(side), (0, 1)))[:, None]
            + (0.5 + half * np.array(side) + along * side[::-1])
            for side in ((0, 1), (0, -1), (1, 0), (-1, 0))
        ]
        return np.concatenate(edges).reshape(-1, 2) @ self._axes + self._corner

    @functools.cached_property
    def points(self) -> np.ndarray:
        """Points in it, and one or more in each cell that it overlaps of any 0.1 m grid."""
        if not len(self.outline):
            return self.outline
        first, last = np.floor(np.percentile(self.outline, [0, 100], axis=0) / CELL_M)
        middles = (np.mgrid[first[0] : last[0] + 1, first[1] : last[1] + 1].T + 0.5) * CELL_M
        return np.concatenate([middles[self.covers(middles)], self.outline])


def raster(squares: np.ndarray) -> tuple[np.ndarray, Point]:
    """The least mask that holds these squares of 0.1 m, and its origin."""
    first = squares.min(axis=0) if len(squares) else np.zeros(2, int)
    mask = np.zeros((squares - first).max(axis=0, initial=0)[::-1] + 1, bool)
    mask[*(squares - first).T[::-1]] = True
    return mask, (float(first[0] * CELL_M), float(first[1] * CELL_M))


def points_of(areas: Sequence[Area]) -> np.ndarray:
    return np.concatenate([np.zeros((0, 2)), *(area.points for area in areas)])


def any_covers(areas: Sequence[Area], points: Any) -> np.ndarray:
    covered = np.zeros(np.shape(points)[:-1], bool)
    for area in areas:
        covered |= area.covers(points)
    return covered


def is_clear(areas: Sequence[Area], start: Any, ends: np.ndarray) -> np.ndarray:
    """Whether the straight way to each end keeps off the areas, looking every centimetre."""
    count = int(100 * np.linalg.norm(ends - start, axis=-1).max(initial=0)) + 2
    along = start + np.linspace(0, 1, count)[:, None, None] * (ends - start)[None]
    return np.logical_not(any_covers(areas, along).any(axis=0))
