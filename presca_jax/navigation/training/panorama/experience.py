"""Training data: moments of runs, with the oracle's answers, stored as poses and not as images."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Float, Int

from presca_jax.navigation.episodes import episode
from presca_jax.navigation.episodes.episode import EpisodeState, RobotConfig, Status
from presca_jax.navigation.episodes.episode_batch import Driver, Finished, Recorder, run_episodes
from presca_jax.navigation.estimators.panorama_network import NetworkConfig
from presca_jax.navigation.maps.world import RADIUS_M, World, nearest_cell, roomy
from presca_jax.navigation.planning import by_slot
from presca_jax.navigation.planning.beliefs import carry_over
from presca_jax.navigation.planning.estimator import Estimator, View
from presca_jax.navigation.planning.ordering import Distances
from presca_jax.navigation.planning.planners import oracle
from presca_jax.navigation.planning.subgoals import distances_among, robot_field, survey
from presca_jax.navigation.sim import fields

COMPARED = 6
_COST_LIMIT = 600.0


class Comparison(NamedTuple):
    """One moment's subgoals: the oracle's choice and the others nearest the optimistic route."""

    world: Int[Array, "*batch"]
    views: View
    distances: Distances
    target: Int[Array, "*batch"]
    leads_to_goal: Bool[Array, "*batch subgoals"]
    true_cost: Float[Array, "*batch subgoals"]  # R_S where it leads to the goal, and R_E elsewhere
    is_fair: Bool[Array, "*batch subgoals"]  # picked with no regard to its label
    q_lower: Float[Array, "*batch"]  # the known map's cost from here
    q_upper: Float[Array, "*batch"]  # what the run went on to spend; huge if it was cut short


def collect(
    worlds: Mapping[int, World],
    estimator: Estimator | None,
    robot: RobotConfig,
    every: int,
    max_steps: int = episode.MAX_STEPS,
    map_side: int = 0,
    drawn: int = 0,
    *,
    lanes: int = 1,
) -> Iterator[tuple[int, list[Comparison]]]:
    """As each world's run ends: its number, and the moments at which there was a choice to make.

    Without an estimator, the runs are optimistic. The last `drawn` subgoals of each moment are
    drawn at random from those beyond the nearest.
    """
    driver, numbers = driver_of(estimator, robot, map_side), list(worlds)
    runs = run_episodes(
        list(worlds.values()), driver, max_steps, lanes, recorder(every, drawn, robot.radius_m)
    )
    return ((numbers[run.number], _comparisons(run, numbers[run.number])) for run in runs)


def driver_of(estimator: Estimator | None, robot: RobotConfig, map_side: int) -> Driver:
    if estimator is None:
        return Driver("optimistic", robot, NetworkConfig(map_side=map_side))
    return Driver.of("learned", estimator, robot)


def recorder(every: int, drawn: int, radius_m: float = RADIUS_M) -> Recorder:
    return Recorder(every, Partial(_recording(radius_m), drawn), needs_known_map=True)


@functools.cache
def _recording(radius_m: float) -> Callable[..., tuple[Comparison, Array]]:
    """One function for each radius, so that it is compiled once."""
    return lambda *moment: _record(*moment, radius_m=radius_m)


def _comparisons(run: Finished, world: int) -> list[Comparison]:
    end = run.end
    total = np.asarray(end.cost) if int(end.status) == Status.REACHED else np.float32(1e6)
    # Straight lines can beat the grid's distance, and the bounds must not cross.
    return [
        one._replace(world=np.int32(world), q_upper=np.maximum(total - spent, one.q_lower))
        for one, spent in run.records
        if one.distances.valid.sum() > 1 and np.isfinite(one.q_lower)
    ]


def _record(
    drawn: int,
    state: EpisodeState,
    world: World,
    known_map: Int[Array, "rows cols"],
    *,
    radius_m: float,
) -> tuple[Comparison, Float[Array, ""]]:
    """The moment, and what the run has spent so far."""
    here = nearest_cell(state.position)
    from_robot = robot_field(state.revealed, here)
    found = survey(state.revealed, from_robot, world.goal)
    beliefs = carry_over(state.beliefs, found.subgoals, state.position, state.revealed, world.goal)
    target = oracle(known_map, beliefs, found).chosen
    slots = jnp.arange(len(beliefs.current))
    key = jax.random.fold_in(jax.random.key(state.step), found.subgoals.fingerprint[0])
    is_drawn = (drawn > 0) & (slots >= COMPARED - drawn) & found.subgoals.valid
    place = COMPARED - drawn - jax.random.uniform(key, slots.shape, minval=0.01, maxval=0.99)
    which = jnp.argsort(jnp.where(is_drawn, place, slots))[:COMPARED]
    which = which.at[-1].set(jnp.where((which == target).any(), which[-1], target))

    unexplored = roomy(world.cells, radius_m) & (from_robot >= fields.far())
    onward = fields.read(fields.distance_field(unexplored, world.goal), found.frontiers.cells)
    onward = by_slot.least(fields.in_cells(onward), found.slot, len(beliefs.current))
    goal_in_reach = fields.read(from_robot, world.goal) < fields.far()
    distances = distances_among(found.subgoals, which, found.known_space)
    leads_to_goal = jnp.isfinite(onward[which])
    beyond_optimistic = onward[which] - distances.goal
    exploration = _there_and_back(unexplored, found.subgoals.centre[which])
    comparison = Comparison(
        world=jnp.int32(0),
        views=jax.tree.map(lambda x: x[which], beliefs.views),
        distances=distances._replace(valid=distances.valid & ~goal_in_reach),
        target=jnp.argmax(which == target),
        leads_to_goal=leads_to_goal,
        true_cost=jnp.where(leads_to_goal, beyond_optimistic, exploration).clip(0, _COST_LIMIT),
        # A far subgoal that appears only where it is the target would teach that far ones are good.
        is_fair=(jnp.arange(COMPARED) < COMPARED - 1) | (drawn == 0),
        q_lower=fields.in_cells(fields.read(known_map, here)),
        q_upper=jnp.float32(jnp.inf),
    )
    return comparison, state.cost


def _there_and_back(
    unexplored: Bool[Array, "rows cols"], entries: Int[Array, "n 2"]
) -> Float[Array, " n"]:
    """The round trip from each entry to the farthest unexplored cell behind it."""
    depth = fields.distance_fields(fields.halve(unexplored), entries // 2, jnp.int16)
    farthest = jnp.where(depth < fields.far(jnp.int16), depth, 0).max(axis=(0, 1))
    return 4 * fields.in_cells(farthest)
