"""`presca train`: the config of each recipe, around the one trainer."""

from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import jax
import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes.episode import RobotConfig
from presca_jax.navigation.estimators import checkpoint
from presca_jax.navigation.estimators.map_network import MapEstimator, MapNetworkConfig
from presca_jax.navigation.estimators.panorama_network import NetworkConfig
from presca_jax.navigation.maps import holdout
from presca_jax.navigation.maps.floors import list_floors, read_floors
from presca_jax.navigation.training import trainer
from presca_jax.navigation.training.floors import recipe as floors_recipe
from presca_jax.navigation.training.floors.objective import Losses
from presca_jax.navigation.training.floors.recipe import Gathering, Schedule
from presca_jax.navigation.training.panorama import recipe as panorama_recipe
from presca_jax.navigation.training.panorama.objective import PropertyCount, Recipe
from presca_jax.navigation.training.panorama.recipe import GENERATED, DataConfig
from presca_jax.navigation.training.run import TrainingRun
from presca_jax.nn.devices import Devices
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.navigation.task import images_of
from presca_jax.runs.workdir import Batching, Job, Result


class TrainConfig(ComputeConfig, frozen=True, kw_only=True):
    """For the network that reads a panorama."""

    world: str = "maze"  # or office, or a folder of maps
    resolution: Annotated[float, msgspec.Meta(gt=0)] | None = None
    properties: PropertyCount = 4
    checkpoint_every: Annotated[int, msgspec.Meta(ge=1)] = 250
    robot: RobotConfig = RobotConfig()
    data: DataConfig = DataConfig()
    network: NetworkConfig = NetworkConfig()
    recipe: Recipe = Recipe()

    def start(self, workdir: Path) -> TrainingRun:
        plan = _part_of(self, panorama_recipe.Plan)
        return TrainingRun(panorama_recipe.prepare(plan, workdir), workdir)

    def inputs(self) -> dict[str, str | Path | None]:
        return {
            "world": None if self.world in GENERATED else self.world,
            "data.driver": checkpoint.locate(self.data.driver) if self.data.driver else None,
        }


class TrainFloorsConfig(ComputeConfig, frozen=True, kw_only=True):
    """For the network that reads only the map: from scratch, or on from `floors`."""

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
    schedule: Schedule = Schedule()
    gathering: Gathering = Gathering()
    losses: Losses = Losses()

    def inputs(self) -> dict[str, str | Path | None]:
        start = checkpoint.locate(self.checkpoint) if self.checkpoint else None
        folders = {f"world/{name}": Path(self.world, name) for name in self.folders}
        return {"checkpoint": start, **folders}


def _part_of(config: ComputeConfig, plan: Any) -> Any:
    return plan._make(getattr(config, name) for name in plan._fields)


def _starting_estimator(name: str) -> MapEstimator:
    if isinstance(start := checkpoint.load_checkpoint(name).estimator, MapEstimator):
        return start
    raise PrescaError(
        f"Training can start from `floors`, or from a run that began there, but not from {name}. "
        "Give --checkpoint=floors, or leave it out."
    )


def train(config: TrainConfig, workdir: Path) -> Result:
    devices = Devices(config.recipe.batch, "recipe.batch")
    trainer.train_alone(run := config.start(workdir), devices)
    return run.finish()


def train_together(
    configs: Sequence[TrainConfig], workdirs: Sequence[Path]
) -> list[Result | PrescaError]:
    return trainer.train_vmapped(list(map(TrainConfig.start, configs, workdirs)))


def train_floors(config: TrainFloorsConfig, workdir: Path) -> Result:
    start = _starting_estimator(config.checkpoint) if config.checkpoint else None
    floors, aside, kind = _read_split(config)
    shards = Path(config.experience) if config.experience else workdir / "experience"
    plan = _part_of(config, floors_recipe.Plan)
    result = floors_recipe.train(start, floors, aside, plan, shards, workdir)
    result["check"] |= {"set_aside": kind, "count": len(aside)}
    return result | {"started_from": config.checkpoint}


def _read_split(config: TrainFloorsConfig) -> tuple[list[np.ndarray], list[np.ndarray], str]:
    """The floors to train on, those set aside, and whether these are `maps` or `regions`."""
    if not Path(config.world).is_dir():
        raise PrescaError(f"--world must be a folder of maps here, and {config.world} is none.")
    paths = [path for name in config.folders for path in list_floors(Path(config.world, name))]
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


def _shape(config: TrainConfig) -> Hashable:
    sizes = (config.world, config.data.episodes, config.data.offices, config.accelerator)
    return *sizes, config.network, config.properties, jax.tree.structure(config.recipe)


def summarise(result: Result) -> str:
    return _summarise_floors(result) if "check" in result else _summarise_panorama(result)


def _summarise_panorama(result: Result) -> str:
    final = result["final"]
    held_out = final.get("validation_agreement")
    return (
        f"Trained for {result['steps']:,} steps on {result['comparisons']:,} comparisons from "
        f"{result['episodes']:,} episodes, through {result['properties']} properties.\n"
        f"At the end: loss {final['loss']:.3f}; the oracle's choice is preferred in "
        f"{final['agreement']:.1%} of comparisons"
        + ("." if held_out is None else f", and in {held_out:.1%} of held-out ones.")
    )


def _summarise_floors(result: Result) -> str:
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


def _images(config: TrainConfig | TrainFloorsConfig) -> Mapping[str, str | Path | None]:
    return {} if config.world in GENERATED else images_of(config.world)


_BATCHING = Batching(_shape, train_together)
JOB = Job(
    "train",
    TrainConfig,
    train,
    summarise,
    TrainConfig.inputs,
    batching=_BATCHING,
    is_joint=True,
    referenced=_images,
)
FLOORS_JOB = Job(
    "train",
    TrainFloorsConfig,
    train_floors,
    summarise,
    TrainFloorsConfig.inputs,
    referenced=_images,
)
