"""Batch normalisation and max pooling, arranged to pass over large arrays as seldom as possible."""

from typing import Any

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

_EPSILON, _LARGE = 1e-5, 1 << 20


class BatchNorm(nn.Module):
    """Flax's layer, with the same variables, and then `max_pool` if `pool` is set."""

    momentum: float
    pool: bool = False

    @nn.compact
    def __call__(self, x: Float[Array, "*batch c"], train: bool) -> Float[Array, "*pooled c"]:
        shape = x.shape[-1:]
        scale = self.param("scale", nn.initializers.ones, shape)
        bias = self.param("bias", nn.initializers.zeros, shape)
        usual_mean = self.variable("batch_stats", "mean", jnp.zeros, shape)
        usual_variance = self.variable("batch_stats", "var", jnp.ones, shape)
        mean, variance = usual_mean.value, usual_variance.value
        if train:
            mean, variance = _moments(x)
            for usual, now in ((usual_mean, mean), (usual_variance, variance)):
                usual.value = self.momentum * usual.value + (1 - self.momentum) * now
        if self.pool:  # first, since a quarter as much is then normalised
            sign = jnp.where(scale < 0, -1.0, 1.0)
            x = max_pool(x * sign) * sign
        return (x - mean) * (jax.lax.rsqrt(variance + _EPSILON) * scale) + bias


def _moments(x: Float[Array, "*batch c"]) -> tuple[Float[Array, " c"], Float[Array, " c"]]:
    axes = tuple(range(x.ndim - 1))
    mean = x.mean(axes)
    if x.size > _LARGE:  # as Flax does. It loses digits, but makes no centred copy.
        return mean, jnp.maximum(jnp.square(x).mean(axes) - jnp.square(mean), 0)
    # Deviations sum to zero, so no gradient is lost, and a pass is saved.
    return mean, jnp.square(x - jax.lax.stop_gradient(mean)).mean(axes)


@jax.custom_jvp
def max_pool(x: Float[Array, "batch h w c"]) -> Float[Array, "batch h//2 w//2 c"]:
    """2×2 pooling. On a CPU, slices are the fastest way forward, and a reshape the fastest back."""
    chex.assert_rank(x, 4)
    x = _even(x)
    rows = jnp.maximum(x[:, ::2], x[:, 1::2])
    return jnp.maximum(rows[:, :, ::2], rows[:, :, 1::2])


@max_pool.defjvp
def _max_pool_jvp(primals: Any, tangents: Any) -> Any:
    """The first largest of each four passes its tangent on."""
    (x,), (tangent,), pooled = primals, tangents, max_pool(*primals)
    winner = jnp.full(pooled.shape, 3, jnp.int8)
    for corner in (2, 1, 0):
        winner = jnp.where(_even(x)[:, corner // 2 :: 2, corner % 2 :: 2] == pooled, corner, winner)
    batch, height, width, channels = pooled.shape
    fours = _even(tangent).reshape(batch, height, 2, width, 2, channels)
    is_winner = winner[:, :, None, :, None] == np.arange(4, dtype=np.int8).reshape(1, 1, 2, 1, 2, 1)
    return pooled, jnp.where(is_winner, fours, 0).sum(axis=(2, 4))


def _even(x: Array) -> Array:
    return x[:, : x.shape[1] // 2 * 2, : x.shape[2] // 2 * 2]
