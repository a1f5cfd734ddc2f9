"""Finds a concept from photographs, and fits it to what an agent will see in its rollouts."""

import dataclasses

import numpy as np

from presca_jax.concepts.concept import RECORDED, REGION, Concept, with_backbone
from presca_jax.concepts.learners.photos.distillation import distil
from presca_jax.concepts.learners.photos.settings import DistillationSettings
from presca_jax.concepts.photos.frames import Photos
from presca_jax.concepts.photos.images import spread
from presca_jax.concepts.photos.sampling import choose_frames
from presca_jax.concepts.vocabulary import UnsettledError, Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.teaching.domain import Domain


def distilled_for(
    domain: Domain, concept: Concept, settings: DistillationSettings, backbone: str | None
) -> Concept:
    """On frames of the domain's own exploration. Those held out are of other episodes."""
    concept, history = with_backbone(concept, backbone), domain.explorer.history
    ids = history.after[np.argsort(history.episode, kind="stable")]
    frames = domain.explorer.frames(ids[spread(len(ids), settings.frames)])
    small = distil(concept, frames, len(frames), settings.steps, domain.seed)
    examples = small.examples._replace(frames=frames[spread(len(frames), len(small.examples[0]))])
    notes = {**small.notes, "smooth_frames": getattr(domain.env, "has_smooth_frames", False)}
    return dataclasses.replace(small, examples=examples, appearance=domain.appearance, notes=notes)


def distilled_on(
    photos: Photos, concept: Concept, settings: DistillationSettings, seed: int
) -> tuple[Concept, list[str]]:
    """On a camera's own photographs. It also says why any of them was skipped."""
    _, numbers, skipped = choose_frames(photos, settings.frames)
    small = distil(concept, map(photos.read, sorted(numbers)), len(numbers), settings.steps, seed)
    notes = {**small.notes, "smooth_frames": True}
    return dataclasses.replace(small, appearance=RECORDED, notes=notes), skipped


def stored_region(vocabulary: Vocabulary, name: str, version: int | None) -> Concept:
    """A version that may steer comes before a later guess, and the backbone's before others."""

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
    return next((each for each in found if each.needs_backbone), found[0])
