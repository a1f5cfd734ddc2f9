"""`jax.jit`, with the choices that depend on the backend."""

import functools
import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata

from presca_jax.nn.accelerator import REPEATABLE

keep = jax.lax.optimization_barrier
"""Marks a value to be computed once. XLA otherwise fuses it into each reader, over and over."""
IN_BOUNDS: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
"""Spares an indexed read or write its checks."""

_MOST_MAPS = 25_000


def call_apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Keeps a call from fusing with what follows it on a CPU, under any `jax.jit`."""
    if jax.default_backend() != "cpu":
        return function(*arguments)
    with set_xla_metadata(inlineable="false"):
        return jax.jit(function)(*arguments)


def jit_keeping(
    function: Callable[..., Any], *, has_small_steps: bool = False, **options: Any
) -> Any:
    """Honours `keep` on a CPU too, where JAX 0.10 drops barriers before it fuses. Top level only.

    Small steps are not split over cores: handing them out costs more than doing them.
    """
    passes = "cse_barrier_expander" + ",cpu-parallel-task-assigner" * has_small_steps

    @functools.cache
    def jitted() -> Any:
        is_cpu = jax.default_backend() == "cpu"
        flags = {"xla_disable_hlo_passes": passes} if is_cpu else REPEATABLE
        return jax.jit(function, compiler_options=flags, **options)

    call: Any = functools.wraps(function)(lambda *arguments: jitted()(*arguments))
    call.lower = lambda *arguments: jitted().lower(*arguments)
    return call


def make_room() -> None:
    """Forgets compiled programs if they are many. Each holds memory maps, and XLA crashes once a
    process has Linux's 65,530, as it does after some 40 agents for different preferences."""
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > _MOST_MAPS:
        jax.clear_caches()
        gc.collect()
