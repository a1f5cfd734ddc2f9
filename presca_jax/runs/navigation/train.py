"""`presca train`: collect data, then train the subgoal network by explaining."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Annotated

import jax
import msgspec

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes.episode import RobotConfig
from presca_jax.navigation.learning import checkpoint, training
from presca_jax.navigation.learning.dataset import GENERATED, DataConfig
from presca_jax.navigation.learning.loops import train_alone, train_vmapped
from presca_jax.navigation.learning.network import NetworkConfig
from presca_jax.navigation.learning.training_run import TrainingRun, TrainingSettings
from presca_jax.nn.devices import Devices
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.navigation.task import images_of
from presca_jax.runs.workdir import Batching, Job, Result


class TrainConfig(ComputeConfig, frozen=True, kw_only=True):
    world: str = "maze"  # or office, or a folder of maps
    resolution: Annotated[float, msgspec.Meta(gt=0)] | None = None
    properties: training.PropertyCount = 4
    checkpoint_every: Annotated[int, msgspec.Meta(ge=1)] = 250
    robot: RobotConfig = RobotConfig()
    data: DataConfig = DataConfig()
    network: NetworkConfig = NetworkConfig()
    recipe: training.Recipe = training.Recipe()

    def start(self, workdir: Path) -> TrainingRun:
        settings = TrainingSettings._make(getattr(self, name) for name in TrainingSettings._fields)
        return TrainingRun(settings, workdir)


def train(config: TrainConfig, workdir: Path) -> Result:
    devices = Devices(config.recipe.batch, "recipe.batch")
    return train_alone(config.start(workdir), devices)


def train_together(
    configs: Sequence[TrainConfig], workdirs: Sequence[Path]
) -> list[Result | PrescaError]:
    return train_vmapped(list(map(TrainConfig.start, configs, workdirs)))


def _shape(config: TrainConfig) -> Hashable:
    sizes = (config.world, config.data.episodes, config.data.offices, config.accelerator)
    return *sizes, config.network, config.properties, jax.tree.structure(config.recipe)


def summarise(result: Result) -> str:
    final = result["final"]
    held_out = final.get("validation_agreement")
    return (
        f"Trained for {result['steps']:,} steps on {result['comparisons']:,} comparisons from "
        f"{result['episodes']:,} episodes, through {result['properties']} properties.\n"
        f"At the end: loss {final['loss']:.3f}; the oracle's choice is preferred in "
        f"{final['agreement']:.1%} of comparisons"
        + ("." if held_out is None else f", and in {held_out:.1%} of held-out ones.")
    )


def _inputs(config: TrainConfig) -> dict[str, str | Path | None]:
    return {
        "world": None if config.world in GENERATED else config.world,
        "data.driver": checkpoint.locate(config.data.driver) if config.data.driver else None,
    }


_BATCHING = Batching(_shape, train_together)
JOB = Job(
    "train",
    TrainConfig,
    train,
    summarise,
    _inputs,
    batching=_BATCHING,
    is_joint=True,
    referenced=lambda config: {} if config.world in GENERATED else images_of(config.world),
)
