"""Everything that the frugal learner works out before its first question."""

import itertools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from presca_jax.concepts.learners.frugal import prior
from presca_jax.concepts.learners.frugal.colours import catalogue
from presca_jax.concepts.learners.frugal.colours.probes import lay_out
from presca_jax.concepts.learners.frugal.extents import Extents
from presca_jax.concepts.learners.frugal.settings import FrugalSettings
from presca_jax.concepts.learners.frugal.unaudited.candidates import Candidates
from presca_jax.concepts.learners.frugal.unaudited.classifier import Probing, probe
from presca_jax.concepts.learners.protocol import LearningProblem
from presca_jax.concepts.sources.locator import fit_locator, fixed_locator
from presca_jax.concepts.sources.protocol import Ids
from presca_jax.envs.batches import map_in_batches
from presca_jax.errors import PrescaError

MAX_FRAMES = 12_000


class RuleSpace(NamedTuple):
    ids: Ids
    """The frames that can be asked about, sorted. Earlier examples take the rows after them."""
    known: Bool[np.ndarray, " frames"] | None
    probing: Probing
    candidates: Candidates
    causal: prior.CausalPrior | None


def survey(problem: LearningProblem, settings: FrugalSettings) -> RuleSpace:
    source = problem.source
    ids, edges = _sample(problem)
    height, width, _ = source.frames(ids[:1])[0].shape
    if settings.transitions:
        locator = fit_locator(source, problem.rng.permutation(ids))
    else:
        locator = fixed_locator(height, width)
    probe_features, layout = lay_out(locator.cell_px, height, width)

    def look() -> catalogue.Probes:
        probes = source.look(probe, (locator, probe_features), ids)
        if problem.earlier is None:
            return probes
        earlier = map_in_batches(probe, (locator, probe_features), problem.earlier.frames, size=64)
        return np.concatenate([probes, earlier])

    probes = look()
    if (mask := catalogue.colour_mask(probes)) != probe_features.colour_mask:
        probe_features = probe_features._replace(colour_mask=mask)  # type: ignore[arg-type]
        probes = look()
    terms = catalogue.list_terms(probes, layout)
    if not len(terms.weight) or not len(edges.before):
        raise PrescaError("Every frame looks the same, so no concept can be learned from them.")
    extents = Extents.packing(terms.extent)
    plain = terms.weight * prior.plausibility(extents, edges if settings.transitions else None)
    plain /= plain.sum()

    known, causal = None, None
    if problem.known is not None:
        known = problem.known(ids)
        sole = [not problem.causes.rivals(*link) for link in itertools.pairwise(problem.chain)]
        causal = prior.follow_chain(extents, plain, edges, known, sole, cluster=settings.clustering)
    return RuleSpace(
        ids, known, (locator, probe_features), Candidates(terms, plain, causal), causal
    )


def _sample(problem: LearningProblem) -> tuple[Ids, prior.Edges]:
    """Distinct transitions and their frames. If too many, those that reach the known go first."""
    before, after, _ = problem.source.history
    size = problem.source.seen[-1] + 1
    codes = np.unique((before * size + after)[before != after])
    pairs = np.stack(np.divmod(problem.rng.permutation(codes), size), axis=1)
    if len(problem.source.seen) > MAX_FRAMES:
        chosen = pairs
        if problem.known is not None:
            known = np.zeros(size, bool)
            known[problem.source.seen] = problem.known(problem.source.seen)
            rises = known[pairs[:, 1]] & ~known[pairs[:, 0]]
            chosen = np.concatenate([pairs[rises][: MAX_FRAMES // 50], pairs])
        ids = np.unique(chosen[: MAX_FRAMES // 2])
        pairs = pairs[np.isin(pairs, ids).all(axis=1)]
    else:
        ids = problem.source.seen
    return ids, prior.Edges(*ids.searchsorted(pairs.T))
