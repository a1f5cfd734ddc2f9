"""Lists of episodes for judging `floors`: on validation buildings, and on public ROS maps."""

from pathlib import Path

import numpy as np

from launch import tables
from presca_jax.navigation import read_map
from presca_jax.navigation.maps import variations
from presca_jax.navigation.maps.episode_files import REQUIRED
from presca_jax.navigation.maps.floors import list_floors
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CELL_M, WALL
from presca_jax.runs.api import read_extended
from presca_jax.storage import files

RECIPE = tables.CONFIGS.parent / "floors.toml"
_PLAIN_CROSSINGS, _VARIED_CROSSINGS, _BORDER_CELLS = 2, 1, 40
_ROS_CROSSINGS = 30
_NO_TRIP = ("nav2_scale", "ros1_negate")  # a speed mask, and a test map of 1.2 m


def validation(data: Path, folder: Path, outdoors: bool = False) -> Path:
    """Crossings of the floors that the recipe sets aside: as drawn and varied, or `outdoors`."""
    if (listing := folder / "episodes.csv").exists():
        return listing
    recipe, rows = read_extended(RECIPE), []
    paths = [path for name in recipe["folders"] for path in list_floors(data / name)]
    for number, path in enumerate(p for p in paths if any(map(p.match, recipe["exclude"]))):
        random, floor = np.random.default_rng([7, number]), read_map(path).simulated
        family = path.stem.partition("-")[0] if path.parts[-3] == "floors" else "university"
        plain = np.pad(floor, _BORDER_CELLS, constant_values=WALL)
        varied = variations.vary(floor, random, least_scale=1.0, outdoors=outdoors)
        kinds = ("plain", plain, _PLAIN_CROSSINGS), ("varied", varied, _VARIED_CROSSINGS)
        for kind, cells, count in [("outdoors", varied, _PLAIN_CROSSINGS)] if outdoors else kinds:
            grid = GridMap(f"{path.stem}-{kind}.npz", cells)
            with files.replacing(folder / grid.name) as scratch:
                np.savez_compressed(scratch, resolution=CELL_M, occ_grid=cells >= WALL)
            rows += [_crossing(grid, random, family) for _ in range(count)]
    files.write_csv(listing, rows, [*REQUIRED, "family"])
    return listing


def ros(data: Path, folder: Path) -> Path:
    """Each map is a family of its own."""
    rows, listing = [], folder / "episodes.csv"
    for path in sorted((data / "ros").absolute().rglob("*.yaml")):
        if path.parent.name not in _NO_TRIP:
            grid, random = read_map(path), np.random.default_rng(0)
            rows += [_crossing(grid, random, path.parent.name) for _ in range(_ROS_CROSSINGS)]
    files.write_csv(listing, rows, [*REQUIRED, "family"])
    return listing


def _crossing(grid: GridMap, random: np.random.Generator, family: str) -> dict[str, object]:
    start, goal = grid.sample_crossing(random)
    return dict(zip(REQUIRED, (grid.name, *start, *goal), strict=True)) | {"family": family}
