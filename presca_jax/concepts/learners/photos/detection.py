"""A region's probabilities in many frames of any sizes, on all cores."""

from collections.abc import Iterable, Iterator

import jax
import numpy as np
from jaxtyping import Float

from presca_jax.concepts.learners.photos.classifier import (
    Head,
    RegionClassifier,
    probabilities_at_pixels,
)
from presca_jax.concepts.photos.features import FeatureCache, Tokens
from presca_jax.concepts.photos.images import Picture

Probabilities = Float[np.ndarray, "h w"]
_colour_model = jax.jit(Head.__call__)


def detect_all(
    region: RegionClassifier, pictures: Iterable[Picture], *, keeps_features: bool = True
) -> Iterator[tuple[Picture, Probabilities]]:
    backbone, head = region.with_backbone().backbone, jax.device_put(region.head)
    assert backbone is not None
    features = FeatureCache(backbone, region.features.patches, keeps=keeps_features)

    def finish(picture: Picture, fitted: Picture, tokens: Tokens) -> tuple[Picture, Probabilities]:
        model = np.asarray(_colour_model(head, tokens, fitted))
        return picture, probabilities_at_pixels(model, picture)

    return features.map(finish, pictures)
