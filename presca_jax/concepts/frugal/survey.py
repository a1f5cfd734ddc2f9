"""Everything that the frugal learner works out before its first question."""

import itertools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from presca_jax.concepts.concept import Lesson
from presca_jax.concepts.explorer import Ids
from presca_jax.concepts.frugal import catalogue, prior
from presca_jax.concepts.frugal.candidates import Candidates
from presca_jax.concepts.frugal.glimpse import Glimpse, lay_out
from presca_jax.concepts.frugal.locator import fit_locator, fixed_locator
from presca_jax.concepts.frugal.settings import FrugalSettings
from presca_jax.envs.batches import map_in_batches
from presca_jax.errors import PrescaError

MAX_FRAMES = 12_000


class Survey(NamedTuple):
    ids: Ids
    """The frames that can be asked about, sorted. Earlier examples take the rows after them."""
    known: Bool[np.ndarray, " frames"] | None
    glimpse: Glimpse
    candidates: Candidates
    causal: prior.CausalPrior | None


def survey(lesson: Lesson, settings: FrugalSettings) -> Survey:
    explorer = lesson.explorer
    ids, edges = _sample(lesson)
    height, width, _ = explorer.frames(ids[:1])[0].shape
    if settings.transitions:
        locator = fit_locator(explorer, lesson.rng.permutation(ids))
    else:
        locator = fixed_locator(height, width)
    glimpse, layout = lay_out(locator, height, width)

    def look() -> catalogue.Probes:
        probes = explorer.look(Glimpse.__call__, glimpse, ids)
        if lesson.earlier is None:
            return probes
        earlier = map_in_batches(Glimpse.__call__, glimpse, lesson.earlier.frames, size=64)
        return np.concatenate([probes, earlier])

    probes = look()
    if (mask := catalogue.colour_mask(probes)) != glimpse.colour_mask:
        glimpse = glimpse._replace(colour_mask=mask)  # type: ignore[arg-type]
        probes = look()
    terms = catalogue.list_terms(probes, layout)
    if not len(terms.weight) or not len(edges.before):
        raise PrescaError("Every frame looks the same, so no concept can be learned from them.")
    plain = terms.weight * prior.plausibility(terms.extent, edges if settings.transitions else None)
    plain /= plain.sum()

    known, causal = None, None
    if lesson.known is not None:
        known = lesson.known(ids)
        sole = [not lesson.causes.rivals(*link) for link in itertools.pairwise(lesson.chain)]
        causal = prior.follow_chain(
            terms.extent, plain, edges, known, sole, cluster=settings.clustering
        )
    return Survey(ids, known, glimpse, Candidates(terms, plain, causal), causal)


def _sample(lesson: Lesson) -> tuple[Ids, prior.Edges]:
    """Distinct transitions and their frames. If too many, those that reach the known go first."""
    before, after, _ = lesson.explorer.history
    size = lesson.explorer.seen[-1] + 1
    codes = np.unique((before * size + after)[before != after])
    pairs = np.stack(np.divmod(lesson.rng.permutation(codes), size), axis=1)
    if len(lesson.explorer.seen) > MAX_FRAMES:
        chosen = pairs
        if lesson.known is not None:
            known = np.zeros(size, bool)
            known[lesson.explorer.seen] = lesson.known(lesson.explorer.seen)
            rises = known[pairs[:, 1]] & ~known[pairs[:, 0]]
            chosen = np.concatenate([pairs[rises][: MAX_FRAMES // 50], pairs])
        ids = np.unique(chosen[: MAX_FRAMES // 2])
        pairs = pairs[np.isin(pairs, ids).all(axis=1)]
    else:
        ids = lesson.explorer.seen
    return ids, prior.Edges(*ids.searchsorted(pairs.T))
