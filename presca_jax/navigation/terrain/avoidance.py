"""Concepts become barriers and costs: classifiers mark the floor that the robot has seen."""

import dataclasses
from collections.abc import Collection

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, UInt8

from presca_jax.concepts.concept import Classifier
from presca_jax.navigation.maps.floor_view import (
    BLOCK_CELLS,
    floor_view,
    in_cells,
    seen_blocks,
    with_border,
)
from presca_jax.navigation.maps.world import CELL_M, WALL, dilate
from presca_jax.navigation.sim import fields
from presca_jax.navigation.sim.fields import STRAIGHT, TERRAIN_COST
from presca_jax.navigation.sim.laser import Marks, RevealedMap
from presca_jax.nn import lanes

_AT_ONCE = 64
# A straight line between two clean cells can cut the corner of a third, so the robot crosses the
# margin of a mark cell by cell. A slight cost keeps it out of there, unless that is the only way.
_MARGIN_CELLS, _MARGIN_COST = 1.5, 2 * STRAIGHT
# Floor is judged by squares, so ways off it that differ by no more than one are equally short.
_WAY_OFF_SLACK = BLOCK_CELLS * STRAIGHT


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class AvoidedTerrain:
    """The floors to keep off. Each classifier takes a `floor_view`."""

    classifiers: tuple[Classifier, ...]
    names: tuple[str, ...] = dataclasses.field(metadata={"static": True})
    if_possible: tuple[str, ...] = dataclasses.field(default=(), metadata={"static": True})
    """Those that may be crossed where there is no other way. For the rest, the robot stops."""

    @property
    def hard(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name not in self.if_possible)

    def squares(self, marks: Marks, names: Collection[str]) -> Bool[Array, "rows/2 cols/2"]:
        """Those that are marked as any of these floors."""
        return marks.concepts & sum(1 << self.names.index(name) for name in names) > 0

    def __call__(self, view: UInt8[Array, "side side 3"]) -> UInt8[Array, ""]:
        """Bit i says whether concept i holds."""
        bits = (each(view).astype(jnp.uint8) << i for i, each in enumerate(self.classifiers))
        return sum(bits, jnp.uint8(0))


