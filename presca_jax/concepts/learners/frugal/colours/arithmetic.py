"""Runs the learner's heavy steps in numpy or, on the accelerator path, compiled on the device.

A step is written once, over the array library that it is given. Both run it in float64, so the
two paths rank the candidates alike and ask the same questions.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

from presca_jax.nn import accelerator

T = TypeVar("T")
_LEAST_SIDE = 32


class Library(NamedTuple):
    np: Any
    logsumexp: Callable[..., Any]


HOST, DEVICE = Library(np, special.logsumexp), Library(jnp, jax.nn.logsumexp)


def compute(step: Callable[..., T], *arrays: Any) -> T:
    """`step(library, *arrays)`, as numpy arrays."""
    if not accelerator.is_on():
        return step(HOST, *arrays)
    with jax.enable_x64(True):
        return jax.device_get(compiled(step)(*arrays))


def padded(array: np.ndarray, *axes: int, fill: float = 0) -> np.ndarray:
    """On the accelerator path, these axes grow to powers of two, so that programs are reused."""
    if not accelerator.is_on():
        return array
    sides = (max(_LEAST_SIDE, 1 << (side - 1).bit_length()) for side in array.shape)
    widths = [(0, (side - array.shape[n]) * (n in axes)) for n, side in enumerate(sides)]
    return np.pad(array, widths, constant_values=fill)


@functools.cache
def compiled(step: Callable[..., T]) -> Callable[..., T]:
    return jax.jit(functools.partial(step, DEVICE))
