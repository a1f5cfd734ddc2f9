"""`building` on the paper's floors, and what each part of its recipe is worth.

python -m launch.buildings --data=DATA [--parts=ablations,shipped]

DATA holds buildings/train/ and buildings/episodes.csv.
"""

import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from absl import app, flags

from launch import planners, tables
from presca_jax.navigation.maps import floors
from presca_jax.navigation.maps.episode_files import REQUIRED
from presca_jax.navigation.maps.pieces import cut_world
from presca_jax.navigation.maps.world import CELL_M, CLUTTER, WALL
from presca_jax.storage import files

VALIDATION_EPISODES = 140
Table = list[dict[str, Any]]


def ablations(data: Path, folder: Path) -> Table:
    world = data / "buildings" / "train"
    trained = planners.train_all("building_ablations", folder, world=world)
    episodes = validation_episodes(world, folder / "validation")
    return planners.cost_table(trained, "building", episodes, episodes.parent)


def validation_episodes(world: Path, folder: Path) -> Path:
    """Tasks on pieces of the floors that the recipe keeps out of training."""
    if not (listing := folder / "episodes.csv").exists():
        recipe = tomllib.loads((tables.CONFIGS.parent / "building.toml").read_text())
        kept = floors.list_floors(world, recipe["data"]["exclude"])
        plans = floors.read_floors(sorted(set(floors.list_floors(world)) - set(kept)), None)
        rows = []
        for index in range(VALIDATION_EPISODES):
            piece = jax.device_get(cut_world(plans, np.random.default_rng([7, index])))
            grids = {"occ_grid": piece.cells >= WALL, "semantic_grid": piece.cells == CLUTTER}
            with files.replacing(folder / f"{index}.npz") as scratch:
                np.savez_compressed(scratch, resolution=CELL_M, **grids)
            rows.append(
                dict(zip(REQUIRED, (f"{index}.npz", *piece.start, *piece.goal), strict=True))
            )
        files.write_csv(listing, rows, REQUIRED)
    return listing


def shipped(data: Path, folder: Path) -> Table:
    episodes = data / "buildings" / "episodes.csv"
    return planners.cost_table({"building": "building"}, "building", episodes, folder / "buildings")


PARTS: dict[str, Callable[[Path, Path], Table]] = {
    part.__name__: part for part in (ablations, shipped)
}


def main(_: Sequence[str]) -> None:
    tables.print_parts(PARTS)


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "The folder of other people's maps.", required=True)
    flags.DEFINE_list("parts", "ablations,shipped", "What to measure.")
    app.run(main)
