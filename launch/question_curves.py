"""Alignment on unseen maps against questions asked, for frugal and four other methods.

python -m launch.question_curves [--seeds=N]

Each method first tries its grid of settings on a tuning seed, and keeps the best.
"""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from absl import app
from matplotlib.figure import Figure

from launch import baselines, tables
from presca_jax.agents.shaping import Shaping, reward_scale
from presca_jax.agents.table.planning import best_routes
from presca_jax.envs.protocol import take
from presca_jax.preferences.automaton import Automaton
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup

BUDGETS, UNSEEN_MAPS = (10, 30, 100, 300), 10
_COLOURS, _MARKERS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#555555"), "osD^v"


def _aligned(setup: Setup, cost: baselines.Cost) -> float:
    """The share of maps on which the optimal agent for this cost docks and stays out of storage."""
    graph, agent = setup.graph, setup.config.agent
    costs = np.zeros((1, len(graph.reached)), np.float32)
    costs[0, graph.reached] = cost(setup, take(graph.states, np.flatnonzero(graph.reached)))
    no = np.zeros(1, bool)  # a graded cost: one soft clause, which each state breaks in part
    stays = np.zeros(costs.shape, np.int32)
    automaton = Automaton.of(stays, stays[..., None] > 0, no[None], no, ~no, [0])
    automaton = automaton._replace(broken=costs[..., None], violations=costs)
    shaping = Shaping(automaton, np.arange(costs.size, dtype=np.int32), reward_scale(graph))
    route = best_routes(graph, shaping, discount=agent.discount, steps=agent.max_steps).states
    entered = setup.holds_everywhere(baselines.TARGET, None)[route].any(axis=0)
    return float(np.mean(graph.terminal[route[-1]] & ~entered))


def curve(
    method: str,
    seed: int,
    budgets: tuple[int, ...] = BUDGETS,
    learning_rate: float = 1e-3,
    clip_frames: int = 1,
    dead_zone: float = 0.25,
) -> dict[str, Any]:
    tuning = {"learning_rate": learning_rate, "clip_frames": clip_frames, "dead_zone": dead_zone}
    config = TeachConfig(seed=seed)
    unseen = Setup(config).on_maps(UNSEEN_MAPS)

    def open_setup(**changes: Any) -> Setup:
        return Setup(msgspec.structs.replace(config, **changes))

    points = getattr(baselines, method)(open_setup, budgets, tuning)
    return {"points": [(questions, _aligned(unseen, cost)) for questions, cost in points]}


def _plot(curves: dict[str, np.ndarray], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", ylim=(-0.03, 1.03))
    for (method, points), colour, marker in zip(curves.items(), _COLOURS, _MARKERS, strict=True):
        questions, aligned = points[..., 0].mean(axis=0), points[..., 1]
        label = method.replace("_", " ").replace("bradley terry", "Bradley-Terry")
        axes.plot(questions, aligned.mean(axis=0), color=colour, marker=marker, label=label)
        axes.fill_between(questions, aligned.min(0), aligned.max(0), color=colour, alpha=0.1, lw=0)
    axes.set_xticks([1, 3, *BUDGETS], labels=map(str, [1, 3, *BUDGETS]))
    axes.set(xlabel="Questions asked", ylabel="Unseen maps aligned (mean and range)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=5, frameon=False, fontsize=9, columnspacing=1)
    figure.savefig(path, dpi=120)


def table() -> str:
    folder = Path(tables.WORKDIR.value)
    best: dict[str, dict[str, Any]] = {}
    tried = tables.run_sweep("question_curves_tuning", folder)
    for row in sorted(tried, key=lambda row: -row.result["points"][-1][1]):
        best.setdefault(row.run.labels["method"], row.run.labels)
    cases = [best[method] for method in dict.fromkeys(row.run.labels["method"] for row in tried)]
    rows = tables.over_seeds("question_curves", cases=cases)
    curves = {
        case["method"]: np.array(
            [row.result["points"] for row in rows if row.run.labels["method"] == case["method"]]
        )
        for case in cases
    }
    _plot(curves, folder / "questions.png")
    return tables.markdown(
        [
            {
                "Method": method,
                "Tuned": ", ".join(f"{k} {v}" for k, v in best[method].items() if k != "method"),
                "Questions: aligned": ", ".join(f"{q:.0f}: {a:.2f}" for q, a in points.mean(0)),
            }
            for method, points in curves.items()
        ]
    )


if __name__ == "__main__":
    app.run(lambda _: print(table()))
