"""Makes other libraries' frames small enough to keep thousands of."""

import numpy as np
from jaxtyping import UInt8
from PIL import Image

MAX_SIDE_PX = 128


def shrunk(frame: UInt8[np.ndarray, "h w 3"], *, smooth: bool) -> UInt8[np.ndarray, "_ _ 3"]:
    """Every nth pixel, which keeps the art's own colours; or block means, which keep thin lines."""
    stride = -(-max(frame.shape[:2]) // MAX_SIDE_PX)
    return np.array(Image.fromarray(frame).reduce(stride) if smooth else frame[::stride, ::stride])
