"""What `detect`, `distil` and `export` share: finding a concept from photographs."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import msgspec

from presca_jax.concepts.concept import Concept, with_backbone
from presca_jax.concepts.learners.photos.learner import zone_notes
from presca_jax.concepts.learners.photos.settings import (
    DistillationSettings,
    Patches,
    PhotoSettings,
    Share,
    Sides,
    check_zone,
)
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.names import canonical
from presca_jax.concepts.photos.frames import digest_photos, open_photos
from presca_jax.concepts.photos.images import list_images
from presca_jax.concepts.photos.sampling import choose_frames
from presca_jax.concepts.vocabulary import open_vocabulary
from presca_jax.errors import PrescaError
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.references import digest_files, of_folder
from presca_jax.storage.files import Digest, digest_array
from presca_jax.teaching.regions import distilled_on, stored_region


class RegionConfig(ComputeConfig, frozen=True, kw_only=True):
    concept: str
    vocabulary: str
    """Or the workdir of `learn`."""
    frames: str | None = None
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

    def stored(self) -> Concept:
        return stored_region(open_vocabulary(self.vocabulary), self.concept, self.version)


def open_region(config: RegionConfig) -> Concept:
    """Its backbone is not loaded."""
    concept = config.stored()
    region: Any = concept.classifier
    zone = Zone.of(config.zone or region.zone.sides, config.zone_share or region.zone.share)
    features = region.features._replace(patches=config.patches or region.features.patches)
    classifier = dataclasses.replace(region, zone=zone, features=features)
    notes = {**concept.notes, **zone_notes(zone)}
    return dataclasses.replace(concept, classifier=classifier, notes=notes)


def distilled_on_frames(
    config: RegionConfig, concept: Concept, settings: DistillationSettings
) -> tuple[Concept, list[str]]:
    """It also says why any frame was skipped."""
    if not concept.is_of_photos:
        raise PrescaError(
            f"{concept.subject} was fitted to an environment. Give the --version that was learned."
        )
    count = max(settings.frames or 0, PhotoSettings().frames)
    sample = choose_frames(open_photos(str(config.frames)), count)
    concept = with_backbone(concept, config.backbone)
    return distilled_on(sample, concept, settings, config.seed), sample.skipped


def region_inputs(config: RegionConfig) -> dict[str, str | Path | None]:
    """A later distillation of the same region does not change them."""
    region: Any = config.stored().classifier
    digest = "".join(map(digest_array, (region.head.weights, *region.zone)))
    return {"concept": Digest(digest), "frames": config.frames and digest_photos(config.frames)}


def network_inputs(config: RegionConfig) -> dict[str, str | Path | None]:
    """For a run that uses the stored quick network."""
    region: Any = config.stored().classifier
    weights = region.quick.head.weights if region.quick else {}
    own = {"quick network": Digest(digest_array(weights[max(weights)]))} if weights else {}
    return {**region_inputs(config), **own}


def region_references(config: RegionConfig) -> dict[str, Any]:
    frames = config.frames and every_byte_of(config.frames)
    return {"the frames": frames, **of_folder("backbone", config.backbone)}


def every_byte_of(photos: str, leave_out: str | None = None) -> Digest:
    """`digest_photos` names a run, and reads only the beginning of a large file."""
    path = Path(photos)
    names = list_images(path, Path(leave_out) if leave_out else None) if path.is_dir() else [""]
    return digest_files((path / name for name in names), path)
