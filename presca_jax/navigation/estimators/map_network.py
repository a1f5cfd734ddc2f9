"""An ensemble that estimates a subgoal's properties from the revealed map and the goal."""

import dataclasses
import functools
from typing import Annotated, Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from presca_jax.navigation.estimators.map_planes import (
    FACTS,
    SCALES,
    UNSEEN_SHAPE,
    enclosure,
    goal_distance,
    network_inputs,
    patches,
)
from presca_jax.navigation.planning import map_view
from presca_jax.navigation.planning.estimator import Estimator, EstimatorConfig, Inputs
from presca_jax.nn.accelerator import full_precision

_Size = Annotated[int, msgspec.Meta(ge=1, le=512)]
_COST_CELLS = 60.0  # for each unit of output
_LEAST_TRUST = 0.02


class MapNetworkConfig(EstimatorConfig, frozen=True, kw_only=True):
    width: int = map_view.SHAPE[1]
    height: int = map_view.SHAPE[0]
    members: Annotated[int, msgspec.Meta(ge=1, le=16)] = 3
    scales: Annotated[int, msgspec.Meta(ge=0, le=SCALES)] = SCALES  # the finest so many are read
    channels: _Size = 24
    code: _Size = 96
    dense: Annotated[tuple[_Size, ...], msgspec.Meta(min_length=1)] = (128, 64)
    dropout: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.3
    # Whether it distrusts itself beside open ground, of which its training showed it nothing real.
    indoors_only: bool = False

    def __post_init__(self) -> None:
        if (self.height, self.width, self.map_side, self.context) != (*map_view.SHAPE, 0, False):
            raise ValueError("this network's width, height, map_side and context are fixed")

    @property
    def has_camera(self) -> bool:
        return False

    @property
    def code_size(self) -> int:
        """Each member's code and facts, and then the trust."""
        return self.members * (self.code + FACTS) + 1

    def own_features(self, member: int) -> np.ndarray:
        return np.arange(self.code_size) // (self.code + FACTS) == member


class _Encoder(nn.Module):
    config: MapNetworkConfig

    @nn.compact
    def __call__(self, planes: Array, facts: Array, dropout: PRNGKeyArray | None) -> Array:
        """Layers over ever larger patches, shared by the scales. 3×3 convolutions did no better."""
        config = self.config
        code = nn.Dense(config.code, name="facts")(facts)
        if config.scales:
            x = jax.lax.collapse(planes[:, : config.scales], 0, 2)
            x = nn.relu(nn.Dense(config.channels)(x))
            for _ in range(2):
                x = nn.relu(nn.Dense(2 * config.channels)(patches(x)))
            x = nn.Dropout(config.dropout)(x, deterministic=dropout is None, rng=dropout)
            code += nn.Dense(config.code, name="views")(x.reshape(len(facts), -1))
        return jnp.concatenate([nn.gelu(code), facts], axis=1)


