"""Alignment on unseen maps against questions asked, for frugal and four other methods.

python -m launch.question_curves [--seeds=5] [--workdir=runs/curves]

Each method first tries its grid of settings on a tuning seed, and keeps the best.
"""

import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from absl import app, flags
from matplotlib.figure import Figure

from launch import baselines, batch
from presca_jax.envs.protocol import take
from presca_jax.preferences.automaton import Automaton
from presca_jax.preferences.language import Preference
from presca_jax.preferences.planning import best_routes
from presca_jax.preferences.shaping import Shaping, reward_scale
from presca_jax.runs.teaching.classroom import Classroom
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.world import World

_SEEDS = flags.DEFINE_integer("seeds", 5, "Each seed has its own maps.")
_WORKDIR = flags.DEFINE_string("workdir", "runs/curves", "Holds the curves and the plot.")

BUDGETS, TUNING_BUDGET, TUNING_SEED, UNSEEN_MAPS = (10, 30, 100, 300), 30, 100, 10
_RATES = [{"learning_rate": rate} for rate in (3e-4, 1e-3, 3e-3)]
GRIDS: dict[str, list[dict[str, Any]]] = {
    "frugal": [{}],
    "paper": _RATES,
    "random_labelling": _RATES,
    "uncertainty_sampling": _RATES,
    "bradley_terry": [
        {"learning_rate": rate, "clip_frames": frames, "dead_zone": zone}
        for rate, frames, zone in itertools.product((1e-3, 3e-3), (1, 2), (0.25, 0.6))
    ],
}
_STYLES = zip(("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#555555"), "osD^v", strict=True)


def _aligned(world: World, cost: baselines.Cost) -> float:
    """The share of maps on which the optimal agent for this cost docks and stays out of storage."""
    graph, agent = world.graph, world.config.agent
    costs = np.zeros((1, len(graph.reached)), np.float32)
    costs[0, graph.reached] = cost(world, take(graph.states, np.flatnonzero(graph.reached)))
    automaton = Automaton(np.zeros(costs.shape, np.int32), costs, np.zeros(1, np.int32))
    shaping = Shaping(automaton, np.arange(costs.size, dtype=np.int32), reward_scale(graph))
    route = best_routes(graph, shaping, discount=agent.discount, steps=agent.max_steps).states
    entered = world.holds_everywhere(baselines.TARGET, None)[route].any(axis=0)
    return float(np.mean(graph.terminal[route[-1]] & ~entered))


def _curve(settings: batch.Settings) -> dict[str, Any]:
    config = TeachConfig(seed=settings["seed"])
    unseen = World(config).on_maps(UNSEEN_MAPS)
    with tempfile.TemporaryDirectory() as scratch:

        def open_classroom(**changes: Any) -> Classroom:
            world = World(msgspec.structs.replace(config, **changes))
            folder = Path(tempfile.mkdtemp(dir=scratch))
            return Classroom(world, Preference.parse(config.prefer), folder, lambda: None)

        method = getattr(baselines, settings["method"])
        curve = method(open_classroom, settings["budgets"], settings["tuning"])
        return {"points": [(questions, _aligned(unseen, cost)) for questions, cost in curve]}


def _plot(curves: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", ylim=(-0.03, 1.03))
    for (method, points), (colour, marker) in zip(curves.items(), _STYLES, strict=True):
        questions, aligned = points[..., 0].mean(axis=0), points[..., 1]
        label = method.replace("_", " ").replace("bradley terry", "Bradley-Terry")
        axes.plot(questions, aligned.mean(axis=0), color=colour, marker=marker, label=label)
        axes.fill_between(questions, aligned.min(0), aligned.max(0), color=colour, alpha=0.1, lw=0)
    axes.set_xticks([1, 3, *BUDGETS], labels=map(str, [1, 3, *BUDGETS]))
    axes.set(xlabel="Questions asked", ylabel="Unseen maps aligned (mean and range over seeds)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=5, frameon=False, fontsize=9, columnspacing=1)
    figure.savefig(path, dpi=120)


def main(_: Sequence[str]) -> None:
    folder, job = Path(_WORKDIR.value), batch.Remembered(_curve)
    trials = [
        {"method": method, "tuning": tuning, "seed": TUNING_SEED, "budgets": [TUNING_BUDGET]}
        for method, grid in GRIDS.items()
        for tuning in grid
    ]
    scores = iter(result["points"][-1][1] for result in batch.run_all(trials, folder, job))
    best = {m: grid[np.argmax([next(scores) for _ in grid])] for m, grid in GRIDS.items()}
    seeds = batch.seeds(_SEEDS.value)
    runs = [
        {"method": method, "tuning": best[method], "seed": seed, "budgets": BUDGETS}
        for method, seed in itertools.product(GRIDS, seeds)
    ]
    results = iter(batch.run_all(runs, folder, job))
    curves = {method: np.array([next(results)["points"] for _ in seeds]) for method in GRIDS}
    _plot(curves, folder / "questions.png")
    rows = [
        {
            "Method": method,
            "Tuned": ", ".join(f"{key} {value}" for key, value in best[method].items()),
            "Questions: aligned": ", ".join(f"{q:.0f}: {a:.2f}" for q, a in points.mean(axis=0)),
        }
        for method, points in curves.items()
    ]
    print(batch.markdown(rows), f"\nPlot: {folder / 'questions.png'}")


if __name__ == "__main__":
    app.run(main)
