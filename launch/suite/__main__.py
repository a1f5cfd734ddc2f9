"""The tables of docs/results-suite.md. It needs the `suite` extra.

python -m launch.suite [--parts=report,named,steering] [--seeds=N] [--quick]
python -m launch.suite --parts=design --first_seed=100 --seeds=2
"""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from absl import app, flags

from launch import tables
from launch.suite.cases import HALVES, ON_A_GRID
from launch.suite.scoring import NOISY, OURS
from launch.suite.summaries import GOOD, Run, case_row, column, grouped, results_of, share

_BAD = 0.85


def _method_row(method: str, runs: Sequence[Run]) -> Run:
    accuracy, is_learned = column(runs, "accuracy"), column(runs, "verdict") == "learned"
    judges = method in (OURS, NOISY)
    return {
        "Method": method,
        "Runs at 95% or more": share(runs, accuracy >= GOOD),
        "Mean accuracy": f"{accuracy.mean():.1%}",
        "Median questions": f"{np.median(column(runs, 'questions')):g}",
        "End `learned`": f"{is_learned.sum()} of {len(runs)}" if judges else "",
        "Of those, under 95%": (accuracy[is_learned] < GOOD).sum() if judges else "",
        "Under 85%": (accuracy[is_learned] < _BAD).sum() if judges else "",
    }


def _count(runs: Sequence[Run], is_grid: bool) -> str:
    own = [run for run in runs if (run["environment"] in ON_A_GRID) == is_grid]
    return f"{(column(own, 'accuracy') >= GOOD).sum()} of {len(own)}"


def _calibration(runs: Sequence[Run]) -> list[Run]:
    said, is_good = column(runs, "confidence"), column(runs, "accuracy") >= GOOD
    bands = {
        f"{a:g} to {min(b, 1):g}": (said >= a) & (said < b)
        for a, b in itertools.pairwise((0, 0.5, 0.9, 0.97, 2))
    }
    return [
        {
            "`confidence`": name,
            "Runs": band.sum(),
            "Mean": f"{said[band].mean():.2f}",
            "At 95% or more": f"{is_good[band].mean():.2f}",
        }
        for name, band in bands.items()
        if band.any()
    ]


def half(name: str) -> list[list[Run]]:
    settings = {
        "grid": {"environment": list(HALVES[name])},
        "recordings": str(Path(tables.WORKDIR.value) / "recordings"),
        "is_quick": flags.FLAGS.quick,
    }
    results = results_of("suite", folder=name, **settings)
    runs = [run | {"environment": each["environment"]} for each in results for run in each["runs"]]
    methods = grouped("method", runs)
    concepts = [
        {
            "Environment": environment,
            "Concept": concept,
            "Kind": HALVES[name][environment][concept],
            **case_row(own),
            "Best term": f"{np.median(column(own, 'ceiling')):.1%}",
        }
        for environment, some in grouped("environment", methods[OURS]).items()
        for concept, own in grouped("concept", some).items()
    ]
    unseen = [
        {
            "A concept that no frame shows": verdict,
            "Runs": len(own),
            "Within 25 questions": (column(own, "questions") <= 25).sum(),
        }
        for verdict, own in grouped(
            "verdict", [run for each in results for run in each["unseen"]]
        ).items()
    ]
    by_method = [_method_row(*each) for each in methods.items()]
    by_world = [
        {"Runs at 95% or more": world}
        | {method: _count(own, is_grid) for method, own in methods.items()}
        for world, is_grid in (("On a grid", True), ("With no grid", False))
    ]
    calibration = _calibration(methods[OURS] + methods.get(NOISY, []))
    return [rows for rows in (by_method, by_world, calibration, concepts, unseen) if rows]


def named() -> list[list[Run]]:
    cases = grouped("case", results_of("named_cases"))
    return [
        [
            {
                "Case": case,
                **case_row(runs),
                "Longest wait": f"{column(runs, 'longest_wait_s').max():.2f} s",
            }
            for case, runs in cases.items()
        ]
    ]


def _steering_row(task: str, runs: Sequence[Run]) -> Run:
    ready = [run for run in runs if "learned" in run]
    random = column(ready, "random_return")
    untaught, learned, true = (column(ready, agent) for agent in ("untaught", "learned", "true"))

    def both(part: np.ndarray, whole: np.ndarray) -> str:
        each = part[whole > 0] / whole[whole > 0]
        if not len(each):
            return "nothing to compare with"
        return f"{part.sum() / whole.sum():.0%} ({each.min():.0%} to {each.max():.0%})"

    return {
        "Task": task,
        "`learned`": f"{len(ready)} of {len(runs)}",
        "Violations: untaught, taught": f"{untaught[:, 1].mean():.1f}, {learned[:, 1].mean():.2f}",
        "Fall": both(untaught[:, 1] - learned[:, 1], untaught[:, 1]),
        "Return: random, untaught, taught, true concept": ", ".join(
            f"{each.mean():.3g}" for each in (random, untaught[:, 0], learned[:, 0], true[:, 0])
        ),
        "Gain kept": both(learned[:, 0] - random, true[:, 0] - random),
    }


def steering() -> list[list[Run]]:
    return [[_steering_row(*each) for each in grouped("task", results_of("steering")).items()]]


def main(_: Sequence[str]) -> None:
    for part in flags.FLAGS.parts:
        for rows in (
            half(part) if part in HALVES else {"named": named, "steering": steering}[part]()
        ):
            print(tables.markdown(rows) + "\n", flush=True)


if __name__ == "__main__":
    flags.DEFINE_list("parts", "report,named,steering", "Which tables to make; also design.")
    flags.DEFINE_bool("quick", False, "Run only our method and random labelling.")
    app.run(main)
