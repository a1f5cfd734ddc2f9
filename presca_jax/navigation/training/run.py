"""One resumable training run on the host: what a recipe gives it, its curve and its checkpoints."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from presca_jax.errors import PrescaError
from presca_jax.navigation.estimators import checkpoint
from presca_jax.nn import processes
from presca_jax.storage import checkpoints, files

Metrics = dict[str, Float[Array, ""]]


class Objective(Protocol):
    """A recipe's part of the compiled step. It is a pytree."""

    def loss(
        self, params: Any, estimator: Any, batch: Any, step: Int[Array, ""]
    ) -> tuple[Float[Array, ""], tuple[Any, Metrics]]:
        """Differentiated by `params`. The estimator comes back with any new batch statistics."""

    def optimiser(self, step: Int[Array, ""]) -> optax.GradientTransformation: ...


class Round(NamedTuple):
    """All that a recipe gives the trainer: steps on one set of data, with a fresh optimiser."""

    start: checkpoint.Checkpoint
    objective: Objective
    steps: range  # a later round counts on from the one before
    batch: Callable[[int], Any]  # of a step. It depends on nothing else, so that a run can resume
    validate: Callable[[Any], Iterable[Metrics]]  # an estimator's scores on each held-out batch
    figures: dict[str, Any]  # the recipe's own keys of the result
    checkpoint_every: int
    point_every: int  # steps between points of the curve. Each checkpoint has a point too
    section: str  # the table of the config that holds `batch` and `learning_rate`, for messages


class RunState(NamedTuple):
    estimator: Any
    opt_state: Any
    step: Any


class TrainingRun:
    def __init__(self, round_: Round, workdir: Path, curve: Sequence[dict[str, Any]] = ()) -> None:
        """Resumes from the states in `workdir`. `curve` is that of the earlier rounds."""
        self.round, self.workdir, self.curve = round_, workdir, list(curve)
        self.step, estimator = round_.steps.start, round_.start.estimator
        step: Any = np.int32(self.step)
        opt_state = jax.jit(round_.objective.optimiser(step).init)(estimator.params)
        self.state = RunState(estimator, opt_state, step)
        self._resume()
        self._pending: list[Callable[[], Metrics]] = []
        self._plotted = len(self.curve)

    @property
    def is_done(self) -> bool:
        return self.step >= self.round.steps.stop

    def next_batch(self) -> Any:
        return self.round.batch(self.step)

    def record(self, metrics: Callable[[], Metrics], state: Callable[[], RunState]) -> None:
        """Counts a step. Its outcome stays on the devices until a point of the curve is due."""
        self.step += 1
        self._pending.append(metrics)
        is_saved = self.step % self.round.checkpoint_every == 0 or self.is_done
        if not is_saved and self.step % self.round.point_every:
            return
        point, reached = _means(each() for each in self._pending), state()
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((point, reached))):
            raise PrescaError(
                f"The loss turned NaN or infinite by step {self.step}, so training stopped. The "
                f"last good checkpoint, {checkpoint.training_states(self.workdir)[-1]}, is kept. "
                f"Lower {self.round.section}.learning_rate and train in a new --workdir."
            )
        self.state, self._pending = reached, []
        held_out = _means(self.round.validate(reached.estimator)) if is_saved else {}
        self.curve.append({"step": self.step, **point, **held_out})
        if is_saved:
            if processes.is_leader():
                self._plot()
            self._save()

    def finish(self, estimator: Any = None) -> dict[str, Any]:
        """Makes the workdir a checkpoint of `estimator`, or else of the last step's."""
        trained = self.round.start._replace(estimator=estimator or self.state.estimator)
        if processes.is_leader():
            checkpoint.save_checkpoint(self.workdir, trained)
        return self.round.figures | {
            "steps": self.step,
            "parameters": sum(leaf.size for leaf in jax.tree.leaves(trained.estimator.params)),
            "final": self.curve[-1],
            "curve": self.curve,
        }

    def _plot(self) -> None:
        from tensorboardX import SummaryWriter

        points, self._plotted = self.curve[self._plotted :], len(self.curve)
        folder, first = str(self.workdir / "tensorboard"), points[0]["step"]
        with (
            files.writing(Path(folder)),
            SummaryWriter(folder, purge_step=first, filename_suffix=f".{first:09d}") as board,
        ):
            for point in points:
                for name in point.keys() - {"step"}:
                    board.add_scalar(f"train/{name}", point[name], point["step"])

    def _resume(self) -> None:
        """Goes on from the round's latest state that is whole, if it has one."""
        if not checkpoint.training_states(self.workdir):
            checkpoints.wait_for_all()
            self._save()
        states = checkpoint.saved_steps(self.workdir)
        if not checkpoint.latest_whole(list(states.values())):
            raise PrescaError(
                f"Every training state in {self.workdir / 'checkpoints'} is damaged. Restore one "
                "from a copy, or move that folder away to train from the start on the data already "
                "gathered."
            )
        own = [path for step, path in states.items() if step - 1 in self.round.steps]
        if latest := checkpoint.latest_whole(own):
            about = checkpoints.read_description(latest, checkpoint.TRAINING)
            tree = checkpoints.load_tree(latest, checkpoint.TRAINING, self._tree())
            self.step, self.curve, opt_state = about["step"], about["curve"], tree.pop("opt_state")
            estimator = dataclasses.replace(self.state.estimator, **tree)
            self.state = RunState(estimator, opt_state, np.int32(self.step))
        later = [path for step, path in states.items() if step > self.step]
        damaged = [path for path in later if not checkpoints.is_whole(path, checkpoint.TRAINING)]
        checkpoints.wait_for_all()
        if processes.is_leader():
            checkpoint.set_aside(damaged)
        checkpoints.wait_for_all()

    def _tree(self) -> dict[str, Any]:
        return checkpoint.weights_of(self.state.estimator) | {"opt_state": self.state.opt_state}

    def _save(self) -> None:
        about = checkpoint.describe(self.state.estimator, self.round.start.robot)
        about |= {"step": self.step, "curve": self.curve}
        path = checkpoint.state_path(self.workdir, self.step)
        checkpoints.save_tree(path, checkpoint.TRAINING, self._tree(), about)


def _means(metrics: Iterable[Metrics]) -> dict[str, float]:
    rows = jax.device_get(list(metrics))
    return jax.tree.map(lambda *values: float(np.mean(values)), *rows) if rows else {}
