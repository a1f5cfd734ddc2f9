"""What `presca learn` reads, and what more it reports, for photographs or a video."""

from pathlib import Path

import numpy as np

from presca_jax.api.session import Session
from presca_jax.concepts.concept import Concept
from presca_jax.concepts.learners.photos import audit
from presca_jax.concepts.learners.photos.classifier import RegionClassifier
from presca_jax.concepts.learners.photos.detection import detect_all
from presca_jax.concepts.photos.frames import Photos, open_photos
from presca_jax.concepts.photos.images import within
from presca_jax.concepts.photos.masks import Masks
from presca_jax.concepts.photos.sampling import Sample, choose_frames
from presca_jax.concepts.queries.answer_log import adopt, read_answers
from presca_jax.concepts.queries.answers import CORRECTION
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.runs.teaching.answers import participant_of
from presca_jax.runs.teaching.config import LearnConfig
from presca_jax.runs.teaching.summary import network_warnings, skipped_warnings
from presca_jax.runs.workdir import Result
from presca_jax.teaching import overlays, pictures
from presca_jax.teaching.scoring import error_rates

_SHOWN, _SHOWN_PX = 4, 480


def open_sample(config: LearnConfig, workdir: Path) -> tuple[Sample, Masks | None]:
    """A replay starts from a copy of the other run's answers, its corrections too."""
    photos, masks = open_photos(str(config.frames), config.masks), None
    if config.masks:
        masks = Masks(config.masks, config.mask_value, photos.sources, config.concept)
    elif config.teacher.lower() == "simulated":
        raise PrescaError(
            "Photographs need a teacher. Answer the questions yourself, with --teacher=web, "
            "or give --masks for a simulated one to read."
        )
    sample = choose_frames(photos, config.photos.frames)
    sources = [photos.sources[number] for number in sample.numbers]
    if masks:
        masks.check(sources)
    if config.replay and not (workdir / "answers.jsonl").exists():
        replay = Path(config.replay)
        if any(entry.get("source") not in sources for entry in read_answers(replay)):
            raise PrescaError(f"The answers in {config.replay} are about other frames than these.")
        adopt(workdir, replay, participant_of(replay))
    return sample, masks


def report_in(
    result: Result, concept: Concept, session: Session, masks: Masks | None, workdir: Path
) -> None:
    assert isinstance(session.source, Sample)
    (photos, _, skipped, _), (_, state) = session.source, session.present
    in_pool = state.problem.pool.numbers
    numbers = [*in_pool, *(each for each in session.source.numbers if each not in in_pool)]
    corrections = sum(entry["purpose"] == CORRECTION for entry in session.log.entries)
    result["label_queries"] -= corrections
    result.update(corrections=corrections, frames=len(photos.sources), skipped=skipped, iou=None)
    result["warnings"][:0] = skipped_warnings(skipped)
    if "failure" in result:
        return
    result["unfamiliar_frames"] = len(state.problem.unfamiliar)
    result["warnings"] += network_warnings(concept)
    if Vocabulary(workdir / "borrowed").versions(concept.name) and not state.problem.earlier:
        result["warnings"].append(
            f"The stored {concept.name} used another backbone, so this run began afresh. That "
            "version is kept."
        )
    unasked = numbers[state.strategy.scheduled(session.log.standing) :]
    _try_out(concept, photos, sorted((unasked or numbers)[:_SHOWN]), masks, workdir, result)


def _try_out(
    concept: Concept,
    photos: Photos,
    numbers: list[int],
    masks: Masks | None,
    workdir: Path,
    result: Result,
) -> None:
    """Draws the region on a few frames and, given masks, scores it there."""
    region = concept.classifier
    assert isinstance(region, RegionClassifier)
    detected, cards, pixels = detect_all(region, map(photos.read, numbers)), [], []
    for number, (picture, found) in zip(numbers, detected, strict=True):
        source, mask = photos.sources[number], found.probabilities > 0.5
        shown = within(overlays.overlaid(picture, mask, result["zone"]), _SHOWN_PX)
        cards.append(pictures.Card(shown, source[-48:], "holds" * bool(region.zone.is_met(mask))))
        if masks:
            pixels.append(np.stack([masks.read(source, *mask.shape).ravel(), mask.ravel()]))
    title = f"{concept.name}, tinted. It holds where it covers enough of the yellow zone."
    sheet = pictures.draw_sheet(title, cards, columns=2, side_px=_SHOWN_PX)
    pictures.save_picture(workdir / "region.png", sheet)
    result["pictures"].insert(0, "region.png")
    if pixels and (both := np.concatenate(pixels, axis=1)).any():
        result["classifier"] = error_rates(*both)
        result["iou"] = iou = round(float(both.all(axis=0).sum() / both.any(axis=0).sum()), 3)
        if iou < audit.GOOD_IOU:
            result["warnings"].append(
                f"By the masks of {len(pixels)} frames, the IoU is only {iou:.2f}."
            )
