"""The training loops: one run over all devices, or many runs vmapped."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.learning import training
from presca_jax.navigation.learning.training_run import TrainingRun
from presca_jax.nn.accelerator import REPEATABLE, check_fits
from presca_jax.nn.devices import Devices
from presca_jax.progress import progress


def train_alone(run: TrainingRun, devices: Devices) -> dict[str, Any]:
    """Each device takes a share of every batch."""
    config = run.config
    state, maps, recipe = devices.copy((run.state, run.data.maps, config.recipe))
    step = _alone(devices.whole)
    shape = config.network, config.properties
    check_fits(
        lambda: step.lower(state, devices.split(run.next_batch()), maps, recipe, *shape).compile(),
        "recipe.batch",
        config.recipe.batch,
    )
    with progress("Training", config.recipe.steps) as advance:
        advance(run.step)
        while not run.is_done:
            batch = devices.split(run.next_batch())
            state, metrics = step(state, batch, maps, recipe, *shape)
            run.record(functools.partial(_row, metrics, ()), functools.partial(_row, state, ()))
            advance(1)
    return run.finish()


def train_vmapped(runs: Sequence[TrainingRun]) -> list[dict[str, Any] | PrescaError]:
    """Runs of one shape, vmapped. Each device takes a share of the runs."""
    devices, first = Devices(len(runs), "The number of runs"), runs[0].config

    def stacked(trees: Sequence[Any]) -> Any:
        return devices.split(jax.tree.map(lambda *leaves: np.stack(leaves), *trees))

    state, maps, recipe = stacked([(r.state, r.data.maps, r.config.recipe) for r in runs])
    stopped: dict[int, PrescaError] = {}
    while going := [n for n, run in enumerate(runs) if not run.is_done and n not in stopped]:
        batch = stacked([run.next_batch() for run in runs])
        state, metrics = _together(state, batch, maps, recipe, first.network, first.properties)
        for n in going:
            try:
                runs[n].record(*(functools.partial(_row, tree, n) for tree in (metrics, state)))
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
def _together(state: Any, batch: Any, maps: Any, recipe: Any, *shape: Any) -> Any:
    return jax.vmap(lambda *run: training.train_step(*run, *shape))(state, batch, maps, recipe)


def _row(tree: Any, row: Any) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[row], tree)
