"""Reproduces Table 1 of PRESCA over seeds, beside the paper's figures.

python -m launch.table1 [--seeds=N]
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from absl import app

from launch import tables
from presca_jax.runs.sweeps.table import Row, figures_of

PUBLISHED = {
    ("paper", 1): (303, 0),
    ("paper", 2): (381, 15),
    ("paper", 3): (382, 30),
    ("paper_cstar", 2): (527, 0),
    ("paper_cstar", 3): (689, 0),
}
"""Labels and boxes, as recorded in Table 1 of Soni et al. Their code is not run here."""


def _setting(row: Row) -> tuple[str, int]:
    lengths = {known: length for length, known in tables.KNOWN_BY_CHAIN_LENGTH.items()}
    return row.run.labels["method"], lengths[row.run.labels["known"]]


def _line(method: str, length: int, rows: Sequence[Row]) -> dict[str, Any]:
    done = [figures_of(row.result) for row in rows if row.status == "done"]

    def mean(key: str, form: str = ".2f") -> str:
        values = [figures[key] for figures in done if key in figures]
        return format(np.mean(values), form) if values else ""

    labels, boxes = PUBLISHED[method, length]
    return {
        "Method": method,
        "Chain": length,
        "Runs": f"{len(done)} of {len(rows)}",
        "Goal": mean("goal_achieved"),
        "Aligned": mean("preference_aligned"),
        "Labels (paper)": f"{mean('label_queries', '.0f')} ({labels})",
        "Boxes (paper)": f"{mean('patch_queries', '.0f')} ({boxes})",
        "False negatives": mean("classifier.false_negative_rate", ".1%"),
        "False positives": mean("classifier.false_positive_rate", ".1%"),
        "Unseen aligned": mean("unseen.preference_aligned", ".3f"),
        "Baseline goal": mean("baseline.goal_achieved"),
        "Baseline aligned": mean("baseline.preference_aligned"),
    }


def table(**settings: Any) -> str:
    groups = itertools.groupby(tables.over_seeds("table1", **settings), _setting)
    return tables.markdown([_line(*setting, list(rows)) for setting, rows in groups])


if __name__ == "__main__":
    app.run(lambda _: print(table()))
