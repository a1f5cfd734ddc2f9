"""Everything that is worked out about a source's observations before the first question."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float

from presca_jax.concepts.learners.frugal.assumptions import OF_OBSERVATIONS, Assumptions
from presca_jax.concepts.learners.frugal.formulas import MAX_TERMS, Formulas
from presca_jax.concepts.learners.frugal.observations.catalogue import Components, list_measures
from presca_jax.concepts.learners.frugal.observations.classifier import (
    ObservationModel,
    ObservationRule,
)
from presca_jax.concepts.learners.frugal.observations.measures import Substitutes
from presca_jax.concepts.learners.frugal.observations.terms import (
    Limit,
    SampledPosterior,
    SampledTerms,
    Space,
)
from presca_jax.concepts.learners.frugal.pool import Pool, sample_pool
from presca_jax.concepts.learners.frugal.prior import Edges
from presca_jax.concepts.learners.protocol import LearningProblem
from presca_jax.concepts.sources.protocol import FrameSource, Ids
from presca_jax.envs.observations import Layout
from presca_jax.errors import PrescaError

_AXES, _WINDOWS, _EDGES = 8, 8, 2000
_SAMPLED = 2000
_SEARCHED_NUMBERS, _EXTREMES = 20_000_000, 100


class ObservationSurvey(NamedTuple):
    """As `Survey` is for frames."""

    pool: Pool
    layout: Layout
    substitutes: Substitutes
    space: Space
    terms: SampledTerms
    """Drawn from the prior."""
    basis: Float[np.ndarray, "components blocks axes"]
    points: Float[np.ndarray, "frames blocks axes"]

    @property
    def assumed(self) -> Assumptions:
        return OF_OBSERVATIONS

    @property
    def plain(self) -> Float[np.ndarray, " terms"]:
        return self.terms.weight

    @property
    def shows_agent(self) -> Bool[np.ndarray, " frames"]:
        return np.ones(len(self.points), bool)

    def posterior(self, hint: Callable[[Any], Any], rng: np.random.Generator) -> SampledPosterior:
        return SampledPosterior(self.space, hint, rng)

    def rule(self, terms: tuple[Limit, ...], truth_table: np.ndarray) -> ObservationRule:
        formula = np.minimum(np.arange(MAX_TERMS), len(terms) - 1)
        votes = np.resize(2.0 * truth_table - 1, 1 << MAX_TERMS)
        return self._voting(terms, formula[None], votes[None])

    def vote(
        self, table: SampledTerms, formulas: Formulas, votes: Float[np.ndarray, "formulas 2"]
    ) -> ObservationRule:
        """Each formula has a vote for where it fails, and one for where it holds."""
        terms, numbers = np.unique(formulas.terms, return_inverse=True)
        inputs = np.arange(1 << MAX_TERMS) >> np.arange(MAX_TERMS)[:, None] & 1 > 0
        truth_tables = formulas.evaluate(np.tile(inputs, (len(votes), 1, 1)))
        cast = np.where(truth_tables, votes[:, 1:], votes[:, :1])
        return self._voting(tuple(map(table.limit, terms)), numbers, cast)

    def _voting(self, limits: tuple[Limit, ...], formulas: Any, votes: Any) -> ObservationRule:
        used = sorted({n for each in limits for n in each.weights})
        weights = [[each.weights.get(n, 0) for n in used] for each in limits]
        arrays: Any = (np.array(x, np.float32) for x in (weights, [each.cut for each in limits]))
        measures = tuple(self.space.catalogue.measures[n] for n in used)
        parts: Any = self.layout, measures, self.substitutes, *arrays, formulas, votes
        return jax.device_put(ObservationRule(*parts))

    def smooth(self, examples: Any, weights: Any) -> ObservationModel:
        parts: Any = self.layout, self.substitutes, self.basis, examples, weights
        return jax.device_put(ObservationModel(*parts))


def most_values(source: FrameSource) -> int:
    """How many values the most varied component takes in a sample of play. Images do not count."""
    assert source.layout
    parts = source.layout.parts
    is_image = np.repeat([len(part.shape) > 2 for part in parts], [part.size for part in parts])
    sample = source.observations(source.seen[:: 1 + len(source.seen) // _SAMPLED])[:, ~is_image]
    changes = np.diff(np.sort(np.nan_to_num(sample, posinf=0, neginf=0), axis=0), axis=0) > 0
    return int(changes.sum(axis=0).max(initial=0)) + 1


def survey_observations(problem: LearningProblem) -> ObservationSurvey:
    source, rng = problem.source, np.random.default_rng(0)
    assert source.layout
    pool = sample_pool(
        problem, rng, lambda ids: _fingerprints(source.observations(ids)), _extremes(source)
    )
    observations = source.observations(pool.ids)
    substitutes = Substitutes.fit(observations)
    if problem.earlier is not None:
        observations = np.concatenate([observations, problem.earlier.frames])
    observations = substitutes(observations)
    if not np.ptp(observations, axis=0).any():
        raise PrescaError(
            "No component of the observation ever changes, or none is a number, so no concept can "
            "be learned from it."
        )
    columns = np.ascontiguousarray(observations.T)
    seen = Components(columns, Edges(*(rows[-_EDGES:] for rows in pool.edges)), source.layout)
    catalogue = list_measures(seen)
    values = np.empty((len(catalogue.measures), len(observations)), np.float32)
    for row, measure in zip(values, catalogue.measures, strict=True):
        row[:] = measure(columns)
    space, basis = Space(catalogue, values, source.layout.names), _projections(seen)
    terms = SampledTerms(space, space.draw(space.prior, rng)[0])
    points = np.tensordot(observations - substitutes.typical, basis, 1)
    return ObservationSurvey(pool, source.layout, substitutes, space, terms, basis, points)


def _fingerprints(observations: Float[np.ndarray, "rows components"]) -> np.ndarray:
    factors = np.random.default_rng(0).integers(2**63, size=observations.shape[1], dtype=np.uint64)
    return np.einsum("rc,c->r", observations.view(np.uint32), factors)


def _extremes(source: FrameSource) -> Ids:
    """Where each component is least and greatest in all of play, which may show a rare concept."""
    assert source.layout
    ids = source.seen[:: 1 + len(source.seen) * source.layout.size // _SEARCHED_NUMBERS]
    values = np.nan_to_num(source.observations(ids)[:, :_EXTREMES])
    return ids[np.union1d(values.argmin(axis=0), values.argmax(axis=0))]


def _projections(seen: Components) -> Float[np.ndarray, "components blocks axes"]:
    """For the smooth model: the likeliest components, and a few neighbours at a time. In each
    block, observations are about 1 apart."""
    likeliest = seen.likeliest
    order = sorted(likeliest[: 2 * _WINDOWS])
    windows = [
        order[start : start + size] for size in (2, 4) for start in range(0, len(order) - 1, 2)
    ]
    blocks = dict.fromkeys(map(tuple, [sorted(likeliest[:_AXES]), *windows]))
    basis = np.zeros((len(seen.prior), len(blocks), _AXES), np.float32)
    for number, block in enumerate(map(list, blocks)):
        basis[block, number, range(len(block))] = 1 / (seen.spread[block] * np.sqrt(2 * len(block)))
    return basis
