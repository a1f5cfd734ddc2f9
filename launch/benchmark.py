"""Times presca_jax beside its peers, in one run.

`make bench` installs them. Keep the machine idle.

python -m launch.benchmark [--parts=gridworld,navigation,ppo] [--data=DATA] [--output=FILE]

`waits` times every command, call and action on a page. `commands` compares with the last release.
`returns` is PPO's time to a return. Those, `robot`, `sweeps`, `batching` and `accelerator` take
minutes each.
`shield` times training with and without it.
`photos` needs transformers. On a GPU, use `make gpu-report`.
"""

import importlib
import itertools
import os
import platform
from collections.abc import Sequence
from pathlib import Path

import jax
from absl import app, flags

from launch.tables import markdown
from presca_jax.runs.jobs import cache_compilations
from presca_jax.storage.files import Format, write_json

_PARTS = flags.DEFINE_list("parts", "gridworld,navigation,ppo", "Which benchmarks to run.")
flags.DEFINE_string("data", None, "The folder of buildings/ and photos/, to time work on them.")
_OUTPUT = flags.DEFINE_string("output", "runs/benchmark.json", "Where to write the figures.")


def main(_: Sequence[str]) -> None:
    machine = f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, {platform.machine()}"
    print(f"{machine}; jax {jax.__version__}")
    cache_compilations()
    figures = {}
    for part in _PARTS.value:
        try:
            figures[part] = importlib.import_module(f"launch.benchmark_{part}").measure()
        except ModuleNotFoundError as error:
            raise SystemExit(f"{error}. For the peers, use `make bench PARTS={part}`.") from error
        for _columns, rows in itertools.groupby(figures[part], key=list):
            print("\n" + markdown(list(rows)))
    write_json(Path(_OUTPUT.value), Format("presca benchmark"), {"machine": machine, **figures})


if __name__ == "__main__":
    app.run(main)
