"""Turns measures into terms, by setting a limit on each at many places."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from presca_jax.concepts.learners.frugal.terms.listing import Listing, Wording, packed


class Measure(NamedTuple):
    words: str
    weight: float
    subject: int
    plainness: float
    cuts: int
    term: Any
    """It lacks only its `bounds`."""


def within(value: Any, bounds: Any) -> Any:
    """False for NaN, which stands for something out of sight."""
    return (value >= bounds[..., 0]) & (value <= bounds[..., 1])


def list_limits(
    measures: Sequence[Measure], values: Float[np.ndarray, "frames measures"]
) -> Listing:
    if not measures:
        none = np.zeros(0)
        return Listing(packed(values.T > 0), none, none, none, none, [].__getitem__)
    parts = []
    for number, (measure, column) in enumerate(zip(measures, values.T.copy(), strict=True)):
        cuts, shares = _cuts(column[~np.isnan(column)], measure.cuts)
        edge = np.full_like(cuts, np.inf)
        bounds = np.stack([np.append(-edge, cuts), np.append(cuts, edge)], axis=1)
        bits, weight = packed(within(column, bounds[:, None])), measure.weight * np.tile(shares, 2)
        parts.append((bits, weight, np.full(len(bits), number), bounds))
    bits, weight, which, bounds = map(np.concatenate, zip(*parts, strict=True))

    def build(term: int) -> tuple[Any, Wording]:
        measure, (low, high) = measures[which[term]], bounds[term]
        return measure.term._replace(bounds=bounds[term]), _worded(measure.words, low, high)

    subjects, plainness = np.array([(each.subject, each.plainness) for each in measures])[which].T
    return Listing(bits, weight, which, subjects, plainness, build)


def _cuts(values: Float[np.ndarray, " n"], most: int) -> tuple[np.ndarray, np.ndarray]:
    """Midway between neighbouring values, so that rounding decides no frame; and their prior."""
    distinct = np.unique(values.round(2))
    cuts = ((distinct[:-1] + distinct[1:]) / 2).astype(np.float32)
    if not len(cuts):
        return cuts, cuts
    at_zero = np.abs(cuts) <= np.sort(np.abs(cuts))[:2][-1] * (distinct[0] <= 0)
    if len(cuts) > most:
        levels = np.quantile(values, (1 - np.cos(np.linspace(0, np.pi, most))) / 2)
        is_kept = at_zero | np.isin(np.arange(len(cuts)), cuts.searchsorted(levels))
        cuts, at_zero = cuts[is_kept], at_zero[is_kept]
    shares = 1 / len(cuts) + 0.2 * at_zero
    return cuts, shares / shares.sum()


def _worded(words: str, low: float, high: float) -> Wording:
    if words.startswith("whether "):
        fact = words.removeprefix("whether ").partition(" (1)")[0]
        both = [fact, f"it is not so that {fact}"]
        return Wording(*(both if np.isfinite(low) else both[::-1]))
    side, limit = ("over", low) if np.isfinite(low) else ("under", high)
    return Wording(f"{words} is {side} {limit:.3g}", f"{words} is not {side} {limit:.3g}")
