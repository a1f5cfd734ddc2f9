"""Notices that only a gap too narrow for the robot leads on, and bounds the search for another."""

import math
from typing import NamedTuple

import numpy as np

from presca_jax.navigation.maps.world import dilate
from presca_jax.navigation.onboard.areas import points_of
from presca_jax.navigation.onboard.keep_off import ground_costs
from presca_jax.navigation.onboard.occupancy import Point
from presca_jax.navigation.onboard.task import Task
from presca_jax.navigation.planning.ground_costs import barrier, region_of
from presca_jax.robot.guidance import as_point

_EVERY_M, _NEARER_CELLS, _PAST_CELLS = 1.5, 10, 20


class _Gap(NamedTuple):
    place: Point
    left: float  # the cells from the best floor behind it to the goal


class GapWatch:
    """Every room that it has not seen might have another door, so a search could go on and on."""

    def __init__(self, search_m: float) -> None:
        self._search_m, self._searched_m = search_m, 0.0
        self._at: Point | None = None
        self._gap: _Gap | None = None

    def report(self, task: Task) -> tuple[str, bool]:
        """A sentence, if such a gap is the best way on; and whether it has searched enough."""
        moved_m = math.dist(self._at or task.here, task.here)
        if self._at is None or moved_m >= _EVERY_M or self._searched_m >= self._search_m:
            self._at, self._gap = task.here, _narrow_gap(task, self._gap)
            self._searched_m = self._searched_m + moved_m if self._gap else 0.0
        if not self._gap:
            return "", False
        said = "The gap at {:.1f}, {:.1f} is too narrow for it".format(*self._gap.place)
        if self._searched_m < self._search_m:
            return f"{said}, so it is looking for another way.", False
        return f"{said}, and {self._searched_m:.0f} m of search found no other way.", True


def _narrow_gap(task: Task, earlier: _Gap | None) -> _Gap | None:
    """Where a point could pass the forbidden ground, to known floor that is nearer to the goal than
    any that the robot can reach. Marks flicker, so an `earlier` one stands until the robot can get
    well nearer to the goal than that led."""
    grid, clearance_m = task.grid, task.clearances_m[0]
    shut = grid.blocked(clearance_m) | ~grid.free
    forbidden = np.asarray(ground_costs(grid, task.avoided, clearance_m)[0].forbidden)
    if not len(starts := grid.footholds(task.here, shut | forbidden)):
        return earlier
    own, bare = (
        region_of(shut | forbidden, starts[0]),
        barrier(grid.painted(points_of(task.forbidden))),
    )
    tight = region_of(grid.blocked(task.clearances_m[-1]) | ~grid.free | bare, starts[0])
    beyond, goal = np.argwhere(tight & ~(own | shut | forbidden)), grid.cells_of(task.goal)
    theirs, ours = (np.hypot(*(cells - goal).T) for cells in (beyond, np.argwhere(own)))
    earlier = earlier if earlier and ours.min() > earlier.left - _PAST_CELLS else None
    if theirs.min(initial=np.inf) + _NEARER_CELLS > ours.min():
        return earlier
    far_side = region_of(~tight | own, beyond[theirs.argmin()])
    mouth = np.argwhere(far_side & dilate(own, 1.5) & dilate(forbidden, 1.5))
    if not len(mouth):
        return earlier
    nearest = mouth[np.hypot(*(mouth - beyond[theirs.argmin()]).T).argmin()]
    return _Gap(as_point(grid.metres(nearest)), float(theirs.min()))
