"""A family of terms, as it is found before any question."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8

from presca_jax.concepts.scenes.scene import Frame, Labels, Scene


class Term(Protocol):
    """A pytree of arrays."""

    def __call__(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, ""]: ...

    def marks(self, scene: Scene, frame: Frame, labels: Labels) -> Bool[Array, "2 h w"]:
        """Where it looks, and what it looks for."""
        ...


class Wording(NamedTuple):
    holds: str
    fails: str


class Listing(NamedTuple):
    bits: UInt8[np.ndarray, "terms frames/8"]
    weight: Float[np.ndarray, " terms"]
    question: Int[np.ndarray, " terms"]
    """The same for terms that look at one place, or at one measure."""
    subject: Int[np.ndarray, " terms"]
    """The same for terms about one thing."""
    plainness: Float[np.ndarray, " terms"]
    """How readily a person would follow its words, which decides among terms that agree."""
    build: Callable[[int], tuple[Any, Wording]]


def packed(holds: Bool[np.ndarray, "*terms frames"]) -> UInt8[np.ndarray, "*terms frames/8"]:
    return np.packbits(holds, axis=-1)
