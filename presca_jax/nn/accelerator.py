"""Whether jobs take the accelerator path, and which form a compiled step takes on each platform.

The path is a choice of algorithm: episodes in lanes, and colour rules matched on the device.
A CPU can take it too. Inside a compiled program, `by_platform` picks the form for the device that
the program is compiled for, which need not be JAX's default one.
"""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import jax

from presca_jax.errors import PrescaError

T = TypeVar("T")

_CPU_BYTES = 2 << 30  # for the lanes of one core
_choice: contextvars.ContextVar[bool | None] = contextvars.ContextVar("accelerator", default=None)

emulating_gpu = jax.make_user_context(False)
"""Under `with emulating_gpu(True)`, a CPU runs a GPU's forms."""

only_for_a_cpu = jax.make_user_context(False)
"""Set while a program is traced that no other device will run. A GPU's forms would double that."""

REPEATABLE: dict[str, Any] = {"xla_gpu_deterministic_ops": True}
"""Compiler options under which a GPU adds up gradients in one fixed order."""


def is_on() -> bool:
    choice = _choice.get()
    return jax.default_backend() != "cpu" if choice is None else choice


@contextlib.contextmanager
def selected(choice: bool | None) -> Iterator[None]:
    """Turns the accelerator path on or off. `None` means on, unless the device is a CPU."""
    token = _choice.set(choice)
    try:
        yield
    finally:
        _choice.reset(token)


def by_platform(*arguments: Any, cpu: Callable[..., T], gpu: Callable[..., T]) -> T:
    """Calls one of two functions that give the same result. `gpu` serves every device but a CPU."""
    if emulating_gpu.value:
        return gpu(*arguments)
    if only_for_a_cpu.value:
        return cpu(*arguments)
    return jax.lax.platform_dependent(*arguments, cpu=cpu, default=gpu)


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    """Float32 products. A GPU otherwise rounds their factors to ten bits."""
    with jax.default_matmul_precision("highest"):
        yield


@contextlib.contextmanager
def on_the_host() -> Iterator[None]:
    """For small steps between host code, such as making one map: a trip to a card costs more."""
    platforms = jax.config.values["jax_platforms"] or "cpu"
    with jax.default_device(jax.local_devices(backend="cpu" if "cpu" in platforms else None)[0]):
        yield


def memory_bytes() -> int | None:
    """What JAX may allocate on the current device, if that has a limit of its own."""
    device = jax.config.values["jax_default_device"]
    device = device if isinstance(device, jax.Device) else jax.local_devices()[0]
    return (device.memory_stats() or {}).get("bytes_limit")


def lanes_that_fit(asked: int, items: int, lane_bytes: int) -> int:
    """Fewer than `asked` if memory is short, or if a smaller power of two holds all the items.

    Few distinct sizes mean few compilations.
    """
    room = (memory_bytes() or _CPU_BYTES) // lane_bytes
    return max(1, min(asked, room, 1 << (items - 1).bit_length()))


def is_out_of_memory(error: Exception) -> bool:
    """It is a `JaxRuntimeError` at a program's first call, and a `ValueError` at later ones."""
    return "RESOURCE_EXHAUSTED" in str(error)


def check_fits(compile_: Callable[[], jax.stages.Compiled], field: str, size: int) -> None:
    """Refuses a program that outgrows the device. Its memory grows with the setting `field`."""
    if (limit := memory_bytes()) is None or (memory := compile_().memory_analysis()) is None:
        return
    fixed = memory.argument_size_in_bytes
    growing = memory.temp_size_in_bytes + memory.output_size_in_bytes
    if fixed + growing <= limit:
        return
    fits = size * (limit - fixed) // growing
    remedy = f"About {fits:,} fits: --set={field}={fits}." if fits > 0 else "Not even 1 fits."
    raise PrescaError(
        f"With {field} = {size:,}, a step needs {(fixed + growing) / 1e9:.1f} GB, and the device "
        f"has {limit / 1e9:.1f} GB. {remedy}"
    )
