"""Floor that a mapper leaves unknown because it is open.

In slam_toolbox a beam with no return clears nothing, so the middle of a hall stays unknown to a
short laser, and no frontier there ever opens. But a wall close ahead would have given returns. So
once the robot has faced unknown ground close by for a while, it takes that as free.
"""

import math
from collections.abc import Sequence

import numpy as np

from presca_jax.navigation.maps.world import CELL_M, disc
from presca_jax.navigation.onboard.layers import Layer, squares_of
from presca_jax.navigation.onboard.occupancy import SeenGrid

_REACH_M = 1.2
"""So near, one scan puts the three beams into a wall's cell that slam_toolbox waits for."""
_STAYED_M, _LOOKS, _UNKNOWN_SHARE, _BORNE_OUT_M = 0.8, 3, 0.15, 0.5
_FIRST_CELLS = 600
_AROUND = disc(_REACH_M / CELL_M)


class OpenFloor:
    def __init__(self, wait_s: float, farthest_m: float) -> None:
        self.layer, self._wait_s, self._farthest_m = Layer(), wait_s, farthest_m
        self._known, self._gained_at = -1, (0.0, 0.0)
        self.is_usual = False
        """Once it has driven over such floor, it knows its mapper, and waits no more."""
        self._at, self._since, self._looks = (math.inf, math.inf), math.inf, 0
        self._faced = np.zeros((0, 2))
        self._first: Sequence[float] | None = None

    def add_to(self, grid: SeenGrid, pose: Sequence[float], now: float, is_lost: bool) -> None:
        """`is_lost` says that the pose is not in free space, so that it waits thrice as long."""
        squares = squares_of(np.array(pose[:2])) + _AROUND
        points = (squares + 0.5) * CELL_M
        offsets, cells = points - pose[:2], grid.cells_of(points)
        ahead = offsets @ [math.cos(pose[2]), math.sin(pose[2])]
        is_seen = grid.visible(grid.cells_of(pose[:2]), cells) & (ahead > -2 * CELL_M)
        is_unknown, in_front = ~grid.read(grid.free, cells), ahead > 0.5 * np.hypot(*offsets.T)
        is_facing_it = (is_seen & is_unknown)[in_front].mean() > _UNKNOWN_SHARE
        # A mapper that does clear open floor will have done so by the second look.
        is_still_unknown = ~grid.read(grid.free, grid.cells_of(self._faced))
        if (
            math.dist(pose[:2], self._at) > _STAYED_M
            or is_still_unknown.sum() <= len(self._faced) / 2
        ):
            self._faced = points[is_seen & is_unknown & in_front & is_facing_it]
            self._at, self._since, self._looks = (pose[0], pose[1]), now, 0
        self._looks += is_facing_it
        if self._first and math.dist(self._first, pose[:2]) > _BORNE_OUT_M:
            self.is_usual |= bool(self.layer.read(squares_of(np.array(pose[:2]))) and is_facing_it)
        has_waited = now - self._since >= self._wait_s * (1 + 2 * is_lost)
        has_waited = has_waited and is_facing_it and self._looks >= _LOOKS
        if (known := int(np.count_nonzero(grid.free))) != self._known:
            self._known, self._gained_at = known, (pose[0], pose[1])
        is_due = has_waited or self.is_usual
        # In a map of some size, a pose that lies on nothing is a fault of the localiser.
        is_due &= not is_lost or known < _FIRST_CELLS or self._reaches(pose)
        if is_due and math.dist(pose[:2], self._gained_at) < self._farthest_m:
            self._first = self._first or pose[:2]
            found = squares[is_seen & is_unknown]
            self.layer.write(found, np.ones(len(found)))
        for area in self.layer.areas:
            grid.presume_free(area.points)

    def _reaches(self, pose: Sequence[float]) -> bool:
        return bool(self.layer.read(squares_of(np.array(pose[:2])) + _AROUND).any())
