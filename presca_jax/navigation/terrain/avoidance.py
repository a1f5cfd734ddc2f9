"""Concepts become costs: classifiers mark the floor that the robot has seen."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int, UInt8

from presca_jax.concepts.concept import Classifier
from presca_jax.navigation.maps.floor_view import (
    BLOCK_CELLS,
    floor_view,
    in_cells,
    seen_blocks,
    with_border,
)
from presca_jax.navigation.maps.world import CELL_M, WALL, dilate
from presca_jax.navigation.sim.fields import STRAIGHT, TERRAIN_COST
from presca_jax.navigation.sim.laser import Marks, RevealedMap

_AT_ONCE = 64
# A straight line between two clean cells can cut the corner of a third, so the robot crosses the
# margin of a mark cell by cell. A slight cost keeps it out of there, unless that is the only way.
_MARGIN_CELLS, _MARGIN_COST = 1.5, 2 * STRAIGHT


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

    def __call__(self, view: UInt8[Array, "side side 3"]) -> UInt8[Array, ""]:
        """Bit i says whether concept i holds."""
        bits = (each(view).astype(jnp.uint8) << i for i, each in enumerate(self.classifiers))
        return sum(bits, jnp.uint8(0))


def no_marks(shape: tuple[int, ...]) -> Marks:
    blocks = tuple(side // BLOCK_CELLS for side in shape)
    terrain_costs, clean = jnp.zeros(shape, jnp.int32), jnp.zeros(shape, bool)
    return Marks(jnp.zeros(blocks, bool), jnp.zeros(blocks, jnp.uint8), terrain_costs, clean)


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
    return revealed._replace(
        marks=Marks(is_floor, concepts, terrain_costs, in_cells(is_floor) & ~near)
    )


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
