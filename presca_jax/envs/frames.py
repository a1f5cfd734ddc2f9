"""Makes other libraries' frames small enough to keep thousands of."""

from typing import Any

import jax
import numpy as np
from jaxtyping import UInt8
from PIL import Image

MAX_SIDE_PX = 128


def shrunk(frame: Any, *, smooth: bool) -> UInt8[Any, "_ _ 3"]:
    """Every nth pixel, which keeps the art's own colours; or block means, which keep thin lines."""
    stride = -(-max(frame.shape[:2]) // MAX_SIDE_PX)
    thinned = frame[::stride, ::stride]
    if not smooth or stride == 1:
        return thinned.copy()
    if isinstance(frame, np.ndarray):
        return np.array(Image.fromarray(frame).reduce(stride))
    return jax.pure_callback(
        lambda each: shrunk(np.asarray(each), smooth=True), thinned, frame, vmap_method="sequential"
    )


def enlarged(frame: Any, shape: tuple[int, ...]) -> UInt8[Any, "_ _ 3"]:
    """A frame that was `shrunk`, at its first `shape` again."""
    stride = -(-max(shape[:2]) // max(frame.shape[:2]))
    return frame.repeat(stride, axis=0).repeat(stride, axis=1)[: shape[0], : shape[1]]
