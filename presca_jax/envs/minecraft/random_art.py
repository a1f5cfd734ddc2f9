"""Random sprite sheets, to check that a learner does not depend on the art."""

from typing import Literal

import numpy as np
from PIL import Image

from presca_jax.envs.minecraft.sprites import NUM_SPRITES

Tone = Literal["bright", "dark", "low_contrast"]
TONES: tuple[Tone, ...] = ("bright", "dark", "low_contrast")


def random_sheet(seed: int, *, tone: Tone, textured: bool, tile_px: int = 8) -> Image.Image:
    """Random colours and outlines. A held item shows as a mark, or as the agent's whole colour."""
    rng = np.random.default_rng(seed)
    low, span = {
        "bright": (np.zeros(3), 255),
        "dark": (np.zeros(3), 60),
        "low_contrast": (rng.integers(40, 180, 3), 30),
    }[tone]
    colours = low + rng.integers(0, span + 1, (NUM_SPRITES, 3))
    rgb = np.tile(colours[:, None, None], (1, tile_px, tile_px, 1))
    if textured:
        grain = rng.uniform(-0.12, 0.12, (NUM_SPRITES, tile_px, tile_px, rng.choice([1, 3])))
        rgb = rgb + grain * max(span, 80)

    row, column = (np.indices((tile_px, tile_px)) + 0.5) / tile_px - 0.5
    inside = np.maximum(abs(row), abs(column)) < 0.5 - 1 / tile_px
    opaque = np.ones((NUM_SPRITES, tile_px, tile_px), bool)
    opaque[3:8] = inside & (rng.random((5, tile_px, tile_px)) < 0.7)
    opaque[8:] = inside & (abs(column) < rng.uniform(0.4, 0.9) * (row + 0.6))
    if rng.random() < 0.5:
        mark = (abs(column) < 0.15) & (abs(row - 0.12) < 0.15)
        rgb[9:] = np.where(mark[..., None], rgb[9:], rgb[8])
    sheet = np.concatenate([np.clip(rgb, 0, 255), 255 * opaque[..., None]], axis=-1)
    return Image.fromarray(np.concatenate(list(sheet), axis=1).astype(np.uint8))
