"""From zones and camera marks to the ground costs that a decision hears."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from presca_jax.navigation.maps.world import CELL_M, dilate, without_slivers
from presca_jax.navigation.onboard.areas import Area, points_of
from presca_jax.navigation.onboard.occupancy import SeenGrid
from presca_jax.navigation.planning.ground_costs import MARGIN_COST, price_of_a_cell
from presca_jax.navigation.planning.windows import known_box
from presca_jax.navigation.sim.laser import GroundCosts
from presca_jax.navigation.sim.steps import TERRAIN_COST

_MARGIN_M = 0.1  # between the robot's body and the ground to avoid, where there is room
_LEAST_GAP = 1.5  # the cells between its middle and forbidden ground, in a narrow place
_BEYOND_KNOWN = 4  # cells


class Avoided(NamedTuple):
    name: str
    area: Area
    is_hard: bool
    price: float | None = None  # the metres that each metre on it adds, for `at cost`
    body_m: float = 0.0  # the radius that a hard clause keeps off it, even in a narrow place


def _by_kind(avoided: Sequence[Avoided]) -> dict[tuple[str, bool, float | None, float], list[Area]]:
    kinds = collections.defaultdict(list)
    for name, area, is_hard, price, body_m in avoided:
        kinds[name, is_hard, price, body_m].append(area)
    return kinds


def ground_costs(
    grid: SeenGrid, avoided: Sequence[Avoided], clearance_m: float
) -> tuple[GroundCosts, dict[str, np.ndarray]]:
    """The costs on this grid, and the cells that each hard name forbids.

    They hold only within the box around what is known. The search for a route through the
    unknown ends a little outside that box, and would take a longer zone for an endless one.
    """
    box, marked, shunned, forbidden, priced = np.zeros((5, *grid.wall.shape), bool)
    first, last = known_box(grid.free | grid.wall)
    box[*map(slice, np.maximum(first - _BEYOND_KNOWN, 0), last + _BEYOND_KNOWN + 1)] = True
    by_name: dict[str, np.ndarray] = {}
    prices: dict[str, np.ndarray] = {}
    for (name, is_hard, price, body_m), areas in _by_kind(avoided).items():
        cells = without_slivers(grid.painted(points_of(areas)))  # a turned grid leaves holes
        if price is not None:
            whole = price_of_a_cell(price)  # a little of it keeps a way round from cutting corners
            due = np.where(cells, whole, dilate(cells, _LEAST_GAP) * min(whole // 4, MARGIN_COST))
            prices[name] = np.maximum(due, prices.get(name, 0))
            priced |= cells
            continue
        marked |= cells
        shunned |= dilate(cells, 1) if body_m else cells  # a camera's edges are less sure
        if is_hard:
            by_name[name] = (
                dilate(cells, max(body_m / CELL_M + 0.49, _LEAST_GAP)) & box
            ) | by_name.get(name, False)
            forbidden |= by_name[name]
    # The margin costs more toward its inside, so the robot keeps to the middle of a narrow gap.
    radii = np.arange(max((clearance_m + _MARGIN_M) / CELL_M, _LEAST_GAP), 0.9, -0.5)
    depth = sum((dilate(shunned, radius) for radius in radii), np.zeros(box.shape, np.int8))
    costs = np.where(marked, np.int32(TERRAIN_COST), np.int32(MARGIN_COST) * depth)
    paid = sum(prices.values(), np.zeros(box.shape, int)).astype(np.int32)
    return GroundCosts((costs + paid) * box, forbidden, priced & box), by_name
