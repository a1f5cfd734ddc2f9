"""The terms over an observation. Cuts are continuous, so a table of them is only ever a sample.

It is drawn again after each answer, by importance sampling: terms that could be the concept, or a
part of it, are drawn more often, and each one's prior is lowered to make up for that.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse

from presca_jax.concepts.learners.frugal.assumptions import OF_OBSERVATIONS
from presca_jax.concepts.learners.frugal.extents import Rows
from presca_jax.concepts.learners.frugal.formulas import Committee, FormulaPosterior
from presca_jax.concepts.learners.frugal.observations.catalogue import Catalogue
from presca_jax.concepts.learners.frugal.observations.measures import SIZES, sum_in_words
from presca_jax.concepts.learners.frugal.observations.weighted_sums import (
    Limits,
    WeightedSums,
    systematic_sample,
)
from presca_jax.concepts.learners.frugal.teacher_model import Answer, Control
from presca_jax.concepts.learners.frugal.terms.table import Statement

_DRAWN, _DRAWN_SUMS, _SUMS_SHARE = 2400, 400, 0.35
_LEVELS = (1 - np.cos(np.linspace(0, np.pi, 33))) / 2
"""The quantiles between which a cut is equally likely. They crowd where a concept is rare."""
_AT_ZERO, _IF_COMMON, _IF_NEAR = 0.08, 0.4, 3
"""The prior of a cut at zero; a factor for a term that mostly holds; and one for a very short
distance, which is a likelier concept than a number that is very nearly zero."""
_PROPOSALS = np.array(
    [
        (0.2, 0.05, 0.05),
        (0.12, 0.05, 0.5),
        (0.12, 0.5, 0.05),
        (0.1, 0.05, 0.9),
        (0.1, 0.9, 0.05),
        (0.1, 1, 1),
    ]
)
"""Each with its share, and its factors for a yes that a term misses and for a no that it covers:
for a whole formula, for a part of an "and" or of an "or", and for any term at all."""
_AS_BEFORE, _MOST_ERRORS = 0.26, 31
_EDGE, _SPREAD_ROWS = 0.025, 100
_IF_SUM = 0.1
"""Weights are hard to follow, so a plain rule is preferred unless it is far less likely."""


class Limit(NamedTuple):
    weights: dict[int, float]
    """By the number of the measure."""
    cut: float


class Space:
    """Every measure's values, and the ranges of its cuts. Row `2m + 1` is for measure m negated."""

    def __init__(
        self, catalogue: Catalogue, values: Float[np.ndarray, "measures rows"], names: Sequence[str]
    ) -> None:
        self.catalogue, self.values, self.names = catalogue, values, names
        knots = np.sort(values, axis=1)[:, np.round(_LEVELS * (values.shape[1] - 1)).astype(int)]
        self.is_continuous = (np.diff(knots, axis=1) > 0).mean(axis=1) > 0.6
        knots = np.stack([knots, -knots[:, ::-1]], axis=1).reshape(-1, len(_LEVELS))
        self.low, self.high = (
            np.pad(ends, ((0, 0), (0, 1))) for ends in (knots[:, :-1], knots[:, 1:])
        )
        shares = np.where(_LEVELS[1:] < 0.4, _IF_COMMON, 1)
        shares = np.append(shares / shares.sum(), _AT_ZERO)
        is_rare = np.append(_LEVELS[:-1] > 0.95, False)
        is_proper = (self.low >= knots[:, :1]) & (self.low < knots[:, -1:])
        prior = shares * is_proper
        kinds = np.array([each.kind for each in catalogue.measures])
        prior[1::2][kinds == "length"] *= np.where(is_rare, _IF_NEAR, 1)
        prior[1::2][np.isin(kinds, SIZES)] *= np.where(is_rare, 1 / _IF_NEAR, 1)
        prior *= catalogue.prior.repeat(2)[:, None] / prior.sum(axis=1, keepdims=True).clip(1e-9)
        self.prior = (prior / prior.sum()).astype(np.float32).ravel()

    def draw(self, proposal: np.ndarray, rng: np.random.Generator) -> tuple[Limits, np.ndarray]:
        """Limits on single measures, and the range from which each cut was drawn."""
        ranges = systematic_sample(proposal, _DRAWN, rng)
        low, high = self.low.ravel()[ranges], self.high.ravel()[ranges]
        cuts = low + (high - low) * rng.random(_DRAWN, np.float32)
        measures, is_negated = np.divmod(ranges[:, None] // self.low.shape[1], 2)
        prior = self.prior[ranges] / proposal[ranges].astype(float) * proposal.sum() / _DRAWN
        return Limits(measures, 1 - 2 * is_negated.astype(np.float32), cuts, prior), ranges


class SampledTerms:
    """Serves as a `TermTable` and as its `Extents`, whose bits it works out on demand."""

    def __init__(self, space: Space, *limits: Limits) -> None:
        self._space = space
        self.extents: Any = self
        self._cuts = np.concatenate([each.cuts for each in limits])
        self.weight = np.concatenate([each.prior for each in limits]) + 1e-30
        slots = np.concatenate([np.full(len(each.cuts), each.measures.shape[1]) for each in limits])
        starts = np.append(0, slots.cumsum())
        measures = np.concatenate([each.measures.ravel() for each in limits])
        weights = np.concatenate([each.weights.ravel() for each in limits])
        first, shape = measures[starts[:-1]], (len(slots), len(space.values))
        own = np.where(slots > 1, -1 - np.arange(len(slots)), first)
        self.kin = np.stack([own, np.where(slots > 1, own, space.catalogue.family[first].clip(1))])
        """Shared by limits on one measure; and by those of one family."""
        self._weights = sparse.csr_array((weights, measures, starts), shape)
        self._weights.sum_duplicates()
        self._weights.eliminate_zeros()

    def at(self, rows: Rows) -> Bool[np.ndarray, "rows terms"]:
        return self._cuts < (self._weights @ self._space.values[:, np.asarray(rows, int)]).T

    def of(self, terms: Int[np.ndarray, "*chosen"]) -> Bool[np.ndarray, "*chosen frames"]:
        distinct, inverse = np.unique(terms, return_inverse=True)
        return (self._weights[distinct] @ self._space.values > self._cuts[distinct, None])[inverse]

    @functools.cached_property
    def rate(self) -> Float[np.ndarray, " terms"]:
        rows = np.arange(0, self._space.values.shape[1], 1 + self._space.values.shape[1] // 200)
        return (self.at(rows).sum(axis=0) + 1) / (len(rows) + 2)

    def margins(self, terms: Any, rows: Any) -> Float[np.ndarray, "terms rows"]:
        """How far each row lies beyond each cut, in units of that measure's spread."""
        beyond = self._weights[terms] @ self._space.values[:, rows] - self._cuts[terms, None]
        return (beyond - np.float32(1e-12)) / self._spreads[terms, None]

    @functools.cached_property
    def _spreads(self) -> Float[np.ndarray, " terms"]:
        """Next to nothing for a flag or a count, since no frame is near the edge of one."""
        values = self._space.values
        spreads = (self._weights @ values[:, :: 1 + values.shape[1] // _SPREAD_ROWS]).std(axis=1)
        return spreads * (abs(self._weights) @ self._space.is_continuous > 0) + np.float32(1e-15)

    def blur(self, term: int, weight: Float[np.ndarray, " frames"]) -> Bool[np.ndarray, " frames"]:
        """The frames at a term's very edge: the nearest few on each side of its cut."""
        margin = self._margin(term)
        nearest = _EDGE * min(np.mean(margin > 0), np.mean(margin <= 0))
        return np.abs(margin) < np.quantile(np.abs(margin), 2 * nearest)

    def limit(self, term: int) -> Limit:
        """The cut goes midway between two frames, so that rounding decides none."""
        row, margin = self._weights[[term]], self._margin(term)
        over, under = margin[margin > 0], margin[margin <= 0]
        cut = self._cuts[term] + ((over.min() + under.max()) / 2 if len(over) * len(under) else 0)
        return Limit(dict(zip(row.indices.tolist(), row.data.tolist(), strict=True)), float(cut))

    def statement(self, term: int) -> Statement:
        """The measure that counts for most comes first, with no factor."""
        space, (weights, cut) = self._space, self.limit(term)
        order = sorted(weights, key=lambda n: -abs(weights[n]) * space.values[n].std())
        measures, lead = space.catalogue.measures, weights[order[0]]
        words = sum_in_words([(measures[n].words(space.names), weights[n] / lead) for n in order])
        is_size = len(order) == 1 and measures[order[0]].kind in SIZES
        side = (("over ", "under "), ("beyond ±", "within ±"))[is_size][int(lead < 0)]
        return Statement(Limit(weights, cut), False, f"{words} is {side}{cut / lead:.3g}")

    def _margin(self, term: int) -> Float[np.ndarray, " frames"]:
        return (self._weights[[term]] @ self._space.values)[0] - self._cuts[term]


class SampledPosterior:
    """A `FormulaPosterior` over a `table` that follows the answers."""

    def __init__(self, space: Space, hint: Callable[[Any], Any], rng: np.random.Generator) -> None:
        """`hint(extents)` multiplies the prior of a formula's first term."""
        self._space, self._hint, self._rng = space, hint, rng
        self._sums, self._absorbed = WeightedSums(space.catalogue, space.values, rng), 0
        self._errors = np.zeros((2, *space.low.shape), np.uint16)
        """For each range: the noes that all its terms cover, and the yeses that all miss."""
        self._used: tuple[np.ndarray, np.ndarray] = np.zeros(0, int), np.zeros(0)

    def update(
        self, answers: Sequence[Answer], controls: Sequence[Control], unsure: Sequence[int] = ()
    ) -> Committee:
        space = self._space
        for row, said, *_ in answers[self._absorbed :]:
            signed = np.outer(space.values[:, row], np.array([1, -1], np.float32)).reshape(-1, 1)
            self._errors[int(said)] += signed <= space.low if said else signed > space.high
            self._sums.absorb(row, said)
        self._absorbed = len(answers)
        single, ranges = space.draw(self._proposal(), self._rng)
        sums = self._sums.sample(_DRAWN_SUMS)
        self.table = table = SampledTerms(
            space, single, sums._replace(prior=_SUMS_SHARE * sums.prior)
        )
        hinted = table.weight * self._hint(table)
        formulas = FormulaPosterior(table, table.weight, hinted, OF_OBSERVATIONS, self._rng)
        committee = formulas.update(answers, controls, unsure)
        terms = committee.formulas.terms.ravel()
        is_single = terms < len(ranges)
        self._used = ranges[terms[is_single]], np.sqrt(committee.chance).repeat(3)[is_single]
        return committee._replace(own_chance=self._chance_of_form(committee))

    def _chance_of_form(self, committee: Committee) -> Float[np.ndarray, " members"]:
        """A member's own chance is an accident of sampling. What counts is that of all formulas
        that differ from it only in their cuts, or a sum's weights. Ties are broken at random."""
        measures = self.table.kin[0][committee.formulas.terms].clip(-1)
        forms = np.column_stack([np.sort(measures), committee.formulas.is_or])
        _, form = np.unique(forms, axis=0, return_inverse=True)
        chance = np.bincount(form, committee.chance)[form] * np.where(forms[:, 0] < 0, _IF_SUM, 1)
        return chance * self._rng.uniform(0.99, 1, len(form))

    def _proposal(self) -> Float[np.ndarray, " ranges"]:
        covered, missed = np.minimum(self._errors, _MOST_ERRORS).reshape(2, -1)
        classes = (missed * (_MOST_ERRORS + 1) + covered).astype(np.intp)
        counts = np.divmod(np.arange((_MOST_ERRORS + 1) ** 2), _MOST_ERRORS + 1)
        shares, if_missed, if_covered = _PROPOSALS.T[:, :, None]
        factors = if_missed ** counts[0] * if_covered ** counts[1]
        factors /= factors @ np.bincount(classes, self._space.prior, len(counts[0]))[:, None]
        proposal = self._space.prior * (shares * factors).sum(axis=0)[classes]
        ranges, use = self._used
        np.add.at(proposal, ranges, _AS_BEFORE * use / use.sum())
        return proposal
