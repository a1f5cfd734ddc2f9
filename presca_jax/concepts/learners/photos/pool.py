"""The frames that questions are drawn from. More are read while a person answers."""

import contextlib
import contextvars
import threading
from collections.abc import Iterator, Sequence
from concurrent import futures
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from presca_jax.concepts.learners.photos.embedding import Embedding, embed, fit_embedding
from presca_jax.concepts.photos.features import FeatureCache, Tokens
from presca_jax.concepts.photos.frames import Photos
from presca_jax.progress import progress


class Patches(NamedTuple):
    """Those of several frames, end to end."""

    points: Float[np.ndarray, "patches components"]
    homogeneity: Float[np.ndarray, " patches"]
    """Its likeness to its four neighbours. It is low on an edge, where an answer means little."""
    frame: Int[np.ndarray, " patches"]
    """A position in the pool."""
    place: Float[np.ndarray, "patches 2"]
    """Its middle, as shares of the frame's sides."""


class Pool:
    def __init__(self, photos: Photos, numbers: Sequence[int], features: FeatureCache) -> None:
        self.photos, self.numbers, self.features = photos, numbers, features
        self.position_of = {photos.sources[number]: at for at, number in enumerate(numbers)}
        self.embedding: Embedding
        self._grids: list[Float[np.ndarray, "rows columns components"]] = []
        self._patches: list[Patches] = []
        self._reads: dict[int, futures.Future[None]] = {}

    def __len__(self) -> int:
        """How many frames are ready."""
        return len(self._patches)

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
            self.embedding = embedding or fit_embedding(list(tokens.values()))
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

    def patches(self, count: int) -> Patches:
        """Of the first so many frames."""
        self.wait_for(count)
        return Patches(*map(np.concatenate, zip(*self._patches[:count], strict=True)))

    def grid(self, position: int) -> Float[np.ndarray, "rows columns components"]:
        self.wait_for(position + 1)
        return self._grids[position]

    def point_at(self, position: int, place: Sequence[float]) -> Float[np.ndarray, " components"]:
        grid = self.grid(position)
        return grid[tuple(np.multiply(place, grid.shape[:2]).astype(int))]

    def _tokens(self, numbers: Sequence[int]) -> Iterator[Tokens]:
        return self.features.map(lambda *parts: parts[-1], map(self.photos.read, numbers))

    def _add(self, tokens: Tokens) -> None:
        grid = np.asarray(embed(self.embedding, tokens))
        wide = np.pad(grid, ((1, 1), (1, 1), (0, 0)), "edge")
        around = wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]
        place = (np.indices(grid.shape[:2]).reshape(2, -1).T + 0.5) / grid.shape[:2]
        points, homogeneity = grid.reshape(len(place), -1), (grid * around).sum(axis=-1).ravel() / 4
        self._grids.append(grid)
        self._patches.append(Patches(points, homogeneity, np.full(len(place), len(self)), place))
