"""Whole jobs that a GPU should make quick, each held to a few minutes. They also run on a CPU."""

import tempfile
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

import presca_jax
from launch import tables

_CHAINS = [{"known": known} for known in tables.KNOWN_BY_CHAIN_LENGTH.values()]


def _seconds(command: str, workdir: Path, **settings: Any) -> float:
    began = time.perf_counter()
    presca_jax.run(command, workdir=workdir, **settings)
    return time.perf_counter() - began


def _table1(folder: Path, share: float) -> tuple[float, float]:
    seeds = max(1, round(10 * share))
    grid: Any = {"cases": _CHAINS, "seeds": seeds, "method": "paper", "unseen_maps": 0}
    config = folder / "table1.toml"
    config.write_text('command = "teach"')
    return _seconds("sweep", folder / "table1", config=config, workers=3, **grid), seeds / 10


def _paper_training(folder: Path, share: float) -> tuple[float, float]:
    """The difference between two short runs, each compiled beforehand, is the steps alone."""
    config = tables.CONFIGS.parent / "maze_paper.toml"
    steps, data = max(5, round(1000 * share)), {"episodes": 5, "folder": str(folder / "data")}
    *_, once, twice = (
        _seconds("train", folder / str(n), config=config, data=data, recipe={"steps": count})
        for n, count in enumerate((steps, 2 * steps) * 2)
    )
    return twice - once, steps / tomllib.loads(config.read_text())["recipe"]["steps"]


def _episodes(folder: Path, share: float) -> tuple[float, float]:
    count = round(1000 * share)
    return _seconds("evaluate", folder / "mazes", count=count, planners=["learned"]), count / 1000


def measure() -> list[dict[str, Any]]:
    share = 0.01 if jax.default_backend() == "cpu" else 1.0
    jobs: dict[str, Callable[[Path, float], tuple[float, float]]] = {
        "Table 1's three chains, ten seeds": _table1,
        "A.1's network, trained by A.2's recipe": _paper_training,
        "1,000 maze episodes": _episodes,
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, job in jobs.items():
            seconds, done = job(Path(folder), share)
            figures = {"share run": done, "s": round(seconds), "s, scaled": round(seconds / done)}
            rows.append({"work": name, **figures})
    return rows
