"""Drives the simulated robot for this package's tables, and keeps each list of costs on disk."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation import load_checkpoint, run_episode
from presca_jax.navigation.episodes.episode import EpisodeState, Status
from presca_jax.navigation.episodes.scores import saving, saving_interval
from presca_jax.navigation.maps.world import CELL_M, World
from presca_jax.nn.cores import on_all_cores
from presca_jax.storage import files

FLOORS = load_checkpoint("floors")


def drive(world: World, planner: Any = "learned") -> EpisodeState:
    end = run_episode(world, FLOORS.estimator, planner=planner, robot=FLOORS.robot)
    if int(end.status) != Status.REACHED:
        raise PrescaError(f"The {planner} planner missed a goal.")
    return end


def cost_m(world: World, planner: Any = "learned") -> float:
    return CELL_M * float(drive(world, planner).cost)


def kept(path: Path, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """`work` on each item, unless an earlier run has left the results at `path`."""
    if not path.exists():
        files.write_text(path, json.dumps(list(on_all_cores(work, items))))
    return json.loads(path.read_text())


def saved(cost: np.ndarray, baseline: np.ndarray) -> str:
    low, high = saving_interval(cost, baseline, seed=0) or (np.nan, np.nan)
    return f"{saving(cost, baseline):.1%} ({low:.1%} to {high:.1%})"


def row(name: str, cost: np.ndarray, optimistic: np.ndarray, oracle: np.ndarray) -> dict[str, str]:
    """The interval of the oracle's share resamples all three costs together."""
    draws = np.random.default_rng(0).integers(len(cost), size=(5000, len(cost)))
    gained, possible = ((optimistic - each)[draws].sum(axis=1) for each in (cost, oracle))
    low, high = np.quantile(gained / possible, [0.025, 0.975])
    share = (optimistic - cost).sum() / (optimistic - oracle).sum()
    return {
        "Robot": name,
        "Mean cost": f"{cost.mean():.2f} m",
        "Saving": saved(cost, optimistic),
        "Of the oracle's": f"{share:.0%} ({low:.0%} to {high:.0%})",
    }
