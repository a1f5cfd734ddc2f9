"""Sprite sheets, and the pictures that rendering copies from."""

from pathlib import Path

import numpy as np
from jaxtyping import Int, UInt8
from PIL import Image

from presca_jax.envs.minecraft.rules import ITEM_SHIFT, Tile
from presca_jax.errors import PrescaError

BUILT_IN = ("plain", "textured")
NUM_SPRITES, MAX_TILE_PX = 12, 64
_FULL_DOCK, _AGENT = 7, 8
_CAPTIONS = (
    *("floor", "storage area", "wall", "plank", "broken ladder", "workbench", "dock"),
    *("ladder at docker", "the robot", "has plank", "has broken ladder", "has ladder"),
)

Sheet = UInt8[np.ndarray, "12 tile tile 4"]


def read_sheet(name: str | Path) -> Sheet:
    is_built_in = str(name).lower() in BUILT_IN
    path = Path(__file__).parent / "sheets" / f"{name}.png".lower() if is_built_in else Path(name)
    try:
        with Image.open(path) as image:
            width, height = image.size
            if width != NUM_SPRITES * height or not 2 <= height <= MAX_TILE_PX:
                raise PrescaError(
                    f"The sprite sheet {path} is {width}×{height} pixels. It must be one row of "
                    f"{NUM_SPRITES} square tiles of 2 to {MAX_TILE_PX} pixels, such as 96×8."
                )
            pixels = np.asarray(image.convert("RGBA"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise PrescaError(
            f"Cannot read the sprite sheet {path}: {getattr(error, 'strerror', None) or error}. "
            f"Give a PNG file, or one of: {', '.join(BUILT_IN)}."
        ) from error
    return np.stack(np.split(pixels, NUM_SPRITES, axis=1))


def agent_strips(sheet: Sheet, columns: int) -> UInt8[np.ndarray, "strips bytes"]:
    """What the agent changes in a row of tiles, to be applied by exclusive or.

    First comes a row without it; then one for each floor, holding, facing and column.
    """
    turned = np.stack([np.rot90(sheet[_AGENT:], -turns, axes=(1, 2)) for turns in range(4)], 1)
    floors = _floors(sheet)[:, None, None]
    changes = _over(turned[None], floors) ^ floors
    placed = np.einsum("fhdyxk,cp->fhdcypxk", changes, np.eye(columns, dtype=np.uint8))
    return np.pad(placed.reshape(32 * columns, -1), ((1, 0), (0, 0)))


def backgrounds(
    sheet: Sheet, codes: Int[np.ndarray, "levels rows columns"], items: int
) -> UInt8[np.ndarray, "levels scenes rows bytes"]:
    """Each map without the agent: untouched, then less each item, then also with a full dock."""
    floors = _floors(sheet)
    under = floors[[int(tile in (Tile.STORAGE, Tile.BROKEN_LADDER)) for tile in range(_AGENT)]]
    pictures = np.concatenate([floors, _over(sheet[2:_AGENT], under[2:])])
    tiles, item = codes[:, None] & (1 << ITEM_SHIFT) - 1, codes[:, None] >> ITEM_SHIFT
    bare = np.where(tiles == Tile.BROKEN_LADDER, Tile.STORAGE, Tile.FLOOR)
    taken = np.where(item == np.arange(1, items + 1)[:, None, None], bare, tiles)
    scenes = np.concatenate([tiles, taken, np.where(taken == Tile.DOCK, _FULL_DOCK, taken)], 1)
    return pictures[scenes].swapaxes(3, 4).reshape(*scenes.shape[:3], -1)


def legend(sheet: Sheet) -> dict[str, UInt8[np.ndarray, "tile tile 3"]]:
    return dict(zip(_CAPTIONS, _over(sheet, _floors(sheet)[0]), strict=True))


def _floors(sheet: Sheet) -> UInt8[np.ndarray, "2 tile tile 3"]:
    floor = _over(sheet[Tile.FLOOR], np.zeros(3))
    return np.stack([floor, _over(sheet[Tile.STORAGE], floor)])


def _over(sprite: np.ndarray, below: np.ndarray) -> np.ndarray:
    alpha = sprite[..., 3:] / 255
    return np.rint(alpha * sprite[..., :3] + (1 - alpha) * below).astype(np.uint8)
