"""What `detect` and `distil` share: finding a concept from photographs, with its backbone."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import msgspec

from presca_jax.concepts.concept import Concept, with_backbone
from presca_jax.concepts.learners.photos.classifier import RegionClassifier
from presca_jax.concepts.learners.photos.learner import zone_notes
from presca_jax.concepts.learners.photos.settings import Patches, Share, Sides, check_zone
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.names import canonical
from presca_jax.concepts.photos.frames import digest_photos
from presca_jax.concepts.photos.images import list_images
from presca_jax.concepts.vocabulary import UnsettledError, open_vocabulary
from presca_jax.errors import PrescaError
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.references import digest_files, of_folder
from presca_jax.storage.files import Digest, digest_array


class RegionConfig(ComputeConfig, frozen=True, kw_only=True):
    concept: str
    vocabulary: str
    """Or the workdir of `learn`."""
    version: Annotated[int, msgspec.Meta(ge=1)] | None = None
    """Unset: the latest that is `learned`, or else the latest."""
    backbone: str | None = None
    """Where the weights are now, if not where the concept was learned."""
    zone: Sides | None = None
    zone_share: Share | None = None
    patches: Patches | None = None
    """Each of these three replaces the concept's own."""

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "concept", canonical(self.concept))
        if self.zone:
            check_zone(self.zone)


def open_region(config: RegionConfig) -> Concept:
    concept = with_backbone(_chosen(config), config.backbone)
    region: Any = concept.classifier
    zone = Zone.of(config.zone or region.zone.sides, config.zone_share or region.zone.share)
    features = region.features._replace(patches=config.patches or region.features.patches)
    classifier = dataclasses.replace(region, zone=zone, features=features)
    notes = {**concept.notes, **zone_notes(zone)}
    return dataclasses.replace(concept, classifier=classifier, notes=notes)


def region_inputs(config: RegionConfig, frames: str | None) -> dict[str, str | Path | None]:
    """A later distillation of the same region does not change them."""
    region: Any = _chosen(config).classifier
    digest = "".join(map(digest_array, (region.head.weights, *region.zone)))
    return {"concept": Digest(digest), "frames": frames and digest_photos(frames)}


def region_references(config: RegionConfig, frames: str | None) -> dict[str, Any]:
    return {
        "the frames": frames and every_byte_of(frames),
        **of_folder("backbone", config.backbone),
    }


def every_byte_of(photos: str, leave_out: str | None = None) -> Digest:
    """`digest_photos` names a run, and reads only the beginning of a large file."""
    path = Path(photos)
    names = list_images(path, Path(leave_out) if leave_out else None) if path.is_dir() else [""]
    return digest_files((path / name for name in names), path)


def _chosen(config: RegionConfig) -> Concept:
    """A version that may steer comes before a later guess, and the backbone's before others."""
    vocabulary, name = open_vocabulary(config.vocabulary), config.concept

    def is_region(concept: Concept) -> bool:
        return isinstance(concept.classifier, RegionClassifier)

    if config.version:
        found = list(filter(is_region, [vocabulary.load(name, config.version)]))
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
