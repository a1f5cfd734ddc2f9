"""Trains through all, 4 and 0 properties, and prints each planner's cost beside the paper's.

python -m launch.maze_table [--episodes=DATA/mazes/episodes.csv] [--config=configs/maze.toml]
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

import presca_jax
from launch.batch import markdown
from presca_jax.navigation.episode_files import read_episodes
from presca_jax.runs.navigation import evaluate
from presca_jax.runs.navigation.scores import saving, saving_interval

_CONFIG = flags.DEFINE_string("config", "configs/maze.toml", "The recipe to train with.")
_EPISODES = flags.DEFINE_string("episodes", None, "A list of episodes; else 500 generated mazes.")
_WORKDIR = flags.DEFINE_string("workdir", "runs/maze_table", "Holds a workdir for each run.")


def _costs(name: str, planner: str, checkpoint: Path) -> tuple[np.ndarray, dict[str, Any]]:
    episodes = {"episodes": _EPISODES.value} if _EPISODES.value else {"count": 500}
    run = presca_jax.run(
        "evaluate",
        workdir=Path(_WORKDIR.value) / f"evaluate-{name}",
        checkpoint=checkpoint,
        planners=[planner],
        **episodes,
    )
    if run.result["invalid"]:
        raise presca_jax.PrescaError(run.result["first_error"])
    rows = evaluate.read_outcomes(run.workdir)
    return np.array([row[f"{planner}_cost_m"] for row in rows]), run.result["planners"][planner]


def _published(name: str) -> str:
    rows = read_episodes(Path(_EPISODES.value)) if _EPISODES.value else []
    column = f"published_{name}_m"
    costs = [float(row.cells[column]) for row in rows if column in row.cells]
    return f"{np.mean(costs):.2f} m" if costs else ""


def main(_: Sequence[str]) -> None:
    root, found = Path(_WORKDIR.value), {}
    for properties in (4, "all", 0):
        trained = presca_jax.run(
            "train",
            config=_CONFIG.value,
            workdir=root / f"train-{properties}",
            properties=properties,
            data={"folder": str(root / "experience")},
        )
        found[str(properties)] = _costs(str(properties), "learned", trained.workdir)
    for planner in ("optimistic", "oracle"):
        found[planner] = _costs(planner, planner, root / "train-4")

    baseline, rows = found["optimistic"][0], []
    for name, (cost, figures) in found.items():
        low, high = saving_interval(cost, baseline, seed=0) or (np.nan, np.nan)
        rows.append(
            {
                "Planner": name if name in ("optimistic", "oracle") else f"{name} properties",
                "Mean cost": f"{cost.mean():.2f} m",
                "Saving (95%)": f"{saving(cost, baseline):.1%} ({low:.1%} to {high:.1%})",
                "Reached": f"{figures['reached']:.1%}",
                "Nearest wall": f"{figures['least_clearance_m']:.2f} m",
                "Published": _published(name),
            }
        )
    print(markdown(rows))


if __name__ == "__main__":
    app.run(main)
