"""The floor as the robot has seen it, drawn from above around one place.

The camera cannot see the floor beneath the robot, and a floor far away covers few of its pixels.
Laid out flat, every place looks the same from near and far, so one classifier judges them all.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, UInt8

from presca_jax.navigation.maps.world import COLOURS, UNSEEN, AnyArray

BLOCK_CELLS = 2
"""The floor is drawn, and judged, in squares of this many cells."""
REACH_BLOCKS = 10
SIDE_PX = BLOCK_CELLS * (2 * REACH_BLOCKS + 1)

_PALETTE = np.round(255 * COLOURS).astype(np.uint8)
# The robot's body hides the next squares, so a question is never about a hair's breadth.
_BODY = np.abs(np.indices((SIDE_PX, SIDE_PX)) // BLOCK_CELLS - REACH_BLOCKS).max(axis=0) == 1


def seen_blocks(
    cells: UInt8[Array, "rows cols"], seen: Bool[Array, "rows cols"]
) -> UInt8[Array, "rows/2 cols/2"]:
    """What each square shows: its floor if any of that was seen, or else a wall, or nothing."""
    known = jnp.where(seen, cells, jnp.uint8(UNSEEN))
    rows = jnp.minimum(known[::2], known[1::2])
    return jnp.minimum(rows[:, ::2], rows[:, 1::2])


def with_border(blocks: UInt8[Array, "rows cols"]) -> UInt8[Array, "more_rows more_cols"]:
    return jnp.pad(blocks, REACH_BLOCKS, constant_values=UNSEEN)


def floor_view(
    bordered: UInt8[Array, "rows cols"], block: Int[Array, "2"]
) -> UInt8[Array, "side side 3"]:
    """The 4.2 m around a square, which shows through the middle of the robot's white body."""
    around = lax.dynamic_slice(bordered, block, (2 * REACH_BLOCKS + 1,) * 2)
    return _with_body(jnp.asarray(_PALETTE)[around])


def picture_around(
    bordered: UInt8[Array, "rows cols 3"], block: Int[Array, "2"]
) -> UInt8[Array, "side side 3"]:
    """The same view, from each square's colour."""
    side = 2 * REACH_BLOCKS + 1
    return _with_body(lax.dynamic_slice(bordered, (*block, 0), (side, side, 3)))


def _with_body(colours: UInt8[Array, "blocks blocks 3"]) -> UInt8[Array, "side side 3"]:
    return jnp.where(_BODY[..., None], jnp.uint8(255), in_cells(colours))


def in_cells(blocks: AnyArray) -> AnyArray:
    return blocks.repeat(BLOCK_CELLS, axis=0).repeat(BLOCK_CELLS, axis=1)
