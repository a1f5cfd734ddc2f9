"""From a revealed map to the subgoals on offer, and the distances that the planner weighs."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, vmap
from jaxtyping import Array, Bool, Float, Int, UInt32

from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning import by_slot
from presca_jax.navigation.planning.frontiers import FrontierCells, find_frontiers
from presca_jax.navigation.planning.ordering import Distances
from presca_jax.navigation.sim import fields
from presca_jax.navigation.sim.laser import GroundCosts, RevealedMap
from presca_jax.nn.lanes import Flag

_REACHABLE, _BLOCKED, _SEEN, _UNKNOWN = np.arange(4, dtype=np.uint8)
# To be explored in place of a known route, a way must promise to be this share of it, less these
# cells. That covers the error of the halved grid.
_WORTH_EXPLORING, _ROUTE_CELLS = (0.95, 10), 512
_FIRST_CROSSING, _ANY_CROSSING = 6, fields.far() // fields.TERRAIN_COST - 1
_SMALL_SIDE = 192
MARGIN_CELLS = 14
"""Room for a route to pass the most inflated wall."""
PERIOD_CELLS = 32
"""A decision is the same on a map that is shifted by a multiple of this."""


class Subgoals(NamedTuple):
    """Frontiers from which the goal may be reached, shortest optimistic route first."""

    valid: Bool[Array, " slots"]
    centre: Int[Array, "slots 2"]  # the cell nearest the frontier's middle
    gate: Int[Array, "slots 2"]  # the known cell from which the optimistic route leaves
    robot_distance: Float[Array, " slots"]
    goal_distance: Float[Array, " slots"]
    size: Int[Array, " slots"]  # in cells
    fingerprint: UInt32[Array, " slots"]  # it or the centre changes when the frontier's cells do


class Survey(NamedTuple):
    """The subgoals, and the grids that they were read from."""

    subgoals: Subgoals
    frontiers: FrontierCells
    slot: Int[Array, " capacity"]  # each frontier cell's subgoal, or the number of slots
    cell_distance: Float[Array, " capacity"]  # from the robot to each frontier cell
    cell_goal_distance: Float[Array, " capacity"]  # and from there through unknown space
    known_space: Bool[Array, "rows/2 cols/2"]  # where the robot can go, on the halved grid
    overflow: Bool[Array, ""]


class Reach(NamedTuple):
    """Where the robot is willing to go."""

    from_robot: Int[Array, "rows cols"]
    has_goal: Bool[Array, ""]
    must_cross: Bool[Array, ""]  # ground to avoid, since no way keeps off it
    survey: Callable[[], Survey]  # which need not be made once the goal is in reach


def capacities(shape: tuple[int, ...]) -> tuple[int, int]:
    """How many subgoals, and how many frontier cells, a map of this shape has room for."""
    return (32, 1024) if shape[0] * shape[1] <= 192 * 192 else (128, 4 * sum(shape))


def no_subgoals(slots: int) -> Subgoals:
    cells, lengths = jnp.zeros((slots, 2), jnp.int32), jnp.zeros(slots, jnp.float32)
    size, fingerprint = jnp.zeros(slots, jnp.int32), jnp.zeros(slots, jnp.uint32)
    return Subgoals(jnp.zeros(slots, bool), cells, cells, lengths, lengths, size, fingerprint)


def robot_field(
    revealed: RevealedMap, at: Int[Array, "2"], needed: Flag = True
) -> Int[Array, "rows cols"]:
    """Distances from the robot through the free space that it knows, at full resolution."""
    costs = revealed.ground.costs if revealed.ground else None
    return fields.distance_field(revealed.seen & ~revealed.barred, at, costs, needed)


def find_reach(
    revealed: RevealedMap, at: Int[Array, "2"], goal: Int[Array, "2"], needed: Flag = True
) -> Reach:
    """With a preference, it allows itself no costly cell at first. While that leaves no way that
    could lead to the goal, it doubles the allowance. No allowance opens forbidden floor.

    A known route that pays the price of an `at cost` clause is taken only once no unexplored way
    could be cheaper.
    """
    everywhere = robot_field(revealed, at, needed)
    is_allowed = ~revealed.ground.forbidden[goal[0], goal[1]] if revealed.ground else True

    def reaches_goal(field: Array) -> Array:
        return is_allowed & (fields.read(field, goal) < fields.far())

    if revealed.ground is None:
        in_reach = reaches_goal(everywhere)
        surveyed = functools.partial(survey, revealed, everywhere, goal, needed=needed & ~in_reach)
        return Reach(everywhere, in_reach, jnp.bool_(False), surveyed)

    may_pay = needed & reaches_goal(everywhere) & revealed.ground.priced.any()
    route, _ = fields.trace_route(everywhere, goal, _ROUTE_CELLS, may_pay)
    pays = may_pay & revealed.ground.priced[*route.T].any()
    known = fields.in_cells(fields.without_terrain_costs(fields.read(everywhere, goal)))
    to_beat = _WORTH_EXPLORING[0] * known - _WORTH_EXPLORING[1]

    def within(allowance: Array) -> tuple[Array, Array, Survey]:
        field = jnp.where(fields.crossings(everywhere) <= allowance, everywhere, fields.far())
        more = jnp.clip(2 * allowance, _FIRST_CROSSING, _ANY_CROSSING)
        more = jnp.where(allowance < _ANY_CROSSING, more, -1)
        longest = jnp.where(pays & reaches_goal(field), to_beat, jnp.inf)
        return more, field, survey(revealed, field, goal, allowance, needed, longest)

    def is_stuck(tried: tuple[Array, Array, Survey]) -> Array:
        more, field, found = tried
        return needed & (more >= 0) & ~(found.subgoals.valid[0] | reaches_goal(field))

    blank = jax.tree.map(jnp.zeros_like, jax.eval_shape(within, jnp.int32(0)))
    first = jnp.where(is_allowed, blank[0], _ANY_CROSSING)  # no allowance opens a forbidden goal
    untried = (first, jnp.full_like(everywhere, fields.far()), blank[2])
    more, field, found = lax.while_loop(is_stuck, lambda tried: within(tried[0]), untried)
    has_goal = reaches_goal(field) & ~(pays & found.subgoals.valid[0])
    return Reach(field, has_goal, more != _FIRST_CROSSING, lambda: found)


def _nearest_the_mean(
    cells: Int[Array, "cells 2"],
    slot: Int[Array, " cells"],
    size: Int[Array, " slots"],
    sums: Int[Array, "slots 2"],
) -> Int[Array, " slots"]:
    """Each subgoal's first such cell. Whole numbers make ties fall alike on every device."""
    count = jnp.maximum(size, 1)[:, None]
    whole, rest = lax.div(sums, count), lax.rem(sums, count)

    def scaled_distance(of: Array) -> Array:
        """size * |cell - mean|², less a constant for each subgoal."""
        offset = (cells - whole[of]).astype(jnp.float32)
        return (offset * (count[of] * offset - 2 * rest[of])).sum(-1)

    return by_slot.first_least(scaled_distance, slot, len(size))


