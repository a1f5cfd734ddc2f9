"""`presca learn` on a folder of photographs, or on a video."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.learners.photos import audit, learner
from presca_jax.concepts.learners.photos.classifier import RegionClassifier
from presca_jax.concepts.learners.photos.detection import detect_all
from presca_jax.concepts.learners.photos.inquiry import CORRECTION, Inquiry, frames_after
from presca_jax.concepts.learners.photos.pool import Pool
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.photos.backbone import DEFAULT, load_backbone
from presca_jax.concepts.photos.features import FeatureCache
from presca_jax.concepts.photos.frames import open_photos
from presca_jax.concepts.photos.images import within
from presca_jax.concepts.photos.masks import Masks, MaskTeacher
from presca_jax.concepts.photos.sampling import choose_frames
from presca_jax.concepts.queries.points import PointLog, Reconsider
from presca_jax.concepts.queries.query_log import adopt, read_answers
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.progress import progress
from presca_jax.runs.config import changes
from presca_jax.runs.teaching import findings
from presca_jax.runs.teaching.answers import participant_of
from presca_jax.runs.teaching.config import LearnConfig
from presca_jax.runs.teaching.summary import photo_verdict_message
from presca_jax.runs.teaching.teachers import make_teacher
from presca_jax.runs.workdir import Result
from presca_jax.teaching import overlays, pictures
from presca_jax.teaching.acquisition import seed_for
from presca_jax.teaching.scoring import RATES, error_rates
from presca_jax.teaching.verdicts import FAILURES

_NOT_FOR_PHOTOS = ("maps", "sprites", "known", "causes", "exploration", "method", "frugal", "paper")
_SHOWN, _SHOWN_PX, _USUAL_LIMIT, _FEW_FRAMES = 4, 480, 80, 8


class PhotoPerson(Protocol):
    """A teacher at a page. Any of its questions may raise `Reconsider`."""

    def pace(self) -> learner.Pace: ...

    def attend(self, inquiry: Inquiry, log: PointLog) -> None:
        """Called before the first question, so that the page can show what is believed."""

    def answered(self) -> None: ...

    def review_zone(self, zone: Zone) -> Zone:
        """Called after the last answer, with the zone to offer."""


def learn_from_photos(
    config: LearnConfig, workdir: Path, offered: Vocabulary | None, person: PhotoPerson | None
) -> Result:
    if given := [field for field in changes(config) if field.startswith(_NOT_FOR_PHOTOS)]:
        raise PrescaError(f"{given[0]} does not apply to photographs.")
    settings, photos = config.photos, open_photos(str(config.frames), config.masks)
    masks = (
        Masks(config.masks, config.mask_value, photos.sources, config.concept)
        if config.masks
        else None
    )
    teacher = person or _teacher(config, masks)
    numbers, skipped = choose_frames(photos, settings.frames)
    if masks:
        for number in numbers:
            masks.locate(photos.sources[number])
        masks.check()
    latest = _latest(config, offered)
    features = FeatureCache(
        load_backbone(config.backbone or _backbone_of(latest)), settings.patches
    )
    limit = config.max_questions or max(_USUAL_LIMIT, settings.questions)
    read = numbers if person or config.replay else numbers[: frames_after(limit, settings)]
    pool = Pool(photos, read, features)
    earlier = _to_go_on_from(latest, features.backbone.digest)
    if latest:
        Vocabulary(workdir / "borrowed").add(latest)
    _adopt_answers(config.replay, workdir, pool)
    region: Any = earlier and earlier.classifier
    with pool.reading(settings.first_frames, region and region.head.embedding):
        inquiry = Inquiry(
            pool,
            settings,
            limit,
            seed_for(config.seed, config.concept),
            earlier=learner.evidence_of(earlier) if earlier else None,
            earlier_notes=earlier.notes if earlier else None,
            is_timed=bool(person),
        )
        with progress("Asking and learning") as advance:
            log = PointLog(teacher, workdir, person.answered if person else lambda: advance(1))
            zone = _ask(config.concept, inquiry, log, person, _zone(config, latest))
        concept = learner.concept_of(inquiry, config.concept, log, zone, earlier)
        unasked = numbers[inquiry.scheduled(log.marks()) :]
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
    if latest and not earlier:
        result["warnings"].append(
            f"The stored {latest.name} used another backbone, so this run began afresh. That "
            "version is kept."
        )
    if len(numbers) < _FEW_FRAMES:
        result["warnings"].append(
            f"With under {_FEW_FRAMES} frames, the audit says little about new ones."
        )
    if result["verdict"] != "learned":
        result["warnings"].append(photo_verdict_message(result))
    _try_out(concept, pool, sorted((unasked or numbers)[:_SHOWN]), masks, workdir, result)
    return result


def _teacher(config: LearnConfig, masks: Masks | None) -> Any:
    def simulated() -> MaskTeacher:
        if masks is None:
            raise PrescaError(
                "Photographs need a teacher. Answer the questions yourself, with --teacher=web, "
                "or give --masks for a simulated one to read."
            )
        return MaskTeacher(masks, config.seed, config.teacher_error, config.teacher_unsure)

    return make_teacher(config, simulated)


def _zone(config: LearnConfig, latest: Concept | None) -> Zone:
    """The stored one, but for what is given."""
    settings, given = config.photos, changes(config)
    region: Any = latest and latest.classifier
    is_kept = {part: region and f"photos.{part}" not in given for part in ("zone", "zone_share")}
    return Zone.of(
        region.zone.sides if is_kept["zone"] else settings.zone,
        region.zone.share if is_kept["zone_share"] else settings.zone_share,
    )


def _ask(
    name: str, inquiry: Inquiry, log: PointLog, person: PhotoPerson | None, zone: Zone
) -> Zone:
    if person is None:
        learner.ask_all(inquiry, name, log)
        return zone
    person.attend(inquiry, log)
    while True:
        with contextlib.suppress(Reconsider):
            learner.ask_all(inquiry, name, log, person.pace)
            has_example = log.marks() and inquiry.evidence(log.marks()).said.any()
            return person.review_zone(zone) if has_example else zone


def _latest(config: LearnConfig, offered: Vocabulary | None) -> Concept | None:
    """The latest version from photographs, whatever its verdict."""
    versions = offered.newest_first(config.concept) if offered and not config.relearn else ()
    return next((each for each in versions if each.needs_backbone), None)


def _backbone_of(latest: Concept | None) -> str:
    name = latest.notes["backbone"] if latest else DEFAULT
    return DEFAULT if Path(name).is_absolute() and not Path(name).is_dir() else name


def _to_go_on_from(latest: Concept | None, backbone_digest: str) -> Concept | None:
    """Its answers are kept as the backbone's features, which no other backbone can read."""
    if latest is None or (digest := latest.notes["backbone_digest"]) == backbone_digest:
        return latest
    if not latest.is_settled:
        raise PrescaError(
            f"An earlier try at {latest.name} used another backbone, {latest.notes['backbone']} "
            f"of digest {digest}. Give that --backbone to go on from it, or pass --relearn."
        )
    return None


def _adopt_answers(replay: str | None, workdir: Path, pool: Pool) -> None:
    """A replay starts from a copy of the other run's answers, its corrections too."""
    if not replay or (workdir / "answers.jsonl").exists():
        return
    for entry in read_answers(Path(replay)):
        if entry.get("source") not in pool.position_of:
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
    assert isinstance(concept.classifier, RegionClassifier)
    region = dataclasses.replace(concept.classifier, backbone=pool.features.backbone)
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
