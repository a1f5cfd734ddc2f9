"""The tables of docs/results-observations.md. It needs the `suite` extra.

python -m launch.observations [--half=design] [--seeds=N] [--methods=frugal,sheets,noisy]
python -m launch.observations --half=design --seeds=1 --methods=rivals
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from absl import app, flags

from launch import tables
from launch.suite import rival
from launch.suite.control import HALVES
from launch.suite.control_scoring import FEWER, NOISY, OURS, SHEETS
from launch.suite.summaries import GOOD, Run, case_row, column, grouped, results_of, share

_BEST_RIVAL = "Gaussian process/uncertainty"
"""On the design half."""
_RIVALS = [f"{model}/{strategy}" for model in rival.MODELS for strategy in rival.STRATEGIES]
_HALF = flags.DEFINE_enum("half", "report", list(HALVES), "Which environments.")
_METHODS = flags.DEFINE_list(
    "methods", [*FEWER, OURS, SHEETS, NOISY, _BEST_RIVAL], "`rivals` stands for all of those."
)


def _runs(method: str) -> list[Run]:
    """Each method is a sweep of its own, so that more can be run later."""
    grid = {"method": [method], "environment": list(HALVES[_HALF.value])}
    folder = f"{_HALF.value}_observations/{method.replace(' ', '_')}"
    recordings = str(Path(tables.WORKDIR.value) / "recordings")
    results = results_of("observations", folder=folder, grid=grid, recordings=recordings)
    return [run for each in results for run in each["runs"]]


def _method_row(runs: Sequence[Run]) -> Run:
    accuracy = column(runs, "accuracy")
    row = {
        "Method": runs[0]["method"],
        "Runs": len(runs),
        "Median questions": f"{np.median(column(runs, 'questions')):g}",
        "Runs at 95% or more": share(runs, accuracy >= GOOD),
        "Mean accuracy": f"{accuracy.mean():.1%}",
    }
    learned = accuracy[[run.get("verdict") == "learned" for run in runs]]
    worst = f"{learned.min():.1%}" if len(learned) else ""
    return row | {"End `learned`": len(learned), "Under 90%": (learned < 0.9).sum(), "Worst": worst}


def main(_: Sequence[str]) -> None:
    methods = _RIVALS if _METHODS.value == ["rivals"] else _METHODS.value
    found, rows = {method: _runs(method) for method in methods}, list[Run]()
    for method, runs in found.items():
        budgets = grouped("questions", runs).values() if method in _RIVALS else [runs]
        rows += map(_method_row, budgets)
    print(tables.markdown(rows))
    concepts = [
        {"Environment": environment, "Concept": concept, "Kind": own[0]["kind"], **case_row(own)}
        for environment, some in grouped("environment", found.get(OURS, [])).items()
        for concept, own in grouped("concept", some).items()
    ]
    if concepts:
        print("\n" + tables.markdown(concepts))


if __name__ == "__main__":
    app.run(main)
