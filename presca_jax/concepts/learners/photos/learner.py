"""Puts an inquiry's questions to a teacher, and makes a concept of the answers."""

import time
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from presca_jax.concepts.concept import Concept, Examples
from presca_jax.concepts.learners.photos.classifier import Features, Head, RegionClassifier
from presca_jax.concepts.learners.photos.inquiry import CORRECTION, Inquiry, Query
from presca_jax.concepts.learners.photos.posterior import Evidence
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.photos.images import Picture, resized
from presca_jax.concepts.queries.points import Mark, PointLog, PointQuestion

Pace = Literal["go on", "audit", "stop"]
"""What a person wishes for next: a question, the audit now, or the end."""
METHOD, APPEARANCE = "photos", "photographs"
_CROP_PX, _CROP_SHARE = 64, 0.2


def question_for(inquiry: Inquiry, name: str, query: Query) -> PointQuestion:
    photos, number = inquiry.pool.photos, inquiry.pool.numbers[query.position]
    image = photos.read(number)
    point = query.place and tuple(np.multiply(query.place, image.shape[:2]).astype(int).tolist())
    return PointQuestion(name, image, number, 0, 0, photos.sources[number], point)


def ask_all(
    inquiry: Inquiry, name: str, log: PointLog, pace: Callable[[], Pace] = lambda: "go on"
) -> None:
    while (wish := pace()) != "stop":
        began, marks = time.monotonic(), log.marks()
        if not (query := inquiry.next_query(marks, is_hurried=wish == "audit")):
            return
        inquiry.let_frames_catch_up(marks, time.monotonic() - began)
        log.ask(question_for(inquiry, name, query), query.purpose)


def concept_of(
    inquiry: Inquiry, name: str, log: PointLog, zone: Zone, earlier: Concept | None
) -> Concept:
    """Its examples are the surroundings of the points that were answered."""
    marks, pool = log.marks(), inquiry.pool
    backbone = pool.features.backbone
    features = Features(backbone.name, backbone.digest, inquiry.settings.mask_patches)
    region = RegionClassifier(Head.of(pool.embedding, inquiry.posterior(marks)), zone, features)
    notes = {
        "method": METHOD,
        **inquiry.conclusion(marks),
        "backbone": backbone.name,
        "backbone_digest": backbone.digest,
        **zone_notes(zone),
    }
    examples = _examples(inquiry.answered(marks), log)
    examples = earlier.examples | examples if earlier else examples
    return Concept(name, region, examples, APPEARANCE, "", notes)


def zone_notes(zone: Zone) -> dict[str, object]:
    return {
        "zone": [round(side, 4) for side in zone.sides.tolist()],
        "zone_share": round(float(zone.share), 4),
    }


def evidence_of(concept: Concept) -> Evidence:
    """The answers that an earlier try rests on."""
    assert isinstance(concept.classifier, RegionClassifier)
    return Evidence(np.asarray(concept.classifier.head.points), *concept.examples[1:])


def _examples(marks: Sequence[Mark], log: PointLog) -> Examples:
    crops = [surroundings(log.picture(each), each.place) for each in marks if each.place]
    return Examples(
        np.array(crops, np.uint8).reshape(len(marks), _CROP_PX, _CROP_PX, 3),
        np.array([each.said for each in marks], bool),
        np.array([each.purpose == CORRECTION for each in marks], bool),
    )


def surroundings(picture: Picture, place: Sequence[float], side_px: int = _CROP_PX) -> Picture:
    """A square with the place in its middle, grey beyond the frame."""
    reach = max(1, round(_CROP_SHARE / 2 * max(picture.shape[:2])))
    row, column = np.multiply(place, picture.shape[:2]).astype(int)
    wide = np.pad(picture, ((reach, reach), (reach, reach), (0, 0)), constant_values=128)
    return resized(
        wide[row : row + 2 * reach + 1, column : column + 2 * reach + 1], side_px, side_px
    )
