"""Mean costs, and savings over the optimistic planner with paired bootstrap intervals."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from presca_jax.navigation.episodes.outcome import has_stopped

BASELINE = "optimistic"


def saving(cost: np.ndarray, baseline: np.ndarray, axis: int = -1) -> np.ndarray:
    """The share of the baseline's mean cost that is saved."""
    spent = baseline.mean(axis)
    return (spent - cost.mean(axis)) / np.maximum(spent, 1e-9)


def saving_interval(cost: np.ndarray, baseline: np.ndarray, seed: int) -> list[float] | None:
    """A 95% percentile interval, resampling episodes with both their costs."""
    from scipy import stats

    if len(cost) < 2:
        return None
    found = stats.bootstrap(
        (cost, baseline),
        saving,
        paired=True,
        method="percentile",
        batch=200,
        rng=np.random.default_rng(seed),
    )
    return [float(bound) for bound in found.confidence_interval]


def ratio_p95(cost: np.ndarray, baseline: np.ndarray) -> float:
    """In 95% of episodes, the cost is at most so many times the baseline's."""
    ratios = np.divide(cost, baseline, out=np.ones(len(cost)), where=baseline > 0)
    return float(np.quantile(ratios, 0.95, method="inverted_cdf"))


def costed(rows: Sequence[Mapping[str, Any]], planners: Iterable[str]) -> list[Mapping[str, Any]]:
    """The episodes that ran, failed or not, less those in which a planner stopped for a preference.

    How far a robot drives before it stops says nothing about the cost of arriving.
    """
    columns = [f"{name}_outcome" for name in planners]
    ran = (row for row in rows if not row.get("error"))
    return [row for row in ran if not any(has_stopped(row[column]) for column in columns)]


def score(
    rows: Sequence[Mapping[str, Any]], planners: Sequence[str], seed: int
) -> dict[str, dict[str, Any]]:
    """Every row counts in `reached`, and the `costed` ones in the costs."""
    ran, counted = [row for row in rows if not row.get("error")], costed(rows, planners)
    costs = {name: np.array([row[f"{name}_cost_m"] for row in counted]) for name in planners}
    scores = {}
    for name, cost in costs.items():
        outcomes = [row[f"{name}_outcome"] for row in ran]
        # A network that breaks down ends its trips early, which is no saving.
        paired = BASELINE in costs and len(counted) > 0 and "bad estimate" not in outcomes
        scores[name] = {
            "mean_cost_m": float(cost.mean()) if counted else None,
            "reached": outcomes.count("reached") / len(rows),
            "saving": float(saving(cost, costs[BASELINE])) if paired else None,
            "saving_interval": saving_interval(cost, costs[BASELINE], seed) if paired else None,
            "cost_ratio_p95": ratio_p95(cost, costs[BASELINE]) if paired else None,
            "least_clearance_m": min((row[f"{name}_clearance_m"] for row in ran), default=None),
            "overflowed": sum(row[f"{name}_overflowed"] for row in ran),
        }
        if ran and f"{name}_aligned" in ran[0]:
            aligned = [one for row in ran if (one := row[f"{name}_aligned"]) is not None]
            scores[name] |= {
                "stopped": sum(map(has_stopped, outcomes)),
                "avoidable": len(aligned),
                "preference_aligned": float(np.mean(aligned)) if aligned else None,
                "mean_crossed_m": float(np.mean([row[f"{name}_crossed_m"] for row in ran])),
            }
    return scores