class _Head(nn.Module):
    config: MapNetworkConfig

    @nn.compact
    def __call__(self, x: Float[Array, "batch features"]) -> Float[Array, "batch 3"]:
        for width in self.config.dense:
            x = nn.gelu(nn.Dense(width)(x))
        x = nn.Dense(3)(x)
        return jnp.concatenate([x[:, :1], _COST_CELLS * nn.softplus(x[:, 1:])], axis=1)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class MapEstimator(Estimator):
    """`familiar` describes the decisions that it was trained on. No correction changes that."""

    config: MapNetworkConfig = dataclasses.field(metadata={"static": True})
    params: Any
    familiar: Any

    kind: ClassVar[str] = "map"

    def encode(self, inputs: Inputs) -> Float[Array, "batch features"]:
        assert inputs.context is not None
        return self.features(inputs.image, inputs.context)

    @full_precision()
    def features(self, image: Array, context: Array, dropout: PRNGKeyArray | None = None) -> Array:
        """Every other member sees the map mirrored by the goal's direction, so they err apart."""
        prepare = jax.vmap(network_inputs, (0, 0, None))
        inputs = [prepare(image, context, by_goal) for by_goal in (False, True)]
        codes: Any = [
            _Encoder(self.config).apply(
                {"params": self.params["encoder"][str(member)]},
                *inputs[member % 2],
                None if dropout is None else jax.random.fold_in(dropout, member),
            )
            for member in range(self.config.members)
        ]
        trust = context[:, map_view.TRUST]
        if self.config.indoors_only:
            trust = jnp.minimum(trust, jax.vmap(enclosure)(image))
        return jnp.concatenate([*codes, trust[:, None]], axis=1)

    @full_precision()
    def opinions(self, heads: Any, features: Array, apart: bool = False) -> Array:
        """Each member's outputs. They train `apart`, so others' features keep a weight of zero."""
        features, config = features.at[:, -1].set(0.0), self.config
        outputs: Any = [
            _Head(config).apply(
                {"params": heads[str(member)]},
                features * config.own_features(member)[None] if apart else features,
            )
            for member in range(config.members)
        ]
        return jnp.stack(outputs)

    @full_precision()
    def unseen_logits(self, features: Array, member: int) -> Float[Array, "batch 3 8 8 2"]:
        """A member's guess at the space behind the subgoal, and at the walls. It only trains."""
        first, layer = member * (self.config.code + FACTS), self.params["unseen"][str(member)]
        logits = features[:, first : first + self.config.code] @ layer["kernel"]
        return (logits + layer["bias"][None]).reshape(-1, *UNSEEN_SHAPE)

    def decode(self, features: Float[Array, "batch features"]) -> Float[Array, "batch 3"]:
        """With trust t, P becomes 1 − t (1 − P), and R_S becomes t R_S + (1 − t) d_goal.

        With none, every subgoal seems to lead on, at twice its optimistic distance from the goal.
        That is how the weighted planner ranks.
        """
        logit, success, exploration = self.opinions(self.params["head"], features).mean(axis=0).T
        trust = jnp.clip(features[:, -1], _LEAST_TRUST, 1 - 1e-6)
        logit = jnp.logaddexp(logit, jnp.log1p(-trust)) - jnp.log(trust)
        onward = jax.lax.stop_gradient(goal_distance(features[:, self.config.code :]))
        return jnp.stack([logit, trust * success + (1 - trust) * onward, exploration], axis=1)

    def encoder_params(self) -> Any:
        return self.params["encoder"]

    def in_basis(self, edit: Any, basis: Float[Array, "features features"]) -> Any:
        return edit | {"head": _on_first_kernels(lambda _, kernel: basis @ kernel, edit["head"])}

    def doubts(
        self, features: Float[Array, "slots features"], valid: Bool[Array, " slots"]
    ) -> Float[Array, "2"]:
        """Means over the subgoals: how far their features lie from the training views' (squared
        Mahalanobis distance a dimension), and how far the members differ about P (its variance).
        """
        with full_precision():
            white = (features[:, :-1] - self.familiar["mean"][None]) @ self.familiar["whitening"]
        p = jax.nn.sigmoid(self.opinions(self.familiar["heads"], features)[..., 0])
        each = jnp.stack([jnp.mean(white**2, axis=1), p.var(axis=0)])
        # A few subgoals' mean is noisy, so two typical ones are counted with them.
        total = jnp.sum(each, axis=1, where=valid[None]) + 2 * self.familiar["usual"]
        return total / (valid.sum() + 2)

    def trust(
        self, features: Float[Array, "slots features"], valid: Bool[Array, " slots"]
    ) -> Float[Array, ""]:
        """Whole up to the doubts that few training decisions pass, and half at 1.5 times those."""
        excess = jnp.maximum(jnp.max(self.doubts(features, valid) / self.familiar["limits"]) - 1, 0)
        trust = jnp.min(features[:, -1], initial=1 / (1 + (2 * excess) ** 2), where=valid)
        return jnp.maximum(trust, _LEAST_TRUST)


def _on_first_kernels(change: Any, heads: Any) -> Any:
    def changed(member: str, first: Any) -> Any:
        return first | {"kernel": change(int(member), first["kernel"])}

    return {n: head | {"Dense_0": changed(n, head["Dense_0"])} for n, head in heads.items()}


@functools.partial(jax.jit, static_argnums=0)
def new_estimator(config: MapNetworkConfig, key: PRNGKeyArray) -> MapEstimator:
    blank = network_inputs(jnp.zeros((*map_view.SHAPE, 2)), jnp.zeros(map_view.CONTEXT_SIZE), True)
    inputs, features = [x[None] for x in blank], jnp.zeros((1, config.code_size))
    keys = {str(n): pair for n, pair in enumerate(jax.random.split(key, (config.members, 2)))}
    encoders = {n: _Encoder(config).init(k[0], *inputs, None)["params"] for n, k in keys.items()}
    heads = _on_first_kernels(
        lambda n, kernel: config.members**0.5 * kernel * config.own_features(n)[:, None],
        {n: _Head(config).init(k[1], features)["params"] for n, k in keys.items()},
    )
    size, no_doubt = config.code_size - 1, {"usual": jnp.zeros(2), "limits": jnp.ones(2)}
    familiar = {"mean": jnp.zeros(size), "whitening": jnp.zeros((size, size)), "heads": heads}
    cells = int(np.prod(UNSEEN_SHAPE))
    unseen = {
        n: {"kernel": jnp.zeros((config.code, cells)), "bias": -jnp.ones(cells)} for n in keys
    }
    params = {"encoder": encoders, "head": heads, "unseen": unseen}
    return MapEstimator(config, params, familiar | no_doubt)
