"""A user's map at its own cell size, and tasks on it for the simulator's 0.1 m grid."""

import dataclasses
import functools
import math
from typing import Literal

import jax
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.world import (
    CELL_M,
    RADIUS_M,
    SIDES,
    UNMAPPED,
    WALL,
    World,
    max_pooled,
    padded_world,
    roomy,
)

Cell = tuple[int, int]
Frame = Literal["cells", "world"]


@dataclasses.dataclass(frozen=True, eq=False)
class GridMap:
    """A grid of materials. `origin` is the x, y and yaw of its lower-left corner."""

    name: str
    cells: np.ndarray
    resolution: float = CELL_M
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    warnings: tuple[str, ...] = ()
    task: tuple[Cell, Cell] | None = None  # a generated map comes with its start and goal
    least_side: int = 0  # padding to this, so that all generated offices share a compiled program
    radius_m: float = RADIUS_M  # of the robot that is given tasks on it
    graded: int = 0  # how many of the floor's cells have a cost in the file, and so are not free
    is_task_open: bool = False  # whether the robot is known to get from its start to its goal

    def counts(self) -> dict[str, int]:
        free, unknown = (
            np.count_nonzero(self.cells < WALL),
            np.count_nonzero(self.cells == UNMAPPED),
        )
        occupied = self.cells.size - free - unknown
        free, unknown = free - self.graded, unknown + self.graded
        return {"free": int(free), "occupied": int(occupied), "unknown": int(unknown)}

    def world(
        self, start: tuple[float, float], goal: tuple[float, float], frame: Frame = "cells"
    ) -> World:
        """The task of going from `start` to `goal`; refused if the robot cannot do it."""
        return jax.device_put(self.world_on_the_host(start, goal, frame))

    def world_on_the_host(
        self, start: tuple[float, float], goal: tuple[float, float], frame: Frame = "cells"
    ) -> World:
        if self.is_task_open and self.task and (start, goal, frame) == (*self.task, "cells"):
            return padded_world(self.cells, *self.task, self.least_side)
        first, last = self._place("start", start, frame), self._place("goal", goal, frame)
        if self.regions[first] != self.regions[last]:
            joined = self.regions == self.regions[first]
            raise PrescaError(
                f"The goal {_show(goal)} cannot be reached from the start {_show(start)} on "
                f"{self.name}: no way between them keeps {self.radius_m:g} m from the walls. The "
                f"start's region is {joined.sum() * CELL_M**2:,.1f} m², and its nearest cell to "
                f"the goal is {self._nearest(joined, self.file_cell(goal, frame), frame)}."
            )
        return padded_world(self.simulated, first, last, self.least_side)

    def sample_task(self, random: np.random.Generator) -> tuple[Cell, Cell]:
        """A start and a goal, drawn evenly from the largest region in which the robot fits."""
        if len(self._largest_region) < 2:
            raise PrescaError(self._no_room())
        start, goal = random.choice(self._largest_region, 2, replace=False).tolist()
        return divmod(start, self.cells.shape[1]), divmod(goal, self.cells.shape[1])

    def sample_crossing(self, random: np.random.Generator) -> tuple[Cell, Cell]:
        """The longest of four sampled tasks, as the crow flies: near goals leave no choices."""
        return max((self.sample_task(random) for _ in range(4)), key=lambda ends: math.dist(*ends))

    def sample_indoors(self, random: np.random.Generator) -> tuple[Cell, Cell]:
        """A long task whose ends have walls on all four sides: many maps draw the outside free."""
        is_wall = (self.simulated >= WALL) & (self.simulated != UNMAPPED)
        indoors = self.regions > 0
        for axis in (0, 1):
            indoors &= np.maximum.accumulate(is_wall, axis)
            indoors &= np.flip(np.maximum.accumulate(np.flip(is_wall, axis), axis), axis)
        largest = np.bincount(self.regions[indoors], minlength=1).argmax()
        places = np.argwhere(self._on_file_grid(indoors & (self.regions == largest)))
        if len(places) < 2:
            return self.sample_crossing(random)
        tasks = random.choice(places, (4, 2)).tolist()
        (row, col), (last_row, last_col) = max(tasks, key=lambda ends: math.dist(*ends))
        return (row, col), (last_row, last_col)

    def to_file_cells(self, positions: np.ndarray) -> np.ndarray:
        """From the simulator's rows and columns to this map's."""
        return to_file_cells(positions, self.resolution)

    def to_metres(self, cells: np.ndarray) -> np.ndarray:
        """From this map's rows and columns to x and y in its frame."""
        local = np.stack([cells[..., 1] + 0.5, len(self.cells) - 0.5 - cells[..., 0]], axis=-1)
        return local * self.resolution @ self._rotation.T + self.origin[:2]

    @property
    def simulated_to_metres(self) -> np.ndarray:
        """The matrix that takes a row and a column of the simulator's, and 1, to x, y and 1."""
        first, down, across = self.to_metres(self.to_file_cells(np.eye(3, 2, -1)))
        return np.vstack([np.column_stack([down - first, across - first, first]), [0, 0, 1]])

    @functools.cached_property
    def simulated(self) -> np.ndarray:
        """The map in 0.1 m cells. Any wall that a cell overlaps fills it, so no gap opens."""
        shape = [math.ceil(side / self._scale - 1e-6) for side in self.cells.shape]
        if max(shape) > SIDES[-1]:
            raise PrescaError(
                f"{self.name} is {shape[0] * CELL_M:,.0f} m by {shape[1] * CELL_M:,.0f} m, and the "
                f"limit is {SIDES[-1] * CELL_M:.0f} m a side. Crop it, or check its resolution."
            )
        return max_pooled(self.cells, self._scale)

    @functools.cached_property
    def regions(self) -> np.ndarray:
        """Numbers the connected parts of the simulator's grid where the robot fits; 0 elsewhere."""
        from scipy import ndimage

        return ndimage.label(roomy(self.simulated, self.radius_m), np.ones((3, 3)))[0]

    @functools.cached_property
    def _largest_region(self) -> np.ndarray:
        sizes = np.bincount(self.regions.ravel(), minlength=2)[1:]
        return np.flatnonzero(self._on_file_grid(self.regions == np.argmax(sizes) + 1))

    @property
    def _scale(self) -> float:
        return _scale_of(self.resolution)

    @property
    def _rotation(self) -> np.ndarray:
        cos, sin = math.cos(self.origin[2]), math.sin(self.origin[2])
        return np.array([[cos, -sin], [sin, cos]])

    def _simulated_index(self, index: np.ndarray | int, axis: int) -> np.ndarray:
        return np.minimum((index + 0.5) // self._scale, self.simulated.shape[axis] - 1).astype(int)

    def _on_file_grid(self, mask: np.ndarray) -> np.ndarray:
        rows, cols = (
            self._simulated_index(np.arange(side), axis)
            for axis, side in enumerate(self.cells.shape)
        )
        return mask[rows][:, cols]

    def file_cell(self, point: tuple[float, float], frame: Frame) -> Cell:
        if not all(abs(value) < 1e9 for value in point):
            raise PrescaError(f"{_show(point)} is not a place on {self.name}.")
        if frame == "cells":
            return round(point[0]), round(point[1])
        x, y = np.subtract(point, self.origin[:2]) @ self._rotation / self.resolution
        return len(self.cells) - 1 - math.floor(y), math.floor(x)

    def _place(self, role: str, point: tuple[float, float], frame: Frame) -> Cell:
        row, col = self.file_cell(point, frame)
        rows, cols = self.cells.shape
        if not (0 <= row < rows and 0 <= col < cols):
            problem = f"is off the map, which has {rows} rows and {cols} columns"
        elif self.cells[row, col] == UNMAPPED:
            problem = "is in unknown space, which counts as wall"
        elif self.cells[row, col] >= WALL:
            problem = "is in a wall"
        else:
            cell = int(self._simulated_index(row, 0)), int(self._simulated_index(col, 1))
            if self.regions[cell]:
                return cell
            problem = f"is within {self.radius_m:g} m of a wall"
        looks_metric = frame == "cells" and any(value < 0 or value % 1 for value in point)
        hint = " For x and y in metres, add --frame=world." if looks_metric else ""
        raise PrescaError(
            f"The {role} {_show(point)} on {self.name} {problem}. The nearest free cell with room "
            f"for the robot is {self._nearest(self.regions > 0, (row, col), frame)}.{hint}"
        )

    def _nearest(self, allowed: np.ndarray, cell: Cell, frame: Frame) -> str:
        """The file's cell nearest `cell` that lies on an `allowed` cell of the simulator's."""
        allowed = self._on_file_grid(allowed)
        if not allowed.any():
            raise PrescaError(self._no_room())
        gaps = np.abs(np.arange(allowed.shape[1]) - cell[1])
        best = {
            row: int(np.argmin(np.where(allowed[row], gaps, np.inf)))
            for row in np.flatnonzero(allowed.any(axis=1)).tolist()
        }
        nearest = min(best.items(), key=lambda other: math.dist(other, cell))
        return _show(nearest if frame == "cells" else self.to_metres(np.array(nearest)).round(3))

    def _no_room(self) -> str:
        return (
            f"{self.name} has no room for the robot, which keeps {self.radius_m:g} m from walls "
            "and unknown space. Check its resolution, and which of its cells are free."
        )


def to_file_cells(positions: np.ndarray, resolution: float) -> np.ndarray:
    scale = _scale_of(resolution)
    return positions if scale == 1 else (positions + 0.5) * scale - 0.5


def _scale_of(resolution: float) -> float:
    """A map's cells in one of the simulator's. A float32 0.1 counts as 0.1."""
    return round(CELL_M / resolution, 6)


def _show(point: tuple[float, float] | np.ndarray) -> str:
    return f"{point[0]:g},{point[1]:g}"
