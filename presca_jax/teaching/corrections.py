"""Learning a concept again, after a person has pointed at a frame that it gets wrong."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from presca_jax.concepts.concept import OBSERVATIONS, Concept
from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.queries.moments import Moment
from presca_jax.concepts.queries.teachers import Question
from presca_jax.concepts.session import Learned, LearningSession
from presca_jax.concepts.sources.recorded import RecordedEpisodes
from presca_jax.teaching.acquisition import Acquisition
from presca_jax.teaching.behaviour import EpisodeFrames
from presca_jax.teaching.domain import groundings_of


def with_corrections_of(concept: Concept, latest: Concept) -> Concept:
    """Adds what other people have corrected since, so that a new version loses none of it."""
    shapes = {each.examples.frames.shape[1:] for each in (concept, latest)}
    if latest.appearance != concept.appearance or len(shapes) > 1:
        return concept
    return dataclasses.replace(concept, examples=concept.examples.corrected_by(latest.examples))


def relearning(
    acquisition: Acquisition,
    old: Concept,
    others: Mapping[str, Concept],
    correction: EpisodeFrames,
    log: AnswerLog,
    max_questions: int | None,
) -> LearningSession:
    """From the old examples and the `correction`: one moment, of which the belief was wrong."""
    name, chain, method = old.name, tuple(old.notes["chain"]), acquisition.method
    is_grounded = chain[-1] in {*others, *acquisition.domain.names}
    if acquisition.causes.chain(name, chain[-1:]) != chain or not is_grounded:
        chain = (name,)
    if max_questions is not None:
        limited = LEARNERS[method.name].limited(method.settings, max_questions)
        acquisition.method = method._replace(settings=limited)
    groundings = groundings_of((*others, *set(acquisition.preference.concepts) - {name}), others)
    session = acquisition.session([chain], groundings, log, {name: old.examples})
    if not log:
        frames, believed, observations = correction
        layout, first = (
            acquisition.domain.layout if old.reads == OBSERVATIONS else None,
            np.ones(1, bool),
        )
        moment = Moment(RecordedEpisodes(frames, first, first, observations, layout), 0)
        session.correct(Question(name, moment, -1), not believed[name][0])
    return session


def or_as_it_was(learned: Learned, old: Concept, max_questions: int | None) -> Learned:
    """If no classifier fits the answers and the correction, the old one stays."""
    concept, outcome = learned
    is_outvoted = outcome.verdict == "unreliable_teacher" and max_questions == 0
    if outcome.verdict not in ("not_separable", "never_met") and not is_outvoted:
        return learned
    notes = {**concept.notes, "rule": old.notes.get("rule")}
    concept = dataclasses.replace(concept, classifier=old.classifier, notes=notes)
    return Learned(concept, outcome._replace(verdict="undecided"))
