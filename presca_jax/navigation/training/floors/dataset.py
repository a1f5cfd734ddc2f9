"""Gathers moments from varied copies of floors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import jax
import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes.episode import MAX_STEPS, LaserRange, Radius, RobotConfig
from presca_jax.navigation.maps import variations
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.layouts import LAYOUTS
from presca_jax.navigation.maps.world import RADIUS_M, WALL, World
from presca_jax.navigation.planning.decision import PlannerName
from presca_jax.navigation.planning.estimator import Estimator
from presca_jax.navigation.training import store
from presca_jax.navigation.training.floors.experience import Moment, collect
from presca_jax.storage import files

SHARD = files.Format("map experience")
TRIPS_A_COPY, _COPIES_A_SHARD = 2, 10
_DECIDE_EVERY = 10  # half as often as the robot will, which halves the cost of gathering
_LEAST_REACHED, _TRIES = 0.35, 30
_PLAIN_DRIVERS: tuple[PlannerName, ...] = ("weighted", "optimistic")


class Gathering(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where and with which robots experience is gathered."""

    generated: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0  # the share of generated layouts
    outdoors: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0  # the share with a free outdoors
    # Half of the runs use these laser ranges and radii in place of the robot's own.
    robots: tuple[tuple[LaserRange, Radius], ...] = ()
    every_m: Annotated[float, msgspec.Meta(ge=0)] = 3.0  # between recorded decisions
    max_steps: Annotated[int, msgspec.Meta(ge=1, le=MAX_STEPS)] = 600  # of one run


def gather(
    floors: Sequence[np.ndarray],
    trips: int,
    seed: Sequence[int],
    robot: RobotConfig,
    settings: Gathering,
    driver: Estimator | None,
    folder: Path,
) -> Moment:
    """Without a `driver`, the weighted and the optimistic planner take turns."""
    weights = [files.digest_array(leaf) for leaf in jax.tree.leaves(driver)]
    contents = [files.digest_array(floor) for floor in floors]
    common = msgspec.json.encode([seed, robot, settings, weights, contents])

    def run(copy: int) -> list[Moment]:
        random = np.random.default_rng([*seed, copy])
        own = _draw_robot(robot, settings, random)
        grid = _draw_floor(floors, settings, own.radius_m, random)
        rows = []
        for turn in range(TRIPS_A_COPY):
            world = on_its_canvas(grid, *grid.sample_crossing(random))
            drives = driver or _PLAIN_DRIVERS[turn % len(_PLAIN_DRIVERS)]
            rows += collect(world, own, drives, settings.every_m, settings.max_steps)
        return rows

    source = store.Source(
        tasks=-(-trips // TRIPS_A_COPY),
        collect=lambda copies: ((copy, run(copy)) for copy in copies),
        identity=lambda copies: common + repr(copies).encode(),
        tasks_per_shard=_COPIES_A_SHARD,
        trips_per_task=TRIPS_A_COPY,
    )
    if not (found := store.gather(source, Moment, SHARD, folder)):
        raise PrescaError(
            "The robot never had a choice to make on these maps. Training needs rooms or obstacles "
            "that hide part of the way."
        )
    return found


def on_its_canvas(grid: GridMap, start: tuple[int, int], goal: tuple[int, int]) -> World:
    ends = (np.array(cell, np.int32) for cell in (grid.cells.shape, start, goal))
    return World(grid.cells, *ends)  # type: ignore[arg-type]


def _draw_robot(
    robot: RobotConfig, settings: Gathering, random: np.random.Generator
) -> RobotConfig:
    robot = msgspec.structs.replace(robot, decide_every=_DECIDE_EVERY)
    if not settings.robots or random.random() < 0.5:
        return robot
    range_m, radius_m = settings.robots[random.integers(len(settings.robots))]
    return msgspec.structs.replace(robot, laser_range_m=range_m, radius_m=radius_m)


def _draw_floor(
    floors: Sequence[np.ndarray], settings: Gathering, radius_m: float, random: np.random.Generator
) -> GridMap:
    """A varied copy whose doors are not so narrow that the robot is shut out of most of it."""
    for _ in range(_TRIES):
        if random.random() < settings.generated:
            floor = list(LAYOUTS.values())[random.integers(len(LAYOUTS))](random)
        else:
            floor = floors[int(random.integers(len(floors)))]
        outdoors = random.random() < settings.outdoors
        cells = variations.vary(floor, random, 0.8 * radius_m / RADIUS_M, outdoors)
        grid = GridMap("a varied floor", cells, radius_m=radius_m)
        largest = np.bincount(grid.regions.ravel(), minlength=2)[1:].max()
        if largest > max(1, _LEAST_REACHED * np.count_nonzero(cells < WALL)):
            return grid
    raise PrescaError(
        f"A robot of radius {radius_m:g} m can reach too little of these maps. Check them with "
        "`presca map`."
    )
