"""`jax.jit` for a whole program: how hard a CPU's compiler tries, and whether to trace it anew."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal

import jax
from jax.extend.core import get_opaque_trace_state

from presca_jax.nn import traces
from presca_jax.nn.accelerator import REPEATABLE, only_for_a_cpu

Effort = Literal["least", "some", "full"]
"""`least` compiles three times as fast as `some` and runs up to ten times as slowly, so it suits a
program that has little to do. Before jax 0.11, `some` compiles twice as fast as `full`."""

_PIECES = 4  # that are compiled side by side. Each has a fixed cost, and XLA would make 32.
with jax.core.eval_context():
    _NOT_TRACING = get_opaque_trace_state()


class Program:
    """Inside another program, or under `vmap` or `grad`, it is a plain `jax.jit`.

    `keeps` honours `keep` on a CPU too, where JAX 0.10 drops barriers before it fuses.
    Small steps are not split over cores: handing them out costs more than doing them.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        effort: Effort = "some",
        keeps: bool = False,
        has_small_steps: bool = False,
        static_argnums: tuple[int, ...] = (),
        donate_argnums: tuple[int, ...] = (),
    ) -> None:
        functools.update_wrapper(self, function)
        self._jit = functools.partial(
            jax.jit, static_argnums=static_argnums, donate_argnums=donate_argnums
        )
        self._nested = self._jit(function)
        self._with_effort = functools.partial(
            Program, function, keeps=keeps, has_small_steps=has_small_steps, **self._jit.keywords
        )
        self._function, self._static = function, static_argnums
        self._cpu_options = _cpu_options(effort, keeps, has_small_steps)
        self._gpu_options = REPEATABLE if keeps else None

    @functools.cached_property
    def _whole(self) -> Any:
        if jax.default_backend() != "cpu":
            return self._jit(self._function, compiler_options=self._gpu_options)

        @functools.wraps(self._function)
        def for_a_cpu(*arguments: Any) -> Any:
            with only_for_a_cpu(True):
                return function(*arguments)

        if not traces.are_kept():
            function = self._function
            return self._jit(for_a_cpu, compiler_options=self._cpu_options)
        function = traces.stored(self._function, self._static)
        # What a stored program returns is committed to its device. With the device named here, it
        # makes no second compilation that an argument is so in one call, and not in another.
        return self._jit(
            for_a_cpu,
            in_shardings=jax.sharding.make_single_device_sharding(jax.devices()[0]),
            compiler_options=self._cpu_options,
        )

    @functools.cached_property
    def least(self) -> "Program":
        """The same with the least effort, for a call that has little to do."""
        return self._with_effort(effort="least")

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if named:
            bound = inspect.signature(self._function).bind(*arguments, **named)
            bound.apply_defaults()
            arguments = bound.args
        is_whole = get_opaque_trace_state() == _NOT_TRACING
        return (self._whole if is_whole else self._nested)(*arguments)

    def lower(self, *arguments: Any) -> jax.stages.Lowered:
        return self._whole.lower(*arguments)


def program(**options: Any) -> Callable[[Callable[..., Any]], Program]:
    return functools.partial(Program, **options)


def _cpu_options(effort: Effort, keeps: bool, has_small_steps: bool) -> dict[str, Any]:
    passes = ["cse_barrier_expander"] * keeps + ["cpu-parallel-task-assigner"] * has_small_steps
    options: dict[str, Any] = {"xla_disable_hlo_passes": ",".join(passes)} if passes else {}
    options["xla_cpu_parallel_codegen_split_count"] = _PIECES
    if effort == "full":
        options["xla_cpu_prefer_vector_width"] = 512
    if effort == "least":
        options["xla_backend_optimization_level"] = 0
    if effort != "full" and jax.__version_info__ < (0, 11):  # then the older emitters were dropped
        options["xla_cpu_use_fusion_emitters"] = False
    return options
