"""The backbone's tokens for many frames: kept on disk, and computed while questions are asked."""

import contextlib
import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import jax
import numpy as np
from jaxtyping import Float16

from presca_jax.concepts.photos.backbone import Backbone
from presca_jax.concepts.photos.images import Picture, resized
from presca_jax.nn.cores import on_all_cores
from presca_jax.storage import cache
from presca_jax.storage.files import replacing

T = TypeVar("T")
Tokens = Float16[np.ndarray, "rows columns width"]
MAX_BYTES = 2 << 30
_REVISION = 2
"""Of how the backbone reads a frame."""
_encode = jax.jit(Backbone.__call__)


class FeatureCache:
    """An entry is named by the backbone's digest and the pixels, so moving a file loses nothing."""

    def __init__(self, backbone: Backbone, patches: int, *, keeps: bool = True) -> None:
        self.backbone, self.patches, self.keeps = backbone, patches, keeps
        self._folder, self._compiling = cache.home() / "features", threading.Lock()
        self._compiled: set[tuple[int, ...]] = set()
        cache.trim(self._folder, MAX_BYTES)

    def fitted(self, picture: Picture) -> Picture:
        """At the size that the backbone reads."""
        height, width, _ = picture.shape
        return resized(picture, *self.backbone.input_shape(height, width, self.patches))

    def tokens(self, fitted: Picture) -> Tokens:
        named = repr((self.backbone.digest, fitted.shape, _REVISION)).encode() + fitted.tobytes()
        path = self._folder / f"{hashlib.sha256(named).hexdigest()[:32]}-cache"
        with contextlib.suppress(OSError, ValueError, EOFError):
            return np.load(path)
        with self._compiling:  # or each thread would compile it
            if fitted.shape not in self._compiled:
                self._compiled.add(fitted.shape)
                _encode.lower(self.backbone, fitted).compile()
        tokens = np.asarray(_encode(self.backbone, fitted))
        if self.keeps:
            with contextlib.suppress(OSError), replacing(path) as new, new.open("wb") as file:
                np.save(file, tokens)
        return tokens

    def map(
        self, finish: Callable[[Picture, Picture, Tokens], T], pictures: Iterable[Picture]
    ) -> Iterator[T]:
        """`finish(picture, fitted, tokens)` for each, in order, on all cores at once."""

        def one(picture: Picture) -> T:
            fitted = self.fitted(picture)
            return finish(picture, fitted, self.tokens(fitted))

        return on_all_cores(one, pictures, is_lazy=True)
