"""The quick network: a small head on a frozen MobileNet, which copies a region's masks."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from presca_jax.concepts.learners.photos.familiarity import Familiarity, summaries_in
from presca_jax.nn.graph import Graph, resized
from presca_jax.nn.mobilenet import IMAGE

MOST_SAMPLES = 4
"""A side of each of its pixels is the mean of up to so many samples of a larger frame."""


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class QuickNetwork:
    """`runtime.py` runs the same on the host, for frames of any size and with no compiling."""

    trunk: Graph
    """The same for all concepts, so that they share one pass."""
    head: Graph
    """From the trunk's features to logits."""
    familiarity: Familiarity | None
    shape: tuple[int, int] = dataclasses.field(metadata={"static": True})
    """The size at which it reads a frame."""
    agrees: bool = dataclasses.field(metadata={"static": True})
    """With the backbone, on frames that it did not train on."""

    def cover(self, frame: UInt8[Array, "h w 3"]) -> Float[Array, "rows columns"]:
        """The probabilities, at the network's own size."""
        return jax.nn.sigmoid(self._values(frame)[self.head.output][..., 0])

    def novelty(self, frame: UInt8[Array, "h w 3"]) -> Float[Array, ""]:
        """Over 1, the frame is unlike those that it was trained on. It is 0 if it cannot tell."""
        if self.familiarity is None:
            return jnp.zeros(())
        values = self._values(frame)
        summaries = [values[name].ravel() for name in summaries_in(self.trunk)]
        return self.familiarity.novelty(jnp.concatenate(summaries))

    def _values(self, frame: UInt8[Array, "h w 3"]) -> dict[str, Array]:
        down, across = np.divide(frame.shape[:2], self.shape).round().clip(1, MOST_SAMPLES)
        height, width = self.shape
        samples = resized(frame.astype(jnp.float32), (height * int(down), width * int(across)))
        image = samples.reshape(height, -1, width, int(across), 3).mean(axis=(1, 3))
        return (self.trunk + self.head)({IMAGE: image})

    def to_arrays(self) -> dict[str, Any]:
        graphs = {"trunk": self.trunk.to_arrays(), "head": self.head.to_arrays()}
        static = {"shape": np.array(self.shape), "agrees": np.array(self.agrees)}
        return {**graphs, **static, "familiarity": self.familiarity}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "QuickNetwork":
        trunk, head = (Graph.from_arrays(arrays[each]) for each in ("trunk", "head"))
        familiarity = Familiarity(**arrays["familiarity"]) if "familiarity" in arrays else None
        height, width = arrays["shape"].tolist()
        return cls(trunk, head, familiarity, (height, width), bool(arrays["agrees"]))
