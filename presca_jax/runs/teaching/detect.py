"""`presca detect`: a concept from photographs, applied to every frame of a folder or a video."""

import collections
import dataclasses
import itertools
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

import cv2
import msgspec
import numpy as np

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.learners.photos.detection import Detection, Detector
from presca_jax.concepts.photos.frames import Photos, open_photos
from presca_jax.concepts.photos.images import Picture, UnreadableFrameError
from presca_jax.errors import PrescaError
from presca_jax.nn.cores import on_all_cores
from presca_jax.progress import progress
from presca_jax.runs.teaching import coco, summary
from presca_jax.runs.teaching.stored_regions import (
    RegionConfig,
    network_inputs,
    open_region,
    region_references,
)
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import journal
from presca_jax.storage.files import Format, replacing, write_csv
from presca_jax.teaching.overlays import overlaid

DETECTIONS = Format("presca detections")
COLUMNS = ("source", "height", "width", "holds", "zone_share", "frame_share", "mask", "overlay")
COLUMNS += ("unfamiliar", "novelty")  # type: ignore[assignment]
_MOST_CACHED = 2000
"""The features of a longer run would only push each other out of the cache."""
_QUICK_A_WRITE = 32
"""The journal waits for the disk once for so many of the quick network's frames."""
Row = dict[str, Any]


class DetectConfig(RegionConfig, frozen=True, kw_only=True):
    frames: str
    network: Literal["quick", "backbone"] | None = None
    """Unset: the quick one, if it agreed with the backbone, and `patches` is not set."""
    every: Annotated[int, msgspec.Meta(ge=1)] = 1
    """Takes one frame in so many."""
    coco: bool = False


def detect(config: DetectConfig, workdir: Path) -> Result:
    concept, photos = _with_its_network(config), open_photos(config.frames)
    region: Any = concept.classifier
    if config.coco:
        coco.check_installed()
    log, stems = workdir / "detections.jsonl", _stems(photos.sources)
    rows = {row["source"]: row for row in journal.read(log, DETECTIONS)}
    wanted = range(0, len(photos.sources), config.every)
    left, skipped = [n for n in wanted if photos.sources[n] not in rows], list[str]()
    detector = Detector([region], keeps_features=len(wanted) <= _MOST_CACHED)

    def finish(frame: tuple[int, Picture]) -> Row:
        number, picture = frame
        row = _written(concept, picture, detector(picture)[0], workdir, stems[number])
        return {"source": photos.sources[number], **row}

    frames = filter(None, (_read(photos, number, skipped) for number in left))
    finished = on_all_cores(finish, frames, is_lazy=True)
    with progress("Detecting", len(left)) as advance:
        while some := list(itertools.islice(finished, _QUICK_A_WRITE if region.is_quick else 1)):
            journal.append(log, DETECTIONS, *some)
            rows |= {row["source"]: row for row in some}
            advance(len(some))
    if not (found := [rows[source] for source in photos.sources if source in rows]):
        raise PrescaError(f"No frame can be read. {skipped[0]}.")
    write_csv(workdir / "detections.csv", found, COLUMNS)
    if config.coco:
        coco.write_coco(workdir, concept.name, found)
    unfamiliar = sum(row.get("unfamiliar") or 0 for row in found)
    warnings = summary.skipped_warnings(skipped) + summary.guess_warnings(concept)
    return {
        "concept": concept.name,
        "version": concept.version,
        "verdict": concept.verdict,
        "network": "quick" if region.is_quick else "backbone",
        "agreement": concept.notes.get("agreement"),
        "frames": len(found),
        "holds_in": sum(row["holds"] for row in found),
        "unfamiliar": unfamiliar,
        "skipped": skipped,
        "warnings": warnings + _advice(config, concept, unfamiliar),
        "files": ["detections.csv", "masks/", "overlays/", *[coco.NAME] * config.coco],
    }


def _with_its_network(config: DetectConfig) -> Concept:
    concept = open_region(config)
    region: Any = concept.classifier
    if config.network == "quick":
        region = region.with_quick_network()
    elif config.network or config.patches or not concept.is_of_photos:
        region = region.with_backbone(config.backbone)
    return dataclasses.replace(concept, classifier=region.ready(config.backbone))


def _read(photos: Photos, number: int, skipped: list[str]) -> tuple[int, Picture] | None:
    try:
        return number, photos.read(number)
    except UnreadableFrameError as error:
        skipped.append(str(error))
        return None


def _written(concept: Concept, picture: Picture, found: Detection, workdir: Path, stem: str) -> Row:
    zone, mask = concept.classifier.zone, found.probabilities > 0.5  # type: ignore[attr-defined]
    paths = {"mask": f"masks/{stem}.png", "overlay": f"overlays/{stem}.jpg"}
    shown = cv2.cvtColor(overlaid(picture, mask, concept.notes["zone"]), cv2.COLOR_RGB2BGR)
    _save(workdir / paths["mask"], mask * np.uint8(255))
    _save(workdir / paths["overlay"], shown, cv2.IMWRITE_JPEG_QUALITY, 85)
    return {
        "height": mask.shape[0],
        "width": mask.shape[1],
        "holds": int(zone.is_met(mask)),
        "zone_share": round(float(zone.covered(mask)), 4),
        "frame_share": round(np.count_nonzero(mask) / mask.size, 4),
        **paths,
        "unfamiliar": None if found.novelty is None else int(found.is_unfamiliar),
        "novelty": found.novelty and round(found.novelty, 2),
    }


def _save(path: Path, image: np.ndarray, *options: int) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(cv2.imencode(path.suffix, image, options)[1].data)


def _advice(config: DetectConfig, concept: Concept, unfamiliar: int) -> list[str]:
    region: Any = concept.classifier
    flags = shlex.join(f"--{k}={getattr(config, k)}" for k in ("concept", "vocabulary", "frames"))
    advice = []
    if not (region.is_quick or config.network or config.patches):
        advice = summary.network_warnings(concept) if region.quick else []
        advice = advice or [
            f"It ran on the slow backbone. For a quick network: presca distil {flags}"
        ]
    if unfamiliar:
        advice.append(
            f"{unfamiliar:,} frames are unlike those that it was taught on, so their masks may be "
            f"wrong. To answer a few questions about them: presca learn {flags} --teacher=web"
        )
    return advice


def _stems(sources: Sequence[str]) -> list[str]:
    """Without their suffixes, unless two would then be alike."""
    stems = [str(PurePosixPath(source).with_suffix("")) for source in sources]
    counts = collections.Counter(name.lower() for name in (*stems, *set(sources) - set(stems)))
    return [a if counts[a.lower()] == 1 else b for a, b in zip(stems, sources, strict=True)]


def summarise(result: Result) -> str:
    line = "{concept} holds in {holds_in:,} of {frames:,} frames.".format(**result)
    how = {"quick": " It ran on the quick network.", "backbone": " It ran on the backbone."}
    lines = [line + how.get(result.get("network", ""), "")]
    lines += [summary.agreement_line(result)] if result.get("agreement") else []
    return summary.with_warnings(lines, result)


JOB = Job("detect", DetectConfig, detect, summarise, network_inputs, referenced=region_references)
