"""`decide`: the one way in which a robot, simulated or real, chooses where to go."""

import enum
import functools
from typing import NamedTuple

import chex
import jax.numpy as jnp
from jax import lax
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Float, Int

from presca_jax.navigation.maps.world import CELL_M, nearest_cell
from presca_jax.navigation.planning.beliefs import (
    NO_CHOICE,
    Beliefs,
    carry_over,
    estimate,
    forgotten,
)
from presca_jax.navigation.planning.correction import OpeningMask, corrected
from presca_jax.navigation.planning.estimator import observe
from presca_jax.navigation.planning.ground_costs import forbid, way_off
from presca_jax.navigation.planning.planners import Planner
from presca_jax.navigation.planning.prior import Prior, Routes, informed, no_routes
from presca_jax.navigation.planning.subgoals import Survey, capacities, find_reach
from presca_jax.navigation.sim import motion
from presca_jax.navigation.sim.laser import GroundCosts, RevealedMap
from presca_jax.nn import lanes

_CONTINUES_WITHIN_CELLS, _LED_AWAY_CELLS = 20, 10


class Status(enum.IntEnum):
    RUNNING = 0
    REACHED = 1
    NO_ROUTE = 2  # walls, or floor that it must keep off, cut it off from the goal
    BAD_ESTIMATE = 3  # the network gave a number that is not finite


class Commitment(NamedTuple):
    """Without news the robot keeps its subgoal, and with news until another saves `switch_m`.

    The map can change only so often, so a robot that wavers between two subgoals still arrives.
    """

    beliefs: Beliefs  # of the decision before
    has_news: Bool[Array, ""] | bool
    switch_m: Float[Array, ""] | float | None  # `None` is 0, and spares a pass over the frontiers


class Decision(NamedTuple):
    status: Int[Array, ""]
    beliefs: Beliefs  # it has no `chosen` where the goal is in reach, or no way is left
    route: motion.Route  # to the goal, to the chosen subgoal's gate, or off forbidden ground
    ground: GroundCosts | None  # with the cells that were closed to it
    goal_in_reach: Bool[Array, ""]
    must_cross: Bool[Array, ""]  # ground that is to be avoided if possible
    overflow: Bool[Array, ""]  # whether there were more frontiers than there is room for
    frontier_cells: Int[Array, "capacity 2"]
    frontier_slot: Int[Array, " capacity"]  # each cell's subgoal, or the number of slots
    from_robot: Int[Array, "rows cols"]  # distances to where it is willing to go
    routes: Routes | None  # those by a prior


def decide(
    planner: Planner,
    revealed: RevealedMap,
    position: Float[Array, "2"],
    goal: Int[Array, "2"],
    commitment: Commitment,
    opening: OpeningMask | None = None,
    needed: lanes.Flag = True,
    prior: Prior | None = None,
) -> Decision:
    """Picks a subgoal, or the goal once a known route reaches it, and lays a route there.

    `revealed` holds the costs of any preference, `opening` is a person's correction, and `prior`
    is what a plan or experience says of the unseen space.
    """
    chex.assert_equal_shape([*revealed[:2], *(revealed.ground or ())])
    chex.assert_shape([position, goal], (2,))
    here, ground = nearest_cell(position), revealed.ground
    if ground:
        revealed = forbid(revealed, here, goal, needed)
    reach = find_reach(revealed, here, goal, needed)
    explores = needed & ~reach.has_goal

    def explore() -> tuple[Beliefs, Array, Array, Array, Routes | None]:
        found = reach.survey()
        beliefs = carry_over(commitment.beliefs, found.subgoals, position, revealed, goal)
        if planner.estimator:
            view = functools.partial(observe, planner.estimator.config)
            camera = Partial(view, planner.cells, goal)
            beliefs = estimate(planner.estimator, camera, beliefs, explores)
        beliefs, routes = planner.hedge(beliefs), unrouted
        if prior:
            uses = explores & prior.is_used
            given = beliefs, found, revealed, reach.from_robot, goal, prior, uses
            beliefs, routes = lanes.when(uses, lambda: informed(*given), (beliefs, routes))
        if opening:
            told = functools.partial(corrected, revealed=revealed, opening=opening)
            beliefs = lax.cond(opening.cells.any(), told, lambda own: own, beliefs)
        beliefs, keeps = _commit(commitment, beliefs, found)
        new = planner.choose(beliefs, found, reach.from_robot, explores, routes)
        chosen = jnp.where(keeps, beliefs.chosen, new.chosen)
        chosen = jnp.where(found.subgoals.valid[0], chosen, NO_CHOICE)
        listed = found.frontiers.cells, found.slot
        return new._replace(chosen=chosen), found.overflow, *listed, routes

    slots, capacity = capacities(revealed.seen.shape)
    no_frontiers = jnp.zeros((capacity, 2), jnp.int32), jnp.full(capacity, slots, jnp.int32)
    unrouted = no_routes(slots) if prior else None
    to_goal = forgotten(commitment.beliefs), jnp.bool_(False), *no_frontiers, unrouted
    beliefs, overflow, cells, slot, routes = lanes.when(explores, explore, to_goal)

    has_way = reach.has_goal | (beliefs.chosen != NO_CHOICE)
    stop, must_leave = way_off(ground.forbidden, reach.from_robot) if ground else (here, False)
    end = jnp.where(reach.has_goal, goal, beliefs.subgoals.gate[beliefs.chosen])
    route = motion.route_to(reach.from_robot, jnp.where(has_way, end, stop), needed)
    status = jnp.where(has_way | must_leave, jnp.int32(Status.RUNNING), Status.NO_ROUTE)
    is_sound = jnp.isfinite(beliefs.properties).all(where=beliefs.subgoals.valid[:, None])
    status = jnp.where(is_sound, status, jnp.int32(Status.BAD_ESTIMATE))
    flags = reach.has_goal, reach.must_cross, overflow
    grids = cells, slot, reach.from_robot
    return Decision(status, beliefs, route, revealed.ground, *flags, *grids, routes)


def _commit(
    commitment: Commitment, beliefs: Beliefs, found: Survey
) -> tuple[Beliefs, Bool[Array, ""]]:
    """Gives a bonus to the subgoal that continues the last choice, and says if it is kept outright.

    A frontier that has changed is continued by the one nearest to where the robot was heading.
    A robot that has been led away from its subgoal takes that as news.
    """
    before, slots = commitment.beliefs, len(beliefs.bonus)
    is_unchanged, had_one = beliefs.chosen != NO_CHOICE, before.chosen != NO_CHOICE
    kept, bonus = beliefs.chosen, jnp.zeros(slots)
    if commitment.switch_m is not None:
        heading = before.subgoals.gate[before.chosen]
        gaps = jnp.square(found.frontiers.cells - heading[None]).sum(axis=1)
        is_near = had_one & (found.slot < slots) & (gaps <= _CONTINUES_WITHIN_CELLS**2)
        nearest = found.slot[jnp.argmin(jnp.where(is_near, gaps, jnp.iinfo(gaps.dtype).max))]
        kept = jnp.where(is_unchanged, kept, jnp.where(is_near.any(), nearest, NO_CHOICE))
        bonus = jnp.where(jnp.arange(slots) == kept, jnp.float32(commitment.switch_m / CELL_M), 0)
    farther = found.subgoals.robot_distance[kept] - before.subgoals.robot_distance[before.chosen]
    has_news = commitment.has_news | (farther > _LED_AWAY_CELLS)
    return beliefs._replace(bonus=bonus), is_unchanged & ~has_news
