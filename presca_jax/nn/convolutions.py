"""The padded 3×3 convolution, in its quickest forms on a CPU. Each fits `nn.Conv`'s hook."""

from collections.abc import Callable
from typing import Any

import chex
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from presca_jax.nn.accelerator import by_platform

Images = Float[Array, "batch h w _"]
Kernel = Float[Array, "3 3 inputs outputs"]
Convolution = Callable[..., Images]

_LAYOUT = ("NHWC", "HWIO", "NHWC")
_CACHED_PIXELS = 20_000  # beyond this, shifted copies of a batch outgrow the cache
_FEW_CHANNELS, _NARROW = 3, 16


def plain(x: Images, kernel: Kernel, *_: Any, **__: Any) -> Images:
    return jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", dimension_numbers=_LAYOUT)


def by_matmul(x: Images, kernel: Kernel, *_: Any, **__: Any) -> Images:
    """One matrix product. Inside a loop, its gradient is ten times as fast as `plain`'s."""
    chex.assert_shape(kernel, (3, 3, x.shape[-1], None))
    height, width = x.shape[1:3]
    padded = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    shifts = [padded[:, r : r + height, c : c + width] for r in range(3) for c in range(3)]
    return jnp.concatenate(shifts, axis=-1) @ kernel.reshape(-1, kernel.shape[-1])


def of_few_images(x: Images, kernel: Kernel, *_: Any, **__: Any) -> Images:
    return by_platform(x, kernel, cpu=by_matmul, gpu=plain)


def blocked(x: Images, kernel: Kernel, *_: Any, **__: Any) -> Images:
    """2×2 outputs at once. On small images of three channels, it is up to three times as fast."""
    chex.assert_shape(kernel, (3, 3, x.shape[-1], None))
    batch, height, width = x.shape[:3]
    corners = [((r, 1 - r), (c, 1 - c), (0, 0), (0, 0)) for r in (0, 1) for c in (0, 1)]
    wide = jnp.concatenate([jnp.pad(kernel, corner) for corner in corners], axis=-1)
    padding = ((1, 1 + height % 2), (1, 1 + width % 2))
    y = jax.lax.conv_general_dilated(x, wide, (2, 2), padding, dimension_numbers=_LAYOUT)
    rows, columns = y.shape[1:3]
    y = y.reshape(batch, rows, columns, 2, 2, -1).swapaxes(2, 3)
    return y.reshape(batch, 2 * rows, 2 * columns, -1)[:, :height, :width]


def widened(x: Images, kernel: Kernel, *_: Any, **__: Any) -> Images:
    """Neighbouring outputs at once, as more channels: XLA's quick library wants over 16."""
    count = 4 if x.shape[-1] <= _FEW_CHANNELS else 2
    if kernel.shape[-1] > _NARROW or x.shape[2] % count:
        return plain(x, kernel)
    shifts = [((0, 0), (left, count - 1 - left), (0, 0), (0, 0)) for left in range(count)]
    wide = jnp.concatenate([jnp.pad(kernel, shift) for shift in shifts], axis=-1)
    y = jax.lax.conv_general_dilated(x, wide, (1, count), ((1, 1),) * 2, dimension_numbers=_LAYOUT)
    return y.reshape(*x.shape[:3], -1)


def for_training(forward: Convolution) -> Convolution:
    """`forward` with a quicker gradient, which serves reverse mode only."""
    if jax.default_backend() != "cpu":
        return plain
    convolve = jax.custom_vjp(lambda x, kernel: forward(x, kernel))
    convolve.defvjp(lambda x, kernel: (forward(x, kernel), (x, kernel)), _gradients)
    return lambda x, kernel, *_, **__: convolve(x, kernel)


def _gradients(inputs: tuple[Images, Kernel], cotangent: Images) -> tuple[Images, Kernel]:
    x, kernel = inputs
    chex.assert_shape(kernel, (3, 3, x.shape[-1], None))
    # Without the barrier, XLA computes both again inside each transposed copy that it makes.
    x, cotangent = jax.lax.optimization_barrier((x, cotangent))
    flipped = kernel[::-1, ::-1].swapaxes(2, 3)
    return widened(cotangent, flipped), _kernel_gradient(x, kernel, cotangent)


def _kernel_gradient(x: Images, kernel: Kernel, cotangent: Images) -> Kernel:
    """Three shifts of x's rows, times three of the cotangent's columns, give all nine taps."""
    batch, height, width, channels = x.shape
    pixels = batch * height * width
    if channels <= _FEW_CHANNELS or pixels > _CACHED_PIXELS:
        return jax.vjp(lambda kernel: plain(x, kernel), kernel)[1](cotangent)[0]
    x = jnp.pad(x, ((0, 0), (1, 1), (0, 0), (0, 0)))
    cotangent = jnp.pad(cotangent, ((0, 0), (0, 0), (1, 1), (0, 0)))
    rows = jnp.concatenate([x[:, r : r + height] for r in (0, 1, 2)], axis=-1)
    columns = jnp.concatenate([cotangent[:, :, c : c + width] for c in (2, 1, 0)], axis=-1)
    taps = rows.reshape(pixels, -1).T @ columns.reshape(pixels, -1)
    return taps.reshape(3, channels, 3, -1).swapaxes(1, 2)
