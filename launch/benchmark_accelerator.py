"""Whole jobs on the accelerator path, at full size on a GPU and at a small one on a CPU.

Each fills a folder, and resumes from it. It returns what it did, and what came out.
"""

import functools
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np
from absl import flags

import presca_jax
from launch import tables, workloads
from launch.timing import race
from presca_jax.navigation import load_checkpoint, run_episode
from presca_jax.navigation.maps.episode_files import read_episodes
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.preferences import make_ppo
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


def _once_compiled(**settings: Any) -> tuple[float, dict[str, Any]]:
    """The seconds of a second `evaluate`, with making its maps and its output; and its result."""
    for _ in range(2):
        with tempfile.TemporaryDirectory() as workdir:
            began = time.perf_counter()
            result = presca_jax.run(
                "evaluate", workdir=workdir, accelerator=True, **settings
            ).result
            seconds = time.perf_counter() - began
    return seconds, result


def mazes(folder: Path, is_small: bool) -> list[Line]:
    count = 16 if is_small else 1000
    seconds, result = _once_compiled(count=count, planners=["learned"])
    figure = f"{seconds:.1f} s once compiled; {_learned(result)}"
    return [Line(f"{count:,} maze episodes", figure, "1,000 in 10 s")]


def host(folder: Path, is_small: bool) -> list[Line]:
    """The same command, with the ends of 16 real episodes in place of the driving."""
    robot = load_checkpoint("maze")
    worlds = [numbered_maze("host", number) for number in range(16)]
    ends = jax.device_get(
        [run_episode(each, robot.estimator, robot=robot.robot) for each in worlds]
    )

    def at_once(worlds: Sequence[Any], *_: Any) -> Iterator[Any]:
        return ((number, ends[number % len(ends)], []) for number in range(len(worlds)))

    with mock.patch("presca_jax.runs.navigation.evaluate.run_episodes", at_once):
        seconds, _ = _once_compiled(count=1000, planners=["learned"], lanes=1024)
    return [Line("The host's work around 1,000 maze episodes", f"{seconds:.2f} s")]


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


def training(folder: Path, is_small: bool, precision: str = "float32") -> list[Line]:
    small: Any = {"data": {"episodes": 4}, "recipe": {"steps": 10}} if is_small else {}
    small["recipe.precision"] = precision
    config = _CONFIGS / "maze_paper.toml"
    result = presca_jax.run(
        "train", config=config, workdir=folder, accelerator=True, **small
    ).result
    work = "The paper's network: {episodes:,} episodes collected, {steps:,} steps".format(**result)
    return [
        Line(
            f"{work}, in {precision}",
            f"loss {result['final']['loss']:.3f}",
            "80,000 steps in 600 s",
        )
    ]


def mixed_precision(folder: Path, is_small: bool) -> list[Line]:
    return training(folder, is_small, "bfloat16")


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


def _per_second(count: int, work: Callable[[], Any]) -> str:
    return f"{count / race({'': work}, rounds=3)[''].best_s:,.0f}"


def ppo(folder: Path, is_small: bool) -> list[Line]:
    lanes, key = 64 if is_small else 4096, jax.random.key(0)
    cases = {
        "PPO": "",
        "PPO with a constraint": "avoid tilted if possible",
        "PPO behind a shield": "avoid tilted",
    }
    lines = []
    for work, prefer in cases.items():
        learned = {"tilted": workloads.tilted()} if prefer else {}
        train = make_ppo(workloads.cartpole(), prefer, learned, rounds=1, lanes=lanes)
        rate = _per_second(lanes * 32 * 16, functools.partial(train, key))
        lines.append(Line(f"{work}: CartPole in {lanes:,} lanes", f"{rate} steps a second"))
    return lines


def concepts(folder: Path, is_small: bool) -> list[Line]:
    seen = jax.random.normal(jax.random.key(0), (65_536, 4))
    frames = jax.random.bits(jax.random.key(0), (2 if is_small else 64, 480, 640, 3), np.uint8)
    holds, cover = (
        jax.jit(jax.vmap(f)) for f in (workloads.tilted(), workloads.quick_network().cover)
    )
    return [
        Line(
            "A concept over observations", f"{_per_second(len(seen), lambda: holds(seen))} a second"
        ),
        Line(
            "The quick network, 640×480",
            f"{_per_second(len(frames), lambda: cover(frames))} frames a second",
        ),
    ]


def plans(folder: Path, is_small: bool) -> list[Line]:
    """The office's own walls are its plan. The host registers it, so trips are not batched."""
    count = 2 if is_small else 20
    given: Any = {"map": "office:0", "plan": "office:0", "checkpoint": "floors", "count": count}
    seconds, result = _once_compiled(planners=["learned"], **given)
    return [
        Line(f"{count} trips with a plan", f"{seconds:.1f} s once compiled; {_learned(result)}")
    ]


JOBS: dict[str, Callable[[Path, bool], list[Line]]] = {
    job.__name__: job
    for job in (mazes, host, ppo, concepts, plans, table1, training, mixed_precision, buildings)
}


def measure() -> list[dict[str, Any]]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, job in JOBS.items():
            began = time.perf_counter()
            lines = job(Path(folder, name), jax.default_backend() == "cpu")
            rows += [line._asdict() | {"s": round(time.perf_counter() - began)} for line in lines]
    return rows
