"""What became of a concept: its final verdict, its errors by the truth, and the frames in doubt."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from presca_jax.concepts.concept import OBSERVATIONS, Concept, holds_at
from presca_jax.concepts.episode_files import Recording
from presca_jax.concepts.photos.sampling import Sample
from presca_jax.concepts.session import Learned
from presca_jax.envs.observations import as_pictures
from presca_jax.teaching.domain import Domain
from presca_jax.teaching.pictures import Card
from presca_jax.teaching.scoring import RATES, concept_errors, error_rates
from presca_jax.teaching.verdicts import FAILURES, with_final_verdict

_SCORED_FRAMES = 8192


class Finding(NamedTuple):
    concept: Concept
    doubts: list[Card]


def examine(learned: Learned, source: Domain | Recording | Sample) -> Finding:
    """The concept's notes gain its error rates, which are `None` where the truth is not known."""
    concept, outcome = with_final_verdict(learned), learned.outcome
    if isinstance(source, Sample):
        return Finding(concept, [])
    frames = source.explorer if isinstance(source, Domain) else source.episodes
    refused = as_pictures(concept.overruled_corrections()) if concept.verdict == "overruled" else ()
    read = frames.observations if concept.reads == OBSERVATIONS else frames.frames
    doubted = as_pictures(read(outcome.doubts)) if len(outcome.doubts) else ()
    doubts = [Card(frame, f"{concept.name}?", concept.verdict) for frame in refused]
    doubts += [Card(f, f"{concept.name}?", outcome.verdict.replace("_", " ")) for f in doubted]
    notes = {**concept.notes, **_errors(concept, source)}
    return Finding(dataclasses.replace(concept, notes=notes), doubts)


def _errors(concept: Concept, source: Domain | Recording) -> dict[str, float | None]:
    """On fresh play, or on frames from all over a recording."""
    name, classifier = concept.name, concept.classifier
    if isinstance(source, Recording) and name in source.labels:
        ids = source.episodes.seen[:: -(-len(source.episodes.seen) // _SCORED_FRAMES)]
        believed = holds_at(source.episodes, classifier, ids)
        return error_rates(source.labels[name][ids], believed)
    if isinstance(source, Domain) and name in source.names and concept.verdict not in FAILURES:
        believed = source.holds(name, classifier, source.fresh_states)
        return concept_errors(source, name, source.fresh_states, believed)
    return dict.fromkeys(RATES)


def question_counts(answers: Sequence[Mapping[str, Any]]) -> dict[str, int]:
    kinds = [entry["kind"] for entry in answers]
    return {"label_queries": kinds.count("label"), "patch_queries": kinds.count("box")}
