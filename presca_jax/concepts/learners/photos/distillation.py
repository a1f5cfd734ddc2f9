"""Gives a region a small network for one camera or environment, and measures their agreement."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np
from PIL import Image

from presca_jax.concepts.concept import Concept, Examples, classify
from presca_jax.concepts.learners.photos import student
from presca_jax.concepts.learners.photos.classifier import RegionClassifier
from presca_jax.concepts.learners.photos.detection import detect_all
from presca_jax.concepts.photos.images import Picture, resized, spread
from presca_jax.envs.batches import map_in_batches
from presca_jax.envs.frames import shrunk
from presca_jax.errors import PrescaError
from presca_jax.progress import progress

_FEWEST, _HELD_OUT_SHARE, _EXAMPLES = 8, 0.25, 64
_ZONE_WEIGHT = 2.0
"""Beside 1 for the whole frame."""


def distil(
    concept: Concept, pictures: Iterable[Picture], count: int, steps: int, seed: int
) -> Concept:
    """The last quarter of the `count` pictures is held out, so give them in the order of play.

    The result's examples are frames of that play, by which it is later matched to an environment.
    """
    region = concept.classifier
    assert isinstance(region, RegionClassifier)
    frames, masks, holds = _labelled(region, pictures, count)
    split = len(frames) - round(_HELD_OUT_SHARE * len(frames))
    in_zone = np.asarray(region.zone.weights(*student.CELLS))
    weights = 1 + _ZONE_WEIGHT * in_zone * in_zone.size
    with progress("Training the small network", steps) as advance:
        parts = frames[:split], masks[:split], weights, steps, lambda: advance(1)
        params = student.train_student(jax.random.key(seed), *parts)
    small = dataclasses.replace(region, student=params, backbone=None)
    said = map_in_batches(classify, small, frames[split:], size=64)
    covers = map_in_batches(student.cover, params, frames[split:], size=64)
    cells = masks[split:].reshape(len(covers), student.CELLS[0], -1, student.CELLS[1], 4)
    ours, theirs = covers > 0.5, cells.mean(axis=(2, 4)) > 0.5
    agreement = {
        "frames": len(said),
        "holds_in": int(holds[split:].sum()),
        "missed": int((holds[split:] & ~said).sum()),
        "false_alarms": int((~holds[split:] & said).sum()),
        "share": round(float((said == holds[split:]).mean()), 3),
        "iou": round(float((ours & theirs).sum() / (ours | theirs).sum()), 3)
        if theirs.any()
        else None,
    }
    kept = spread(len(frames), _EXAMPLES)
    return dataclasses.replace(
        concept,
        classifier=small,
        examples=Examples(frames[kept], holds[kept], np.zeros(len(kept), bool)),
        notes={**concept.notes, "agreement": agreement},
    )


def _labelled(region: RegionClassifier, pictures: Iterable[Picture], count: int) -> list[Any]:
    """Frames at the size of a rollout's, the masks at the network's, and the verdicts."""
    rows: list[tuple[Picture, np.ndarray, bool]] = []
    with progress("Masks by the backbone", count) as advance:
        for picture, probabilities in detect_all(region, pictures):
            frame, mask = shrunk(picture, smooth=True), probabilities > 0.5
            frame = resized(frame, *rows[0][0].shape[:2]) if rows else frame
            small = Image.fromarray(np.float32(mask)).resize(
                student.SIZE[::-1], Image.Resampling.BOX
            )
            rows.append((frame, np.asarray(small), bool(region.zone.is_met(mask))))
            advance(1)
    if len(rows) < _FEWEST:
        raise PrescaError(f"Distilling needs at least {_FEWEST} frames, and got {len(rows)}.")
    return [np.array(each) for each in zip(*rows, strict=True)]
