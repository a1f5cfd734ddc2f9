"""What the robot believes of each subgoal, and how that is kept up as the map grows."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Float, Int

from presca_jax.navigation.planning import map_view
from presca_jax.navigation.planning.estimator import (
    CONTEXT_SIZE,
    Estimator,
    EstimatorConfig,
    Inputs,
    View,
    map_around,
    planner_properties,
    with_context,
)
from presca_jax.navigation.planning.ordering import P_SUCCESS, Distances, shortlist
from presca_jax.navigation.planning.subgoals import (
    Subgoals,
    context_of,
    distances_among,
    no_subgoals,
)
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.nn import lanes
from presca_jax.nn.programs import Program

NO_CHOICE = -1
_VIEWS_AT_ONCE = 4


class Beliefs(NamedTuple):
    """The subgoals, the view that each was judged from, what was judged, and the one chosen."""

    subgoals: Subgoals
    views: View
    codes: Float[Array, "slots code"]  # each view's features, for a network that hears context
    properties: Float[Array, "slots 3"]
    current: Bool[Array, " slots"]  # whether the properties were estimated from that view
    is_behind: Bool[Array, " slots"]  # the opening that a correction in force points at
    bonus: Float[Array, " slots"]  # cells taken off the way to the one that it is keeping to
    chosen: Int[Array, ""]

    def planned_slots(self) -> Int[Array, " n"]:
        """The twelve to plan over, which include the one that it is keeping to."""
        p_success = jnp.where(self.bonus > 0, 2.0, self.properties[:, P_SUCCESS])
        return shortlist(p_success, self.subgoals.valid)

    def distances(
        self, which: Int[Array, " n"], known_space: Bool[Array, "rows/2 cols/2"]
    ) -> Distances:
        """They are less the bonus, so that the plan of least Q on them is the robot's very rule."""
        distances = distances_among(self.subgoals, which, known_space)
        return distances._replace(robot=distances.robot - self.bonus[which])

    def shifted(self, by: Int[Array, "2"]) -> "Beliefs":
        """Empty slots move too, and mean as little as before."""
        subgoals, views, by = self.subgoals, self.views, by[None]
        return self._replace(
            subgoals=subgoals._replace(centre=subgoals.centre + by, gate=subgoals.gate + by),
            views=views._replace(position=views.position + by, subgoal=views.subgoal + by),
        )


planned_slots = Program(Beliefs.planned_slots, effort="least")


def no_beliefs(slots: int, config: EstimatorConfig) -> Beliefs:
    with_camera = (config.map_side, config.map_side), CONTEXT_SIZE
    shape, context = with_camera if config.has_camera else (map_view.SHAPE, map_view.CONTEXT_SIZE)
    subgoals, around = no_subgoals(slots), jnp.zeros((slots, *shape), jnp.uint8)
    views = View(jnp.zeros((slots, 2)), subgoals.centre, around, jnp.zeros((slots, context)))
    codes, properties = jnp.zeros((slots, config.code_size * config.context)), jnp.zeros((slots, 3))
    none, bonus = subgoals.valid, jnp.zeros(slots)
    return Beliefs(subgoals, views, codes, properties, none, none, bonus, jnp.int32(NO_CHOICE))


def forgotten(beliefs: Beliefs) -> Beliefs:
    arrays: Any = beliefs.bonus.__array_namespace__()
    blank = jax.tree.map(arrays.zeros_like, beliefs)
    return blank._replace(chosen=arrays.int32(NO_CHOICE))


