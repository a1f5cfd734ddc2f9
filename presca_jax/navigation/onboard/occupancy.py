"""A ROS OccupancyGrid as the planner needs it: free space, walls and room, in 0.1 m cells."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.map_images import MAX_SIDE
from presca_jax.navigation.maps.world import (
    CELL_M,
    disc,
    max_pooled,
    shifted_union,
    without_slivers,
)
from presca_jax.navigation.priors.known_map import Sighting

FINE_M = CELL_M / 2
"""Walls are kept in cells of this size, so that rounding them does not close a narrow door."""
_INSCRIBED, _LETHAL = 99, 100  # in a nav2 costmap
_BORDER = 16  # unknown cells around what is known
_HELD_WITHIN_M = 120.0  # of the message
_FOOTHOLD_CELLS, _SPECK_CELLS, _RAYS = 8, 4, 256
_CORNERS = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]) / 4

Point = tuple[float, float]


class SeenGrid:
    """Row 0 is the top. A cell is free if any of it is, and a wall if any of it is.

    With `fill_gaps`, unknown gaps of up to two cells between free ones count as free.
    `first` is the place of cell 0, 0 in the whole message.
    """

    def __init__(
        self,
        occupancy: Any,
        resolution: float,
        origin: Sequence[float],
        occupied_from: int,
        fill_gaps: bool,
        around: np.ndarray | None = None,
    ) -> None:
        """It holds the points `around` too, with their border, even where nothing is known."""
        values = _checked(occupancy, resolution)[::-1]
        x, y, self.yaw = _origin(origin)
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        self._axes = np.array([[sin, -cos], [cos, sin]])  # down a column, and along a row
        self._corner = np.array([x, y]) - len(values) * resolution * self._axes[0]
        self._values, self.resolution = values, resolution

        held = np.zeros((0, 2)) if around is None else (around - self._corner) @ self._axes.T
        sides_m = np.multiply(values.shape, resolution)
        held = held[((held > -_HELD_WITHIN_M) & (held < sides_m + _HELD_WITHIN_M)).all(axis=1)]
        pooled = max_pooled(values, round(FINE_M / resolution, 6))
        fine, self.first = _known_part(pooled, np.floor(held / FINE_M).astype(int))
        is_costmap = _is_costmap(fine)
        self._occupied_from = _LETHAL if is_costmap else occupied_from
        self._closed_from = _INSCRIBED if is_costmap else occupied_from
        # nav2 also writes 99 into cells that nobody has seen, behind the walls.
        self._inscribed = is_costmap and np.logical_and.reduce(
            [fine[row::2, col::2] == _INSCRIBED for row in (0, 1) for col in (0, 1)]
        )
        walls = fine >= self._occupied_from
        self._walls = [walls[row::2, col::2].copy() for row in (0, 1) for col in (0, 1)]
        self.wall = self._walls[0] | self._walls[1] | self._walls[2] | self._walls[3]
        rows = np.maximum(fine[::2], fine[1::2])
        free = (np.maximum(rows[:, ::2], rows[:, 1::2]) >= 0) & ~self.wall
        self.free = without_slivers(free) & ~self.wall if fill_gaps else free
        self._presumed: np.ndarray | None = None
        self._blocked: dict[float, np.ndarray] = {}

    def copy(self) -> "SeenGrid":
        """One on which `stand_at` and `presume_free` leave this one as it is."""
        other = copy.copy(self)
        other.free = self.free.copy()
        return other

    def presume_free(self, points: np.ndarray) -> None:
        """Unless they are walls."""
        if self._presumed is None:
            self._presumed = np.zeros_like(self.free)
        cells = np.round(self.cells_of(points)).astype(int)
        at = tuple(cells[self.holds(cells)].T)
        self._presumed[at] = self.free[at] = ~self.wall[at]

    def visible(self, here: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """As `in_sight`, to within a cell, and far quicker for many cells: by a fan of rays."""
        offsets = cells - here
        distances = np.hypot(*offsets.T)
        along = np.arange(0.5, distances.max(initial=0) + 1, 0.5)
        angles = (np.arange(_RAYS) + 0.5) * (2 * np.pi / _RAYS)
        rays = here + along[:, None, None] * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        is_wall = self.read(self.wall, rays)
        clear = np.where(is_wall.any(axis=0), along[is_wall.argmax(axis=0)], np.inf)
        ray = (np.arctan2(offsets[:, 1], offsets[:, 0]) * _RAYS / (2 * np.pi) // 1).astype(int)
        return (distances <= clear[ray % _RAYS]) & ~self.read(self.wall, cells)

    def cells_of(self, points: Any) -> np.ndarray:
        """Rows and columns, not rounded."""
        return (np.asarray(points, float) - self._corner) @ self._axes.T / CELL_M - 0.5 - self.first

    def metres(self, cells: Any) -> np.ndarray:
        return (np.asarray(cells) + 0.5 + self.first) * CELL_M @ self._axes + self._corner

    @property
    def sighting(self) -> Sighting:
        to_metres = np.vstack(
            [np.column_stack([CELL_M * self._axes.T, self.metres([0, 0])]), [0, 0, 1]]
        )
        return Sighting(self.wall, self.free, to_metres)

    def holds(self, cells: np.ndarray) -> Any:
        return ((cells >= 0) & (cells < self.wall.shape)).all(axis=-1)

    def read(self, mask: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """False, or 0, off the grid."""
        cells = np.round(cells).astype(int)
        inside = np.clip(cells, 0, np.subtract(mask.shape, 1))
        return mask[inside[..., 0], inside[..., 1]] * self.holds(cells)

    def painted(self, points: np.ndarray) -> np.ndarray:
        """The cells that these points lie in."""
        mask, cells = np.zeros_like(self.wall), np.floor(self.cells_of(points) + 0.501).astype(int)
        mask[*cells[self.holds(cells)].T] = True
        return mask

    def value_at(self, points: np.ndarray) -> np.ndarray:
        """What the message itself says."""
        cells = np.floor((points - self._corner) @ self._axes.T / self.resolution).astype(int)
        inside = np.clip(cells, 0, np.subtract(self._values.shape, 1))
        found = self._values[inside[..., 0], inside[..., 1]]
        return np.where((inside == cells).all(axis=-1), found, -1)

    def free_points(self, cells: np.ndarray) -> tuple[np.ndarray, Any]:
        """For each cell a point in it, and whether that is free by the message, or presumed so."""
        points = self.metres(cells[:, None] + np.vstack([[0, 0], _CORNERS]))
        values = self.value_at(points)
        is_free = (values >= 0) & (values < self._closed_from)
        if self._presumed is not None:
            is_free |= (values < 0) & self.read(self._presumed, cells)[:, None]
        is_free[:, 0] = is_free[:, 1:].all(axis=1)  # the middle may be a corner of four cells
        return points[np.arange(len(cells)), is_free.argmax(axis=1)], is_free.any(axis=1)

    def blocked(self, clearance_m: float) -> np.ndarray:
        """The cells whose middle is within `clearance_m` of a wall's."""
        if clearance_m in self._blocked:
            return self._blocked[clearance_m].copy()
        blocked, offsets = self.wall | self._inscribed, disc(clearance_m / CELL_M + 1)
        for walls, corner in zip(self._walls, _CORNERS, strict=True):
            near = np.hypot(*(offsets + corner).T) * CELL_M <= clearance_m
            blocked |= shifted_union(walls, offsets[near])
        self._blocked[clearance_m] = blocked
        return blocked.copy()

    def stand_at(self, point: Point, reach_m: float) -> str | None:
        """Takes the unknown cells within reach of the robot as free, and a speck under it as noise.

        Returns what is wrong with the pose, if anything is.
        """
        here = self.cells_of(point)
        around = np.round(here).astype(int) + disc(reach_m / CELL_M)
        if not self.holds(around).all() or not self.free[*around.T].any():
            is_wall = self.value_at(np.array(point)) >= self._occupied_from
            return "lies in a wall" if is_wall else "is not in observed free space"
        if self.value_at(np.array(point)) >= self._occupied_from and not self._clear_speck(here):
            return "lies in a wall"
        self.free[*around[self.in_sight(here, around)].T] = True
        return None

    def in_sight(self, here: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Whether no wall lies on the straight way from `here` to each cell, or in it."""
        steps = 4 * int(np.abs(cells - here).max(initial=0) + 1)
        along = here + np.linspace(0, 1, steps + 1)[1:, None, None] * (cells - here)[None]
        fine = np.floor(2 * along + 1).astype(int)
        phase, is_wall = fine % 2 @ [2, 1], np.zeros(fine.shape[:2], bool)
        for number, walls in enumerate(self._walls):
            is_wall |= (phase == number) & self.read(walls, fine // 2)
        return ~is_wall.any(axis=0) & ~self.read(self.wall, cells)

    def footholds(self, point: Point, closed: np.ndarray) -> np.ndarray:
        """The cells in sight that are not `closed`, nearest first: for a place too near a wall.

        A speck under the place hides nothing, but is kept clear of.
        """
        here, sight = self.cells_of(point), self
        if self.read(self.wall, here):
            (sight := self.copy())._clear_speck(here)
        cells = np.round(here).astype(int) + disc(_FOOTHOLD_CELLS)
        cells = cells[np.argsort(np.hypot(*(cells - here).T), kind="stable")]
        cells = cells[~self.read(closed, cells)]
        if len(cells) and not self.holds(cells[0]):
            return cells
        return cells[sight.in_sight(here, cells)]

    def _clear_speck(self, here: np.ndarray) -> bool:
        from scipy import ndimage

        box = tuple(
            slice(at - _SPECK_CELLS, at + _SPECK_CELLS + 1) for at in here.round().astype(int)
        )
        labels = ndimage.label(self.wall[box], np.ones((3, 3)))[0]
        speck = (labels == labels[_SPECK_CELLS, _SPECK_CELLS]) & self.wall[box]
        if speck.sum() > speck[1:-1, 1:-1].sum():
            return False
        self.wall, self._walls = self.wall.copy(), [each.copy() for each in self._walls]
        self._blocked = {}
        for walls in (self.wall, *self._walls):
            walls[box] &= ~speck
        return True


def _checked(occupancy: Any, resolution: float) -> np.ndarray:
    values = np.asarray(occupancy)
    if values.ndim != 2 or not values.size or not resolution > 0:
        raise PrescaError("Give the occupancy as [height, width], and a positive resolution.")
    if values.dtype.kind not in "biuf" or not -1 <= values.min() <= values.max() <= 100:
        raise PrescaError("The occupancy must hold −1 (unknown) or 0 to 100.")
    if max(values.shape) * resolution > MAX_SIDE * FINE_M:
        raise PrescaError(f"The grid is over {MAX_SIDE * FINE_M:.0f} m a side. Crop it.")
    return (np.floor(values) if values.dtype.kind == "f" else values).astype(np.int8, copy=False)


def _origin(origin: Sequence[float]) -> tuple[float, float, float]:
    """A missing yaw, or the NaN that some tools save, is 0."""
    if len(origin) not in (2, 3) or not math.isfinite(origin[0] + origin[1]):
        raise PrescaError("The origin must be a finite x and y, with or without a yaw.")
    x, y, yaw, *_ = *origin, 0.0
    return x, y, yaw if math.isfinite(yaw) else 0.0


def _known_part(fine: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The box around the known and the `held` cells with a border, and the 0.1 m cell at which it
    begins."""
    rows, cols = (np.flatnonzero(fine.max(axis=axis) >= 0) for axis in (1, 0))
    if len(rows):
        held = np.vstack([held, [rows[0], cols[0]], [rows[-1], cols[-1]]])
    if not len(held):
        return np.full((4 * _BORDER,) * 2, -1, np.int8), np.zeros(2, int)
    first = held.min(axis=0) // 4 * 2 - _BORDER  # even, so that halved grids stay in step
    low, high = 2 * first, held.max(axis=0) // 2 * 2 + 2 + 2 * _BORDER
    part, inner = np.full(high - low, -1, np.int8), np.clip([low, high], 0, fine.shape)
    if (inner[1] > inner[0]).all():
        part[*map(slice, *(inner - low))] = fine[*map(slice, *inner)]
    return part, first


def _is_costmap(values: np.ndarray) -> bool:
    """There, walls are wrapped in cells of 99, and lower values are costs and not doubts."""
    inscribed = np.count_nonzero(values == _INSCRIBED)
    if not inscribed or 10 * inscribed < np.count_nonzero((values > 50) & (values < _INSCRIBED)):
        return False

    def beside(value: int) -> np.ndarray:
        found = [values[1:][values[:-1] == value], values[:, 1:][values[:, :-1] == value]]
        return np.concatenate([each[(each >= 0) & (each < value)] for each in found])

    def mostly(flags: np.ndarray) -> bool:
        return bool(flags.sum() > 0.9 * len(flags))

    # A keep-out filter adds walls with no wrapping, beside cells of 0.
    by_walls = beside(_LETHAL)
    is_filtered = mostly(by_walls[by_walls > 0] == _INSCRIBED) and mostly(beside(_INSCRIBED) > 0)
    return mostly(by_walls == _INSCRIBED) or is_filtered
