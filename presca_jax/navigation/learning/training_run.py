"""One training run on the host: its data, its place in them, its curve and its checkpoints."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import jax
import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes.episode import RobotConfig
from presca_jax.navigation.learning import checkpoint, training
from presca_jax.navigation.learning.dataset import DataConfig, draw_worlds, gather
from presca_jax.navigation.learning.network import NetworkConfig, NetworkEstimator, new_estimator
from presca_jax.nn import processes
from presca_jax.nn.update import TrainState
from presca_jax.storage import checkpoints, files

_POINTS_ON_CURVE, _VALIDATED = 100, 256


class TrainingSettings(NamedTuple):
    seed: int
    world: str
    resolution: float | None
    properties: training.PropertyCount
    checkpoint_every: int
    robot: RobotConfig
    data: DataConfig
    network: NetworkConfig
    recipe: training.Recipe


class TrainingRun:
    def __init__(self, config: TrainingSettings, workdir: Path) -> None:
        self.config, self.workdir, recipe = config, workdir, config.recipe
        if recipe.supervised_weight and not (recipe.samples or recipe.supervise_compared):
            raise PrescaError(
                "L_supervised would see no views: set recipe.samples or recipe.supervise_compared."
            )
        data, validation = (
            gather(worlds, config.data, config.robot, config.network.map_side, workdir)
            for worlds in draw_worlds(
                config.world, config.resolution, config.data, config.seed, config.robot.radius_m
            )
        )
        if data is None:
            raise PrescaError(
                "The robot never had a choice to make in these runs. Raise data.episodes."
            )
        self.data, self._validation = data, validation
        self.state, self.step, self._curve = self._restore()
        self._pending: list[Any] = []
        self._plotted = len(self._curve)

    @property
    def is_done(self) -> bool:
        return self.step >= self.config.recipe.steps

    def next_batch(self) -> training.Batch:
        config = self.config
        return training.draw_batch(self.data.comparisons, config.recipe, config.seed, self.step)

    def record(self, metrics: Callable[[], Any], state: Callable[[], TrainState]) -> None:
        """Counts a step. Its outcome stays on the devices until a point of the curve is due."""
        self.step += 1
        self._pending.append(metrics)
        is_saved = self.step % self.config.checkpoint_every == 0 or self.is_done
        if not is_saved and self.step % max(self.config.recipe.steps // _POINTS_ON_CURVE, 1):
            return
        point, self._pending = _means([each() for each in self._pending]), []
        self.state = jax.device_get(state())
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((point, self.state))):
            raise PrescaError(
                f"The loss turned NaN or infinite by step {self.step}, so training stopped. The "
                f"last good checkpoint, {checkpoint.training_states(self.workdir)[-1]}, is kept. "
                "Lower recipe.learning_rate and train in a new --workdir."
            )
        self._curve.append({"step": self.step, **point, **(self._validate() if is_saved else {})})
        if is_saved:
            if processes.is_leader():
                self._plot()
            self._save(self.state, self.step, self._curve)

    def finish(self) -> dict[str, Any]:
        if processes.is_leader():
            robot = checkpoint.Checkpoint(self._estimator(), self.config.robot)
            checkpoint.save_checkpoint(self.workdir, robot)
        return {
            "properties": self.config.properties,
            "episodes": len(self.data.maps.goals),
            "comparisons": len(self.data.comparisons.target),
            "steps": self.step,
            "parameters": sum(leaf.size for leaf in jax.tree.leaves(self.state.params)),
            "final": self._curve[-1],
            "curve": self._curve,
        }

    def _estimator(self) -> NetworkEstimator:
        return NetworkEstimator(self.config.network, self.state.params, self.state.batch_stats)

    def _validate(self) -> dict[str, float]:
        if self._validation is None:
            return {}
        (data, maps), estimator = self._validation, self._estimator()
        recipe = msgspec.structs.replace(self.config.recipe, mirror=False, unpainted=0.0)
        steps = range(-(-min(len(data.target), _VALIDATED) // recipe.batch))
        batches, maps = (
            (training.draw_batch(data, recipe, 0, n) for n in steps),
            jax.device_put(maps),
        )
        return _means([training.validate(estimator, batch, maps, recipe) for batch in batches])

    def _plot(self) -> None:
        from tensorboardX import SummaryWriter

        points, self._plotted = self._curve[self._plotted :], len(self._curve)
        folder, first = str(self.workdir / "tensorboard"), points[0]["step"]
        with (
            files.writing(Path(folder)),
            SummaryWriter(folder, purge_step=first, filename_suffix=f".{first:09d}") as board,
        ):
            for point in points:
                for name in point.keys() - {"step"}:
                    board.add_scalar(f"train/{name}", point[name], point["step"])

    def _restore(self) -> tuple[TrainState, int, list[dict[str, Any]]]:
        """The latest state that is whole. The steps done fix the place in the data."""
        fresh = new_estimator(self.config.network, jax.random.key(self.config.seed))
        optimiser = training.make_optimiser(self.config.recipe)
        state = TrainState(fresh.params, fresh.batch_stats, jax.jit(optimiser.init)(fresh.params))
        if not checkpoint.training_states(self.workdir):
            checkpoints.wait_for_all()
            self._save(state, 0, [])
        states = checkpoint.training_states(self.workdir)
        if not (latest := checkpoint.latest_whole(states)):
            raise PrescaError(
                f"Every training state in {states[0].parent} is damaged. Restore one from a copy, "
                "or move that folder away to train from the start on the data already gathered."
            )
        checkpoints.wait_for_all()
        if processes.is_leader():
            checkpoint.set_aside(states[states.index(latest) + 1 :])
        checkpoints.wait_for_all()
        saved = checkpoints.read_description(latest, checkpoint.TRAINING)
        state = checkpoints.load_tree(latest, checkpoint.TRAINING, state)
        return state, saved["step"], saved["curve"]

    def _save(self, state: TrainState, step: int, curve: list[dict[str, Any]]) -> None:
        about = checkpoint.describe(self.config.network, self.config.robot)
        path = checkpoint.state_path(self.workdir, step)
        description = about | {"step": step, "curve": curve}
        checkpoints.save_tree(path, checkpoint.TRAINING, state, description)


def _means(metrics: list[Any]) -> dict[str, float]:
    return jax.tree.map(lambda *values: float(np.mean(values)), *jax.device_get(metrics))
