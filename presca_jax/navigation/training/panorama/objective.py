"""Training by explaining: the three losses, and the batches that they are taken on."""

import dataclasses
import functools
from typing import Annotated, Any, Literal, NamedTuple

import chex
import jax
import jax.numpy as jnp
import msgspec
import numpy as np
import optax
from jax import lax, vmap
from jaxtyping import Array, Bool, Float, Int, UInt8

from presca_jax.navigation.estimators.panorama_network import (
    NetworkConfig,
    NetworkEstimator,
    Precision,
    SubgoalNetwork,
)
from presca_jax.navigation.planning import comparison as compare
from presca_jax.navigation.planning.estimator import (
    Estimator,
    Inputs,
    View,
    mirrored,
    observe,
    raw_properties,
)
from presca_jax.navigation.planning.ordering import plan_cost
from presca_jax.navigation.training.panorama.experience import COMPARED, Comparison
from presca_jax.navigation.training.run import Metrics

_Weight = Annotated[float, msgspec.Meta(ge=0)]
_COST_ERROR_CELLS = 100.0
PropertyCount = Annotated[int, msgspec.Meta(ge=0)] | Literal["all"]


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to train. `configs/maze_paper.toml` holds the values of appendix A.2."""

    steps: Annotated[int, msgspec.Meta(ge=1)] = 3000
    batch: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 8  # comparisons a step
    samples: Annotated[int, msgspec.Meta(ge=0, le=64)] = (
        0  # more views a comparison, for L_supervised
    )
    supervise_compared: bool = True  # whether the compared views count in L_supervised too
    mirror: bool = True
    # The share of comparisons seen without the green path. It teaches what to expect with no
    # guide, so that a path which leads elsewhere counts as evidence against a subgoal.
    unpainted: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.2
    optimiser: Literal["adam", "sgd"] = "adam"
    learning_rate: Annotated[float, msgspec.Meta(gt=0)] = 4e-3
    schedule: Literal["cosine", "halving"] = "cosine"
    precision: Precision = "float32"  # of the convolutions. On a CPU, bfloat16 is the slower.
    supervised_weight: _Weight = 1.0
    positive_weight: _Weight = 1.0
    comparison_weight: _Weight = 1.0
    cost_weight: _Weight = 0.0  # of direct supervision of R_S and R_E, which the paper does without
    negative_cost_weight: _Weight = 1 / 50
    lower_bound_weight: _Weight = 1 / 50
    upper_bound_weight: _Weight = 1 / 500


_NUMBERS = (
    *(name for name in Recipe.__struct_fields__ if name.endswith(("_weight", "_rate"))),
    *("unpainted", "mirror"),
)


def _split(recipe: Recipe) -> tuple[list[Any], Recipe]:
    shape = msgspec.structs.replace(recipe, **dict.fromkeys(_NUMBERS))
    return [getattr(recipe, name) for name in _NUMBERS], shape


def _join(shape: Recipe, numbers: Any) -> Recipe:
    return msgspec.structs.replace(shape, **dict(zip(_NUMBERS, numbers, strict=True)))


# Runs that differ only in these numbers share a compiled step, and can be vmapped together.
jax.tree_util.register_pytree_node(Recipe, _split, _join)


class Batch(NamedTuple):
    """Comparisons, and each one's views: its own subgoals, then samples from anywhere."""

    comparisons: Comparison
    world: Int[Array, "batch views"]
    views: View
    leads_to_goal: Bool[Array, "batch views"]
    true_cost: Float[Array, "batch views"]
    is_fair: Bool[Array, "batch views"]
    flipped: Bool[Array, "batch views"]
    unpainted: Bool[Array, "batch views"]


