"""Deciding on a window around what the robot has seen.

A decision then costs as much on a vast map as on a small one, and maps of every size share a few
compiled programs. It is the decision that the whole map would give.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from presca_jax.navigation.planning.beliefs import Beliefs
from presca_jax.navigation.planning.correction import Opening, OpeningMask
from presca_jax.navigation.planning.decision import Commitment, Decision, decide
from presca_jax.navigation.planning.ordering import Distances
from presca_jax.navigation.planning.planners import Planner
from presca_jax.navigation.planning.prior import Prior
from presca_jax.navigation.planning.subgoals import MARGIN_CELLS, PERIOD_CELLS
from presca_jax.navigation.sim import fields
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.nn.programs import program

_WHOLE_UP_TO = 384  # a map with no longer side is its own window
_SIDES = (512, 1024, 2048, 4096)


class Window(NamedTuple):
    """It may overhang the map on any side."""

    corner: np.ndarray
    shape: tuple[int, int]

    def crop(self, grid: Any, beyond: int = 0, shrink: int = 1) -> Any:
        """`shrink` is how many of the map's cells one of this grid's spans."""
        corner, shape = self.corner // shrink, tuple(side // shrink for side in self.shape)
        if shape == grid.shape and not corner.any():
            return grid
        first, last = np.clip([corner, corner + shape], 0, grid.shape)
        part = np.full(shape, beyond, grid.dtype)
        inside = np.asarray(grid)[*map(slice, first, last)]
        part[*map(slice, first - corner, last - corner)] = inside
        return part

    def crop_revealed(self, revealed: RevealedMap, *, ends_with_map: bool = True) -> RevealedMap:
        """What lies off the map is blocked if the world `ends_with_map`, and else just unknown."""

        def crop(grid: Any) -> Any:
            return self.crop(grid, shrink=len(revealed.seen) // len(grid))

        blocked = self.crop(revealed.blocked, ends_with_map)
        return RevealedMap(crop(revealed.seen), blocked, *jax.tree.map(crop, revealed[2:]))

    def mask_of(self, opening: Opening | None) -> OpeningMask:
        cells, seen_from, is_crossed = opening or (np.zeros((0, 2), int), self.corner, False)
        mask, cells = np.zeros(self.shape, bool), cells - self.corner
        mask[*cells[((cells >= 0) & (cells < self.shape)).all(axis=1)].T] = True
        seen_from = np.clip(seen_from - self.corner, 0, np.subtract(self.shape, 1))
        return OpeningMask(mask, seen_from.astype(np.int32), np.bool_(is_crossed))  # type: ignore[arg-type]


def known_box(seen: Any, *places: Any) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last corner of the box around the seen cells and these places."""
    seen, more = np.asarray(seen), np.array(places, int).reshape(-1, 2)
    spans = [np.append(np.flatnonzero(seen.any(axis=1 - axis)), more[:, axis]) for axis in (0, 1)]
    return np.array([span.min() for span in spans]), np.array([span.max() for span in spans])


def window_around(
    first: np.ndarray,
    last: np.ndarray,
    shape_for: Callable[[np.ndarray], tuple[int, int]],
    middle: np.ndarray | int = 0,
) -> Window:
    """One that holds these corners' box. `shape_for` is told the rows and columns that this takes.

    If it gives fewer, the window holds the part of the box around `middle`.
    """
    first, last = (first - MARGIN_CELLS) // PERIOD_CELLS * PERIOD_CELLS, last + MARGIN_CELLS + 1
    shape = shape_for(last - first)
    latest = np.maximum(last - shape + PERIOD_CELLS - 1, first)
    corner = np.clip(middle - np.array(shape) // 2, first, latest) // PERIOD_CELLS * PERIOD_CELLS
    return Window(corner.astype(np.int32), shape)


def window_on_map(first: np.ndarray, last: np.ndarray, shape: tuple[int, ...]) -> Window:
    """The smallest that holds these corners' box, as far as it lies on a map of this shape."""
    if max(shape) <= _WHOLE_UP_TO:
        return Window(np.zeros(2, np.int32), (shape[0], shape[1]))

    def smallest(needed: np.ndarray) -> tuple[int, int]:
        rows, cols = (next(side for side in _SIDES if side >= each) for each in needed)
        return rows, cols

    inner = np.maximum(first, MARGIN_CELLS), np.minimum(last, np.subtract(shape, MARGIN_CELLS + 1))
    corner, sides = window_around(*inner, smallest)
    return Window(np.clip(np.subtract(shape, sides), 0, corner).astype(np.int32), sides)


def whole(shape: tuple[int, ...]) -> Window:
    return window_on_map(np.zeros(2, int), np.array(shape), shape)


@program()
def distances_in_window(
    beliefs: Beliefs, which: Int[Array, " n"], from_robot: Array, corner: Int[Array, "2"]
) -> Distances:
    """Among these slots of a decision that `decide_in_window` made."""
    return beliefs.shifted(-corner).distances(which, fields.halve(from_robot < fields.far()))


@program()
def decide_in_window(
    corner: Int[Array, "2"],
    planner: Planner,
    revealed: RevealedMap,
    position: Float[Array, "2"],
    goal: Int[Array, "2"],
    commitment: Commitment,
    opening: OpeningMask | None,
    prior: Prior | None = None,
) -> Decision:
    """`decide`, where grids are the window's, and places are the map's, given and returned."""
    commitment = commitment._replace(beliefs=commitment.beliefs.shifted(-corner))
    places = position - corner, goal - corner
    found = decide(planner, revealed, *places, commitment, opening, prior=prior)
    routes = found.routes
    return found._replace(
        routes=routes and routes._replace(obstacle=routes.obstacle + corner[None]),
        beliefs=found.beliefs.shifted(corner),
        route=found.route._replace(cells=found.route.cells + corner[None]),
        frontier_cells=found.frontier_cells + corner[None],
    )
