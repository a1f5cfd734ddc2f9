"""Layers that every network shares."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


@jax.custom_jvp
def max_pool(x: Float[Array, "batch h w c"]) -> Float[Array, "batch h//2 w//2 c"]:
    """2×2 pooling. On a CPU, slices are the fastest way forward, and a reshape the fastest back."""
    x = _even(x)
    rows = jnp.maximum(x[:, ::2], x[:, 1::2])
    return jnp.maximum(rows[:, :, ::2], rows[:, :, 1::2])


@max_pool.defjvp
def _max_pool_jvp(primals: Any, tangents: Any) -> Any:
    def by_reshape(x: Array) -> Array:
        batch, height, width, channels = x.shape
        return _even(x).reshape(batch, height // 2, 2, width // 2, 2, channels).max(axis=(2, 4))

    return jax.jvp(by_reshape, primals, tangents)


def _even(x: Array) -> Array:
    return x[:, : x.shape[1] // 2 * 2, : x.shape[2] // 2 * 2]


def blocked_conv(
    x: Float[Array, "batch h w c"], kernel: Float[Array, "3 3 c out"], *_: Any, **__: Any
) -> Float[Array, "batch h w out"]:
    """A padded 3×3 convolution that computes 2×2 outputs at once, for `nn.Conv`'s hook.

    With three input channels, the wider matrix product is three times as fast on a CPU.
    """
    batch, height, width = x.shape[:3]
    corners = [((r, 1 - r), (c, 1 - c), (0, 0), (0, 0)) for r in (0, 1) for c in (0, 1)]
    wide = jnp.concatenate([jnp.pad(kernel, corner) for corner in corners], axis=-1)
    padding = ((1, 1 + height % 2), (1, 1 + width % 2))
    y = jax.lax.conv_general_dilated(
        x, wide, (2, 2), padding, dimension_numbers=("NHWC", "HWIO", "NHWC")
    )
    rows, columns = y.shape[1:3]
    y = y.reshape(batch, rows, columns, 2, 2, -1).swapaxes(2, 3)
    return y.reshape(batch, 2 * rows, 2 * columns, -1)[:, :height, :width]
