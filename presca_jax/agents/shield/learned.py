"""A learned model of the risk, for an environment in which no step can be tried first.

It is a safety critic, as in Recovery RL (Thananjeyan et al., 2021): for each action, the discounted
chance that a hard clause is broken even if the safest actions follow. It is no guarantee.
"""

import functools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from presca_jax.agents.shield.look_ahead import BLENDS
from presca_jax.agents.shield.protocol import Decision
from presca_jax.envs.protocol import take
from presca_jax.nn.towers import apply_tower

NO_GUARANTEE = (
    "This environment steps on the host, so the shield cannot try a step first. It learns the risk "
    "of each action from the violations that it sees. That makes them rarer, and is no guarantee."
)
MARGIN = 0.15
"""An action is refused if its risk is so much above the least."""
_DISCOUNT, _CARELESSNESS = 0.95, 0.25
"""The second is the share of later actions that are taken to be random, which leaves some room."""
_HIDDEN, _BATCH, _BROKEN_SHARE, _STEPS_A_FIT = (64, 64), 128, 0.25, 200
_OPTIMISER = optax.adam(3e-3)


class Transitions(NamedTuple):
    inputs: Float[Any, "*rows inputs"]
    """What is observed, and the automaton's flags."""
    action: Any
    """A discrete one, or a continuous one in half-ranges from the middle."""
    next_inputs: Float[Any, "*rows inputs"]
    breaks: Bool[Any, "*rows"]
    ends: Bool[Any, "*rows"]


class RiskModel(NamedTuple):
    params: Any
    mean: Float[Array, " inputs"]
    scale: Float[Array, " inputs"]

    def logits(self, inputs: Float[Array, " inputs"], actions: Array) -> Float[Array, " actions"]:
        x = ((inputs - self.mean) / self.scale).clip(-4, 4)
        if actions.ndim == 1:
            return apply_tower(self.params, x)[actions]
        pairs = jnp.concatenate([jnp.tile(x, (len(actions), 1)), actions], axis=1)
        return apply_tower(self.params, pairs)[:, 0]

    def options(self, action: Array) -> Array:
        """Each discrete action; or the middle, and each component at either bound."""
        if not action.ndim:
            return jnp.arange(len(self.params[f"Dense_{len(_HIDDEN)}"]["bias"]))
        moved = jnp.eye(len(action))
        return jnp.concatenate([0 * moved[:1], moved, -moved])

    @jax.jit
    def __call__(
        self, inputs: Array, action: Array, known: Any = (0.0, 1.0), margin: Any = MARGIN
    ) -> Decision:
        """The action, or the nearest of little risk. `known` bounds that of each discrete one."""
        options = self.options(action)
        if action.ndim:
            options = jax.lax.collapse(action + BLENDS * (options - action)[None], 0, 2)
        distance = abs(options - action).sum(axis=1) if action.ndim else options != action
        by_risk = 1e-3 * jax.nn.sigmoid(self.logits(inputs, options))
        is_refused = self.refuses(inputs, options, known, margin)
        best = jnp.where(is_refused, jnp.inf, distance + by_risk).argmin()
        return Decision(options[best], distance[best] > 0, jnp.bool_(False))

    def refuses(
        self, inputs: Array, options: Array, known: Any, margin: Any = MARGIN
    ) -> Bool[Array, " options"]:
        risk = jax.nn.sigmoid(self.logits(inputs, options)).clip(*known)
        return risk > risk.min() + margin


def in_half_ranges(action: Any, bounds: Any) -> Any:
    """A continuous action, measured from the middle of its bounds. A discrete one stays."""
    if not bounds:
        return action
    return (2 * (action - bounds[0]) / (bounds[1] - bounds[0]).clip(1e-9) - 1).clip(-1, 1)


def fitted(
    seen: Transitions,
    rows: int,
    actions: int,
    random: np.random.Generator,
    *,
    fits: int = 1,
    start: RiskModel | None = None,
) -> RiskModel:
    """To the first `rows`, of which at least one breaks a clause. Those get a fixed share of each
    batch. `actions` counts the discrete ones, or a continuous one's components."""
    inputs, is_continuous = seen.next_inputs[:rows], seen.action.ndim > 1
    if start:
        params = start.params
    else:
        shape = (inputs.shape[1] + actions * is_continuous,)
        params = _initial(jax.random.key(0), shape, 1 if is_continuous else actions)
    span = np.ptp(inputs, axis=0)
    model = RiskModel(params, inputs.mean(axis=0), np.where(span, span / 4, 1))  # type: ignore[arg-type]
    broken, data = np.flatnonzero(seen.breaks[:rows]), jax.device_put(seen)
    for _ in range(fits):
        batches = random.integers(rows, size=(_STEPS_A_FIT, _BATCH))
        is_broken = random.random(batches.shape) < _BROKEN_SHARE
        model = _fit(
            model, data, np.where(is_broken, random.choice(broken, batches.shape), batches)
        )
    return model


class _FirstWeights(nn.Module):
    outputs: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        for width in _HIDDEN:
            x = nn.Dense(width)(x)
        small = nn.initializers.variance_scaling(0.1**2, "fan_in", "normal")
        return nn.Dense(self.outputs, kernel_init=small)(x)


@functools.partial(jax.jit, static_argnums=(1, 2))
def _initial(key: PRNGKeyArray, shape: tuple[int], outputs: int) -> Any:
    return _FirstWeights(outputs).init(key, jnp.zeros(shape))["params"]


@jax.jit
def _fit(model: RiskModel, seen: Transitions, batches: Array) -> RiskModel:
    """Fitted value iteration."""

    def loss(params: Any, step: Transitions) -> Array:
        now = model._replace(params=params)
        risks = jax.nn.sigmoid(now.logits(step.next_inputs, now.options(step.action)))
        later = _DISCOUNT * ((1 - _CARELESSNESS) * risks.min() + _CARELESSNESS * risks.mean())
        target = jnp.where(step.breaks, 1, jnp.where(step.ends, 0, jax.lax.stop_gradient(later)))
        return optax.sigmoid_binary_cross_entropy(
            now.logits(step.inputs, step.action[None])[0], target
        )

    def descend(carry: Any, rows: Array) -> tuple[Any, None]:
        params, opt_state = carry
        gradient = jax.grad(lambda p: jax.vmap(loss, (None, 0))(p, take(seen, rows)).mean())(params)
        change, opt_state = _OPTIMISER.update(gradient, opt_state)
        return (optax.apply_updates(params, change), opt_state), None

    begun = model.params, _OPTIMISER.init(model.params)
    return model._replace(params=jax.lax.scan(descend, begun, batches)[0][0])
