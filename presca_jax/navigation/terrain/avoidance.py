"""Concepts become barriers and costs: classifiers mark the floor that the robot has seen."""

import dataclasses
import math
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
from presca_jax.navigation.planning.ground_costs import MARGIN_COST, in_the_way, price_of_a_cell
from presca_jax.navigation.sim.fields import TERRAIN_COST
from presca_jax.navigation.sim.laser import GroundCosts, JudgedFloor, RevealedMap

_AT_ONCE = 64
# A straight line between two clean cells can cut the corner of a third, so the robot crosses the
# margin of a mark cell by cell. A slight cost keeps it out of there, unless that is the only way.
_MARGIN_CELLS = 1.5


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class AvoidedTerrain:
    """The floors to keep off. Each classifier takes a `floor_view`."""

    classifiers: tuple[Classifier, ...]
    names: tuple[str, ...] = dataclasses.field(metadata={"static": True})
    if_possible: tuple[str, ...] = dataclasses.field(default=(), metadata={"static": True})
    """Those that may be crossed where there is no other way. For the rest, the robot stops."""
    prices: tuple[tuple[str, float], ...] = dataclasses.field(default=(), metadata={"static": True})
    """Those that it may cross anywhere, and the metres that each metre on them adds."""
    margins_m: tuple[tuple[str, float], ...] = dataclasses.field(
        default=(), metadata={"static": True}
    )
    """Those that take in all the floor within a distance of what their classifier marks."""

    @property
    def hard(self) -> tuple[str, ...]:
        return tuple(n for n in self.names if n not in (*self.if_possible, *dict(self.prices)))

    @property
    def margin_cells(self) -> int:
        """How far a mark can lie from the square that caused it."""
        return max((math.ceil(m / CELL_M) + BLOCK_CELLS for _, m in self.margins_m), default=0)

    def squares(self, floor: JudgedFloor, names: Collection[str]) -> Bool[Array, "rows/2 cols/2"]:
        """Those that are marked as any of these floors."""
        return floor.concepts & sum(1 << self.names.index(name) for name in names) > 0

    def __call__(self, view: UInt8[Array, "side side 3"]) -> UInt8[Array, ""]:
        """Bit i says whether concept i holds."""
        bits = (each(view).astype(jnp.uint8) << i for i, each in enumerate(self.classifiers))
        return sum(bits, jnp.uint8(0))


def unjudged(revealed: RevealedMap) -> RevealedMap:
    """The map of a robot that has a preference, and has yet to look at the floor."""
    none = jnp.zeros_like(revealed.seen)
    squares = none[::BLOCK_CELLS, ::BLOCK_CELLS]
    return revealed._replace(
        ground=GroundCosts(none.astype(jnp.int32), none, none),
        floor=JudgedFloor(squares, squares.astype(jnp.uint8), none),
    )


def judge_floor(
    revealed: RevealedMap, cells: UInt8[Array, "rows cols"], avoid: AvoidedTerrain
) -> RevealedMap:
    """Judges each square of floor that has come into sight since the last call."""
    assert revealed.floor is not None, "the episode must begin with the terrain to avoid"
    blocks = seen_blocks(cells, revealed.seen)
    is_floor, bordered = blocks < WALL, with_border(blocks)
    fresh = is_floor & ~revealed.floor.judged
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

    none = jnp.zeros_like(revealed.floor.concepts)
    concepts = lax.fori_loop(0, -(-up_to_row[-1] // _AT_ONCE), judge, none)
    for name, margin_m in avoid.margins_m:
        bit = jnp.uint8(1 << avoid.names.index(name))
        concepts |= bit * widened(concepts & bit > 0, margin_m / CELL_M / BLOCK_CELLS)
    concepts |= revealed.floor.concepts
    clean = in_cells(is_floor) & ~dilate(in_cells(concepts > 0), _MARGIN_CELLS)
    floor = JudgedFloor(is_floor, concepts, clean)
    # A margin counts only on floor that has been seen. The search for a route through the unknown
    # ends a little beyond that, and would take a wide margin for an endless one.
    seen = floor._replace(concepts=concepts * is_floor) if avoid.margins_m else floor

    def cells_of(names: Collection[str]) -> Array:
        return in_cells(avoid.squares(seen, names))

    marked = cells_of((*avoid.hard, *avoid.if_possible))
    costs = jnp.where(marked, TERRAIN_COST, dilate(marked, _MARGIN_CELLS) * jnp.int32(MARGIN_COST))
    for name, price in avoid.prices:
        costs += cells_of([name]) * jnp.int32(price_of_a_cell(price))
    ground = GroundCosts(costs, cells_of(avoid.hard), cells_of(dict(avoid.prices)))
    return revealed._replace(ground=ground, floor=floor)


def widened(mask: Bool[Array, "rows cols"], gap: float) -> Bool[Array, "rows cols"]:
    """The squares of which some part is less than `gap` squares from a square of the mask."""
    (rows, cols), reach = mask.shape, math.ceil(gap - 1e-6)
    place = jnp.arange(cols, dtype=jnp.int32)[None]
    left = place - lax.cummax(jnp.where(mask, place, -reach - 2), axis=1)
    right = lax.cummin(jnp.where(mask, place, cols + reach + 1), axis=1, reverse=True) - place
    across = jnp.maximum(jnp.minimum(left, right) - 1, 0) ** 2
    across = jnp.pad(across, ((reach, reach), (0, 0)), constant_values=reach**2)
    for down in range(-reach, reach + 1):
        room = math.ceil(gap**2 - max(abs(down) - 1, 0) ** 2 - 1e-6)
        mask |= across[reach + down : reach + down + rows] < room
    return mask


def floors_in_the_way(
    revealed: RevealedMap, avoid: AvoidedTerrain, at: np.ndarray, goal: np.ndarray
) -> tuple[str, ...]:
    """Which hard clauses are why the robot has no way to its goal: none, if walls are why."""
    assert revealed.floor is not None and revealed.ground is not None
    floor, forbidden = revealed.floor, np.asarray(revealed.ground.forbidden)
    floors = {name: marked_cells(floor, avoid.names.index(name)) & forbidden for name in avoid.hard}
    return in_the_way(floors, np.asarray(revealed.blocked), *np.round([at, goal]).astype(int))


def metres_on(floor: np.ndarray, path: np.ndarray) -> float:
    """How much of a path lies on the cells of a mask, sampled eight times a step."""
    steps = np.diff(path, axis=0)
    points = path[:-1, None] + steps[:, None] * ((np.arange(8) + 0.5) / 8)[:, None]
    on_it = floor[*np.round(points).astype(int).T].mean(axis=0)
    return float(on_it @ np.linalg.norm(steps, axis=1)) * CELL_M


def marked_cells(floor: JudgedFloor, bit: int) -> np.ndarray:
    return np.asarray(in_cells(np.asarray(floor.concepts) >> bit & 1 == 1))


def spoken(name: str) -> str:
    """`on_wet_floor` is avoided as "wet floor"."""
    return name.removeprefix("on_").replace("_", " ")
