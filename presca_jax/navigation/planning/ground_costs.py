"""Ground that a hard clause forbids: how it is closed, left, and named as the cause of a stop.

Ground that is only costly needs nothing here: the distance fields charge for it.
"""

import functools
from collections.abc import Collection, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from presca_jax.navigation.maps.world import AnyArray
from presca_jax.navigation.sim import fields
from presca_jax.navigation.sim.fields import STRAIGHT
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.nn import lanes

MARGIN_COST = 2 * STRAIGHT
"""Keeps the robot out of a cell next to ground to avoid, unless the way round is far longer."""
# Floor is judged by squares of two cells, so ways off it that differ by no more are equally short.
_WAY_OFF_SLACK = 2 * STRAIGHT


def price_of_a_cell(price: float) -> int:
    """For ground on which each metre counts as `price` metres more."""
    return round(price * STRAIGHT)


def barrier(floor: AnyArray) -> AnyArray:
    """The floor, and the cells by which a route could slip between two squares' corners."""
    arrays: Any = floor.__array_namespace__()
    padded, (rows, cols) = arrays.pad(floor, 1), floor.shape
    for row, col in ((0, 0), (0, 2), (2, 0), (2, 2)):
        down, across = slice(row, row + rows), slice(col, col + cols)
        floor = floor | (padded[down, 1:-1] & padded[1:-1, across] & ~padded[down, across])
    return floor


def forbid(
    revealed: RevealedMap, at: Int[Array, "2"], goal: Int[Array, "2"], needed: lanes.Flag = True
) -> RevealedMap:
    """Closes the gaps in the forbidden ground. A robot on it may take only the nearest ways off."""
    assert revealed.ground is not None
    floor = revealed.ground.forbidden
    closed, is_on_it = barrier(floor), needed & floor[at[0], at[1]]

    def but_for_the_way_off() -> Array:
        field = fields.distance_field(revealed.seen & ~revealed.blocked, at, needed=is_on_it)
        nearest = jnp.min(field, initial=fields.far(), where=~floor)
        return closed & (field - _WAY_OFF_SLACK > nearest)

    forbidden = lanes.when(is_on_it, but_for_the_way_off, closed)
    forbidden = forbidden.at[goal[0], goal[1]].set(floor[goal[0], goal[1]])
    return revealed._replace(ground=revealed.ground._replace(forbidden=forbidden))


def way_off(
    forbidden: Bool[Array, "rows cols"], from_robot: Int[Array, "rows cols"]
) -> tuple[Int[Array, "2"], Bool[Array, ""]]:
    """The nearest cell off the forbidden ground, and whether the robot has to drive there."""
    field = jnp.where(forbidden, fields.far(), from_robot)
    cell = jnp.stack(jnp.unravel_index(jnp.argmin(field), field.shape)).astype(jnp.int32)
    return cell, (field.min() > 0) & (field.min() < fields.far())


def in_the_way(
    forbidden: Mapping[str, np.ndarray], blocked: np.ndarray, start: np.ndarray, goal: np.ndarray
) -> tuple[str, ...]:
    """The names of the ground that cuts `start` off from the goal: none, if walls do."""
    goal = goal.clip(0, np.subtract(blocked.shape, 1))

    def has_a_way(crossing: Collection[str]) -> bool:
        kept = (cells for name, cells in forbidden.items() if name not in crossing)
        closed = barrier(functools.reduce(np.logical_or, kept, np.zeros_like(blocked)))
        return is_joined(blocked | closed, start, goal)

    needed = [name for name, cells in forbidden.items() if cells.any()]
    if not needed or not has_a_way(needed):
        return ()
    if under_the_goal := [name for name in needed if forbidden[name][*goal]]:
        return tuple(under_the_goal)
    if each_enough := [name for name in needed if has_a_way([name])]:
        return tuple(each_enough)
    for name in list(needed):
        if has_a_way(fewer := [other for other in needed if other != name]):
            needed = fewer
    return tuple(needed)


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
