"""Pictures as a GIF."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from presca_jax.storage.files import replacing

_SAMPLES, _NEARLY_WHITE = 8, 245


def write_gif(path: Path, frames: Sequence[Image.Image], durations_ms: Sequence[int]) -> None:
    """Frames that have no palette get one between them, which is far quicker than one each."""
    if frames[0].mode != "P":
        samples = [*frames[:: -(-len(frames) // _SAMPLES)], frames[-1]]
        colours = Image.fromarray(np.concatenate([np.asarray(each)[::2, ::2] for each in samples]))
        palette = colours.quantize(255, Image.Quantize.MAXCOVERAGE)
        table = np.reshape(palette.getpalette() or [], (-1, 3))
        table[table.min(axis=1) > _NEARLY_WHITE] = 255  # the page, which averaging has tinted
        palette.putpalette(table.ravel().tolist())
        frames = [each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames]
    with replacing(path) as scratch:
        timing: dict[str, Any] = {"duration": list(durations_ms), "loop": 0}
        frames[0].save(scratch, save_all=True, append_images=frames[1:], **timing)
