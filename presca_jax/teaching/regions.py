"""Finds a concept from photographs, and gives it a quick network for a camera or for rollouts."""

import dataclasses
from typing import Any

import numpy as np

from presca_jax.concepts.concept import (
    AFTER_LEARNING,
    DISTILLED,
    REGION,
    Concept,
    Examples,
    with_backbone,
)
from presca_jax.concepts.learners.photos.distillation import (
    OF_A_ROLLOUT,
    Agreement,
    for_a_camera,
    for_rollouts,
)
from presca_jax.concepts.learners.photos.settings import DistillationSettings
from presca_jax.concepts.photos.images import spread
from presca_jax.concepts.photos.sampling import Sample
from presca_jax.concepts.vocabulary import UnsettledError, Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.teaching.domain import Domain

_EXAMPLES = 64


def distilled_for(
    domain: Domain, concept: Concept, settings: DistillationSettings, backbone: str | None
) -> Concept:
    """On frames of the domain's own exploration. Those held out are of other episodes.

    The result's examples are frames of that play, by which it is later matched to an environment.
    """
    region: Any = with_backbone(concept, backbone).classifier
    history = domain.explorer.history
    ids = history.after[np.argsort(history.episode, kind="stable")]
    frames = domain.explorer.frames(ids[spread(len(ids), settings.frames or OF_A_ROLLOUT)])
    region, agreement, holds = for_rollouts(region, list(frames), settings.steps, domain.seed)
    kept = spread(len(frames), _EXAMPLES)
    notes = _notes(concept, agreement)
    return dataclasses.replace(
        concept,
        classifier=region.with_quick_network(),  # a backbone at each step would never finish
        examples=Examples(frames[kept], holds[kept], np.zeros(len(kept), bool)),
        appearance=domain.appearance,
        notes=notes | {"smooth_frames": getattr(domain.env, "has_smooth_frames", False)},
    )


def distilled_on(
    sample: Sample, concept: Concept, settings: DistillationSettings, seed: int, **options: Any
) -> Concept:
    """On a camera's own photographs."""
    region: Any = concept.classifier
    region, agreement = for_a_camera(region, sample, settings, seed, **options)
    return dataclasses.replace(concept, classifier=region, notes=_notes(concept, agreement))


def _notes(concept: Concept, agreement: Agreement) -> dict[str, Any]:
    notes = {key: note for key, note in concept.notes.items() if key != AFTER_LEARNING}
    return notes | {"agreement": agreement}


def distilled_after_learning(
    sample: Sample, concept: Concept, settings: DistillationSettings, seed: int, **options: Any
) -> Concept:
    """If it can have no quick network, it keeps its answers and its backbone, and notes why."""
    try:
        concept, outcome = distilled_on(sample, concept, settings, seed, **options), DISTILLED
    except PrescaError as error:
        outcome = str(error)
    return dataclasses.replace(concept, notes={**concept.notes, AFTER_LEARNING: outcome})


def stored_region(vocabulary: Vocabulary, name: str, version: int | None) -> Concept:
    """One that may steer comes before a later guess, and a camera's before an environment's."""

    def is_region(concept: Concept) -> bool:
        return concept.classifier.kind == REGION

    if version:
        found = list(filter(is_region, [vocabulary.load(name, version)]))
    else:
        try:
            found = vocabulary.steering(name, is_region)
        except UnsettledError:  # a guess may be looked at
            found = vocabulary.steering(name, is_region, allow_unsettled=[name])
    if not found:
        raise PrescaError(
            f"{name} was not learned from photographs, so it has no mask. Learn it with "
            "`presca learn --frames=FOLDER`."
        )
    return next((each for each in found if each.is_of_photos), found[0])
