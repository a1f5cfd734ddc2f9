"""One decision: find the subgoals, update the beliefs about them, and pick one."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from presca_jax.navigation import fields, network
from presca_jax.navigation.estimator import Estimator, View, map_around
from presca_jax.navigation.laser import RevealedMap
from presca_jax.navigation.network import CONTEXT_SIZE, Inputs, NetworkConfig
from presca_jax.navigation.ordering import (
    MAX_SUBGOALS,
    P_SUCCESS,
    expected_costs,
    in_fewest_slots,
    shortlist,
)
from presca_jax.navigation.subgoals import (
    Subgoals,
    Survey,
    context_of,
    distances_among,
    least_by_slot,
    no_subgoals,
)
from presca_jax.navigation.world import World, roomy

PlannerName = Literal["learned", "optimistic", "oracle"]
NO_CHOICE = -1


class Beliefs(NamedTuple):
    """The subgoals, the view that each was judged from, what was judged, and the one chosen."""

    subgoals: Subgoals
    views: View
    codes: Float[Array, "slots code"]  # each view's features, for a network that hears context
    properties: Float[Array, "slots 3"]
    current: Bool[Array, " slots"]  # whether the properties were estimated from that view
    chosen: Int[Array, ""]


def no_beliefs(slots: int, config: NetworkConfig) -> Beliefs:
    subgoals, around = no_subgoals(slots), jnp.zeros((slots, *[config.map_side] * 2), jnp.uint8)
    views = View(jnp.zeros((slots, 2)), subgoals.centre, around, jnp.zeros((slots, CONTEXT_SIZE)))
    codes, properties = jnp.zeros((slots, config.code_size * config.context)), jnp.zeros((slots, 3))
    return Beliefs(subgoals, views, codes, properties, subgoals.valid, jnp.int32(NO_CHOICE))


def forgotten(beliefs: Beliefs) -> Beliefs:
    return jax.tree.map(jnp.zeros_like, beliefs)._replace(chosen=jnp.int32(NO_CHOICE))


def carry_over(
    before: Beliefs,
    subgoals: Subgoals,
    position: Float[Array, "2"],
    revealed: RevealedMap,
    goal: Int[Array, "2"],
) -> Beliefs:
    """Keeps what is believed of unchanged frontiers, and views the others from `position`."""
    same = subgoals.fingerprint[:, None] == before.subgoals.fingerprint[None]
    same &= subgoals.valid[:, None] & before.subgoals.valid[None]
    kept, source = same.any(axis=1), jnp.argmax(same, axis=1)
    seen_from = jnp.where(kept[:, None], before.views.position[source], position[None])
    surroundings = before.views.surroundings[source]
    if side := surroundings.shape[1]:
        fresh = jax.vmap(lambda centre: map_around(revealed, position, centre, side))(
            subgoals.centre
        )
        surroundings = jnp.where(kept[:, None, None], surroundings, fresh)
    was_chosen = kept & (source == before.chosen)
    return Beliefs(
        subgoals=subgoals,
        views=View(seen_from, subgoals.centre, surroundings, context_of(subgoals, goal)),
        codes=before.codes[source],
        properties=before.properties[source],
        current=kept & before.current[source],
        chosen=jnp.where(was_chosen.any(), jnp.argmax(was_chosen), NO_CHOICE),
    )


def estimate(estimator: Estimator, look: Callable[[View], Inputs], beliefs: Beliefs) -> Beliefs:
    """Runs the network on the frontiers that changed. `look` is the camera.

    Context changes with every decision, so a head that hears it runs again on all of them.
    """

    def stale(beliefs: Beliefs) -> Bool[Array, " slots"]:
        return beliefs.subgoals.valid & ~beliefs.current

    def update_one(beliefs: Beliefs) -> Beliefs:
        slot = jnp.argmax(stale(beliefs))
        view = jax.tree.map(lambda x: x[slot], beliefs.views)
        beliefs = beliefs._replace(current=beliefs.current.at[slot].set(True))
        if estimator.config.context:
            features = estimator.encode(jax.tree.map(lambda x: x[None], look(view)))[0]
            return beliefs._replace(codes=beliefs.codes.at[slot].set(features[:-CONTEXT_SIZE]))
        found = network.properties(estimator.one(look(view)))
        return beliefs._replace(properties=beliefs.properties.at[slot].set(found))

    beliefs = lax.while_loop(lambda beliefs: stale(beliefs).any(), update_one, beliefs)
    if not estimator.config.context:
        return beliefs
    outputs = estimator.decode(network.with_context(beliefs.codes, beliefs.views.context))
    return beliefs._replace(properties=network.properties(outputs))


def planned_slots(beliefs: Beliefs) -> Int[Array, " n"]:
    return shortlist(beliefs.properties[:, P_SUCCESS], beliefs.subgoals.valid)


def least_expected_cost(beliefs: Beliefs, from_robot: Int[Array, "rows cols"]) -> Int[Array, ""]:
    """The learned planner's choice: the subgoal that begins the plan of least Q."""
    planned = planned_slots(beliefs)

    def choose(slots: int) -> Int[Array, ""]:
        which = planned[:slots]
        distances = distances_among(beliefs.subgoals, which, from_robot)
        return which[jnp.argmin(expected_costs(beliefs.properties[which], distances))]

    count = jnp.minimum(beliefs.subgoals.valid.sum(), MAX_SUBGOALS)
    return lax.cond(count > 1, lambda: in_fewest_slots(count, choose), lambda: jnp.int32(0))


def known_map_field(world: World) -> Int[Array, "rows cols"]:
    """True distances to the goal: for the oracle, for training labels and for scoring."""
    return fields.distance_field(roomy(world.cells), world.goal)


def oracle_choice(found: Survey, known_map: Int[Array, "rows cols"]) -> Int[Array, ""]:
    """The subgoal whose frontier the true shortest route crosses first."""
    through = found.cell_distance + fields.in_cells(fields.read(known_map, found.frontiers.cells))
    return jnp.argmin(least_by_slot(through, found.slot, len(found.subgoals.valid)))
