"""Small networks of dense layers with tanh between them, as plain arrays under Flax's names."""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from presca_jax.nn.accelerator import by_platform

_TRUNCATED_SPREAD = 0.8796  # of a normal distribution that is cut off at two deviations
_WIDEST_IN_COLUMNS = 256  # inputs. To transpose a frame's features costs more than it saves.


def new_towers(key: PRNGKeyArray, towers: Sequence[tuple[Sequence[int], float]]) -> list[Any]:
    """Each has its widths, from inputs to outputs, and a gain for its last layer.

    The weights are LeCun's. One draw serves them all, since each draw is slow to compile.
    """
    count = sum(a * b for widths, _ in towers for a, b in itertools.pairwise(widths))
    noise, made = jax.random.truncated_normal(key, -2, 2, (count,)) / _TRUNCATED_SPREAD, []
    for widths, gain in towers:
        layers = {}
        for number, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
            own, noise = jnp.split(noise, [inputs * outputs])
            spread = (gain if number == len(widths) - 2 else 1) / max(inputs, 1) ** 0.5
            kernel = spread * own.reshape(inputs, outputs)
            layers[f"Dense_{number}"] = {"kernel": kernel, "bias": jnp.zeros(outputs)}
        made.append(layers)
    return made


def apply_tower(params: Any, x: Float[Array, "*batch inputs"]) -> Float[Array, "*batch outputs"]:
    """The sizes are read off the weights, so a stored agent needs no settings."""
    shape, is_plain = x.shape[:-1], x.ndim == 1 or x.shape[-1] > _WIDEST_IN_COLUMNS
    x = x if is_plain else _transposed(x.reshape(-1, x.shape[-1]))
    for number in range(len(params)):
        kernel, bias = (params[f"Dense_{number}"][part] for part in ("kernel", "bias"))
        x = jnp.tanh(x) if number else x
        x = x @ kernel + bias if is_plain else _product(kernel, x) + bias[:, None]
    return x if is_plain else x.T.reshape(*shape, len(x))


def _transposed(x: Array) -> Array:
    return by_platform(x.T, cpu=jax.lax.optimization_barrier, gpu=lambda own: own)


@jax.custom_vjp
def _product(kernel: Float[Array, "inputs outputs"], x: Float[Array, "inputs batch"]) -> Array:
    """With a column for each item, no product here or in the gradient has its left factor
    transposed. XLA leaves those to a library that takes six times as long on a CPU."""
    return _transposed(kernel) @ x


_product.defvjp(
    lambda kernel, x: (_product(kernel, x), (kernel, x)),
    lambda given, slope: (jnp.einsum("ib,ob->io", given[1], slope), given[0] @ slope),
)
