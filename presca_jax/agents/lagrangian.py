"""The Lagrange multipliers of hard clauses, under PI control (Stooke et al., 2020).

They have no unit. Whoever uses one multiplies it by a scale of the task's rewards.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

TOLERANCE = 0.01
"""The share of episodes that may break a clause while its multiplier stands still."""
MAX_WEIGHT = 50.0
_PROPORTIONAL, _INTEGRAL_STEPS, _SMOOTHING_STEPS = 0.5, 50_000, 8_000


class Multiplier(NamedTuple):
    """The controller acts on log(1 + weight), so it reaches large weights as fast as small."""

    integral: Float[Array, "*clauses"]
    broken: Float[Array, "*clauses"]
    """The smoothed share of episodes that break the clause."""

    @property
    def error(self) -> Float[Array, "*clauses"]:
        """The roots keep a weight rising briskly while a few episodes still break the clause."""
        return jnp.sign(self.broken) * jnp.sqrt(jnp.abs(self.broken)) - TOLERANCE**0.5

    @property
    def weight(self) -> Float[Array, "*clauses"]:
        return jnp.expm1(self.integral + _PROPORTIONAL * self.error.clip(0)).clip(0, MAX_WEIGHT)


def initial_multiplier(shape: tuple[int, ...] = (), weight: ArrayLike = 0.0) -> Multiplier:
    return Multiplier(jnp.full(shape, jnp.log1p(weight), jnp.float32), jnp.zeros(shape))


def update_multiplier(
    multiplier: Multiplier, broken: Float[ArrayLike, "*clauses"], steps: Float[ArrayLike, ""]
) -> Multiplier:
    """After `steps` more steps of play, in which the share `broken` of episodes broke the clause.

    The gains are per step, so it may be called after each episode or after each batch. A share
    below 0 lowers the weight faster.
    """
    smoothed = jnp.exp(steps / -_SMOOTHING_STEPS) * (multiplier.broken - broken) + broken
    integral, error = multiplier.integral, multiplier._replace(broken=smoothed).error
    integral += error * steps / _INTEGRAL_STEPS
    return Multiplier(integral.clip(0, jnp.log1p(MAX_WEIGHT)), smoothed)
