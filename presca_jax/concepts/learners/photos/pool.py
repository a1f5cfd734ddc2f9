"""The frames that questions are drawn from. More are read while a person answers."""

import contextlib
import contextvars
import threading
from collections.abc import Iterator, Sequence
from concurrent import futures
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from presca_jax.concepts.learners.photos.embedding import Embedding, embed, fit_embedding
from presca_jax.concepts.learners.photos.pixels import CELLS, COLOUR, Surface, fit_whitening
from presca_jax.concepts.photos.features import FeatureCache, Tokens
from presca_jax.concepts.photos.frames import Photos
from presca_jax.concepts.photos.images import Picture
from presca_jax.progress import progress

_OFFERED = 1024
"""About how many pixels of each frame may be asked about."""


class Pixels(NamedTuple):
    """Those that are offered of several frames, end to end."""

    points: Float[np.ndarray, "pixels point"]
    homogeneity: Float[np.ndarray, " pixels"]
    """Its likeness to its patch. It is low on an edge, where an answer means little."""
    frame: Int[np.ndarray, " pixels"]
    """A position in the pool."""
    place: Float[np.ndarray, "pixels 2"]
    """Its middle, as shares of the frame's sides."""


_Read = tuple[tuple[int, ...], Picture, Tokens]
"""A frame's own height and width, the frame as the backbone reads it, and its tokens."""


class Pool:
    def __init__(self, photos: Photos, numbers: Sequence[int], features: FeatureCache) -> None:
        self.photos, self.numbers, self.features = photos, numbers, features
        self.position_of = {photos.sources[number]: at for at, number in enumerate(numbers)}
        self.embedding: Embedding
        self._surfaces, self._pixels = list[Surface](), list[Pixels]()
        self._points: dict[tuple[int, tuple[float, ...]], np.ndarray] = {}
        self._reads: dict[int, futures.Future[None]] = {}

    def __len__(self) -> int:
        """How many frames are ready."""
        return len(self._pixels)

    @contextlib.contextmanager
    def reading(self, first: int, embedding: Embedding | None = None) -> Iterator["Pool"]:
        """Reads the `first` frames, and fits the embedding to them; then the rest, meanwhile."""
        in_order, tokens = sorted(self.numbers[:first]), {}
        with progress("Features of the first frames", len(in_order)) as advance:
            for number, each in zip(in_order, self._tokens(in_order), strict=True):
                tokens[number] = each
                advance(1)
        later, is_fitted = self._tokens(self.numbers[first:]), threading.Event()

        def read(position: int) -> None:
            if position > first:
                self._reads[position - 1].result()  # after a failure, every later read fails alike
            each = next(later)
            is_fitted.wait()
            self._add(each)

        reader, context = futures.ThreadPoolExecutor(1), contextvars.copy_context()
        for position in range(first, len(self.numbers)):
            self._reads[position] = reader.submit(context.run, read, position)
        try:
            _, images, features = zip(*tokens.values(), strict=True)
            if embedding and not np.any(embedding.whitening):  # its answers have no colours
                embedding = embedding._replace(whitening=fit_whitening(images))  # type: ignore[arg-type]
            self.embedding = embedding or fit_embedding(features, images)
            for number in self.numbers[:first]:
                self._add(tokens.pop(number))
            is_fitted.set()
            yield self
        finally:
            is_fitted.set()
            reader.shutdown(cancel_futures=True)
            later.close()  # type: ignore[attr-defined]

    def wait_for(self, count: int, timeout_s: float | None = None) -> None:
        if read := self._reads.get(min(count, len(self.numbers)) - 1):
            with contextlib.suppress(TimeoutError):
                read.result(timeout_s)

    def pixels(self, count: int) -> Pixels:
        """Of the first so many frames."""
        self.wait_for(count)
        return Pixels(*map(np.concatenate, zip(*self._pixels[:count], strict=True)))

    def surface(self, position: int) -> Surface:
        self.wait_for(position + 1)
        return self._surfaces[position]

    def point_at(self, position: int, place: Sequence[float]) -> Float[np.ndarray, " point"]:
        if (key := (position, tuple(place))) not in self._points:
            surface = self.surface(position)
            self._points[key] = surface.points(surface.cells_at([[place]]))[0, 0]
        return self._points[key]

    def _tokens(self, numbers: Sequence[int]) -> Iterator[_Read]:
        pictures = map(self.photos.read, numbers)
        return self.features.map(lambda picture, *parts: (picture.shape[:2], *parts), pictures)

    def _add(self, read: _Read) -> None:
        """It offers one pixel at random from each square of a grid."""
        sides, image, tokens = read
        surface = jax.device_get(embed(self.embedding, tokens, image))
        counts = np.ceil(np.sqrt(_OFFERED / np.prod(sides)) * np.array(sides)).astype(int)
        squares = np.indices(counts).reshape(2, -1).T
        places = (squares + np.random.default_rng(len(self)).random(squares.shape)) / counts
        places = (np.floor(places * sides) + 0.5) / sides
        cells = surface.cells_at(places)
        points = surface.points(cells[:, None])[:, 0]
        homogeneity = (points[:, :-COLOUR] * surface.patches[*(cells // CELLS).T]).sum(axis=1)
        self._surfaces.append(surface)
        self._pixels.append(Pixels(points, homogeneity, np.full(len(places), len(self)), places))
