"""Fits a concept from photographs to a domain, so that its agent can use it in rollouts."""

import dataclasses

import numpy as np

from presca_jax.concepts.concept import Concept, with_backbone
from presca_jax.concepts.learners.photos.distillation import distil
from presca_jax.concepts.learners.photos.settings import DistillationSettings
from presca_jax.concepts.photos.images import spread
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
