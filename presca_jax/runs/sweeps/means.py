"""Means over seeds, with 95% bootstrap intervals, for each setting of a sweep."""

import collections
import fnmatch
import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from presca_jax.errors import unknown
from presca_jax.runs.sweeps.table import Row, figures_of, label_names

_HEADLINES = (
    "goal_achieved",
    "preference_aligned",
    "unseen.preference_aligned",
    "*_queries",
    "planners.*.mean_cost_m",
    "planners.learned.saving",
    "planners.learned.reached",
    "final.*loss",
    "final.*agreement",
)
_MAX_COLUMNS, _RESAMPLES, _DRAWS_AT_ONCE = 12, 2000, 4_000_000


class MeanInterval(NamedTuple):
    mean: float
    low: float = math.nan  # a single run has no interval
    high: float = math.nan
    runs: int = 1


class Group(NamedTuple):
    labels: tuple[Any, ...]
    runs: int
    done: int
    failed: int
    estimates: dict[str, MeanInterval]
    """Over the runs that are done and have the figure."""


class Means(NamedTuple):
    labels: list[str]
    columns: list[str]
    groups: list[Group]


def means_over_seeds(rows: Sequence[Row], patterns: Sequence[str]) -> Means:
    labels = [name for name in label_names(rows) if name != "seed"]
    members = collections.defaultdict(list)
    for row in rows:
        members[json.dumps([row.run.labels.get(name) for name in labels])].append(row)
    numbers = {
        key: [_numbers(row) for row in group if row.status == "done"]
        for key, group in members.items()
    }
    offered = list(dict.fromkeys(c for group in numbers.values() for one in group for c in one))
    columns = _choose(offered, patterns)
    samples = {
        (key, column): values
        for key, group in numbers.items()
        for column in columns
        if (values := [one[column] for one in group if column in one])
    }
    estimates = dict(zip(samples, _bootstrap(list(samples.values())), strict=True))
    groups = [
        Group(
            tuple(json.loads(key)),
            len(group),
            len(numbers[key]),
            sum(row.status == "failed" for row in group),
            {column: estimates[key, column] for column in columns if (key, column) in estimates},
        )
        for key, group in members.items()
    ]
    return Means(labels, columns, groups)


def _numbers(row: Row) -> dict[str, float]:
    return {k: float(v) for k, v in figures_of(row.result).items() if isinstance(v, int | float)}


def _choose(offered: list[str], patterns: Sequence[str]) -> list[str]:
    for pattern in patterns:
        if offered and not fnmatch.filter(offered, pattern):
            raise unknown("column", pattern, offered)
    matches = (c for pattern in patterns or _HEADLINES for c in fnmatch.filter(offered, pattern))
    return list(dict.fromkeys(matches)) or offered[:_MAX_COLUMNS]


def _bootstrap(samples: list[list[float]]) -> list[MeanInterval]:
    """Samples of one size are resampled in one call, so the time is linear in the runs."""
    estimates = [
        MeanInterval(math.fsum(sample) / len(sample), runs=len(sample)) for sample in samples
    ]
    by_size = collections.defaultdict(list)
    for index, sample in enumerate(samples):
        if len(sample) > 1:
            by_size[len(sample)].append(index)
    for indices in by_size.values():
        values = np.array([samples[index] for index in indices])
        bounds = stats.bootstrap(
            (values,),
            np.mean,
            axis=-1,
            n_resamples=_RESAMPLES,
            batch=max(_DRAWS_AT_ONCE // values.size, 1),
            method="percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
        for index, low, high in zip(indices, *bounds, strict=True):
            estimates[index] = estimates[index]._replace(low=float(low), high=float(high))
    return estimates
