"""Finds regions in frames of any size, on the host, by their quick networks or the backbone."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float
from PIL import Image

from presca_jax.concepts.learners.photos.classifier import Head, RegionClassifier
from presca_jax.concepts.learners.photos.runtime import Runtime
from presca_jax.concepts.photos.features import FeatureCache
from presca_jax.concepts.photos.images import Picture
from presca_jax.nn.cores import on_all_cores

_cover = jax.jit(Head.__call__)


class Detection(NamedTuple):
    probabilities: Float[np.ndarray, "h w"]
    novelty: float | None
    """How unlike the frames that it was taught on this one is. `None` with no quick network."""

    @property
    def is_unfamiliar(self) -> bool:
        """Whether the frame is so unlike them that the mask should not be trusted."""
        return self.novelty is not None and self.novelty > 1


class Detector:
    """Finds several concepts from photographs in a frame. They share one pass of each network.

    Call it on a uint8 frame, from any thread. It gives a `Detection` for each region.
    """

    def __init__(
        self, regions: Sequence[RegionClassifier], *, keeps_features: bool = False
    ) -> None:
        self._regions = [each.ready() for each in regions]
        quick = [each.quick for each in regions if each.quick]
        self._runtime: Any = Runtime(quick) if quick else lambda _: []
        slow = {n: each for n, each in enumerate(self._regions) if each.backbone}
        self._heads = {number: jax.device_put(each.head) for number, each in slow.items()}
        self._features = {
            each.features[1:]: FeatureCache(
                each.backbone, each.features.patches, keeps=keeps_features
            )
            for each in slow.values()
            if each.backbone
        }

    def __call__(self, frame: Picture) -> list[Detection]:
        quick, found, read = iter(self._runtime(np.ascontiguousarray(frame))), [], {}
        for key, features in self._features.items():
            read[key] = features.tokens(fitted := features.fitted(frame)), fitted
        for number, region in enumerate(self._regions):
            chances, novelty = next(quick) if region.quick else (None, None)
            if chances is None or region.backbone:
                chances = enlarged(_cover(self._heads[number], *read[region.features[1:]]), frame)
            found.append(Detection(chances, novelty))
        return found


def detect_all(
    region: RegionClassifier, pictures: Iterable[Picture]
) -> Iterator[tuple[Picture, Detection]]:
    """In order, on all cores. The backbone's features are kept for later runs."""
    detector = Detector([region], keeps_features=True)
    return on_all_cores(lambda each: (each, detector(each)[0]), pictures, is_lazy=True)


def backbone_covers(
    region: RegionClassifier, pictures: Iterable[Picture], keeps_features: bool
) -> Iterator[np.ndarray]:
    """The backbone's probabilities, at its own size."""
    backbone, head = region.with_backbone().backbone, jax.device_put(region.head)
    assert backbone is not None
    features = FeatureCache(backbone, region.features.patches, keeps=keeps_features)
    return features.map(lambda _, image, tokens: np.asarray(_cover(head, tokens, image)), pictures)


def enlarged(cover: Any, frame: np.ndarray) -> Float[np.ndarray, "h w"]:
    image = Image.fromarray(np.asarray(cover, np.float32))
    return np.asarray(image.resize(frame.shape[1::-1], Image.Resampling.BILINEAR))
