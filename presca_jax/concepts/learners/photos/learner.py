"""The learner for photographs: it asks about points, and makes a region of the answers."""

import dataclasses
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from presca_jax.concepts.concept import Concept, Examples
from presca_jax.concepts.learners.photos.classifier import Features, Head, RegionClassifier
from presca_jax.concepts.learners.photos.pool import Pool
from presca_jax.concepts.learners.photos.posterior import Evidence
from presca_jax.concepts.learners.photos.settings import PhotoSettings
from presca_jax.concepts.learners.photos.strategy import Query, QueryStrategy
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.learners.protocol import Learner, Outcome
from presca_jax.concepts.photos.images import Picture, resized
from presca_jax.concepts.queries.answers import CORRECTION, Answer, asked
from presca_jax.concepts.queries.teachers import PointQuestion

METHOD = "photos"
_CROP_PX, _CROP_SHARE = 64, 0.2


class PhotoProblem(NamedTuple):
    name: str
    pool: Pool
    limit: int
    seed: Sequence[int]
    zone: Zone
    earlier: Concept | None = None
    """A stored version, whose answers it goes on from."""
    is_timed: bool = False
    """Whether it draws on all the frames that are ready, as suits a person."""
    unfamiliar: Collection[int] = ()
    """The numbers of the frames that the `earlier` version has flagged."""


@dataclasses.dataclass
class PhotoState:
    problem: PhotoProblem
    strategy: QueryStrategy
    zone: Zone
    """A person may draw another."""
    hurried_at: int | None = None
    """The count of questions at which the audit is to begin."""

    def question(self, query: Query) -> PointQuestion:
        photos, number = self.problem.pool.photos, self.problem.pool.numbers[query.position]
        image, name, source = photos.read(number), self.problem.name, photos.sources[number]
        point = query.place and tuple(
            np.multiply(query.place, image.shape[:2]).astype(int).tolist()
        )
        kind = "label" if point else "box"
        return PointQuestion(
            name, image, number, source=source, point=point, kind=kind, purpose=query.purpose
        )


class PhotoLearner(Learner):
    settings, classifier, section = PhotoSettings, RegionClassifier, "photos"

    def begin(self, problem: PhotoProblem, settings: PhotoSettings) -> PhotoState:
        earlier = problem.earlier
        strategy = QueryStrategy(
            problem.pool,
            settings,
            problem.limit,
            problem.seed,
            earlier=_evidence_of(earlier) if earlier else None,
            earlier_notes=earlier.notes if earlier else None,
            is_timed=problem.is_timed,
        )
        return PhotoState(problem, strategy, problem.zone)

    def ask(self, state: PhotoState, answers: Sequence[Answer]) -> PointQuestion | None:
        began, is_hurried = time.monotonic(), state.hurried_at == len(asked(answers))
        if not (query := state.strategy.next_query(answers, is_hurried=is_hurried)):
            return None
        state.strategy.let_frames_catch_up(answers, time.monotonic() - began)
        return state.question(query)

    def hurry(self, state: PhotoState, answers: Sequence[Answer]) -> None:
        state.hurried_at = len(asked(answers))

    def conclude(self, state: PhotoState, answers: Sequence[Answer]) -> Outcome:
        """Its examples are the surroundings of the points that were answered."""
        strategy, pool, earlier = state.strategy, state.problem.pool, state.problem.earlier
        backbone, patches = (
            pool.features.backbone,
            strategy.settings.mask_patches or pool.features.patches,
        )
        features = Features(backbone.name, backbone.digest, patches)
        head = Head.of(pool.embedding, strategy.posterior(answers))
        notes = {
            **strategy.conclusion(answers),
            "backbone": backbone.name,
            "backbone_digest": backbone.digest,
            **zone_notes(state.zone),
        }
        examples = _examples(strategy.answered(answers))
        examples = earlier.examples | examples if earlier else examples
        kept = getattr(earlier and earlier.classifier, "frames", ())
        region = RegionClassifier(head, state.zone, features, backbone=backbone, frames=kept)
        return Outcome(region, examples, notes["verdict"], notes)


def zone_notes(zone: Zone) -> dict[str, object]:
    return {
        "zone": [round(side, 4) for side in zone.sides.tolist()],
        "zone_share": round(float(zone.share), 4),
    }


def _evidence_of(concept: Concept) -> Evidence:
    """The answers that an earlier try rests on."""
    assert isinstance(concept.classifier, RegionClassifier)
    return Evidence(np.asarray(concept.classifier.head.points), *concept.examples[1:])


def _examples(answers: Sequence[Answer]) -> Examples:
    crops = [surroundings(each.picture(), each.place) for each in answers if each.place]
    return Examples(
        np.array(crops, np.uint8).reshape(len(answers), _CROP_PX, _CROP_PX, 3),
        np.array([each.said for each in answers], bool),
        np.array([each.purpose == CORRECTION for each in answers], bool),
    )


def surroundings(picture: Picture, place: Sequence[float], side_px: int = _CROP_PX) -> Picture:
    """A square with the place in its middle, grey beyond the frame."""
    reach = max(1, round(_CROP_SHARE / 2 * max(picture.shape[:2])))
    row, column = np.multiply(place, picture.shape[:2]).astype(int)
    wide = np.pad(picture, ((reach, reach), (reach, reach), (0, 0)), constant_values=128)
    return resized(
        wide[row : row + 2 * reach + 1, column : column + 2 * reach + 1], side_px, side_px
    )
