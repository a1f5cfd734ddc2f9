"""The losses of the map network."""

import dataclasses
import functools
from typing import Annotated, Any

import chex
import jax
import jax.numpy as jnp
import msgspec
import optax
from jax import lax, vmap
from jaxtyping import Array, Float, Int, PRNGKeyArray

from presca_jax.navigation.estimators.map_network import MapEstimator
from presca_jax.navigation.estimators.map_planes import unseen_targets
from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning import map_view
from presca_jax.navigation.planning.estimator import raw_properties
from presca_jax.navigation.planning.ordering import best_orders, expected_costs, plan_cost
from presca_jax.navigation.training.floors.experience import Moment
from presca_jax.navigation.training.run import Metrics

_Weight = Annotated[float, msgspec.Meta(ge=0)]
_COST_ERROR_CELLS, _COST_LIMIT_CELLS = 100.0, 400.0
_TEMPERATURE_M = 2.0  # softens the planner's choice, so that it has a gradient


class Losses(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    positive_weight: _Weight = 1.0  # in the cross entropy on P
    cost_weight: _Weight = 1.0  # of the errors of R_S and R_E
    regret_weight: _Weight = 0.0  # of each metre that the planner's choice is expected to waste
    # The robot will not find the shortest way on from a subgoal: R_S allows for so much more.
    detour: _Weight = 0.3
    # Of the cross entropy on each patch of the map: does it lie behind the subgoal, and is it wall?
    behind_weight: _Weight = 10.0
    walls_weight: _Weight = 3.0
    weight_decay: _Weight = 0.3


def wasted_m(moment: Moment) -> Float[Array, " n"]:
    """What each choice adds to the shortest trip, if the robot knows the map once it has looked."""
    wasted = moment.regret + moment.depth * ~jnp.isfinite(moment.onward)
    return jnp.where(moment.valid, jnp.minimum(wasted, _COST_LIMIT_CELLS) * CELL_M, 0.0)


def losses(outputs: Float[Array, "n 3"], moment: Moment, weights: Losses) -> dict[str, Array]:
    """For one decision."""
    chex.assert_shape([outputs, moment.valid], [(len(outputs), 3), (len(outputs),)])
    leads, valid = jnp.isfinite(moment.onward), moment.valid
    entropy = optax.sigmoid_binary_cross_entropy(outputs[:, 0], leads)
    entropy *= jnp.where(leads, weights.positive_weight, 1.0)
    beyond = jnp.clip(moment.onward - moment.goal, 0, _COST_LIMIT_CELLS)
    success = beyond + weights.detour * (moment.goal + beyond)
    error = jnp.where(leads, outputs[:, 1] - success, outputs[:, 2] - moment.depth)
    cost_error = optax.huber_loss(error / _COST_ERROR_CELLS).mean(where=valid)
    parts = {"supervised": entropy.mean(where=valid), "costs": weights.cost_weight * cost_error}
    if weights.regret_weight:
        parts["regret"] = weights.regret_weight * _expected_regret_m(outputs, moment)
    return parts | {"loss": jnp.stack(list(parts.values())).sum()}


def _expected_regret_m(outputs: Float[Array, "n 3"], moment: Moment) -> Float[Array, ""]:
    """The orders of the plans are solved under the network, and held fixed."""
    properties, wasted = raw_properties(outputs), wasted_m(moment)
    orders = best_orders(lax.stop_gradient(properties), moment.distances)[1]
    q = vmap(plan_cost, (None, None, 0))(properties, moment.distances, orders)
    choice = jax.nn.softmax(-q * CELL_M / _TEMPERATURE_M, where=moment.valid)
    return choice @ wasted - wasted.min(initial=1e6, where=moment.valid)


def unseen_loss(
    estimator: MapEstimator, features: Array, batch: Moment, weights: Losses
) -> Float[Array, ""]:
    """A second task, which has hundreds of labels for each subgoal where P has one."""
    unseen, pixels, context = (
        lax.collapse(x, 0, 2) for x in (batch.unseen, batch.pixels, batch.context)
    )
    views = map_view.as_image(unseen), map_view.as_image(pixels), context
    targets = [vmap(unseen_targets, (0, 0, 0, None))(*views, by_goal) for by_goal in (False, True)]
    entropies = [
        optax.sigmoid_binary_cross_entropy(estimator.unseen_logits(features, n), targets[n % 2])
        for n in range(estimator.config.members)
    ]
    behind, walls = jnp.stack([each.mean(axis=(1, 2, 3)) for each in entropies]).mean(axis=0).T
    weighted = weights.behind_weight * behind + weights.walls_weight * walls
    return weighted.mean(where=batch.valid.ravel())


def features_of(
    estimator: MapEstimator, batch: Moment, dropout: PRNGKeyArray | None = None
) -> Float[Array, "views features"]:
    image, context = (
        lax.collapse(x, 0, 2) for x in (map_view.as_image(batch.pixels), batch.context)
    )
    return estimator.features(image, context.at[:, map_view.TRUST].set(1.0), dropout)


@functools.partial(jax.jit, static_argnums=2)
def score(estimator: MapEstimator, batch: Moment, weights: Losses) -> dict[str, Array]:
    """The whole ensemble's losses, and the waste of its choices and of the optimistic ones."""

    def of_one(outputs: Array, moment: Moment) -> dict[str, Array]:
        chosen = jnp.argmin(expected_costs(raw_properties(outputs), moment.distances))
        waste = {"wasted_m": wasted_m(moment)[chosen], "optimistic_wasted_m": wasted_m(moment)[0]}
        return losses(outputs, moment, weights) | waste

    outputs = estimator.decode(features_of(estimator, batch)).reshape(*batch.valid.shape, 3)
    each = vmap(of_one)(outputs, batch)
    return {f"validation_{name}": values.mean() for name, values in each.items()}


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class MapObjective:
    learning_rates: Float[Array, " steps"]
    weights: Losses = dataclasses.field(metadata={"static": True})

    def loss(
        self, params: Any, estimator: MapEstimator, batch: Moment, step: Int[Array, ""]
    ) -> tuple[Float[Array, ""], tuple[MapEstimator, Metrics]]:
        """Each member descends its own loss."""
        trained = estimator.with_params(params)
        features = features_of(trained, batch, jax.random.key(step))
        outputs = estimator.opinions(params["head"], features, apart=True)
        of_members = vmap(vmap(functools.partial(losses, weights=self.weights)), (0, None))
        each = of_members(outputs.reshape(-1, *batch.valid.shape, 3), batch)
        parts = jax.tree.map(jnp.mean, each)
        unseen = unseen_loss(trained, features, batch, self.weights)
        return parts["loss"] + unseen, (estimator, parts | {"unseen": unseen})

    def optimiser(self, step: Int[Array, ""]) -> optax.GradientTransformation:
        adamw = optax.adamw(self.learning_rates[step], weight_decay=self.weights.weight_decay)
        return optax.chain(optax.clip_by_global_norm(2.0), adamw)