def no_marks(shape: tuple[int, ...]) -> Marks:
    blocks = tuple(side // BLOCK_CELLS for side in shape)
    terrain_costs, clean = jnp.zeros(shape, jnp.int32), jnp.zeros(shape, bool)
    judged, concepts = jnp.zeros(blocks, bool), jnp.zeros(blocks, jnp.uint8)
    return Marks(judged, concepts, terrain_costs, clean, forbidden=jnp.zeros(shape, bool))


def mark(
    revealed: RevealedMap, cells: UInt8[Array, "rows cols"], avoid: AvoidedTerrain
) -> RevealedMap:
    """Judges each square of floor that has come into sight since the last call."""
    assert revealed.marks is not None, "the episode must begin with the terrain to avoid"
    blocks = seen_blocks(cells, revealed.seen)
    is_floor, bordered = blocks < WALL, with_border(blocks)
    fresh = is_floor & ~revealed.marks.judged
    up_to_row = jnp.cumsum(fresh.sum(axis=1))

    def nth_fresh(n: Int[Array, ""]) -> Int[Array, "2"]:
        row = jnp.sum(up_to_row <= n)
        later = jnp.cumsum(fresh[row, ::-1])[::-1]
        return jnp.stack([row, jnp.sum(later >= up_to_row[row] - n) - 1])

    def judge(turn: Array, concepts: Array) -> Array:
        places = jax.vmap(nth_fresh)(
            jnp.minimum(turn * _AT_ONCE + jnp.arange(_AT_ONCE), up_to_row[-1] - 1)
        )
        found = jax.vmap(lambda place: avoid(floor_view(bordered, place)))(places)
        return concepts.at[places[:, 0], places[:, 1]].set(found)

    concepts = lax.fori_loop(0, -(-up_to_row[-1] // _AT_ONCE), judge, revealed.marks.concepts)
    marked = in_cells(concepts > 0)
    near = dilate(marked, _MARGIN_CELLS)
    terrain_costs = jnp.where(marked, TERRAIN_COST, near * jnp.int32(_MARGIN_COST))
    clean = in_cells(is_floor) & ~near
    marks = Marks(is_floor, concepts, terrain_costs, clean, revealed.marks.forbidden)
    return revealed._replace(marks=marks)


def barrier(floor: Bool[Array, "rows cols"]) -> Bool[Array, "rows cols"]:
    """The floor, and the cells by which a route could slip between two squares' corners."""
    padded, (rows, cols) = jnp.pad(floor, 1), floor.shape
    for row, col in ((0, 0), (0, 2), (2, 0), (2, 2)):
        down, across = slice(row, row + rows), slice(col, col + cols)
        floor |= padded[down, 1:-1] & padded[1:-1, across] & ~padded[down, across]
    return floor


def forbid(
    revealed: RevealedMap,
    avoid: AvoidedTerrain,
    at: Int[Array, "2"],
    goal: Int[Array, "2"],
    needed: lanes.Flag = True,
) -> RevealedMap:
    """Closes the floors of the hard clauses. A robot on one may take only the nearest ways off."""
    assert revealed.marks is not None
    floor = in_cells(avoid.squares(revealed.marks, avoid.hard))
    closed, is_on_it = barrier(floor), needed & floor[at[0], at[1]]

    def but_for_the_way_off() -> Array:
        field = fields.distance_field(revealed.seen & ~revealed.blocked, at, needed=is_on_it)
        nearest = jnp.min(field, initial=fields.far(), where=~floor)
        return closed & (field - _WAY_OFF_SLACK > nearest)

    forbidden = lanes.when(is_on_it, but_for_the_way_off, closed)
    forbidden = forbidden.at[goal[0], goal[1]].set(floor[goal[0], goal[1]])
    return revealed._replace(marks=revealed.marks._replace(forbidden=forbidden))


def way_off(
    marks: Marks, avoid: AvoidedTerrain, from_robot: Int[Array, "rows cols"]
) -> tuple[Int[Array, "2"], Bool[Array, ""]]:
    """The nearest cell off the floors of the hard clauses, and whether it has to drive there."""
    field = jnp.where(in_cells(avoid.squares(marks, avoid.hard)), fields.far(), from_robot)
    cell = jnp.stack(jnp.unravel_index(jnp.argmin(field), field.shape)).astype(jnp.int32)
    return cell, (field.min() > 0) & (field.min() < fields.far())


def floors_in_the_way(
    revealed: RevealedMap, avoid: AvoidedTerrain, at: np.ndarray, goal: np.ndarray
) -> tuple[str, ...]:
    """Which hard clauses are why the robot has no way to its goal: none, if walls are why."""
    from scipy import ndimage

    marks, is_free = revealed.marks, ~np.asarray(revealed.blocked)
    assert marks is not None
    ends = np.round([at, goal]).astype(int).T
    floors = {name: marked_cells(marks, avoid.names.index(name)) for name in avoid.hard}

    def has_a_way(crossing: Collection[str]) -> bool:
        kept = np.asarray(barrier(in_cells(avoid.squares(marks, floors.keys() - crossing))))
        is_open = is_free & ~(kept & np.asarray(marks.forbidden))
        is_open[*ends[:, 0]] = True
        here, there = ndimage.label(is_open, np.ones((3, 3)))[0][*ends]
        return bool(here == there)

    needed = [name for name, floor in floors.items() if floor.any()]
    if not needed or not has_a_way(needed):
        return ()
    if under_the_goal := [name for name in needed if floors[name][*ends[:, 1]]]:
        return tuple(under_the_goal)
    if each_enough := [name for name in needed if has_a_way([name])]:
        return tuple(each_enough)
    for name in list(needed):
        if has_a_way(fewer := [other for other in needed if other != name]):
            needed = fewer
    return tuple(needed)


def metres_on(floor: np.ndarray, path: np.ndarray) -> float:
    """How much of a path lies on the cells of a mask, sampled eight times a step."""
    steps = np.diff(path, axis=0)
    points = path[:-1, None] + steps[:, None] * ((np.arange(8) + 0.5) / 8)[:, None]
    on_it = floor[*np.round(points).astype(int).T].mean(axis=0)
    return float(on_it @ np.linalg.norm(steps, axis=1)) * CELL_M


def marked_cells(marks: Marks, bit: int) -> np.ndarray:
    return np.asarray(in_cells(np.asarray(marks.concepts) >> bit & 1 == 1))


def spoken(name: str) -> str:
    """`on_wet_floor` is avoided as "wet floor"."""
    return name.removeprefix("on_").replace("_", " ")