def carry_over(
    before: Beliefs,
    subgoals: Subgoals,
    position: Float[Array, "2"],
    revealed: RevealedMap,
    goal: Int[Array, "2"],
) -> Beliefs:
    """Keeps what is believed of unchanged frontiers, and views the others from `position`.

    Views of the map alone are cheap, and any news may bear on them, so they are all made anew.
    """
    same = subgoals.fingerprint[:, None] == before.subgoals.fingerprint[None]
    same &= (subgoals.centre[:, None] == before.subgoals.centre[None]).all(axis=-1)
    same &= subgoals.valid[:, None] & before.subgoals.valid[None]
    kept, source = same.any(axis=1), jnp.argmax(same, axis=1)
    was_chosen = kept & (source == before.chosen)
    chosen = jnp.where(was_chosen.any(), jnp.argmax(was_chosen), NO_CHOICE)
    if before.views.surroundings.shape[1:] == map_view.SHAPE:
        seen = map_view.map_views(revealed, subgoals, position, goal)
        views = View(jnp.broadcast_to(position, subgoals.centre.shape), subgoals.centre, *seen)
        return forgotten(before)._replace(subgoals=subgoals, views=views, chosen=chosen)
    seen_from = jnp.where(kept[:, None], before.views.position[source], position[None])
    surroundings = before.views.surroundings[source]
    if side := surroundings.shape[1]:
        fresh = jax.vmap(lambda centre: map_around(revealed, position, centre, side))(
            subgoals.centre
        )
        surroundings = jnp.where(kept[:, None, None], surroundings, fresh)
    return forgotten(before)._replace(
        subgoals=subgoals,
        views=View(seen_from, subgoals.centre, surroundings, context_of(subgoals, goal)),
        codes=before.codes[source],
        properties=before.properties[source],
        current=kept & before.current[source],
        chosen=chosen,
    )


def estimate(
    estimator: Estimator, camera: Partial, beliefs: Beliefs, needed: lanes.Flag = True
) -> Beliefs:
    """Runs the network on the frontiers that changed. `camera` turns a view into its inputs.

    Context changes with every decision, so a head that hears it runs again on all of them.
    """
    stale = needed & beliefs.subgoals.valid & ~beliefs.current
    beliefs = beliefs._replace(current=beliefs.current | stale)
    if not estimator.config.has_camera:
        return _estimate_from_the_map(estimator, camera, beliefs, stale)
    update = functools.partial(lanes.map_needed, _judge, stale, (estimator, camera), beliefs.views)
    if not estimator.config.context:
        return beliefs._replace(properties=update(beliefs.properties))
    codes = update(beliefs.codes)
    outputs = estimator.decode(with_context(codes, beliefs.views.context))
    return beliefs._replace(codes=codes, properties=planner_properties(outputs))


def _estimate_from_the_map(
    estimator: Estimator, camera: Partial, beliefs: Beliefs, stale: Bool[Array, " slots"]
) -> Beliefs:
    groups = jax.tree.map(lambda x: x.reshape(-1, _VIEWS_AT_ONCE, *x.shape[1:]), beliefs.views)
    blank = jnp.zeros((len(groups.position), _VIEWS_AT_ONCE, estimator.config.code_size))
    codes = lanes.map_needed(_encode, stale[::_VIEWS_AT_ONCE], (estimator, camera), groups, blank)
    codes = codes.reshape(len(stale), -1)
    trust = estimator.trust(codes, beliefs.subgoals.valid)
    views = beliefs.views._replace(context=beliefs.views.context.at[:, map_view.TRUST].set(trust))
    properties = planner_properties(estimator.decode(codes.at[:, -1].set(trust)))
    return beliefs._replace(views=views, properties=properties)


def _encode(shared: tuple[Estimator, Callable[[View], Inputs]], views: View) -> Array:
    estimator, camera = shared
    return estimator.encode(jax.vmap(camera)(views))


def _judge(shared: tuple[Estimator, Callable[[View], Inputs]], view: View) -> Float[Array, " n"]:
    """A view's properties or, for a network that hears context, its code."""
    estimator, camera = shared
    if estimator.config.context:
        return estimator.encode(jax.tree.map(lambda x: x[None], camera(view)))[0, :-CONTEXT_SIZE]
    return planner_properties(estimator.one(camera(view)))
