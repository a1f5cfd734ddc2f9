"""What a step between two cells costs, in the whole numbers that distance fields hold."""

import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

# 17/12 is within 0.2% of the square root of two, and whole numbers make ties exact.
STRAIGHT, DIAGONAL = 12, 17
# An avoided cell counts as 2 km. A field then orders routes by how many such cells they
# cross, and by length among equals.
TERRAIN_COST = 1 << 18

NEIGHBOURS = np.array([(-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)])
NEIGHBOUR_COSTS = np.array([STRAIGHT] * 4 + [DIAGONAL] * 4, np.int32)


def far(dtype: DTypeLike = jnp.int32) -> int:
    """What a field holds where no route arrives; one more step cannot overflow it."""
    return int(jnp.iinfo(dtype).max) - DIAGONAL
