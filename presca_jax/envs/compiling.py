"""Hints to the compiler from inside a program, and room for what it compiles."""

import gc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata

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


def make_room() -> None:
    """Forgets compiled programs if they are many. Each holds memory maps, and XLA crashes once a
    process has Linux's 65,530, as it does after some 40 agents for different preferences."""
    maps = Path("/proc/self/maps")
    if maps.exists() and maps.read_bytes().count(b"\n") > _MOST_MAPS:
        jax.clear_caches()
        gc.collect()
