"""`presca train`: collect data, then train the subgoal network by explaining."""

import functools
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation import checkpoint, training
from presca_jax.nn.accelerator import REPEATABLE, check_fits
from presca_jax.nn.devices import Devices
from presca_jax.runs.navigation.dataset import GENERATED
from presca_jax.runs.navigation.trainee import TrainConfig, Trainee
from presca_jax.runs.progress import progress
from presca_jax.runs.workdir import Batching, Job, Result


def train(config: TrainConfig, workdir: Path) -> Result:
    """Each device takes a share of every batch."""
    devices, run = Devices(config.recipe.batch, "recipe.batch"), Trainee(config, workdir)
    learner, maps, recipe = devices.copy((run.learner, run.data.maps, config.recipe))
    step = _alone(devices.whole)
    shape = config.network, config.properties
    check_fits(
        lambda: step.lower(
            learner, devices.split(run.next_batch()), maps, recipe, *shape
        ).compile(),
        "recipe.batch",
        config.recipe.batch,
    )
    with progress("Training", config.recipe.steps) as advance:
        advance(run.step)
        while not run.is_done:
            batch = devices.split(run.next_batch())
            learner, metrics = step(learner, batch, maps, recipe, *shape)
            run.record(functools.partial(_row, metrics, ()), functools.partial(_row, learner, ()))
            advance(1)
    return run.finish()


def train_together(
    configs: Sequence[TrainConfig], workdirs: Sequence[Path]
) -> list[Result | PrescaError]:
    """Runs of one shape, vmapped. Each device takes a share of the runs."""
    runs = list(map(Trainee, configs, workdirs))
    devices, first = Devices(len(runs), "The number of runs"), configs[0]

    def stacked(trees: Sequence[Any]) -> Any:
        return devices.split(jax.tree.map(lambda *leaves: np.stack(leaves), *trees))

    learner, maps, recipe = stacked([(r.learner, r.data.maps, r.config.recipe) for r in runs])
    stopped: dict[int, PrescaError] = {}
    while going := [n for n, run in enumerate(runs) if not run.is_done and n not in stopped]:
        batch = stacked([run.next_batch() for run in runs])
        learner, metrics = _together(learner, batch, maps, recipe, first.network, first.properties)
        for n in going:
            try:
                runs[n].record(*(functools.partial(_row, tree, n) for tree in (metrics, learner)))
            except PrescaError as error:
                stopped[n] = error
    return [stopped.get(n) or run.finish() for n, run in enumerate(runs)]


@functools.cache
def _alone(sharding: Any) -> Any:
    return jax.jit(
        training.train_step,
        static_argnums=(4, 5),
        out_shardings=sharding,
        compiler_options=REPEATABLE,
    )


@functools.partial(jax.jit, static_argnums=(4, 5), compiler_options=REPEATABLE)
def _together(learner: Any, batch: Any, maps: Any, recipe: Any, *shape: Any) -> Any:
    return jax.vmap(lambda *run: training.train_step(*run, *shape))(learner, batch, maps, recipe)


def _row(tree: Any, row: Any) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[row], tree)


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
JOB = Job("train", TrainConfig, train, summarise, _inputs, batching=_BATCHING, is_joint=True)
