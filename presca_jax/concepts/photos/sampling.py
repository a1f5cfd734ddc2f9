"""Chooses the frames to learn from, so that a few of them cover every place and every light."""

from typing import NamedTuple

import numpy as np

from presca_jax.concepts.photos.frames import Photos
from presca_jax.concepts.photos.images import UnreadableFrameError, resized
from presca_jax.errors import PrescaError

_PREVIEWED, _THUMBNAIL = 256, (9, 12)


class Sample(NamedTuple):
    photos: Photos
    numbers: list[int]
    """Each unlike those before it."""
    skipped: list[str]
    """Why each unreadable frame that was met is so."""
    unfamiliar: tuple[int, ...] = ()
    """Those of them that a stored version of the concept has flagged."""


def choose_frames(photos: Photos, count: int) -> Sample:
    """By k-means++ seeding on thumbnails.

    It depends on no seed and no concept, so that later runs find the same frames' features on disk.
    """
    thumbnails, skipped = {}, []
    for number in photos.sample(max(count, _PREVIEWED)):
        try:
            thumbnails[number] = resized(photos.read(number, 64), *_THUMBNAIL).ravel()
        except UnreadableFrameError as error:
            skipped.append(str(error))
    if not thumbnails:
        raise PrescaError(f"No frame can be read. {skipped[0]}.")
    numbers, looks = list(thumbnails), np.array(list(thumbnails.values()), np.float32)
    rng, nearest, chosen = np.random.default_rng(0), np.full(len(looks), 1e12), []
    for _ in range(min(count, len(numbers))):
        chosen.append(rng.choice(len(looks), p=nearest / nearest.sum()))
        nearest = np.minimum(nearest, np.square(looks - looks[chosen[-1]]).sum(axis=1) + 1e-3)
        nearest[chosen[-1]] = 0
    return Sample(photos, [numbers[each] for each in chosen], skipped)
