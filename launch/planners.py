"""Scores checkpoints on one list of episodes, as a table beside the published costs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

import presca_jax
from launch.tables import markdown, run_sweep
from presca_jax.navigation.episodes.scores import saving, saving_interval
from presca_jax.navigation.maps.episode_files import read_episodes
from presca_jax.runs.navigation.outcomes import read_outcomes
from presca_jax.runs.sweeps.plan import workdir_of

_PLAIN = ("optimistic", "oracle")


def train_all(name: str, folder: Path, **settings: Any) -> dict[str, Path]:
    """The checkpoints of a sweep of `train`, by the value of its one label."""
    data = {"folder": str(folder / "experience")}
    rows = run_sweep(name, folder, data=data, **settings)
    return {
        str(*row.run.labels.values()): workdir_of(folder / name, row.run.name)
        for row in rows
        if row.status == "done"
    }


def evaluate(
    name: str, checkpoint: str | Path, episodes: Path | int, folder: Path
) -> tuple[np.ndarray, dict[str, Any]]:
    """Each episode's cost, and the figures over all. `episodes` is a list, or a number of mazes."""
    planner = name if name in _PLAIN else "learned"
    run = presca_jax.run(
        "evaluate",
        workdir=folder / (name if name in _PLAIN else Path(checkpoint).name),
        checkpoint=checkpoint,
        planners=[planner],
        **{"count" if isinstance(episodes, int) else "episodes": episodes},  # type: ignore[arg-type]
    )
    if run.result["invalid"]:
        raise presca_jax.PrescaError(run.result["first_error"])
    costs = [row[f"{planner}_cost_m"] for row in read_outcomes(run.workdir)]
    return np.array(costs), run.result["planners"][planner]


def cost_table(
    checkpoints: Mapping[str, str | Path], shipped: str, episodes: Path | int, folder: Path
) -> list[dict[str, Any]]:
    """The plain planners drive the robot of the `shipped` checkpoint."""
    named = {**checkpoints, **dict.fromkeys(_PLAIN, shipped)}
    found = {name: evaluate(name, path, episodes, folder) for name, path in named.items()}
    listed = [] if isinstance(episodes, int) else read_episodes(episodes)
    baseline, rows = found["optimistic"][0], []
    for name, (cost, figures) in found.items():
        low, high = saving_interval(cost, baseline, seed=0) or (np.nan, np.nan)
        published = [float(r.cells[c]) for r in listed if (c := f"published_{name}_m") in r.cells]
        rows.append(
            {
                "Planner": f"{name} properties" if name in ("all", "4", "0") else name,
                "Mean cost": f"{cost.mean():.2f} m",
                "Saving (95%)": f"{saving(cost, baseline):.1%} ({low:.1%} to {high:.1%})",
                "Reached": f"{figures['reached']:.1%}",
                "Nearest wall": f"{figures['least_clearance_m']:.2f} m",
                "Published": f"{np.mean(published):.2f} m" if published else "",
            }
        )
    return rows


def maze_table(folder: Path, episodes: Path | int, **settings: Any) -> str:
    checkpoints: dict[str, Any] = {"maze": "maze", **train_all("maze_table", folder, **settings)}
    return markdown(cost_table(checkpoints, "maze", episodes, folder / "mazes"))