def survey(
    revealed: RevealedMap,
    from_robot: Int[Array, "rows cols"],
    goal: Int[Array, "2"],
    allowance: Int[Array, ""] | int = _ANY_CROSSING,
    needed: Flag = True,
    longest: Float[Array, ""] | float = np.inf,
) -> Survey:
    """Finds the subgoals. A frontier that the known walls cut off from the goal is not one.

    Nor is one whose optimistic route crosses more costly cells than another's, or than `allowance`.
    Given a `longest` route, ways may come back through known space, and must be shorter than that.
    """
    slots, capacity = capacities(from_robot.shape)
    # The three grids are read once, into a byte for each cell.
    out_of_reach = jnp.where(revealed.barred, _BLOCKED, jnp.where(revealed.seen, _SEEN, _UNKNOWN))
    kind = lax.optimization_barrier(jnp.where(from_robot < fields.far(), _REACHABLE, out_of_reach))
    reachable, beyond = kind == _REACHABLE, kind >= _SEEN
    frontiers = find_frontiers(reachable, kind == _UNKNOWN, capacity, needed)
    cells = frontiers.cells

    ground, terrain_costs = revealed.ground, None
    if ground:
        terrain_costs = halved_costs(ground)
        beyond |= reachable & (longest < np.inf)
    beyond = fields.halve(beyond)
    if max(revealed.seen.shape) > _SMALL_SIDE:  # on a small map, the box costs more than it saves
        beyond &= _around_what_is_known(revealed.seen, goal)
    from_goal = fields.distance_field(beyond, goal // 2, terrain_costs, needed)
    onward, is_open = fields.read(from_goal, cells // 2), frontiers.valid
    there = fields.by_way_of_a_neighbour(from_robot, cells)
    if ground:
        is_open &= ~ground.forbidden[goal[0], goal[1]]
        crossed = fields.crossings(there) + 2 * fields.crossings(onward)
        is_open &= crossed <= jnp.min(crossed, initial=allowance, where=is_open)
        there, onward = fields.without_terrain_costs(there), fields.without_terrain_costs(onward)
    to_cell, to_goal = fields.in_cells(there), 2 * fields.in_cells(onward)
    if ground:
        is_open &= to_cell + to_goal < longest
    through = jnp.where(is_open, to_cell + to_goal, jnp.inf)

    by_label = jnp.full(capacity, jnp.inf).at[frontiers.label].min(through)
    negated, labels = lax.top_k(-by_label, slots)
    valid = jnp.isfinite(negated)
    slot = jnp.full(capacity, slots).at[labels].set(jnp.where(valid, jnp.arange(slots), slots))
    slot = slot[frontiers.label]

    size, *sums, fingerprint = by_slot.totals(
        jnp.stack([jnp.ones_like(slot), *cells.T, _scramble(cells % PERIOD_CELLS).view(jnp.int32)]),
        slot,
        slots,
    )
    centre = _nearest_the_mean(cells, slot, size, jnp.stack(sums, axis=1))
    exit_ = by_slot.first_least(lambda _: through, slot, slots)
    subgoals = Subgoals(
        valid=valid,
        centre=cells[centre],
        gate=vmap(fields.step_towards_source, (None, 0))(from_robot, cells[exit_]),
        robot_distance=jnp.where(valid, to_cell[exit_], 0.0),
        goal_distance=jnp.where(valid, to_goal[exit_], 0.0),
        size=size,
        fingerprint=fingerprint.view(jnp.uint32),
    )
    overflow = frontiers.overflow | (jnp.isfinite(by_label).sum() > slots)
    return Survey(subgoals, frontiers, slot, to_cell, to_goal, fields.halve(reachable), overflow)


def halved_costs(ground: GroundCosts) -> Int[Array, "rows/2 cols/2"]:
    """Of ground to avoid and of prices, without the margins."""
    rows, cols = ground.costs.shape
    prices = jnp.where(ground.priced, ground.costs % fields.TERRAIN_COST, 0)
    is_avoided = fields.halve(ground.costs >= fields.TERRAIN_COST)
    dearest = prices.reshape(rows // 2, 2, cols // 2, 2).max(axis=(1, 3))
    return jnp.int32(fields.TERRAIN_COST) * is_avoided + dearest


def _around_what_is_known(
    seen: Bool[Array, "rows cols"], goal: Int[Array, "2"]
) -> Bool[Array, "rows/2 cols/2"]:
    """A box around the seen cells and the goal. No shortest route needs to leave it."""

    def span(axis: int) -> Array:
        place = jnp.arange(seen.shape[axis])
        used = seen.any(axis=1 - axis) | (place == goal[axis])
        first, last = place.min(initial=len(place), where=used), place.max(initial=0, where=used)
        return (place[::2] >= first - MARGIN_CELLS) & (place[::2] <= last + MARGIN_CELLS)

    return span(0)[:, None] & span(1)[None]


def context_of(subgoals: Subgoals, goal: Int[Array, "2"]) -> Float[Array, "slots context"]:
    """What the whole revealed map says of each subgoal, beside the others. Lengths are in logs."""
    valid, onward = subgoals.valid, subgoals.goal_distance * CELL_M
    straight = jnp.linalg.norm((subgoals.centre - goal[None]) * CELL_M, axis=1)
    least = jnp.min(onward, initial=1e4, where=valid)
    nearer = jnp.sum(valid[None] & (onward[None] < onward[:, None]), axis=1)
    detour = jnp.maximum(onward - straight, 0)
    raw = (onward, straight, detour, onward - least, least, nearer, valid.sum(), subgoals.size)
    logs = jnp.log1p(jnp.stack(jnp.broadcast_arrays(*raw), axis=1))
    return jnp.where(valid[:, None], logs - 2.0, 0.0)


def _scramble(cells: Int[Array, "n 2"]) -> UInt32[Array, " n"]:
    """Hashes each cell, so that a sum tells sets of cells apart."""
    x = (cells[:, 0] * 4096 + cells[:, 1]).astype(jnp.uint32)
    x = (x ^ (x >> 11)) * np.uint32(0x9E3779B1)
    x = (x ^ (x >> 15)) * np.uint32(0x85EBCA6B)
    return x ^ (x >> 13)


def distances_among(
    subgoals: Subgoals, which: Int[Array, " n"], known_space: Bool[Array, "rows/2 cols/2"]
) -> Distances:
    """The distances for the slots `which`; those between subgoals are on the halved grid."""
    valid = subgoals.valid[which]
    gates = jnp.where(valid[:, None], subgoals.gate[which], subgoals.gate[which[0]][None]) // 2
    # Symmetry gives the last subgoal's row for free.
    upper = jnp.triu(2 * fields.between(known_space, gates), 1)
    upper = jnp.pad(upper, ((0, 1), (0, 0)))
    robot = subgoals.robot_distance[which]
    # Going by way of the robot is always possible, which also covers what int16 cannot hold.
    pair = jnp.minimum(upper + upper.T, robot[:, None] + robot[None])
    return Distances(robot, subgoals.goal_distance[which], pair, valid)
