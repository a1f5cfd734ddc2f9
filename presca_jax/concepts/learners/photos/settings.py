"""The settings for photographs."""

from typing import Annotated

import msgspec

from presca_jax.concepts.photos.backbone import DEFAULT_TRUNK

FEWEST_DISTILLED = 8

Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
Sides = tuple[Fraction, Fraction, Fraction, Fraction]
Share = Annotated[float, msgspec.Meta(gt=0, le=1)]
Patches = Annotated[int, msgspec.Meta(ge=16, le=4096)]
_Frames = Annotated[int, msgspec.Meta(ge=1, le=1024)]


class PhotoSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    questions: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 40
    """Before the first verdict, the audit included."""
    confidence: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.9
    """The chance of an IoU of 0.5 or more at which a concept is `learned`."""
    patches: Patches = 3072
    """About how many the backbone cuts a frame into. More find smaller things, and take longer."""
    mask_patches: Patches | None = None
    """Another count for masks than for questions."""
    first_frames: _Frames = 8
    """Read before the first question."""
    frames: _Frames = 128
    """The most that are read."""
    active: bool = True
    """Off: after the pointings, ask about points at random."""
    zone: Sides = (0.75, 0.3, 1.0, 0.7)
    """Top, left, bottom and right, as shares of the frame: just ahead of the wheels."""
    zone_share: Share = 0.3
    """The concept holds in a frame where it covers this much of the zone."""
    quick: bool = True
    """Whether a quick network is distilled when the questions end."""

    def __post_init__(self) -> None:
        check_zone(self.zone)


class DistillationSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    frames: Annotated[int, msgspec.Meta(ge=FEWEST_DISTILLED, le=10_000)] | None = None
    """How many the backbone labels. Unset: 64, or up to 240 small ones."""
    steps: Annotated[int, msgspec.Meta(ge=20, le=1_000_000)] = 1500
    trunk: str = DEFAULT_TRUNK
    """The quick network's MobileNet: a name on the hub, or a folder."""


def check_zone(sides: Sides) -> None:
    top, left, bottom, right = sides
    if not (top < bottom and left < right):
        raise ValueError(
            "a zone is top, left, bottom and right, with top above bottom and left first"
        )
