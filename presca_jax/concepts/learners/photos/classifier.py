"""A concept learned from photographs: a region of any frame, and a zone where it counts."""

import dataclasses
import json
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from presca_jax.concepts.concept import REGION
from presca_jax.concepts.learners.photos import edges, student
from presca_jax.concepts.learners.photos.embedding import Embedding
from presca_jax.concepts.learners.photos.posterior import EDGE, PRIOR_MEAN, Posterior, kernel
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.photos.backbone import Backbone, load_backbone
from presca_jax.errors import PrescaError
from presca_jax.nn.accelerator import full_precision

Frame = UInt8[Array, "h w 3"]
_SCORE_SCALE = 1.5


class Head(NamedTuple):
    """From a backbone's tokens to the region."""

    embedding: Embedding
    points: Float[Array, "answers components"]
    weights: Float[Array, " answers"]

    @classmethod
    def of(cls, embedding: Embedding, posterior: Posterior) -> "Head":
        return cls(embedding, posterior.evidence.points, posterior.weights)  # type: ignore[arg-type]

    @full_precision()
    def __call__(self, tokens: Array, image: Array) -> Float[Array, "4 cells_down cells_across"]:
        """The colour model of the probabilities, for `probabilities_at_pixels`."""
        scores = kernel(self.embedding(tokens), self.points) @ self.weights + PRIOR_MEAN
        return colour_model(image, scores)


@jax.jit
def colour_model(image: Array, scores: Array) -> Float[Array, "4 cells_down cells_across"]:
    return edges.fit_colour_model(image, jax.nn.sigmoid((scores - EDGE) / _SCORE_SCALE))


def probabilities_at_pixels(model: Any, frame: Any) -> Float[Any, "h w"]:
    return edges.scores_at_pixels(model, frame).clip(0, 1)


class Features(NamedTuple):
    """Which features a head reads."""

    backbone: str
    digest: str
    patches: int


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class RegionClassifier:
    """The classifier of a concept from photographs. It takes a uint8 frame of any size.

    Every method works under `jit` and `vmap`. The backbone is loaded when it is first needed.
    """

    kind: ClassVar[str] = REGION
    head: Head
    zone: Zone
    features: Features = dataclasses.field(metadata={"static": True})
    student: Any = None
    """The small network's weights, once it has been distilled."""
    backbone: Backbone | None = None

    def __call__(self, frame: Frame) -> Bool[Array, ""]:
        """Whether it covers enough of the zone: by the small network, if it has one."""
        _check(frame)
        cover = self.mask(frame) if self.student is None else student.cover(self.student, frame)
        return self.zone.is_met(cover)

    def mask(self, frame: Frame) -> Bool[Array, "h w"]:
        """Where `probabilities` is over a half."""
        return self.probabilities(frame) > 0.5

    def probabilities(self, frame: Frame) -> Float[Array, "h w"]:
        """For each pixel, that it shows the concept."""
        _check(frame)
        return _probabilities(self.with_backbone(), frame)

    def with_backbone(self, name: str | None = None) -> "RegionClassifier":
        """With the backbone's weights among its leaves: from the folder or the hub's `name`, or
        from where it was learned. Pass the result to compiled code as an argument, and they are
        not compiled into it."""
        if self.backbone and not name:
            return self
        backbone = load_backbone(str(name or self.features.backbone), self.features.digest)
        return dataclasses.replace(self, backbone=backbone)

    def to_arrays(self) -> dict[str, Any]:
        """What a vocabulary stores: all but the backbone's weights."""
        features = np.frombuffer(json.dumps(self.features).encode(), np.uint8)
        return {"head": self.head, "zone": self.zone, "features": features, "student": self.student}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "RegionClassifier":
        """The reverse of `to_arrays`."""
        head = Head(**arrays["head"] | {"embedding": Embedding(**arrays["head"]["embedding"])})
        features = Features(*json.loads(arrays["features"].tobytes()))
        return cls(head, Zone(**arrays["zone"]), features, arrays.get("student"))


def _check(frame: Any) -> None:
    kind, shape = getattr(frame, "dtype", type(frame).__name__), getattr(frame, "shape", ())
    if kind != np.uint8 or shape[2:] != (3,):
        raise PrescaError(
            f"A frame must be a uint8 array [height, width, 3], not {kind} {list(shape)}. For a "
            "batch, use jax.vmap."
        )


@jax.jit
def _probabilities(region: RegionClassifier, frame: Frame) -> Float[Array, "h w"]:
    assert region.backbone is not None
    shape = region.backbone.input_shape(frame.shape[0], frame.shape[1], region.features.patches)
    image = jax.image.resize(frame.astype(jnp.float32), (*shape, 3), "cubic").round().clip(0, 255)
    return probabilities_at_pixels(region.head(region.backbone(image), image), frame)
