"""`presca train`: collect data, then train the subgoal network by explaining."""

import contextlib
import shutil
import time
from pathlib import Path
from typing import Annotated

import jax
import jax.numpy as jnp
import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation import checkpoint, floors, training
from presca_jax.navigation.episode import RobotConfig
from presca_jax.navigation.estimator import Estimator, new_estimator
from presca_jax.navigation.maze import numbered_maze
from presca_jax.navigation.network import NetworkConfig
from presca_jax.navigation.office import numbered_office
from presca_jax.navigation.world import World
from presca_jax.nn.update import Learner
from presca_jax.runs.config import Config
from presca_jax.runs.navigation.dataset import DataConfig, gather
from presca_jax.runs.progress import progress
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import checkpoints

_POINTS_ON_CURVE = 100
_GENERATED = {"maze": numbered_maze, "office": numbered_office}


class TrainConfig(Config, frozen=True, kw_only=True):
    world: str = "maze"  # or office, or a folder of maps
    resolution: Annotated[float, msgspec.Meta(gt=0)] | None = None
    properties: training.PropertyCount = 4
    checkpoint_every: Annotated[int, msgspec.Meta(ge=1)] = 250
    robot: RobotConfig = RobotConfig()
    data: DataConfig = DataConfig()
    network: NetworkConfig = NetworkConfig()
    recipe: training.Recipe = training.Recipe()


def train(config: TrainConfig, workdir: Path) -> Result:
    from tensorboardX import SummaryWriter

    began, recipe = time.perf_counter(), config.recipe
    if recipe.supervised_weight and not (recipe.samples or recipe.supervise_compared):
        raise PrescaError(
            "L_supervised would see no views: set recipe.samples or recipe.supervise_compared."
        )
    worlds = _worlds(config)
    data = gather(worlds, config.data, config.robot, config.network.map_side, workdir)
    cells = jnp.asarray(np.stack([world.cells for world in worlds]))
    goals = jnp.asarray(np.stack([world.goal for world in worlds]))

    learner, done, curve = _restore(config, workdir)
    window = max(recipe.steps // _POINTS_ON_CURVE, 1)
    board = SummaryWriter(str(workdir / "tensorboard"), purge_step=done + 1 if done else None)
    with contextlib.closing(board), progress("Training", recipe.steps) as advance:
        advance(done)
        pending = []
        for step in range(done + 1, recipe.steps + 1):
            learner, metrics = training.train_step(
                learner,
                training.draw_batch(data, recipe, config.seed, step - 1),
                cells,
                goals,
                config=config.network,
                recipe=recipe,
                properties=config.properties,
            )
            pending.append(metrics)
            saving = step % config.checkpoint_every == 0 or step == recipe.steps
            if saving or step % window == 0:
                means = jax.tree.map(lambda *values: float(np.mean(values)), *pending)
                _check_finite((means, learner), step, workdir)
                for name, value in means.items():
                    board.add_scalar(f"train/{name}", value, step)
                curve.append({"step": step, **means})
                advance(len(pending))
                pending = []
            if saving:
                _save(config, workdir, learner, step, curve)

    estimator = Estimator(config.network, learner.params, learner.batch_stats)
    checkpoint.save_checkpoint(workdir, checkpoint.Checkpoint(estimator, config.robot))
    return {
        "properties": config.properties,
        "episodes": len(worlds),
        "comparisons": len(data.target),
        "steps": recipe.steps,
        "parameters": sum(leaf.size for leaf in jax.tree.leaves(learner.params)),
        "seconds_since_resumed" if done else "seconds": time.perf_counter() - began,
        "final": curve[-1],
        "curve": curve,
    }


def _worlds(config: TrainConfig) -> list[World]:
    episodes = range(config.data.episodes)
    if generate := _GENERATED.get(config.world):
        return [generate("training", index, config.seed) for index in episodes]
    randoms = (np.random.default_rng([config.seed, index]) for index in episodes)
    paths = floors.list_floors(Path(config.world), config.data.exclude)
    plans = floors.read_floors(paths, config.resolution)
    return [floors.cut_world(plans, random) for random in randoms]


def _restore(config: TrainConfig, workdir: Path) -> tuple[Learner, int, list[dict[str, float]]]:
    """The latest saved state, with the steps done, which fix the place in the data."""
    fresh = new_estimator(config.network, jax.random.key(config.seed))
    optimiser = training.make_optimiser(config.recipe)
    learner = Learner(fresh.params, fresh.batch_stats, jax.jit(optimiser.init)(fresh.params))
    if not (states := checkpoint.training_states(workdir)):
        _save(config, workdir, learner, 0, [])
        return learner, 0, []
    saved = checkpoints.read_description(states[-1], checkpoint.TRAINING)
    learner = checkpoints.load_tree(states[-1], checkpoint.TRAINING, learner)
    return learner, saved["step"], saved["curve"]


def _save(
    config: TrainConfig, workdir: Path, learner: Learner, step: int, curve: list[dict[str, float]]
) -> None:
    description = checkpoint.describe(config.network, config.robot) | {"step": step, "curve": curve}
    path = workdir / "checkpoints" / f"step-{step:09d}"
    checkpoints.save_tree(path, checkpoint.TRAINING, learner, description)
    for old in checkpoint.training_states(workdir)[:-2]:
        shutil.rmtree(old)


def _check_finite(tree: object, step: int, workdir: Path) -> None:
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree)):
        raise PrescaError(
            f"The loss turned NaN or infinite by step {step}, so training stopped. The last good "
            f"checkpoint, {checkpoint.training_states(workdir)[-1]}, is kept. Lower "
            "recipe.learning_rate and train in a new --workdir."
        )


def summarise(result: Result) -> str:
    final = result["final"]
    return (
        f"Trained for {result['steps']:,} steps on {result['comparisons']:,} comparisons from "
        f"{result['episodes']:,} episodes, through {result['properties']} properties.\n"
        f"At the end: loss {final['loss']:.3f}; the oracle's choice is preferred in "
        f"{final['agreement']:.1%} of comparisons."
    )


def _inputs(config: TrainConfig) -> dict[str, str | Path | None]:
    return {
        "world": None if config.world in _GENERATED else config.world,
        "data.driver": checkpoint.locate(config.data.driver) if config.data.driver else None,
    }


JOB = Job("train", TrainConfig, train, summarise, _inputs)
