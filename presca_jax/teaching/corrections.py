"""Learning a concept again, after a person has pointed at a frame that it gets wrong."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from presca_jax.concepts.concept import Concept, Examples
from presca_jax.concepts.learners.protocol import Outcome
from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.teaching.acquisition import Acquisition, Method
from presca_jax.teaching.domain import groundings_of


def with_corrections_of(concept: Concept, latest: Concept) -> Concept:
    """Adds what other people have corrected since, so that a new version loses none of it."""
    shapes = {each.examples.frames.shape[1:] for each in (concept, latest)}
    if latest.appearance != concept.appearance or len(shapes) > 1:
        return concept
    return dataclasses.replace(concept, examples=concept.examples.corrected_by(latest.examples))


def relearn(
    acquisition: Acquisition,
    old: Concept,
    others: Mapping[str, Concept],
    frame: np.ndarray,
    label: bool,
    max_questions: int | None,
) -> tuple[Concept, Outcome]:
    """From the old examples and the correction. If no classifier fits them, the old one stays."""
    name, chain, (method, settings) = old.name, tuple(old.notes["chain"]), acquisition.method
    is_grounded = chain[-1] in {*others, *acquisition.domain.names}
    if acquisition.causes.chain(name, chain[-1:]) != chain or not is_grounded:
        chain = (name,)
    if max_questions is not None:
        acquisition.method = Method(method, LEARNERS[method].limited(settings, max_questions))
    groundings = groundings_of((*others, *set(acquisition.preference.concepts) - {name}), others)
    earlier = old.examples.corrected_by(Examples(frame[None], np.array([label]), np.array([True])))

    acquisition.query_log.volunteer(name, frame, label)
    concept, outcome = acquisition.learn(chain, groundings, earlier)
    is_outvoted = outcome.verdict == "unreliable_teacher" and max_questions == 0
    if outcome.verdict in ("not_separable", "never_met") or is_outvoted:
        notes = {**concept.notes, "rule": old.notes.get("rule")}
        concept = dataclasses.replace(concept, classifier=old.classifier, notes=notes)
        outcome = outcome._replace(verdict="undecided")
    return concept, outcome
