"""The trainer: one step of descent, and its loops for one run or for many runs vmapped."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import optax

from presca_jax.errors import PrescaError
from presca_jax.navigation.training.run import Metrics, Objective, RunState, TrainingRun
from presca_jax.navigation.training.store import stack
from presca_jax.nn.accelerator import REPEATABLE, check_fits
from presca_jax.nn.devices import Devices
from presca_jax.progress import progress


def train_step(state: RunState, batch: Any, objective: Objective) -> tuple[RunState, Metrics]:
    params = state.estimator.params
    gradient, (estimator, metrics) = jax.grad(objective.loss, has_aux=True)(
        params, state.estimator, batch, state.step
    )
    change, opt_state = objective.optimiser(state.step).update(gradient, state.opt_state, params)
    estimator = estimator.with_params(optax.apply_updates(params, change))
    return RunState(estimator, opt_state, state.step + 1), metrics


def train_alone(run: TrainingRun, devices: Devices) -> None:
    """Each device takes a share of every batch."""
    state, objective = devices.copy((run.state, run.round.objective))
    step, first = _alone(devices.whole), run.next_batch()
    check_fits(
        lambda: step.lower(state, devices.split(first), objective).compile(),
        f"{run.round.section}.batch",
        len(jax.tree.leaves(first)[0]),
    )
    with progress("Training", len(run.round.steps)) as advance:
        advance(run.step - run.round.steps.start)
        while not run.is_done:
            state, metrics = step(state, devices.split(run.next_batch()), objective)
            run.record(*(functools.partial(_row, tree, ()) for tree in (metrics, state)))
            advance(1)


def train_vmapped(runs: Sequence[TrainingRun]) -> list[dict[str, Any] | PrescaError]:
    """Runs of one shape, vmapped and finished. Each device takes a share of the runs."""
    devices = Devices(len(runs), "The number of runs")
    state, objectives = devices.split(stack([(run.state, run.round.objective) for run in runs]))
    stopped: dict[int, PrescaError] = {}
    while going := [n for n, run in enumerate(runs) if not run.is_done and n not in stopped]:
        batch = devices.split(stack([run.next_batch() for run in runs]))
        state, metrics = _together(state, batch, objectives)
        for n in going:
            try:
                runs[n].record(*(functools.partial(_row, tree, n) for tree in (metrics, state)))
            except PrescaError as error:
                stopped[n] = error
    return [stopped.get(n) or run.finish() for n, run in enumerate(runs)]


@functools.cache
def _alone(sharding: Any) -> Any:
    return jax.jit(train_step, out_shardings=sharding, compiler_options=REPEATABLE)


_together = jax.jit(jax.vmap(train_step), compiler_options=REPEATABLE)


def _row(tree: Any, row: Any) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[row], tree)
