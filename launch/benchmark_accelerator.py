"""Whole jobs on the accelerator path, at full size on a GPU and at a small one on a CPU.

Each fills a folder, and resumes from it. It returns what it did, and what came out.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from absl import flags

import presca_jax
from launch import tables
from presca_jax.navigation.maps.episode_files import read_episodes
from presca_jax.runs.sweeps.plan import read_plan
from presca_jax.runs.sweeps.table import read_rows
from presca_jax.storage import files

_CONFIGS = tables.CONFIGS.parent


class Line(NamedTuple):
    work: str
    figure: str
    goal: str = ""


def _learned(result: dict[str, Any]) -> str:
    return "mean cost {mean_cost_m:.2f} m, {reached:.1%} reached".format(
        **result["planners"]["learned"]
    )


def mazes(folder: Path, is_small: bool) -> list[Line]:
    """The second run finds its programs compiled. It includes making the mazes, and the output."""
    count, settings = (
        16 if is_small else 1000,
        dict[str, Any](planners=["learned"], accelerator=True),
    )
    for _ in range(2):
        with tempfile.TemporaryDirectory() as workdir:
            began = time.perf_counter()
            run = presca_jax.run("evaluate", workdir=workdir, count=count, **settings)
            seconds = time.perf_counter() - began
    figure = f"{seconds:.1f} s once compiled; {_learned(run.result)}"
    return [Line(f"{count:,} maze episodes", figure, "1,000 in 10 s")]


def table1(folder: Path, is_small: bool) -> list[Line]:
    small: Any = {"seeds": 1, "cases": [{"method": "paper", "unseen_maps": 0}]}
    config, size = tables.CONFIGS / "table1.toml", small if is_small else {"workers": 4}
    run = presca_jax.run("sweep", config=config, workdir=folder, accelerator=True, **size)
    if "failure" in run.result:
        raise SystemExit(run.summary)
    results = [row.result for row in read_rows(folder, read_plan(folder))]
    goal, aligned, labels = (
        np.mean([result[key] for result in results])
        for key in ("goal_achieved", "preference_aligned", "label_queries")
    )
    figure = f"goal {goal:.2f}, aligned {aligned:.2f}, {labels:.0f} labels"
    return [Line(f"Table 1: {len(results)} of its 50 runs", figure, "goal and aligned 1.00")]


def training(folder: Path, is_small: bool) -> list[Line]:
    small: Any = {"data": {"episodes": 4}, "recipe": {"steps": 10}} if is_small else {}
    config = _CONFIGS / "maze_paper.toml"
    result = presca_jax.run(
        "train", config=config, workdir=folder, accelerator=True, **small
    ).result
    work = "The paper's network: {episodes:,} episodes collected, {steps:,} steps".format(**result)
    return [Line(work, f"loss {result['final']['loss']:.3f}", "80,000 steps in 600 s")]


def buildings(folder: Path, is_small: bool) -> list[Line]:
    if not flags.FLAGS.data:
        return []
    listed = Path(flags.FLAGS.data, "buildings", "episodes.csv").resolve()
    if is_small:
        rows = [row.cells | {"map": row.map_source()} for row in read_episodes(listed)[:2]]
        files.write_csv(listed := folder.with_suffix(".csv"), rows, list(rows[0]))
    settings: Any = {"checkpoint": "building", "planners": ["learned"], "accelerator": True}
    result = presca_jax.run("evaluate", workdir=folder, episodes=listed, **settings).result
    work = f"{result['episodes']} of the 359 published building episodes"
    return [Line(work, _learned(result), "all: within 1% of the cost on a CPU")]


JOBS: dict[str, Callable[[Path, bool], list[Line]]] = {
    job.__name__: job for job in (mazes, table1, training, buildings)
}


def measure() -> list[dict[str, Any]]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, job in JOBS.items():
            began = time.perf_counter()
            lines = job(Path(folder, name), jax.default_backend() == "cpu")
            rows += [line._asdict() | {"s": round(time.perf_counter() - began)} for line in lines]
    return rows
