"""Compiles every program of the accelerator path for an H100, and checks it. No card is needed.

make h100, or: PYTHONPATH=.venv/cuda-compiler python -m launch.h100 [--only=WORD]

It fails on a host callback, a compile error, memory over budget, or a product that lost precision.
A new program joins the check as one `Program` in teaching.py or navigation.py.
"""

import sys
import traceback
from collections.abc import Sequence

import jax
from absl import app, flags

from launch.h100 import compiler, hlo, navigation, step, teaching
from launch.h100.program import inspect
from launch.tables import markdown

_ONLY = flags.DEFINE_string("only", "", "Check only the programs whose names contain this.")


def against_the_release(turn: hlo.Cost) -> list[str]:
    """Counts depend on the compiler, so they are held to a limit only with the same one."""
    kernels, traffic = turn.kernels / step.RELEASED.kernels, turn.bytes / step.RELEASED.bytes
    shares = f"a step has {kernels:.1%} of the kernels and {traffic:.1%} of the bytes of 81b3f16's"
    print(f"  {shares}", file=sys.stderr)
    is_over = kernels > 1 or traffic > 1 / 3
    return [shares] * (is_over and jax.__version__ == step.RECORDED_WITH)


def main(_: Sequence[str]) -> None:
    rows, faults = [], []
    with compiler.as_if_on_a_gpu():
        for program in (*teaching.programs(), *navigation.programs()):
            if _ONLY.value.lower() not in program.name.lower():
                continue
            print(program.name, file=sys.stderr, flush=True)
            try:
                found = inspect(program)
            except Exception as error:  # the other programs are still worth hearing about
                traceback.print_exc()
                faults.append(f"{program.name}: it does not compile: {str(error)[:300]}")
                continue
            more = against_the_release(found.turn) if program is navigation.STEP else []
            faults += [f"{program.name}: {fault}" for fault in found.faults + more]
            rows.append(
                {
                    "Program": program.name,
                    "GB": f"{found.memory_gb:.2f}",
                    "Budget": f"{program.budget_gb:.2g}",
                    "Kernels": f"{found.turn.kernels:,}",
                    "Waits": found.turn.waits,
                    "MB moved": f"{found.turn.bytes / 1e6:,.1f}",
                    "At least, ms": f"{1e3 * found.least_s:.2f}",
                }
            )
    if rows:
        print(f"jax {jax.__version__}. Estimates, not measurements.\n\n{markdown(rows)}")
    if faults or not rows:
        sys.exit("\n".join(faults) or f"No program's name contains {_ONLY.value!r}.")


if __name__ == "__main__":
    app.run(main)
