"""Runs the sweeps in configs/sweeps/, and prints tables."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from absl import flags

import presca_jax
from presca_jax.runs.jobs import cache_compilations
from presca_jax.runs.sweeps import report
from presca_jax.runs.sweeps.plan import read_plan
from presca_jax.runs.sweeps.table import Row, read_rows

CONFIGS = Path(__file__).parents[1] / "configs" / "sweeps"
KNOWN_BY_CHAIN_LENGTH = {1: "has_broken_ladder", 2: "has_ladder", 3: "ladder_at_docker"}
WORKDIR = flags.DEFINE_string("workdir", "runs/launch", "Holds a folder for each sweep.")
SEEDS = flags.DEFINE_integer("seeds", None, "How many seeds, if not the config's number.")
FIRST_SEED = flags.DEFINE_integer("first_seed", 0, "Designs were chosen on seeds from 100 up.")
_EXECUTOR = flags.DEFINE_enum("executor", "local", ["local", "slurm"], "Where the runs go.")


def run_sweep(name: str, folder: Path, **settings: Any) -> list[Row]:
    """Runs or resumes configs/sweeps/NAME.toml in `folder`/NAME."""
    run = presca_jax.run(
        "sweep",
        config=CONFIGS / f"{name}.toml",
        workdir=folder / name,
        executor=_EXECUTOR.value,
        **settings,
    )
    if "failure" in run.result:
        print(run.summary, file=sys.stderr)
    return read_rows(run.workdir, read_plan(run.workdir))


def over_seeds(name: str, folder: str = "", **settings: Any) -> list[Row]:
    seeds = {"seed": FIRST_SEED.value} | ({"seeds": SEEDS.value} if SEEDS.value else {})
    return run_sweep(name, Path(WORKDIR.value) / folder, **seeds | settings)


def markdown(rows: Sequence[Mapping[str, Any]]) -> str:
    return report.markdown([list(rows[0]), *([str(row[key]) for key in rows[0]] for row in rows)])


def print_parts(parts: Mapping[str, Callable[[Path, Path], Any]], folder: str = "") -> None:
    """Measures each of `--parts` on `--data`, and prints its table as soon as it is done."""
    cache_compilations()
    for part in flags.FLAGS.parts:
        rows = parts[part](Path(flags.FLAGS.data), Path(WORKDIR.value) / folder)
        print(markdown(rows) + "\n", flush=True)