def make_optimiser(recipe: Recipe) -> optax.GradientTransformation:
    if recipe.schedule == "halving":
        decay = optax.exponential_decay(1.0, max(recipe.steps // 8, 1), 0.5, staircase=True)
    else:
        decay = optax.warmup_cosine_decay_schedule(0.1, 1.0, recipe.steps // 30, recipe.steps)

    def schedule(step: Any) -> Any:
        return recipe.learning_rate * decay(step)

    if recipe.optimiser == "sgd":
        return optax.sgd(schedule)
    return optax.chain(optax.clip_by_global_norm(5.0), optax.adam(schedule))


@functools.lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)


def draw_batch(data: Comparison, recipe: Recipe, seed: int, step: int) -> Batch:
    """The batch of a step. It depends on nothing else, so a resumed run sees the same data."""
    count = len(data.target)
    places = (divmod(at, count) for at in range(step * recipe.batch, (step + 1) * recipe.batch))
    rows = np.array([_shuffled(count, seed, epoch)[place] for epoch, place in places])
    comparisons = jax.tree.map(lambda x: x[rows], data)

    # Samples also fill the empty slots, so that batch statistics see only real views.
    random = np.random.default_rng([seed, 1, step])
    own = np.pad(comparisons.distances.valid, ((0, 0), (0, recipe.samples)))
    row = np.where(own, rows[:, None], random.integers(count, size=own.shape))
    sampled = random.integers(data.distances.valid[row].sum(axis=-1))
    slot = np.where(own, np.arange(own.shape[1]), sampled)
    return Batch(
        comparisons=comparisons,
        world=data.world[row],
        views=jax.tree.map(lambda x: x[row, slot], data.views),
        leads_to_goal=data.leads_to_goal[row, slot],
        true_cost=data.true_cost[row, slot],
        is_fair=data.is_fair[row, slot],
        flipped=(random.random(own.shape) < 0.5) & recipe.mirror,  # type: ignore[arg-type]
        unpainted=random.random((len(rows), 1)) < np.full(own.shape, recipe.unpainted),  # type: ignore[arg-type]
    )


def supervised_loss(
    logits: Float[Array, "*n"], positive: Bool[Array, "*n"], positive_weight: float
) -> Float[Array, "*n"]:
    """Weighted cross entropy on P."""
    chex.assert_equal_shape([logits, positive])
    return jnp.where(positive, positive_weight * jax.nn.softplus(-logits), jax.nn.softplus(logits))


def bounds_loss(
    properties: Float[Array, "n 3"], q: Float[Array, ""], datum: Comparison, recipe: Recipe
) -> Float[Array, ""]:
    """L_bounds, equation 5: no negative costs, and a Q between the known map's and the run's."""
    chex.assert_shape(properties, (*datum.distances.valid.shape, 3))
    negative = jnp.sum(jax.nn.softplus(-properties[:, 1:]), where=datum.distances.valid[:, None])
    return (
        recipe.negative_cost_weight * negative
        + recipe.lower_bound_weight * jax.nn.relu(datum.q_lower - q)
        + recipe.upper_bound_weight * jax.nn.relu(q - datum.q_upper)
    )


def importance_masks(
    estimator: Estimator, inputs: Inputs, comparisons: Comparison, count: PropertyCount
) -> Bool[Array, "batch subgoals 3"]:
    """For each comparison, the `count` properties through which L_comp trains."""
    if count in (0, "all"):
        return jnp.full((len(comparisons.target), COMPARED, 3), count == "all")

    def mask(one: tuple[Inputs, Comparison]) -> Bool[Array, "subgoals 3"]:
        views, datum = one
        views = jax.tree.map(lambda x: x[:COMPARED], views)
        impact = compare.impacts(
            lambda params: raw_properties(estimator.with_params(params)(views)),
            estimator.params,
            datum.distances,
            datum.target,
        )
        return compare.importance_ranks(impact, datum.distances.valid) < count

    # On a CPU, one comparison at a time stays in the cache.
    is_one_cpu = jax.default_backend() == "cpu" and jax.device_count() == 1
    at_once = None if is_one_cpu else len(comparisons.target)
    return lax.map(mask, (inputs, comparisons), batch_size=at_once)


def losses(
    outputs: Float[Array, "batch views 3"],
    batch: Batch,
    masks: Bool[Array, "batch subgoals 3"],
    recipe: Recipe,
) -> dict[str, Float[Array, ""]]:
    """The three losses, and the share of comparisons in which the target is preferred."""
    chex.assert_shape([outputs, masks], [(*batch.world.shape, 3), (len(outputs), COMPARED, 3)])

    def of_one(properties: Array, mask: Array, datum: Comparison) -> dict[str, Array]:
        plans = compare.rival_plans(properties, datum.distances, datum.target)
        gap = compare.cost_gap(compare.through_only(mask, properties), datum.distances, plans)
        q_target = plan_cost(properties, datum.distances, plans.target)
        return {
            "comparison": recipe.comparison_weight * compare.comparison_loss(gap),
            "bounds": bounds_loss(properties, q_target, datum, recipe),
            "agreement": (gap < 0).astype(jnp.float32),
        }

    each = vmap(of_one)(raw_properties(outputs[:, :COMPARED]), masks, batch.comparisons)
    entropy = supervised_loss(outputs[..., 0], batch.leads_to_goal, recipe.positive_weight)
    cost = jnp.where(batch.leads_to_goal, outputs[..., 1], outputs[..., 2])
    cost_error = optax.huber_loss((cost - batch.true_cost) / _COST_ERROR_CELLS, delta=2.0)
    by_view = recipe.supervised_weight * entropy + recipe.cost_weight * cost_error
    by_view = (by_view * batch.is_fair)[:, 0 if recipe.supervise_compared else COMPARED :]
    return {"supervised": by_view.sum() / max(by_view.size, 1)} | jax.tree.map(jnp.mean, each)


class Maps(NamedTuple):
    """The worlds that a batch's views are rendered in."""

    cells: UInt8[Array, "worlds rows cols"]
    goals: Int[Array, "worlds 2"]


def _render(batch: Batch, maps: Maps, config: NetworkConfig) -> Inputs:
    def see(world: Array, view: View, flipped: Array, unpainted: Array) -> Inputs:
        inputs = observe(config, maps.cells[world], maps.goals[world], view, painted=~unpainted)
        return jax.tree.map(functools.partial(jnp.where, flipped), mirrored(inputs), inputs)

    return vmap(vmap(see))(batch.world, batch.views, batch.flipped, batch.unpainted)


def _flat(inputs: Inputs) -> Inputs:
    return jax.tree.map(lambda x: lax.collapse(x, 0, 2), inputs)


def _total(parts: dict[str, Array]) -> Array:
    return parts["comparison"] + parts["supervised"] + parts["bounds"]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class PanoramaObjective:
    maps: Maps
    recipe: Recipe
    properties: PropertyCount = dataclasses.field(metadata={"static": True})

    def loss(
        self, params: Any, estimator: NetworkEstimator, batch: Batch, step: Int[Array, ""]
    ) -> tuple[Float[Array, ""], tuple[NetworkEstimator, Metrics]]:
        """L_comp + L_supervised + L_bounds, on the batch's views rendered afresh."""
        inputs = _render(batch, self.maps, estimator.config)
        masks = importance_masks(estimator, inputs, batch.comparisons, self.properties)
        variables = {"params": params, "batch_stats": estimator.batch_stats}
        outputs, changed = SubgoalNetwork(estimator.config, self.recipe.precision).apply(
            variables, _flat(inputs), train=True, mutable="batch_stats"
        )
        parts = losses(outputs.reshape(*batch.world.shape, 3), batch, masks, self.recipe)
        total = _total(parts)
        return total, (dataclasses.replace(estimator, **changed), {"loss": total, **parts})

    def optimiser(self, step: Int[Array, ""]) -> optax.GradientTransformation:
        return make_optimiser(self.recipe)


@jax.jit
def score(estimator: NetworkEstimator, batch: Batch, maps: Maps, recipe: Recipe) -> Metrics:
    """The loss and the agreement of a network in evaluation mode."""
    outputs = estimator(_flat(_render(batch, maps, estimator.config)))
    masks = jnp.ones((len(batch.world), COMPARED, 3), bool)
    parts = losses(outputs.reshape(*batch.world.shape, 3), batch, masks, recipe)
    return {"validation_loss": _total(parts), "validation_agreement": parts["agreement"]}
