"""What the tables of both suites share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from launch import tables

Run = dict[str, Any]
GOOD = 0.95


def results_of(sweep: str, **settings: Any) -> list[Run]:
    return [row.result for row in tables.over_seeds(sweep, **settings) if row.status == "done"]


def grouped(key: str, runs: Sequence[Run]) -> dict[str, list[Run]]:
    return {
        name: [r for r in runs if r[key] == name] for name in dict.fromkeys(r[key] for r in runs)
    }


def column(runs: Sequence[Run], key: str) -> np.ndarray:
    return np.array([run[key] for run in runs])


def share(runs: Sequence[Run], flags: np.ndarray) -> str:
    """With a 95% interval that resamples whole environments, since their runs fail together."""
    names = column(runs, "environment")
    counts = np.array(
        [(flags[names == each].sum(), (names == each).sum()) for each in np.unique(names)]
    )
    drawn = np.random.default_rng(0).choice(counts, (5000, len(counts))).sum(axis=1)
    return "{:.0%} ({:.0%} to {:.0%})".format(
        flags.mean(), *np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    )


def case_row(runs: Sequence[Run]) -> Run:
    accuracy = column(runs, "accuracy")
    return {
        "`learned`": f"{(column(runs, 'verdict') == 'learned').sum()} of {len(runs)}",
        "Median questions": f"{np.median(column(runs, 'questions')):g}",
        "Median accuracy": f"{np.median(accuracy):.1%}",
        "Worst": f"{accuracy.min():.1%}",
    }
