"""What bounds `floors`: its error after training on a quarter, a half and all of the buildings.

python -m launch.floors_scaling --data=DATA

Each share gets as many trips, so that only the buildings differ. The last row has twice the trips.
One member of the ensemble is trained, with three seeds, and scored on the validation floors.
"""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import msgspec
import numpy as np
from absl import app, flags

from launch import floor_episodes, tables
from presca_jax.navigation import load_checkpoint, read_map
from presca_jax.navigation.estimators.map_network import MapNetworkConfig, new_estimator
from presca_jax.navigation.maps.floors import list_floors
from presca_jax.navigation.training import store
from presca_jax.navigation.training.floors import objective, recipe
from presca_jax.navigation.training.floors.experience import Moment
from presca_jax.runs.api import read_extended

_TRIPS, _VALIDATION_TRIPS, _STEPS, _SEEDS = 800, 160, 2000, 3


def _by_building(data: Path) -> tuple[list[list[Path]], list[Path]]:
    """The training floors, in a fixed random order of buildings; and the validation floors."""
    settings = read_extended(floor_episodes.RECIPE)
    with (data / "floors" / "train" / "index.csv").open() as file:
        named = {row["map"]: row["building"] for row in csv.DictReader(file)}
    buildings, aside = dict[str, list[Path]](), list[Path]()
    for path in (path for name in settings["folders"] for path in list_floors(data / name)):
        is_aside = any(map(path.match, settings["exclude"]))
        name = named.get(path.name, path.name.partition("-")[0])
        (aside if is_aside else buildings.setdefault(name, [])).append(path)
    order = np.random.default_rng(0).permutation(sorted(buildings))
    return [buildings[name] for name in order], aside


def curve(data: Path, folder: Path) -> list[dict[str, Any]]:
    (buildings, aside), robot = _by_building(data), load_checkpoint("floors").robot

    def gathered(paths: Sequence[Path], trips: int, series: int) -> Moment:
        floors = [read_map(path).simulated for path in paths]
        return recipe.gather(floors, trips, (0, series), robot, recipe.Gathering(), None, folder)

    validation = gathered(aside, _VALIDATION_TRIPS, 0)
    quarter = len(buildings) // 4
    first, second, rest = (
        [path for paths in some for path in paths]
        for some in (
            buildings[:quarter],
            buildings[quarter : 2 * quarter],
            buildings[2 * quarter :],
        )
    )
    each = _TRIPS // 4
    a1, a2, a3, a4 = (gathered(first, each, series) for series in range(1, 5))
    b1, b2 = (gathered(second, each, series) for series in (5, 6))
    c1, c2 = (gathered(rest, 2 * each, series) for series in (7, 8))
    shares = {
        (quarter, _TRIPS): [a1, a2, a3, a4],
        (2 * quarter, _TRIPS): [a1, a2, b1, b2],
        (len(buildings), _TRIPS): [a1, b1, c1],
        (len(buildings), 2 * _TRIPS): [a1, a2, b1, b2, c1, c2],
    }
    rows = []
    for (count, trips), parts in shares.items():
        own = folder / f"{count}-{trips}"
        scores = [_trained(store.concatenate(parts), validation, n, own) for n in range(_SEEDS)]
        spans = {
            name: sorted(each[f"validation_{name}"] for each in scores)
            for name in ("supervised", "wasted_m")
        }
        told = {k: f"{np.mean(v):.3f} ({v[0]:.3f} to {v[-1]:.3f})" for k, v in spans.items()}
        rows.append({"Buildings": count, "Trips": trips} | told)
    return rows


def _trained(data: Moment, validation: Moment, seed: int, folder: Path) -> dict[str, float]:
    network, robot = MapNetworkConfig(members=1), load_checkpoint("floors").robot
    schedule = recipe.Schedule(trips=(1,), steps=(_STEPS,), learning_rate=3e-3)
    schedule = msgspec.structs.replace(schedule, checkpoint_every=_STEPS)
    plan = recipe.Plan(seed, network, robot, schedule, recipe.Gathering(), objective.Losses(), 0)
    start = new_estimator(network, jax.random.key(seed))
    return recipe.run_round(start, data, validation, range(_STEPS), plan, folder / str(seed)).curve[
        -1
    ]


def main(_: Sequence[str]) -> None:
    tables.print_parts({"curve": curve}, "floors_scaling")


if __name__ == "__main__":
    flags.DEFINE_string("data", None, "The folder of other people's maps.", required=True)
    flags.DEFINE_list("parts", "curve", "What to measure.")
    app.run(main)
