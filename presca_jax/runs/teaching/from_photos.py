"""`presca learn` on a folder of photographs, or on a video."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from presca_jax.api.session import Session
from presca_jax.concepts.concept import Concept
from presca_jax.concepts.learners.photos import audit
from presca_jax.concepts.learners.photos.classifier import RegionClassifier
from presca_jax.concepts.learners.photos.detection import detect_all
from presca_jax.concepts.learners.photos.pool import Pool
from presca_jax.concepts.photos.frames import open_photos
from presca_jax.concepts.photos.images import within
from presca_jax.concepts.photos.masks import Masks, MaskTeacher
from presca_jax.concepts.photos.sampling import Sample, choose_frames
from presca_jax.concepts.queries.answer_log import AnswerLog, adopt, read_answers
from presca_jax.concepts.queries.answers import CORRECTION
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.runs.config import changes
from presca_jax.runs.teaching import findings
from presca_jax.runs.teaching.answers import participant_of
from presca_jax.runs.teaching.config import LearnConfig
from presca_jax.runs.teaching.summary import photo_verdict_message
from presca_jax.runs.teaching.teachers import Respondent, Slips, respondent_for
from presca_jax.runs.workdir import Result
from presca_jax.teaching import overlays, pictures
from presca_jax.teaching.scoring import RATES, error_rates
from presca_jax.teaching.verdicts import FAILURES

_NOT_FOR_PHOTOS = ("maps", "sprites", "known", "causes", "exploration", "method", "frugal", "paper")
_SHOWN, _SHOWN_PX, _FEW_FRAMES = 4, 480, 8


def learn_from_photos(
    config: LearnConfig, workdir: Path, options: Mapping[str, Any], person: Respondent | None
) -> Result | None:
    """The `options` are those of a `Session` for any source."""
    if given := [field for field in changes(config) if field.startswith(_NOT_FOR_PHOTOS)]:
        raise PrescaError(f"{given[0]} does not apply to photographs.")
    photos, masks = open_photos(str(config.frames), config.masks), None
    if config.masks:
        masks = Masks(config.masks, config.mask_value, photos.sources, config.concept)
    respond = person or respondent_for(config, lambda slips: _simulated(masks, config.seed, slips))
    _, numbers, skipped = sample = choose_frames(photos, config.photos.frames)
    if masks:
        for number in numbers:
            masks.locate(photos.sources[number])
        masks.check()
    _adopt_answers(config.replay, workdir, sample)
    with Session(
        config.concept,
        sample,
        settings=config.photos,
        backbone=config.backbone,
        workdir=AnswerLog(workdir),
        for_person=bool(person),
        **options,
    ) as session:
        if not respond(session):
            return None
        concept, (_, state) = session.concept, session.present
        unasked = numbers[state.strategy.scheduled(session.log.standing) :]
    result: Result = {
        "concept": concept.name,
        **_counts(workdir),
        **concept.notes,
        "frames": len(photos.sources),
        "skipped": skipped,
        "classifier": dict.fromkeys(RATES),
        "iou": None,
        "warnings": [f"{each}. It was skipped." for each in skipped],
        "pictures": findings.draw_findings(workdir, []),
        **({"participant": config.participant} if config.participant else {}),
    }
    if result["verdict"] in FAILURES:
        return result | {"failure": photo_verdict_message(result)}
    findings.store(concept, workdir, config.vocabulary)
    if Vocabulary(workdir / "borrowed").versions(concept.name) and not state.problem.earlier:
        result["warnings"].append(
            f"The stored {concept.name} used another backbone, so this run began afresh. That "
            "version is kept."
        )
    if len(numbers) < _FEW_FRAMES:
        result["warnings"].append(
            f"With under {_FEW_FRAMES} frames, the audit says little about new ones."
        )
    if result["verdict"] != "learned":
        result["warnings"].append(photo_verdict_message(result))
    shown = sorted((unasked or numbers)[:_SHOWN])
    _try_out(concept, state.problem.pool, shown, masks, workdir, result)
    return result


def _simulated(masks: Masks | None, seed: int, slips: Slips) -> MaskTeacher:
    if masks is None:
        raise PrescaError(
            "Photographs need a teacher. Answer the questions yourself, with --teacher=web, "
            "or give --masks for a simulated one to read."
        )
    return MaskTeacher(masks, seed, *slips[:2])


def _adopt_answers(replay: str | None, workdir: Path, sample: Sample) -> None:
    """A replay starts from a copy of the other run's answers, its corrections too."""
    if not replay or (workdir / "answers.jsonl").exists():
        return
    sources = {sample.photos.sources[number] for number in sample.numbers}
    if any(entry.get("source") not in sources for entry in read_answers(Path(replay))):
        raise PrescaError(f"The answers in {replay} are about other frames than these.")
    adopt(workdir, Path(replay), participant_of(Path(replay)))


def _counts(workdir: Path) -> dict[str, int]:
    counts = findings.question_counts(workdir)
    corrections = sum(entry["purpose"] == CORRECTION for entry in read_answers(workdir))
    counts["label_queries"] -= corrections
    return counts | {"corrections": corrections}


def _try_out(
    concept: Concept,
    pool: Pool,
    numbers: list[int],
    masks: Masks | None,
    workdir: Path,
    result: Result,
) -> None:
    """Draws the region on a few frames and, given masks, scores it there."""
    region = concept.classifier
    assert isinstance(region, RegionClassifier)
    detected, cards, pixels = detect_all(region, map(pool.photos.read, numbers)), [], []
    for number, (picture, probabilities) in zip(numbers, detected, strict=True):
        source, mask = pool.photos.sources[number], probabilities > 0.5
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
