"""Following a route of cells in straight lines, as every planner does."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Array, Bool, Float, Int

from presca_jax.navigation.maps.world import STEP_CELLS, nearest_cell, window
from presca_jax.navigation.sim.fields import trace_route
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.nn.lanes import Flag

ROUTE_CELLS = 512
_LOOKAHEAD = np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 22, 26, 31, 36], np.int32)
_SAMPLES = np.linspace(0.0, 1.0, 97, dtype=np.float32)[1:]
_SIGHT = 48
# Where the interpolated mask of roomy cells exceeds 3/4, the nearest cell is roomy and no wall's
# centre is within 2.6 cells.
_ROOMY = 0.76
# A shade under the limit, so that rounding never makes a step too long.
_STEP = STEP_CELLS - 1e-3


class Route(NamedTuple):
    """Cells to follow, and the index of the one last aimed at."""

    cells: Int[Array, "capacity 2"]
    length: Int[Array, ""]
    aim: Int[Array, ""]


def route_to(from_robot: Int[Array, "rows cols"], end: Int[Array, "2"], needed: Flag) -> Route:
    return Route(*trace_route(from_robot, end, ROUTE_CELLS, needed), aim=jnp.int32(0))


def steer(
    revealed: RevealedMap, position: Float[Array, "2"], route: Route
) -> tuple[Float[Array, "2"], Route, Bool[Array, ""]]:
    """One step toward the farthest cell ahead that a clear straight line reaches.

    Where none does, the step goes to the next cell of the route, and the flag returned is false:
    that step is safe only on the map that the route was planned on. The aim never moves back, so
    a robot that keeps its route arrives at the end of it.
    """
    here = nearest_cell(position)
    roomy = window(revealed.seen, here, _SIGHT, 0) & ~window(revealed.blocked, here, _SIGHT, 1)
    if revealed.floor is not None:
        roomy &= window(revealed.floor.clean, here, _SIGHT, 0)
    on_aim = jnp.all(position == route.cells[route.aim])
    ahead = jnp.minimum(route.aim + on_aim + _LOOKAHEAD, route.length - 1)
    offsets = route.cells[ahead] - position[None]

    def is_roomy(offset: Float[Array, "2 *n"]) -> Bool[Array, "*n"]:
        origin = position - here + _SIGHT
        points = [origin[0] + offset[0], origin[1] + offset[1]]
        return map_coordinates(roomy.astype(jnp.float32), points, order=1) > _ROOMY

    length = jnp.linalg.norm(offsets, axis=1)
    steps = offsets * jnp.minimum(1.0, _STEP / jnp.maximum(length, 1e-6))[:, None]
    clear = is_roomy(offsets.T[..., None] * _SAMPLES[None, None]).all(axis=1) & is_roomy(steps.T)
    best = jnp.max(jnp.where(clear, jnp.arange(len(ahead)), 0))
    lands = length[best] <= _STEP
    moved = jnp.where(lands, route.cells[ahead[best]], position + steps[best])
    return moved, route._replace(aim=ahead[best]), clear[best]


def is_finished(position: Float[Array, "2"], route: Route) -> Bool[Array, ""]:
    return (route.aim == route.length - 1) & jnp.all(position == route.cells[route.aim])
