"""A concept learned from photographs: a region of any frame, and a zone where it counts."""

import dataclasses
import json
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from presca_jax.concepts.concept import REGION
from presca_jax.concepts.learners.photos.embedding import Embedding
from presca_jax.concepts.learners.photos.pixels import Surface
from presca_jax.concepts.learners.photos.posterior import EDGE, PRIOR_MEAN, Posterior, kernel
from presca_jax.concepts.learners.photos.quick import QuickNetwork
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.photos.backbone import Backbone, load_backbone
from presca_jax.errors import PrescaError
from presca_jax.nn.accelerator import full_precision
from presca_jax.nn.graph import resized

Frame = UInt8[Array, "h w 3"]
Cover = Float[Array, "cells_down cells_across"]
"""The probabilities, at the size at which they were found."""


class Head(NamedTuple):
    """From a backbone's tokens to the region."""

    embedding: Embedding
    points: Float[Array, "answers point"]
    weights: Float[Array, " answers"]

    @classmethod
    def of(cls, embedding: Embedding, posterior: Posterior) -> "Head":
        return cls(embedding, posterior.evidence.points, posterior.weights)  # type: ignore[arg-type]

    def __call__(self, tokens: Array, image: Array) -> Cover:
        return cover_of(self.embedding(tokens, image), self.points, self.weights)


@jax.jit
@full_precision()
def cover_of(surface: Surface, points: Array, weights: Array) -> Cover:
    return jax.nn.sigmoid(kernel(surface.all_points(), points) @ weights + PRIOR_MEAN - EDGE)


class Features(NamedTuple):
    """Which features a head reads."""

    backbone: str
    digest: str
    patches: int


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class RegionClassifier:
    """The classifier of a concept from photographs. It takes a uint8 frame of any size.

    Every method works under `jit` and `vmap`. It uses its quick network, if that agreed with the
    backbone on held-out frames. Otherwise the backbone is loaded when it is first needed.
    """

    kind: ClassVar[str] = REGION
    head: Head
    zone: Zone
    features: Features = dataclasses.field(metadata={"static": True})
    quick: QuickNetwork | None = None
    backbone: Backbone | None = None
    """Given, it finds the region in place of the quick network."""
    frames: tuple[bytes, ...] = dataclasses.field(default=(), repr=False, metadata={"static": True})
    """Some that the quick network learned from, as JPEG, so that a later one knows them too."""

    def __call__(self, frame: Frame) -> Bool[Array, ""]:
        """Whether it covers enough of the zone."""
        _check(frame)
        return self.zone.is_met(_cover(self.ready(), frame) > 0.5)

    def mask(self, frame: Frame) -> Bool[Array, "h w"]:
        """Where `probabilities` is over a half."""
        return self.probabilities(frame) > 0.5

    def probabilities(self, frame: Frame) -> Float[Array, "h w"]:
        """For each pixel, that it shows the concept."""
        _check(frame)
        return resized(_cover(self.ready(), frame)[..., None], frame.shape)[..., 0].clip(0, 1)

    @property
    def is_quick(self) -> bool:
        """Whether its quick network finds the region, and not the backbone."""
        return self.backbone is None and self.quick is not None and self.quick.agrees

    def with_backbone(self, name: str | None = None) -> "RegionClassifier":
        """One that uses the backbone, whose weights are among its leaves: from the folder or the
        hub's `name`, or from where it was learned. Pass the result to compiled code as an argument,
        and they are not compiled into it."""
        if self.backbone and not name:
            return self
        backbone = load_backbone(str(name or self.features.backbone), self.features.digest)
        return dataclasses.replace(self, backbone=backbone)

    def with_quick_network(self) -> "RegionClassifier":
        """One that uses its quick network, however well that agrees."""
        if self.quick is None:
            raise PrescaError("It has no quick network. `presca distil` makes one.")
        quick = dataclasses.replace(self.quick, agrees=True)
        return dataclasses.replace(self, quick=quick, backbone=None)

    def ready(self, backbone: str | None = None) -> "RegionClassifier":
        """With the backbone, if it needs that."""
        return self if self.is_quick else self.with_backbone(backbone)

    def suited_to(self, frames: Any, backbone: str | None = None) -> "RegionClassifier":
        """As `ready`, and with the backbone too if most of the frames are unfamiliar."""
        is_known = self.is_quick and np.median([_novelty(self.quick, each) for each in frames]) <= 1
        return self if is_known else self.with_backbone(backbone)

    def to_arrays(self) -> dict[str, Any]:
        """What a vocabulary stores: all but the backbone's weights."""
        features = np.frombuffer(json.dumps(self.features).encode(), np.uint8)
        quick = self.quick and self.quick.to_arrays()
        frames = {str(n): np.frombuffer(each, np.uint8) for n, each in enumerate(self.frames)}
        parts = {"features": features, "quick": quick, "frames": frames}
        return {"head": self.head, "zone": self.zone, **parts}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "RegionClassifier":
        """The reverse of `to_arrays`."""
        head = Head(**arrays["head"] | {"embedding": Embedding(**arrays["head"]["embedding"])})
        features = Features(*json.loads(arrays["features"].tobytes()))
        quick = QuickNetwork.from_arrays(arrays["quick"]) if "quick" in arrays else None
        kept = arrays.get("frames", {})
        frames = tuple(kept[number].tobytes() for number in sorted(kept, key=int))
        return cls(head, Zone(**arrays["zone"]), features, quick, frames=frames)


_novelty = jax.jit(QuickNetwork.novelty)


def _check(frame: Any) -> None:
    kind, shape = getattr(frame, "dtype", type(frame).__name__), getattr(frame, "shape", ())
    if kind != np.uint8 or shape[2:] != (3,) or 0 in shape:
        raise PrescaError(
            f"A frame must be a uint8 array [height, width, 3], not {kind} {list(shape)}. For a "
            "batch, use jax.vmap."
        )


@jax.jit
def _cover(region: RegionClassifier, frame: Frame) -> Cover:
    if region.backbone is None:
        assert region.quick is not None
        return region.quick.cover(frame)
    shape = region.backbone.input_shape(frame.shape[0], frame.shape[1], region.features.patches)
    image = jax.image.resize(frame.astype(jnp.float32), (*shape, 3), "cubic").round().clip(0, 255)
    return region.head(region.backbone(image), image)
