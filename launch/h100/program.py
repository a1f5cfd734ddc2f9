"""What is checked of each program, and what is reported."""

import re
from collections.abc import Callable
from typing import NamedTuple

import jax

from launch.h100 import hlo
from launch.h100.compiler import BYTES_A_SECOND

# Assumed, not measured: the least time for a kernel, and for the host to read a condition.
_LAUNCH_S, _WAIT_S = 2e-6, 10e-6
_PRODUCT = re.compile(r"stablehlo\.(?:dot_general|convolution)\b.*")


class Program(NamedTuple):
    name: str
    lower: Callable[[], jax.stages.Lowered]
    budget_gb: float
    is_a_loop: bool = False
    """If so, one turn of its loop is reported. If not, the host's loop calls it once a turn."""
    is_exact: bool = False
    """Whether results depend on its products, which must then keep all of float32."""


class Finding(NamedTuple):
    memory_gb: float
    turn: hlo.Cost
    faults: list[str]

    @property
    def least_s(self) -> float:
        """A roofline: no turn is quicker than its traffic, or than its launches."""
        kernels, traffic, waits = self.turn
        return max(traffic / BYTES_A_SECOND, kernels * _LAUNCH_S + waits * _WAIT_S)


def inspect(program: Program) -> Finding:
    """A program that does not lower or compile raises the compiler's error."""
    lowered = program.lower()
    source = lowered.as_text()
    if hlo.calls_the_host(source):
        return Finding(0.0, hlo.Cost(), ["it calls back to the host"])
    compiled = lowered.compile()
    module, memory = hlo.Module(compiled.as_text() or ""), compiled.memory_analysis()
    assert memory is not None
    held = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    memory_gb = (held + memory.temp_size_in_bytes) / 1e9
    faults = []
    if memory_gb > program.budget_gb:
        faults.append(f"it needs {memory_gb:.3g} GB, over its budget of {program.budget_gb:.3g}")
    if program.is_exact and any("HIGHEST" not in each for each in _PRODUCT.findall(source)):
        faults.append("one of its products is not at full precision")
    return Finding(memory_gb, module.one_turn() if program.is_a_loop else module.whole(), faults)
