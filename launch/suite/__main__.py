"""The tables of docs/results-suite.md. It needs the `suite` extra.

python -m launch.suite [--parts=report,named,steering] [--seeds=N] [--quick]
python -m launch.suite --parts=design --first_seed=100 --seeds=2
"""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

from launch import tables
from launch.suite.cases import HALVES, ON_A_GRID
from launch.suite.scoring import NOISY, OURS

Run = dict[str, Any]
_GOOD, _BAD = 0.95, 0.85


def _results(sweep: str, **settings: Any) -> list[Run]:
    return [row.result for row in tables.over_seeds(sweep, **settings) if row.status == "done"]


def _by(key: str, runs: Sequence[Run]) -> dict[str, list[Run]]:
    return {
        name: [r for r in runs if r[key] == name] for name in dict.fromkeys(r[key] for r in runs)
    }


def _column(runs: Sequence[Run], key: str) -> np.ndarray:
    return np.array([run[key] for run in runs])


def _share(runs: Sequence[Run], flags: np.ndarray) -> str:
    """With a 95% interval that resamples whole environments, since their runs fail together."""
    names = _column(runs, "environment")
    counts = np.array(
        [(flags[names == each].sum(), (names == each).sum()) for each in np.unique(names)]
    )
    drawn = np.random.default_rng(0).choice(counts, (5000, len(counts))).sum(axis=1)
    return "{:.0%} ({:.0%} to {:.0%})".format(
        flags.mean(), *np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    )


def _method_row(method: str, runs: Sequence[Run]) -> Run:
    accuracy, is_learned = _column(runs, "accuracy"), _column(runs, "verdict") == "learned"
    judges = method in (OURS, NOISY)
    return {
        "Method": method,
        "Runs at 95% or more": _share(runs, accuracy >= _GOOD),
        "Mean accuracy": f"{accuracy.mean():.1%}",
        "Median questions": f"{np.median(_column(runs, 'questions')):g}",
        "End `learned`": f"{is_learned.sum()} of {len(runs)}" if judges else "",
        "Of those, under 95%": (accuracy[is_learned] < _GOOD).sum() if judges else "",
        "Under 85%": (accuracy[is_learned] < _BAD).sum() if judges else "",
    }


def _count(runs: Sequence[Run], is_grid: bool) -> str:
    own = [run for run in runs if (run["environment"] in ON_A_GRID) == is_grid]
    return f"{(_column(own, 'accuracy') >= _GOOD).sum()} of {len(own)}"


def _case_row(runs: Sequence[Run]) -> Run:
    accuracy = _column(runs, "accuracy")
    return {
        "`learned`": f"{(_column(runs, 'verdict') == 'learned').sum()} of {len(runs)}",
        "Median questions": f"{np.median(_column(runs, 'questions')):g}",
        "Median accuracy": f"{np.median(accuracy):.1%}",
        "Worst": f"{accuracy.min():.1%}",
    }


def _calibration(runs: Sequence[Run]) -> list[Run]:
    said, is_good = _column(runs, "confidence"), _column(runs, "accuracy") >= _GOOD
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
    results = _results("suite", folder=name, **settings)
    runs = [run | {"environment": each["environment"]} for each in results for run in each["runs"]]
    methods = _by("method", runs)
    concepts = [
        {
            "Environment": environment,
            "Concept": concept,
            "Kind": HALVES[name][environment][concept],
            **_case_row(own),
            "Best term": f"{np.median(_column(own, 'ceiling')):.1%}",
        }
        for environment, some in _by("environment", methods[OURS]).items()
        for concept, own in _by("concept", some).items()
    ]
    unseen = [
        {
            "A concept that no frame shows": verdict,
            "Runs": len(own),
            "Within 25 questions": (_column(own, "questions") <= 25).sum(),
        }
        for verdict, own in _by(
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
    cases = _by("case", _results("named_cases"))
    return [
        [
            {
                "Case": case,
                **_case_row(runs),
                "Longest wait": f"{_column(runs, 'longest_wait_s').max():.2f} s",
            }
            for case, runs in cases.items()
        ]
    ]


def _steering_row(task: str, runs: Sequence[Run]) -> Run:
    ready = [run for run in runs if "learned" in run]
    random = _column(ready, "random_return")
    untaught, learned, true = (_column(ready, agent) for agent in ("untaught", "learned", "true"))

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
    return [[_steering_row(*each) for each in _by("task", _results("steering")).items()]]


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
