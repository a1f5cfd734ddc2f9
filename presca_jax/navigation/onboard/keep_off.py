"""The cells that ground to avoid closes, and the passages that are opened through them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from presca_jax.navigation.maps.world import CELL_M, disc
from presca_jax.navigation.onboard.areas import Area
from presca_jax.navigation.onboard.occupancy import SeenGrid, grown, without_slivers

_MARGIN_M = 0.1  # between the robot's body and the marks, where there is room
_LEAST_GAP = 1.5  # the cells between its middle and the marks, in a narrow place
_BEYOND_KNOWN = 4  # cells
_ON_MARKS, _IN_THE_MARGIN = 1e6, 4.0  # the cost of a cell, where a clean one costs 1


class Avoided(NamedTuple):
    name: str
    area: Area
    is_hard: bool


class KeepOff:
    """The ground to avoid on one grid.

    It is closed only within the box around what is known. The search for a route through the
    unknown ends a little outside that box, and would take a longer zone for an endless one.
    """

    def __init__(self, grid: SeenGrid, avoided: Sequence[Avoided], clearance_m: float) -> None:
        self._grid, self._avoided, self._box = grid, avoided, grid.known_box(_BEYOND_KNOWN)
        self._painted = [self._cells_of(each.area) for each in avoided]
        self.marked, hard = np.zeros_like(grid.wall), np.zeros_like(grid.wall)
        for each, painted in zip(avoided, self._painted, strict=True):
            self.marked |= painted
            hard |= painted & each.is_hard
        self.forbidden = self._around(hard, _LEAST_GAP)
        radii = np.arange(max((clearance_m + _MARGIN_M) / CELL_M, _LEAST_GAP), 0.9, -0.5)
        self._depth = sum(
            (self._around(self.marked, r) for r in radii), np.zeros_like(hard, np.int8)
        )

    def closed(self, blocked: np.ndarray) -> np.ndarray:
        """The marks and a margin, but for the farthest line from them in a gap that it would close.

        Brushing past them there is better than a search of the whole building.
        """
        room = np.where(blocked, np.int8(-128), -self._depth)
        ridge = np.zeros_like(blocked)
        for axis in (0, 1):
            before, after = np.roll(room, 1, axis), np.roll(room, -1, axis)
            ridge |= (room >= np.maximum(before, after)) & (room > np.minimum(before, after))
        margin, too_near = self._depth > 0, self._around(self.marked, _LEAST_GAP)
        return margin & (too_near | ~grown(ridge & margin & ~too_near, 1))

    def way_out(self, start: np.ndarray, shut: np.ndarray, is_out: np.ndarray) -> np.ndarray:
        """The cells up to one that `is_out`, with the least of the marks on the way; or none."""
        reach = 16
        while True:
            first = np.maximum(start - reach, 0)
            window = tuple(map(slice, first, start + reach + 1))
            way = _cheapest(self._costs(shut, window), start - first, is_out[window]) + first
            if 0 < len(way) <= reach or reach > max(shut.shape):
                return way
            reach = len(way) or 2 * reach

    def way_across(self, start: np.ndarray, end: np.ndarray, shut: np.ndarray) -> np.ndarray:
        """The cells of the way that has the least of the marks on it, and then of their margin."""
        is_end = np.zeros_like(shut)
        is_end[*end.clip(0, np.subtract(shut.shape, 1))] = True
        return _cheapest(self._costs(shut, (slice(None),) * 2), start, is_end)

    def in_the_way(self, start: np.ndarray, end: np.ndarray, blocked: np.ndarray) -> list[str]:
        """The hard names that each cut `start` off from `end` or, failing one, that hem it in."""
        walled: dict[str, np.ndarray] = {}
        for each, painted in zip(self._avoided, self._painted, strict=True):
            if each.is_hard:
                walled[each.name] = self._around(painted, _LEAST_GAP) | walled.get(each.name, False)

        def without(name: str) -> np.ndarray:
            return np.logical_or.reduce([blocked, *(m for n, m in walled.items() if n != name)])

        alone = [name for name in walled if is_joined(without(name), start, end)]
        around = grown(region_of(blocked | self.forbidden, start), 1.5)
        return alone or [name for name, cells in walled.items() if (cells & around).any()]

    def _cells_of(self, area: Area) -> np.ndarray:
        return without_slivers(self._grid.painted(area.points))  # a turned grid leaves holes

    def _around(self, mask: np.ndarray, radius: float) -> np.ndarray:
        return grown(mask, radius) & self._box

    def _costs(self, shut: np.ndarray, window: tuple[slice, ...]) -> np.ndarray:
        beside = 1 + _IN_THE_MARGIN * self._depth[window].astype(float) ** 2
        on_marks = self.marked[window] & self._box[window]
        return np.where(shut[window], np.inf, np.where(on_marks, _ON_MARKS, beside))


def region_of(shut: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """The cells that can be reached from this one, which counts as open."""
    from scipy import ndimage

    is_open = ~shut
    is_open[*cell] = True
    labels = ndimage.label(is_open, np.ones((3, 3)))[0]
    return labels == labels[*cell]


def is_joined(shut: np.ndarray, start: np.ndarray, end: np.ndarray) -> bool:
    """An end beyond the grid is reached from the grid's edge."""
    return bool(region_of(shut, start)[*end.clip(0, np.subtract(shut.shape, 1))])


def _cheapest(costs: np.ndarray, start: np.ndarray, is_end: np.ndarray) -> np.ndarray:
    """The cells from `start` to the cheapest end. `costs` are for a cell's length, or infinite."""
    from scipy import sparse

    padded = np.pad(costs, 1, constant_values=np.inf)
    flat, width = padded.ravel(), padded.shape[1]
    steps, cells = disc(1.5)[5:], np.flatnonzero(np.isfinite(flat))
    onward = cells[:, None] + steps @ (width, 1)
    weights = (flat[cells, None] + flat[onward]) * np.hypot(*steps.T)
    is_link = np.isfinite(weights)
    links = cells.repeat(is_link.sum(axis=1)), onward[is_link]
    graph = sparse.csr_array((weights[is_link], links), shape=(len(flat),) * 2)
    total, before = sparse.csgraph.dijkstra(graph, False, (start + 1) @ (width, 1), True)
    total[~np.pad(is_end, 1).ravel()] = np.inf
    way = [int(total.argmin())] if np.isfinite(total.min()) else []
    while way and before[way[-1]] >= 0:
        way.append(before[way[-1]])
    return np.stack(np.divmod(np.array(way[::-1], int), width), axis=1) - 1
