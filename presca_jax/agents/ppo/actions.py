"""The actor's distribution: categorical or, within `bounds`, Gaussian.

A Gaussian draw is in half-ranges from the middle, and is clipped only when it is acted on.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt32

Bounds = tuple[Array, Array] | None
Outputs = Float[Array, "*batch outputs"]
_GAUSSIAN_ENTROPY_SHARE = 0.15
"""A Gaussian's entropy has no upper limit, so the same weight would keep it wide."""


def output_count(components: int, bounds: Bounds) -> int:
    return 2 * components if bounds else components


def noise_count(outputs: int, bounds: Bounds) -> int:
    return outputs // 2 if bounds else outputs


def noise_of(words: UInt32[Array, "*shape"], bounds: Bounds) -> Float[Array, "*shape"]:
    """Gumbel or normal noise from random words, as `jax.random` makes it."""
    uniform = (words >> 9).astype(jnp.float32) / 2**23
    if not bounds:
        return -jnp.log(-jnp.log(jnp.maximum(uniform, jnp.finfo(jnp.float32).tiny)))
    return 2**0.5 * jax.lax.erf_inv(2 * uniform - (1 - 2**-24))


def draw(noise: Array, outputs: Outputs, bounds: Bounds, temperature: float = 1.0) -> Array:
    if not bounds:
        return jnp.argmax(outputs / temperature + noise, axis=-1)
    mean, log_spread = _gaussian(outputs)
    return mean + temperature * jnp.exp(log_spread) * noise


def acted(drawn: Array, bounds: Bounds) -> Array:
    if not bounds:
        return drawn
    return bounds[0] + (bounds[1] - bounds[0]) * (drawn.clip(-1, 1) + 1) / 2


def log_prob(outputs: Outputs, drawn: Array, bounds: Bounds) -> Float[Array, "*batch"]:
    if not bounds:
        return (jax.nn.log_softmax(outputs) * jax.nn.one_hot(drawn, outputs.shape[-1])).sum(axis=-1)
    mean, log_spread = _gaussian(outputs)
    return jax.scipy.stats.norm.logpdf(drawn, mean, jnp.exp(log_spread)).sum(axis=-1)


def entropy(outputs: Outputs, bounds: Bounds) -> Float[Array, "*batch"]:
    if not bounds:
        log_probs = jax.nn.log_softmax(outputs)
        return -(jnp.exp(log_probs) * log_probs).sum(axis=-1)
    return _GAUSSIAN_ENTROPY_SHARE * _gaussian(outputs)[1].sum(axis=-1)


def log_barrier(outputs: Outputs, bounds: Bounds) -> Float[Array, "*batch"]:
    """Unlike entropy, it still pulls on an action that is almost never drawn."""
    return entropy(outputs, bounds) if bounds else jax.nn.log_softmax(outputs).mean(axis=-1)


def _gaussian(outputs: Outputs) -> tuple[Array, Array]:
    mean, spread = jnp.split(outputs, 2, axis=-1)
    return 1.2 * jnp.tanh(mean), -3 * jax.nn.sigmoid(spread - 1.5)
