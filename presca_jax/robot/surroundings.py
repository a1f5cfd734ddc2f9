"""The latest map. What the robot has laid on it moves with it, and belongs to no other."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.onboard import registration
from presca_jax.navigation.onboard.ground import GroundMarks
from presca_jax.navigation.onboard.layers import Layer
from presca_jax.navigation.onboard.occupancy import SeenGrid
from presca_jax.navigation.onboard.open_floor import OpenFloor
from presca_jax.robot.settings import NavigatorSettings

_ROOM = 13  # cells
OTHER_MAP = "The saved state is from another map: its walls do not fit this one's."


class Surroundings:
    def __init__(self, marks: GroundMarks, settings: NavigatorSettings) -> None:
        self._marks, self._settings = marks, settings
        self.open_floor = OpenFloor(settings.look_s / 3, settings.unmapped_m)
        self.grid: SeenGrid | None = None
        """As it came, without what is presumed."""
        self._source: tuple[Any, ...] = ()
        self._pose: Sequence[float] | None = None
        self._saved: SeenGrid | None = None  # until a map has borne it out
        self.is_another_map = False

    def take(
        self,
        occupancy: Any,
        resolution: float,
        origin: Sequence[float],
        pose: Sequence[float] | None,
    ) -> SeenGrid:
        """A map that is the same as the last is not worked through again."""
        before, self._pose = self._pose, pose or self._pose
        corners = [each.corners for each in self.open_floor.layer.areas]
        around = np.vstack([np.reshape(pose[:2] if pose else (), (-1, 2)), *corners])
        if not (self._is_the_same(occupancy, resolution, origin) and self._holds(around)):
            values, settings = np.array(occupancy), self._settings
            reading = settings.occupied_from, settings.fill_gaps
            grid = SeenGrid(values, resolution, origin, *reading)
            is_carried_on = not (self._saved and self._check(grid, self._saved))
            if self.grid and is_carried_on:
                self._carry(self.grid, grid, before, pose)
            self.grid, self._source = grid, (values, resolution, origin)
            if not self._holds(around) and (corners or self._is_near(around)):
                self.grid = SeenGrid(values, resolution, origin, *reading, around)
        if self.is_another_map:
            raise PrescaError(f"{OTHER_MAP} Bring that map back, or begin without the state.")
        assert self.grid is not None
        return self.grid.copy()

    def _is_the_same(self, occupancy: Any, *frame: Any) -> bool:
        return self._source[1:] == frame and np.array_equal(self._source[0], occupancy)

    def _holds(self, points: np.ndarray) -> bool:
        """With room around them for what may be presumed next."""
        assert self.grid is not None
        cells = self.grid.cells_of(points)
        return bool(self.grid.holds(cells - _ROOM).all() and self.grid.holds(cells + _ROOM).all())

    def _is_near(self, points: np.ndarray) -> bool:
        assert self.grid is not None
        return bool(self.grid.holds(self.grid.cells_of(points)).all())

    def _carry(self, old: SeenGrid, new: SeenGrid, before: Any, pose: Any) -> None:
        layers = [*self._marks.layers.values(), self.open_floor.layer]
        guesses = [registration.STILL]
        if before and pose:
            guesses += [
                registration.jump_between(before, after) for after in (pose, (*pose[:2], before[2]))
            ]
        tiles = {tile for layer in layers for tile in layer.tiles}
        motions = registration.motions_between(old, new, tiles, guesses)
        for layer in layers:
            layer.move(motions)

    def _check(self, grid: SeenGrid, saved: SeenGrid) -> bool:
        """Says whether it could tell. A map that shares too few walls with it may yet grow."""
        is_alike, was_another = registration.are_alike(saved, grid), self.is_another_map
        self.is_another_map = is_alike is False
        if is_alike:
            self._saved = None
            self._carry(saved, grid, None, None)
        return was_another or is_alike is not None

    def to_arrays(self) -> dict[str, Any]:
        arrays = {"open_floor": self.open_floor.layer.to_arrays()}
        if grid := self._saved or self.grid:
            values = (100 * grid.wall - ~(grid.wall | grid.free)).astype(np.int8)[::-1]
            origin = [*grid.metres([len(values) - 0.5, -0.5]), grid.yaw]
            arrays["map"] = {"values": values, "origin": np.array(origin)}
        return arrays

    def restore(self, arrays: Mapping[str, Any]) -> None:
        has_floor = "open_floor" in arrays
        self.open_floor.layer = Layer.from_arrays(arrays["open_floor"]) if has_floor else Layer()
        self.grid, self._source, self._saved, self.is_another_map = None, (), None, False
        if saved := arrays.get("map"):
            self._saved = SeenGrid(saved["values"], CELL_M, saved["origin"].tolist(), 100, False)
