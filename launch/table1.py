"""Reproduces Table 1 of PRESCA over seeds, beside the paper's figures.

python -m launch.table1 [--seeds=10] [--workdir=runs/table1]
"""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import app, flags

import presca_jax
from launch import batch

_SEEDS = flags.DEFINE_integer("seeds", 10, "Each seed has its own ten maps.")
_WORKDIR = flags.DEFINE_string("workdir", "runs/table1", "Holds a workdir for each run.")
_UNSEEN = flags.DEFINE_integer("unseen_maps", 100, "For `paper`; half of a run's time goes here.")

PUBLISHED = {
    ("paper", 1): (303, 0),
    ("paper", 2): (381, 15),
    ("paper", 3): (382, 30),
    ("paper_cstar", 2): (527, 0),
    ("paper_cstar", 3): (689, 0),
}
_ROWS = flags.DEFINE_list("rows", [f"{m}:{n}" for m, n in PUBLISHED], "As METHOD:CHAIN_LENGTH.")


def _teach_and_evaluate(
    settings: batch.Settings, workdir: Path, unseen_maps: int
) -> dict[str, Any]:
    result = presca_jax.run("teach", workdir=workdir, unseen_maps=0, **settings).result
    if unseen_maps and settings["method"] == "paper":
        result["unseen"] = presca_jax.run(
            "evaluate",
            workdir=f"{workdir}-unseen-{unseen_maps}",
            checkpoint=workdir,
            maps=unseen_maps,
            seed=settings["seed"],
        ).result
    return result


def _row(method: str, length: int, results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    finished = [result for result in results if "failure" not in result]

    def mean(*keys: str) -> float:
        values = [r[keys[0]] if len(keys) == 1 else r[keys[0]][keys[1]] for r in finished]
        return float(np.mean(values))

    labels, boxes = PUBLISHED[method, length]
    unseen = [result["unseen"]["preference_aligned"] for result in finished if "unseen" in result]
    return {
        "Method": method,
        "Chain": length,
        "Runs": f"{len(finished)} of {len(results)}",
        "Goal": f"{mean('goal_achieved'):.2f}",
        "Aligned": f"{mean('preference_aligned'):.2f}",
        "Labels (paper)": f"{mean('label_queries'):.0f} ({labels})",
        "Boxes (paper)": f"{mean('patch_queries'):.0f} ({boxes})",
        "False negatives": f"{mean('classifier', 'false_negative_rate'):.1%}",
        "False positives": f"{mean('classifier', 'false_positive_rate'):.1%}",
        "Unseen aligned (worst)": f"{np.mean(unseen):.3f} ({min(unseen):.2f})" if unseen else "",
        "Baseline goal, aligned": f"{mean('baseline', 'goal_achieved'):.2f}, "
        f"{mean('baseline', 'preference_aligned'):.2f}",
    }


def main(_: Sequence[str]) -> None:
    rows = [row for row in PUBLISHED if f"{row[0]}:{row[1]}" in _ROWS.value]
    seeds = batch.seeds(_SEEDS.value)
    runs = [
        {"method": method, "known": batch.KNOWN_BY_CHAIN_LENGTH[length], "seed": seed}
        for (method, length), seed in itertools.product(rows, seeds)
    ]
    job = functools.partial(_teach_and_evaluate, unseen_maps=_UNSEEN.value)
    results = iter(batch.run_all(runs, Path(_WORKDIR.value), job))
    print(batch.markdown([_row(*row, [next(results) for _ in seeds]) for row in rows]))


if __name__ == "__main__":
    app.run(main)
