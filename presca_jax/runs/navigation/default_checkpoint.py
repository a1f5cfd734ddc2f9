"""Which shipped checkpoint drives when none is named: the one that suits the map.

`maze` follows a green path, so it suits only a trip along one: elsewhere it does far worse than
the optimistic planner. `building` suits the generated offices, and `floors` any other map.
"""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from presca_jax.errors import PrescaError
from presca_jax.navigation.estimators.checkpoint import shipped
from presca_jax.navigation.maps.grid_map import Frame, GridMap
from presca_jax.navigation.maps.map_files import ARRAYS, generated_kind, read_map
from presca_jax.navigation.maps.world import GREEN_PATH, WALL
from presca_jax.storage import migrations

Place = tuple[float, float]
_FOR_GENERATED = {"maze": "maze", "office": "building"}


class Trips(NamedTuple):
    """A map, and the starts and goals on it: none for its own, and `None` for any at all."""

    source: str
    ends: tuple[Place, ...] | None = ()
    frame: Frame = "cells"


def suited_to(trips: Iterable[Trips], resolution: float | None = None) -> str:
    """Where they call for different ones, `floors`. A map that cannot be read has no say."""
    found: set[str] = set()
    for each in trips:
        try:
            found.add(_for_source(each, resolution))
        except (PrescaError, OSError, ValueError):  # it is reported where it is run
            continue
        if len(found) > 1 or "floors" in found:
            break
    return shipped(found.pop() if len(found) == 1 else "floors")


def suited_to_trip(grid: GridMap, start: Place, goal: Place) -> str:
    return shipped(_for_grid(grid, (start, goal), "cells"))


def former_default(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A run from before `allow_unsettled`, or `robot`, keeps the defaults that it got then."""
    former = {} if "allow_unsettled" in stored else {"checkpoint": "maze", "step": 0}
    former |= {} if "robot" in stored else {"robot": "checkpoint", "form": "full"}
    recorded = migrations.stored_settings(stored)
    return {field: value for field, value in former.items() if recorded.get(field) == value}


def _for_source(trips: Trips, resolution: float | None) -> str:
    """It reads a map only if that could have a green path, and then once for each version."""
    kind, path = generated_kind(trips.source), Path(trips.source)
    if kind == "office" or (kind and trips.ends == ()):
        return _FOR_GENERATED[kind]
    status = None if kind else path.stat()
    if not trips.ends or not (kind or path.suffix.lower() in ARRAYS):
        return "floors"
    return _once_read(trips, resolution, status and (status.st_ino, status.st_mtime_ns))


@functools.cache
def _once_read(trips: Trips, resolution: float | None, _version: Any) -> str:
    return _for_grid(read_map(trips.source, resolution), trips.ends or (), trips.frame)


def _for_grid(grid: GridMap, ends: Iterable[Place], frame: Frame) -> str:
    if generated_kind(grid.name) == "office":
        return _FOR_GENERATED["office"]
    (rows, cols), cells = grid.cells.shape, [grid.file_cell(end, frame) for end in ends]
    under = {int(grid.cells[row, col]) for row, col in cells if 0 <= row < rows and 0 <= col < cols}
    return "maze" if {each for each in under if each < WALL} == {GREEN_PATH} else "floors"
