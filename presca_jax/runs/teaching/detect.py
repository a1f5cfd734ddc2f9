"""`presca detect`: a concept from photographs, applied to every frame of a folder or a video."""

import collections
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import msgspec
import numpy as np
from PIL import Image

from presca_jax.concepts.learners.photos.detection import detect_all
from presca_jax.concepts.photos.frames import Photos, open_photos
from presca_jax.concepts.photos.images import Picture, UnreadableFrameError
from presca_jax.errors import PrescaError
from presca_jax.progress import progress
from presca_jax.runs.teaching import coco
from presca_jax.runs.teaching.stored_regions import (
    RegionConfig,
    open_region,
    region_inputs,
    region_references,
)
from presca_jax.runs.teaching.summary import skipped_warnings, with_warnings
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import journal
from presca_jax.storage.files import Format, write_csv
from presca_jax.teaching.overlays import overlaid
from presca_jax.teaching.pictures import save_picture

DETECTIONS = Format("presca detections")
COLUMNS = ("source", "height", "width", "holds", "zone_share", "frame_share", "mask", "overlay")
_MOST_CACHED = 2000
"""The features of a longer run would only push each other out of the cache."""


class DetectConfig(RegionConfig, frozen=True, kw_only=True):
    frames: str
    every: Annotated[int, msgspec.Meta(ge=1)] = 1
    """Takes one frame in so many."""
    coco: bool = False


def detect(config: DetectConfig, workdir: Path) -> Result:
    concept, photos = open_region(config), open_photos(config.frames)
    region: Any = concept.classifier
    if config.coco:
        coco.check_installed()
    log, stems = workdir / "detections.jsonl", _stems(photos.sources)
    rows = {row["source"]: row for row in journal.read(log, DETECTIONS)}
    wanted = range(0, len(photos.sources), config.every)
    left, skipped = [n for n in wanted if photos.sources[n] not in rows], list[str]()
    begun: collections.deque[int] = collections.deque()
    pictures = _readable(photos, left, begun, skipped)
    with progress("Detecting", len(left)) as advance:
        for picture, chances in detect_all(
            region, pictures, keeps_features=len(wanted) <= _MOST_CACHED
        ):
            number, mask = begun.popleft(), chances > 0.5
            row = {
                "source": photos.sources[number],
                "height": mask.shape[0],
                "width": mask.shape[1],
                "holds": int(region.zone.is_met(mask)),
                "zone_share": round(float(region.zone.covered(mask)), 4),
                "frame_share": round(float(mask.mean()), 4),
                "mask": f"masks/{stems[number]}.png",
                "overlay": f"overlays/{stems[number]}.jpg",
            }
            save_picture(workdir / row["mask"], Image.fromarray(mask * np.uint8(255)))
            shown = overlaid(picture, mask, concept.notes["zone"])
            save_picture(workdir / row["overlay"], Image.fromarray(shown), quality=85)
            journal.append(log, DETECTIONS, row)
            rows[row["source"]] = row
            advance(1)
    if not (found := [rows[source] for source in photos.sources if source in rows]):
        raise PrescaError(f"No frame can be read. {skipped[0]}.")
    write_csv(workdir / "detections.csv", found, COLUMNS)
    if config.coco:
        coco.write_coco(workdir, concept.name, found)
    warnings = skipped_warnings(skipped)
    if not concept.is_settled:
        warnings.append(f"{concept.name} is `{concept.verdict}`: only a best guess.")
    return {
        "concept": concept.name,
        "version": concept.version,
        "verdict": concept.verdict,
        "frames": len(found),
        "holds_in": sum(row["holds"] for row in found),
        "skipped": skipped,
        "warnings": warnings,
        "files": ["detections.csv", "masks/", "overlays/", *[coco.NAME] * config.coco],
    }


def _readable(
    photos: Photos, numbers: Sequence[int], begun: collections.deque[int], skipped: list[str]
) -> Iterator[Picture]:
    for number in numbers:
        try:
            picture = photos.read(number)
        except UnreadableFrameError as error:
            skipped.append(str(error))
        else:
            begun.append(number)
            yield picture


def _stems(sources: Sequence[str]) -> list[str]:
    """Without their suffixes, unless two would then be alike."""
    stems = [str(PurePosixPath(source).with_suffix("")) for source in sources]
    counts = collections.Counter(name.lower() for name in (*stems, *set(sources) - set(stems)))
    return [a if counts[a.lower()] == 1 else b for a, b in zip(stems, sources, strict=True)]


def summarise(result: Result) -> str:
    line = "{concept} holds in {holds_in:,} of {frames:,} frames.".format(**result)
    return with_warnings([line], result)


JOB = Job("detect", DetectConfig, detect, summarise, region_inputs, referenced=region_references)
