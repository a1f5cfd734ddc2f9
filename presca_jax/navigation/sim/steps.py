"""What a step between two cells costs, in the whole numbers that distance fields hold."""

import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from jaxtyping import Array

# 17/12 is within 0.2% of the square root of two, and whole numbers make ties exact.
STRAIGHT, DIAGONAL = 12, 17
# An avoided cell counts as 2 km. A field then orders routes by how many such cells they
# cross, and by length among equals.
TERRAIN_COST = 1 << 18
# A diagonal step crosses no more cells than a straight one, but more metres, so it costs extra.
_SLANT_COST = 2 * STRAIGHT

NEIGHBOURS = np.array([(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)])
NEIGHBOUR_COSTS = np.array([STRAIGHT] * 4 + [DIAGONAL] * 4, np.int32)


def far(dtype: DTypeLike = jnp.int32) -> int:
    """What a field holds where no route arrives; one more step cannot overflow it."""
    return int(jnp.iinfo(dtype).max) - DIAGONAL


def best_offer(straight: Array, corner: Array, terrain_cost: Array | None) -> Array:
    """A cell's distance by way of a straight neighbour or a diagonal one, whichever is less."""
    if terrain_cost is None:
        return jnp.minimum(straight + STRAIGHT, corner + DIAGONAL)
    slant = (terrain_cost >= TERRAIN_COST).astype(jnp.int32) * _SLANT_COST
    offer = jnp.minimum(straight + STRAIGHT, jnp.minimum(corner, far() - slant) + slant + DIAGONAL)
    return jnp.minimum(offer, far() - terrain_cost) + terrain_cost


def by_each_neighbour(own: Array, neighbours: Array, costs: Array | np.ndarray) -> Array:
    """Ranks the ways to a cell as `best_offer` did. The distances show whether it is avoided."""
    is_avoided = (own < far()) & (own - neighbours.min() >= TERRAIN_COST)
    slant = (is_avoided & (costs == DIAGONAL)).astype(jnp.int32) * _SLANT_COST
    return jnp.minimum(neighbours, far() - slant) + slant + costs
