"""The floor plans in a user's folder."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.map_files import read_map

_MAP_SUFFIXES = (".npz", ".yaml", ".yml", ".pickle", ".pkl", ".map")


def list_floors(folder: Path, exclude: Sequence[str] = ()) -> list[Path]:
    """The maps in a folder and below it, less those that match a pattern of `exclude`."""
    if not folder.is_dir():
        raise PrescaError(f"--world must be maze, office or a folder of maps; {folder} is none.")
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in _MAP_SUFFIXES
        and not path.name.startswith(".")
        and not any(path.match(pattern) for pattern in exclude)
    ]
    if not found:
        raise PrescaError(f"{folder} holds no maps ({', '.join(_MAP_SUFFIXES)}).")
    return found


def read_floors(paths: Sequence[Path], resolution: float | None) -> list[np.ndarray]:
    return [read_map(path, resolution).simulated for path in paths]
