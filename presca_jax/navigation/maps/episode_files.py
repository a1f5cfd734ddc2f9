"""Lists of episodes: CSV files as spreadsheets save them, and MovingAI scenarios."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.map_files import read_map
from presca_jax.storage.files import read_text
from presca_jax.storage.spreadsheets import is_summary, parse_table

MAX_EPISODES = 100_000
COORDINATES = ("start_row", "start_col", "goal_row", "goal_col")
REQUIRED = ("map", *COORDINATES)


class EpisodeRow(NamedTuple):
    """One row's cells by column. A bad cell is refused when it is read, so other rows still run."""

    cells: dict[str, str]
    folder: Path
    fault: str = ""

    def map_source(self) -> str:
        if self.fault or not self.cells["map"]:
            raise PrescaError(self.fault or "The map column is empty.")
        return self._beside(self.cells["map"])

    def plan_source(self) -> str | None:
        return self._beside(name) if (name := self.cells.get("plan")) else None

    def _beside(self, name: str) -> str:
        name = name.replace("\\", "/")
        return name if re.fullmatch(r"(maze|office):\d+", name) else str(self.folder / name)

    def task(self) -> tuple[tuple[float, float], tuple[float, float]]:
        start_row, start_col, goal_row, goal_col = map(self._number, COORDINATES)
        return (start_row, start_col), (goal_row, goal_col)

    def _number(self, column: str) -> float:
        text = self.cells[column]
        # Only one digit can stand before a thousands separator: no map is larger.
        if re.fullmatch(r"[1-9][.,]\d{3}", text) and not text.endswith(".000"):
            raise PrescaError(f"{column} is {text!r}, which is ambiguous. Write a whole number.")
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise PrescaError(f"{column} is {text!r}, not a number.") from None


def read_episodes(path: Path) -> list[EpisodeRow]:
    text = read_text(path)
    rows = _scenario(path, text) if path.suffix.lower() == ".scen" else _table(path, text)
    if not 0 < len(rows) <= MAX_EPISODES:
        raise PrescaError(f"{path} lists {len(rows):,} episodes; give from 1 to {MAX_EPISODES:,}.")
    return rows


def _table(path: Path, text: str) -> list[EpisodeRow]:
    names, body = parse_table(path, text, REQUIRED, optional=["plan"])

    def is_episode(row: list[str]) -> bool:
        return not is_summary(row) or "." in "".join(row[names.index("map") :][:1])

    def episode(row: list[str]) -> EpisodeRow:
        values = row + [""] * (len(names) - len(row))
        cells = {name: value for name, value in zip(names, values, strict=False) if name}
        extra = any(values[len(names) :])
        return EpisodeRow(cells, path.parent, "The row has more cells than the header." * extra)

    return [episode(row) for row in body if is_episode(row)]


def _scenario(path: Path, text: str) -> list[EpisodeRow]:
    """In a scenario x is the column, and the map is looked for beside the file.

    Where a line states another size than its map has, its places are scaled to the map.
    """
    rows, shape_of = [], functools.cache(_shape_of)
    for number, line in enumerate(text.splitlines(), 1):
        fields = line.split()
        if not fields or fields[0].lower() == "version":
            continue
        if len(fields) < 9:
            raise PrescaError(f"Line {number} of {path} has {len(fields)} fields, not 9.")
        name = " ".join(fields[1:-7]).replace("\\", "/")
        name = name if (path.parent / name).is_file() else name.rpartition("/")[2]
        width, height, start_x, start_y, goal_x, goal_y, length = fields[-7:]
        places = start_y, start_x, goal_y, goal_x
        scaled = map(_scaled, places, 2 * (height, width), 2 * shape_of(path.parent / name))
        cells = dict(zip(REQUIRED, (name, *scaled), strict=True))
        rows.append(EpisodeRow(cells | {"listed_length": length}, path.parent))
    return rows


def _shape_of(path: Path) -> tuple[int, ...]:
    """Zeros for a map that cannot be read: its rows will say why."""
    try:
        return read_map(path, 1.0).cells.shape
    except PrescaError:
        return 0, 0


def _scaled(place: str, stated: str, side: int) -> str:
    if not (side and re.fullmatch(r"\d{1,9} [1-9]\d{0,8}", f"{place} {stated}")):
        return place
    return str(int(place) * side // int(stated))
