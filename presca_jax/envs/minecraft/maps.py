"""Maps: the text format, and which plans a map allows."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int
from scipy import ndimage

from presca_jax.envs.minecraft.rules import Tile
from presca_jax.errors import PrescaError

MAX_SIDE, MAX_MAPS, MAX_ITEMS = 32, 10_000, 16
_TILES = ".s#PBCD"
_ARROWS = "^>v<"
_SPELLINGS = {c: c for c in _TILES + _ARROWS} | {c.swapcase(): c for c in _TILES + _ARROWS}

Cells = Bool[np.ndarray, "rows columns"]


class Map(NamedTuple):
    tiles: Int[np.ndarray, "rows columns"]
    start: tuple[int, int]
    facing: int


def parse_maps(text: str, source: str = "the maps") -> list[Map]:
    """Letter case, quotes, and the spaces, tabs, commas or semicolons between cells are ignored."""
    lines = text.replace('"', "").splitlines()
    cells = (line.translate(dict.fromkeys(b",;")).split() for line in lines)
    numbered = enumerate(map("".join, cells), start=1)
    blocks = [list(g) for filled, g in itertools.groupby(numbered, lambda n: bool(n[1])) if filled]
    if not blocks:
        raise PrescaError(f"{source} holds no map.")
    if len(blocks) > MAX_MAPS:
        raise PrescaError(f"{source} holds {len(blocks):,} maps; the limit is {MAX_MAPS:,}.")
    for block in blocks:
        _refuse_empty_cells({number: lines[number - 1] for number, _ in block}, source)
    maps = [_parse_map(block, source, is_last=block is blocks[-1]) for block in blocks]
    for block, level in zip(blocks, maps, strict=True):
        if level.tiles.shape != maps[0].tiles.shape:
            sizes = ["{}×{}".format(*each.tiles.shape) for each in (level, maps[0])]
            raise PrescaError(
                f"{source}, line {block[0][0]}: this map is {sizes[0]} but the first is "
                f"{sizes[1]}. Give all maps one size; walls (#) can pad the smaller ones."
            )
    return maps


def _refuse_empty_cells(lines: dict[int, str], source: str) -> None:
    """In a spreadsheet, an empty cell of a column that others fill would shift its row."""
    table = {number: re.split(r"[,;\t]", line) for number, line in lines.items()}
    filled = {
        number: {column for column, cell in enumerate(row) if cell.strip()}
        for number, row in table.items()
        if len(row) > 1 and all(len(cell.strip()) <= 1 for cell in row)
    }
    used = set().union(*filled.values())
    for number, columns in filled.items():
        if empty := [column for column in used - columns if column < len(table[number])]:
            raise PrescaError(
                f"{source}, line {number}: cell {min(empty) + 1} is empty. Write . for floor."
            )


def _parse_map(block: Sequence[tuple[int, str]], source: str, *, is_last: bool) -> Map:
    def refuse(line: int, cause: str) -> PrescaError:
        return PrescaError(f"{source}, line {line}: {cause}.")

    widths = [len(row) for _, row in block]
    first, width = block[0][0], max(dict.fromkeys(widths[: MAX_SIDE + 1]), key=widths.count)
    for line, row in block:
        if stray := [letter for letter in row if letter not in _SPELLINGS]:
            raise refuse(line, f"{stray[0]!r} is not a cell. Use {' '.join(_TILES + _ARROWS)}")
        if len(row) != width:
            raise refuse(line, f"this row has {len(row)} cells, and the map's others have {width}")
    if max(len(block), width) > MAX_SIDE:
        raise refuse(first, f"this map is {len(block)}×{width}; the limit is {MAX_SIDE} a side")
    letters = "".join(_SPELLINGS[letter] for _, row in block for letter in row)
    for what, symbols in (("agent (^ > v <)", _ARROWS), ("dock (D)", "D")):
        if (count := sum(map(letters.count, symbols))) != 1:
            cut = f". The empty line {block[-1][0] + 1} ends it" * (not count and not is_last)
            raise refuse(first, f"this map needs exactly one {what}, and has {count}{cut}")
    if letters.count("P") + letters.count("B") > MAX_ITEMS:
        raise refuse(first, f"this map has more than the limit of {MAX_ITEMS} items")
    at = max(map(letters.find, _ARROWS))
    tiles = np.array([max(_TILES.find(letter), 0) for letter in letters]).reshape(-1, width)
    level = Map(tiles, divmod(at, width), _ARROWS.index(letters[at]))
    if not (has_plan(level, Tile.PLANK) or has_plan(level, Tile.BROKEN_LADDER)):
        raise refuse(
            first,
            "this map cannot be solved. The agent must be able to reach a plank (or a broken "
            "ladder, from storage floor), then a crafting station, then the dock",
        )
    return level


def has_plan(level: Map, item: Tile, *, avoid_storage: bool = False) -> bool:
    """Whether the agent can take such an item, craft a ladder and dock it."""
    tiles = level.tiles
    floor = (tiles == Tile.FLOOR) | ((tiles == Tile.STORAGE) & (not avoid_storage))
    standing = _connected(floor, level.start)
    if item == Tile.BROKEN_LADDER:
        standing &= tiles == Tile.STORAGE
    for cell in np.argwhere(ndimage.binary_dilation(standing) & (tiles == item)):
        cleared = floor.copy()
        cleared[tuple(cell)] = True
        faced = tiles[ndimage.binary_dilation(_connected(cleared, level.start))]
        if Tile.STATION in faced and Tile.DOCK in faced:
            return True
    return False


def _connected(floor: Cells, start: tuple[int, int]) -> Cells:
    regions, _ = ndimage.label(floor)
    return regions == regions[start]
