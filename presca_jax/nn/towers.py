"""Small networks of dense layers with tanh between them, as plain arrays under Flax's names."""

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

_TRUNCATED_SPREAD = 0.8796  # of a normal distribution that is cut off at two deviations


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
    for number in range(len(params)):
        layer = params[f"Dense_{number}"]
        x = jnp.matmul(jnp.tanh(x) if number else x, layer["kernel"])
        x += jnp.expand_dims(layer["bias"], range(x.ndim - 1))
    return x
