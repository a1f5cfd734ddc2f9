"""Calls Pallas kernels in which one block of threads serves one lane, and picks their twins.

Such a kernel loops for as long as its own lane needs. A plain XLA loop launches kernels at every
turn, waits for the host between turns, and runs until the slowest lane is done.
"""

import functools
import importlib.util
import os
import re
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from presca_jax.nn import lanes
from presca_jax.nn.accelerator import by_platform, emulating_gpu

T = TypeVar("T")


@functools.cache
def are_available() -> bool:
    """They need an Ampere card or later, and Pallas's Triton back end, which JAX has up to 0.11."""
    device = jax.local_devices()[0]
    is_old = re.match(r"[1-7]\.", str(getattr(device, "compute_capability", "")))
    is_refused = os.environ.get("PRESCA_KERNELS") == "0"
    if is_old or is_refused or not importlib.util.find_spec("jax.experimental.pallas.triton"):
        return False
    return device.platform != "gpu" or _card_is_known()


def _card_is_known() -> bool:
    """JAX 0.11.0 and 0.11.1 lower kernels only for the cards on a short list."""

    def copy(source: Any, target: Any) -> None:
        target[...] = source[...]

    shape = jax.ShapeDtypeStruct((32,), jnp.int32)
    try:
        jax.jit(call(copy, shape, warps=1)).lower(shape)
    except RuntimeError as error:
        warnings.warn(f"Episodes will run in slower plain loops. {error}", stacklevel=1)
        return False
    return True


def per_lane(
    plain: Callable[..., T], kernel: Callable[..., T], needed: lanes.Flag, *arguments: Any
) -> T:
    """`plain(*arguments)`, or on an NVIDIA card its twin `kernel(needed, *arguments)`.

    Under `vmap`, a CPU takes the lanes in turn, as a card gives each a block. The result means
    nothing in a lane where `needed` is false.
    """

    def on_gpu() -> T:
        with_kernel = functools.partial(kernel, jnp.asarray(needed)[None])
        if not are_available():
            return plain(*arguments)
        if emulating_gpu.value:
            return with_kernel(*arguments)
        return lax.platform_dependent(*arguments, cuda=with_kernel, default=plain)

    return by_platform(cpu=lambda: lanes.packed(plain, needed, *arguments), gpu=on_gpu)


def call(kernel: Callable[..., None], shapes: Any, *, warps: int, **options: Any) -> Any:
    from jax.experimental import pallas as pl
    from jax.experimental.pallas import triton

    # One stage: a loop must not fetch ahead what its present turn has yet to write.
    settings = triton.CompilerParams(num_warps=warps, num_stages=1)
    return pl.pallas_call(
        kernel, shapes, compiler_params=settings, interpret=emulating_gpu.value, **options
    )


def load(ref: Any, index: Array, mask: Array, otherwise: Array | int) -> Array:
    """A flat array at `index`, as int32. Nothing is read where `mask` is false."""
    from jax.experimental.pallas import triton

    found = triton.load(ref.at[index], mask=mask).astype(jnp.int32)
    return jnp.where(mask, found, jnp.int32(otherwise))


def store(ref: Any, index: Array, values: Array, mask: Array) -> None:
    """Writes once all threads of the block have read, and waits until all have written."""
    from jax.experimental.pallas import triton

    # The interpreter is one thread. It also writes masked places back, so they point past the end.
    synchronise = (lambda: None) if emulating_gpu.value else triton.debug_barrier
    synchronise()
    triton.store(ref.at[jnp.where(mask, index, ref.shape[0])], values.astype(ref.dtype), mask=mask)
    synchronise()


def any_of(flags: Array) -> Array:
    """Triton reduces numbers, not booleans."""
    return flags.astype(jnp.int32).max() > 0
