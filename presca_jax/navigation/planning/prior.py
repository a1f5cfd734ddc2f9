"""What a floor plan or earlier trips say of the unseen space, and the beliefs that follow.

A prior only makes unseen cells dearer. It closes none, so it cannot take a subgoal away.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax, vmap
from jaxtyping import Array, Bool, Float, Int, UInt8

from presca_jax.navigation.planning import by_slot
from presca_jax.navigation.planning.beliefs import Beliefs
from presca_jax.navigation.planning.subgoals import Survey, halved_costs
from presca_jax.navigation.sim import fields
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.nn import lanes

WHOLE = 255
_ROUTE_CELLS, _LEAST_SIDE = 1024, 512


class Weights(NamedTuple):
    """A wall, with the room that a robot needs beside it, is about three whole cells of barrier."""

    barrier_cost: float = 40.0  # how many cells a whole one counts as, beyond its own length
    uncovered_cost: float = 1.0  # and one of which nothing is known
    barrier_doubt: float = 0.8  # −log of the chance of passing a whole one
    most_p: float = 0.95  # a door may have been walled up
    walled_in: float = 0.8  # the estimator's least share, where even the best route meets a wall
    # A plan may be wrong about a wall on the best route. What the robot saw itself is not.
    forgives_best: bool = True


class Prior(NamedTuple):
    """On the halved grid, since a route may leave the window. Shares run from 0 to `WHOLE`."""

    barrier: UInt8[Array, "rows cols"]  # how surely a wall leaves no room there
    covered: UInt8[Array, "rows cols"]  # how far anything is known of a cell, and trusted
    corner: Int[Array, "2"]  # where it begins in the halved window, by less than its own side
    box: Int[Array, "2 2"]  # the first and the last cell that a route may use; none, if unused
    weights: Weights = Weights()

    @property
    def is_used(self) -> Bool[Array, ""]:
        return (self.box[1] >= self.box[0]).all()


class Routes(NamedTuple):
    """For each subgoal, the best way on to the goal by the prior. Lengths are in cells."""

    cost: Float[Array, "*slots"]  # from the robot, with what barriers count as
    length: Float[Array, "*slots"]
    barriers: Float[Array, "*slots"]  # whole cells of barrier on it
    uncovered: Float[Array, "*slots"]  # the share of it of which nothing is known
    depth: Float[Array, "*slots"]  # how far along the barriers lie
    obstacle: Int[Array, "*slots 2"]  # the cell of its highest barrier


def prior_shape(window: tuple[int, ...]) -> tuple[int, int]:
    return max(window[0] // 2, _LEAST_SIDE), max(window[1] // 2, _LEAST_SIDE)


def unused_prior(window: tuple[int, ...]) -> Prior:
    blank = np.zeros(prior_shape(window), np.uint8)
    box = np.array([[0, 0], [-1, -1]], np.int32)
    return Prior(blank, blank, box[0], box)  # type: ignore[arg-type]


def no_routes(slots: int) -> Routes:
    return Routes._make([*jnp.zeros((5, slots)), jnp.zeros((slots, 2), jnp.int32)])


def informed(
    beliefs: Beliefs,
    found: Survey,
    revealed: RevealedMap,
    from_robot: Int[Array, "rows cols"],
    goal: Int[Array, "2"],
    prior: Prior,
    needed: lanes.Flag,
) -> tuple[Beliefs, Routes]:
    """Each subgoal gets the gate of its best route, and beliefs that weigh that route in.

    They are marked as not current, so that no later decision inherits them.
    """
    field, prices = _onward(revealed, from_robot, goal, prior, needed)
    cells, valid = found.frontiers.cells, beliefs.subgoals.valid
    places = cells // 2 - prior.corner[None]
    there = fields.by_way_of_a_neighbour(from_robot, cells).astype(jnp.float32)
    through = (there + 2.0 * fields.read(field, places)) / fields.STRAIGHT
    exit_ = by_slot.first_least(lambda _: through, found.slot, len(valid))
    starts, blank = places[exit_], jnp.zeros((len(valid), 6))
    rows = lanes.map_needed(_measure, needed & valid, (field, prices, prior), starts, blank)
    obstacle = 2 * (rows[:, 4:].astype(jnp.int32) + prior.corner[None])
    routes = Routes._make([jnp.where(valid, through[exit_], jnp.inf), *rows[:, :4].T, obstacle])

    has_route = valid & (fields.read(field, starts) < fields.far())
    has_route &= jnp.isfinite(found.cell_goal_distance[exit_])
    gates = vmap(fields.step_towards_source, (None, 0))(from_robot, cells[exit_])
    own = beliefs.subgoals
    subgoals = own._replace(
        gate=jnp.where(has_route[:, None], gates, own.gate),
        robot_distance=jnp.where(has_route, found.cell_distance[exit_], own.robot_distance),
        goal_distance=jnp.where(has_route, found.cell_goal_distance[exit_], own.goal_distance),
    )
    weighed = _weigh_in(
        beliefs.properties, subgoals.goal_distance, routes, has_route, prior.weights
    )
    properties = jnp.where(has_route[:, None], weighed, beliefs.properties)
    current = jnp.zeros_like(valid)
    return beliefs._replace(subgoals=subgoals, properties=properties, current=current), routes


def _onward(
    revealed: RevealedMap, from_robot: Array, goal: Array, prior: Prior, needed: lanes.Flag
) -> tuple[Int[Array, "rows cols"], Int[Array, "rows cols"] | None]:
    """The cost to the goal through space that the robot cannot reach yet, and any ground's."""
    beyond = fields.halve((from_robot >= fields.far()) & ~revealed.barred)
    rows, cols = (
        (np.arange(side) >= prior.box[0, axis]) & (np.arange(side) <= prior.box[1, axis])
        for axis, side in enumerate(prior.barrier.shape)
    )
    passable = _under(prior, beyond, True) & rows[:, None] & cols[None]
    weights, barrier, covered = prior.weights, *(x.astype(jnp.float32) for x in prior[:2])
    extra = weights.barrier_cost * barrier + weights.uncovered_cost * (WHOLE - covered)
    costs = jnp.round(extra * (fields.STRAIGHT / WHOLE)).astype(jnp.int32)
    ground = _under(prior, halved_costs(revealed.ground), 0) if revealed.ground else None
    costs = costs if ground is None else costs + ground
    return fields.distance_field(passable, goal // 2 - prior.corner, costs, needed), ground


def _under(prior: Prior, grid: Array, outside: int) -> Array:
    """A halved grid of the window, laid on the prior's."""
    for axis, side in enumerate(prior.barrier.shape):
        index = prior.corner[axis] + np.arange(side, dtype=np.int32)
        index = jnp.where(index < 0, grid.shape[axis], index)
        grid = jnp.take(grid, index, axis, mode="fill", fill_value=outside)
    return grid


def _measure(shared: tuple[Array, Array | None, Prior], start: Array) -> Float[Array, "6"]:
    """The fields of `Routes` from `length` on. Of a vast route, the part nearest the goal."""
    field, ground, prior = shared
    cells, count = fields.trace_route(field, start, _ROUTE_CELLS)
    steps = 2 * jnp.linalg.norm(jnp.diff(cells, axis=0, prepend=cells[:1]).astype(float), axis=1)
    is_on = jnp.arange(_ROUTE_CELLS) < count
    barrier, covered = (jnp.where(is_on, x[*cells.T].astype(float) / WHOLE, 0) for x in prior[:2])
    length = steps.sum()
    depth = barrier @ (length - jnp.cumsum(steps)) / jnp.maximum(barrier.sum(), 1e-6)
    uncovered = 1 - covered.sum() / count.astype(float)
    if ground is not None:
        prices = fields.without_terrain_costs(ground[*cells.T])
        length += 2 * fields.in_cells(prices.sum(where=is_on))
    highest = cells[_ROUTE_CELLS - 1 - jnp.argmax(barrier[::-1])].astype(float)
    return jnp.concatenate([jnp.stack([length, barrier.sum(), uncovered, depth]), highest])


def _weigh_in(
    properties: Float[Array, "slots 3"],
    goal_distance: Float[Array, " slots"],
    routes: Routes,
    valid: Bool[Array, " slots"],
    weights: Weights,
) -> Float[Array, "slots 3"]:
    """The estimator speaks for the share of a route that the prior does not cover.

    Some way does lead to the goal, so barriers count only beyond those that cannot be avoided.
    """
    p, success, exploration = properties.T
    share, best = routes.uncovered, jnp.argmin(jnp.where(valid, routes.cost, jnp.inf))
    share += (1 - share) * weights.walled_in * jnp.minimum(routes.barriers[best] / 3, 1)
    unavoidable = jnp.min(routes.barriers, initial=1e6, where=valid)
    unavoidable = jnp.where(weights.forgives_best, routes.barriers[best], unavoidable)
    passes = jnp.exp(-weights.barrier_doubt * jnp.maximum(routes.barriers - unavoidable, 0))
    # Among ways that the prior lets through, the shorter are likelier, and so are planned over.
    passes *= jnp.exp(-(1 - share) * jnp.minimum((routes.cost - routes.cost[best]) / 1000, 1))
    p = passes * jnp.maximum(p, 1e-6) ** share * weights.most_p ** (1 - share)
    detour = jnp.maximum(routes.length - goal_distance, 0)
    success = detour + share * success
    found_out = lax.clamp(0.0, routes.barriers / 3, 1.0) * (1 - share)
    exploration += found_out * (jnp.minimum(routes.depth, 200) - exploration)
    return jnp.stack([p, success, exploration], axis=1)
