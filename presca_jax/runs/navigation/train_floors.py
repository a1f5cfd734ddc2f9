"""`presca train` for the network that reads only the map: from scratch, or on from `floors`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import jax
import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes.episode import RobotConfig
from presca_jax.navigation.episodes.scores import saving, saving_interval
from presca_jax.navigation.episodes.windows import run_episode
from presca_jax.navigation.learning import checkpoint
from presca_jax.navigation.learning.floors import training_run
from presca_jax.navigation.learning.floors.dataset import Gathering
from presca_jax.navigation.learning.floors.network import (
    MapEstimator,
    MapNetworkConfig,
    new_estimator,
)
from presca_jax.navigation.learning.floors.training import Losses
from presca_jax.navigation.maps import holdout
from presca_jax.navigation.maps.floors import list_floors, read_floors
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CELL_M, WALL
from presca_jax.nn.cores import on_all_cores
from presca_jax.progress import progress
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.navigation.task import images_of
from presca_jax.runs.workdir import Job, Result

_BORDER_CELLS = 32


class TrainFloorsConfig(ComputeConfig, frozen=True, kw_only=True):
    estimator: Literal["map"] = "map"
    world: str  # a folder of maps
    checkpoint: str | None = None  # to start from
    resolution: Annotated[float, msgspec.Meta(gt=0)] | None = None
    folders: tuple[str, ...] = (".",)  # those inside `world` that are read
    exclude: tuple[str, ...] = ()  # patterns for the maps to set aside; by default, 30% is
    check_trips: Annotated[int, msgspec.Meta(ge=2, le=10_000)] = 60  # on what is set aside
    experience: str | None = None  # where runs share their data; by default, inside the workdir
    robot: RobotConfig = RobotConfig(laser_range_m=12.0, decide_every=5)
    network: MapNetworkConfig = MapNetworkConfig()  # a checkpoint brings its own
    schedule: training_run.Schedule = training_run.Schedule()
    gathering: Gathering = Gathering()
    losses: Losses = Losses()

    def plan(self, workdir: Path) -> training_run.Plan:
        shards = Path(self.experience) if self.experience else workdir / "experience"
        settings = self.robot, self.schedule, self.gathering, self.losses
        return training_run.Plan(self.seed, *settings, shards)

    def paths(self) -> list[Path]:
        if not Path(self.world).is_dir():
            raise PrescaError(f"--world must be a folder of maps here, and {self.world} is none.")
        return [path for name in self.folders for path in list_floors(Path(self.world, name))]


def train(config: TrainFloorsConfig, workdir: Path) -> Result:
    start = _start(config)
    floors, aside, kind = read_split(config)
    first = start or new_estimator(config.network, jax.random.key(config.seed))
    plan = config.plan(workdir)
    trained, figures = training_run.train(first, start is not None, floors, aside, plan, workdir)
    checkpoint.save_checkpoint(workdir, checkpoint.Checkpoint(trained, config.robot))
    check = _check(trained, start, aside, config) | {"set_aside": kind, "count": len(aside)}
    parameters = sum(leaf.size for leaf in jax.tree.leaves(trained.params))
    return figures | {"parameters": parameters, "started_from": config.checkpoint, "check": check}


def read_split(config: TrainFloorsConfig) -> tuple[list[np.ndarray], list[np.ndarray], str]:
    """The floors to train on, those set aside, and whether these are `maps` or `regions`."""
    paths = config.paths()
    floors = read_floors(paths, config.resolution)
    holdout.check_enough(floors, config.robot.radius_m, config.world)
    if not config.exclude:
        return holdout.split(floors, np.random.default_rng(config.seed))
    parts: dict[bool, list[np.ndarray]] = {False: [], True: []}
    for path, floor in zip(paths, floors, strict=True):
        parts[any(map(path.match, config.exclude))].append(floor)
    if not all(parts.values()):
        raise PrescaError(f"exclude must match some of the maps in {config.world}, and not all.")
    return parts[False], parts[True], "maps"


def _start(config: TrainFloorsConfig) -> MapEstimator | None:
    start = checkpoint.load_checkpoint(config.checkpoint).estimator if config.checkpoint else None
    if start is None or isinstance(start, MapEstimator):
        return start
    raise PrescaError(
        f"Training can start from `floors`, or from a run that began there, but not from "
        f"{config.checkpoint}. Give --checkpoint=floors, or leave it out."
    )


def _check(
    trained: MapEstimator,
    start: MapEstimator | None,
    aside: list[np.ndarray],
    config: TrainFloorsConfig,
) -> dict[str, Any]:
    """Trips where it never trained, beside its starting point or else the optimistic planner."""
    grids = [
        GridMap(
            "what was set aside",
            np.pad(floor, _BORDER_CELLS, constant_values=WALL),
            radius_m=config.robot.radius_m,
        )
        for floor in aside
    ]
    drivers = {"trained": trained, **({"before": start} if start else {}), "optimistic": None}

    def costs_m(number: int) -> list[float]:
        grid = grids[number % len(grids)]
        world = grid.world(*grid.sample_crossing(np.random.default_rng([config.seed, number])))
        ends = (
            run_episode(world, one, planner="learned" if one else "optimistic", robot=config.robot)
            for one in drivers.values()
        )
        return [float(end.cost) * CELL_M for end in ends]

    with progress("Checking", config.check_trips) as advance:
        rows = [(row, advance(1))[0] for row in on_all_cores(costs_m, range(config.check_trips))]
    cost, baseline, *_ = columns = np.array(rows).T
    low, high = saving_interval(cost, baseline, config.seed) or (0.0, 0.0)
    return {
        "trips": config.check_trips,
        "mean_cost_m": dict(zip(drivers, columns.mean(axis=1).tolist(), strict=True)),
        "saving": float(saving(cost, baseline)),
        "saving_interval": [low, high],
        "verdict": "helped" if low > 0 else "hurt" if high < 0 else "unclear",
    }


def summarise(result: Result) -> str:
    check, start = result["check"], result["started_from"]
    costs, other = check["mean_cost_m"], start or "the optimistic planner"
    rivals = f"{costs['before']:.1f} m for {start} and " if start else ""
    verdict = {
        "helped": "Training helped.",
        "hurt": f"Training did harm: use {other}.",
        "unclear": f"Training made no clear difference, so {other} will do as well.",
    }
    return (
        f"Trained for {result['steps']:,} steps on {result['comparisons']:,} decisions from "
        f"{result['episodes']:,} trips.\nIn {check['trips']} trips on the {check['set_aside']} "
        f"that it set aside, it costs {costs['trained']:.1f} m, against {rivals}"
        f"{costs['optimistic']:.1f} m for the optimistic planner.\n"
        + "That saves {:.1%} ({:.1%} to {:.1%}) ".format(check["saving"], *check["saving_interval"])
        + f"over {other}. {verdict[check['verdict']]}"
    )


def _inputs(config: TrainFloorsConfig) -> dict[str, str | Path | None]:
    start = checkpoint.locate(config.checkpoint) if config.checkpoint else None
    folders = {f"world/{name}": Path(config.world, name) for name in config.folders}
    return {"checkpoint": start, **folders}


JOB = Job(
    "train",
    TrainFloorsConfig,
    train,
    summarise,
    _inputs,
    referenced=lambda config: images_of(config.world),
)
