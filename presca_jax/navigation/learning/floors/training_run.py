"""Training the map network in rounds. Each adds the runs of the planner as it then is (DAgger)."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
import optax

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes.episode import RobotConfig
from presca_jax.navigation.learning import checkpoint
from presca_jax.navigation.learning.floors import dataset, training
from presca_jax.navigation.learning.floors.experience import Moment
from presca_jax.navigation.learning.floors.network import MapEstimator
from presca_jax.progress import progress
from presca_jax.storage import checkpoints

_Counts = Annotated[tuple[Annotated[int, msgspec.Meta(ge=1)], ...], msgspec.Meta(min_length=1)]
_VALIDATION_SERIES, _SCORED, _SAMPLED = 1000, 2048, 2048
_FAMILIAR_SHARE, _RIDGE = 0.99, 0.05


class Schedule(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`trips` and `steps` have an entry for each round. The defaults adapt a trained network."""

    trips: _Counts = (200,)
    steps: _Counts = (600,)
    validation_trips: Annotated[int, msgspec.Meta(ge=1)] = 20
    batch: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 16  # decisions a step
    learning_rate: Annotated[float, msgspec.Meta(gt=0)] = 3e-4
    checkpoint_every: Annotated[int, msgspec.Meta(ge=1)] = 1000

    def __post_init__(self) -> None:
        if len(self.trips) != len(self.steps):
            raise ValueError("trips and steps need an entry for each round")


class Plan(NamedTuple):
    seed: int
    robot: RobotConfig
    schedule: Schedule
    gathering: dataset.Gathering
    losses: training.Losses
    experience: Path  # the folder of shards


def train(
    first: MapEstimator,
    is_trained: bool,
    floors: Sequence[np.ndarray],
    aside: Sequence[np.ndarray],
    plan: Plan,
    workdir: Path,
) -> tuple[MapEstimator, dict[str, Any]]:
    """Resumes from the states in `workdir`. The floors set `aside` are only scored."""
    schedule, robot = plan.schedule, plan.robot
    run, parts = Descent(plan, workdir, validation_data(aside, plan).moments), []
    estimator, done = first, 0
    for number, (trips, steps) in enumerate(zip(schedule.trips, schedule.steps, strict=True)):
        driver, seed = estimator if is_trained or number else None, (plan.seed, number)
        parts.append(
            dataset.gather(floors, trips, seed, robot, plan.gathering, driver, plan.experience)
        )
        data = dataset.join(parts).moments
        estimator = run.round(estimator, data, range(done, done := done + steps))
        estimator = with_familiar(estimator, data)
    figures = {"comparisons": len(data.valid), "steps": done, "episodes": sum(schedule.trips)}
    return estimator, figures | {"final": run.curve[-1], "curve": run.curve}


def validation_data(aside: Sequence[np.ndarray], plan: Plan) -> dataset.Experience:
    plain = msgspec.structs.replace(plan.gathering, generated=0.0, outdoors=0.0, robots=())
    trips, seed = plan.schedule.validation_trips, (plan.seed, _VALIDATION_SERIES)
    return dataset.gather(aside, trips, seed, plan.robot, plain, None, plan.experience)


def with_familiar(estimator: MapEstimator, data: Moment) -> MapEstimator:
    """Describes the training decisions, so that others can be told from them."""
    batches = _batches(data, _SAMPLED, 16)
    valid = np.concatenate([batch.valid for batch in batches])
    features = np.concatenate([_features(estimator, batch) for batch in batches])
    features = features.reshape(*valid.shape, -1)
    rows = features[valid][:, :-1].astype(np.float64)
    spread, axes = np.linalg.eigh(np.cov(rows.T))
    whitening = axes / np.sqrt(np.maximum(spread, 0) + _RIDGE * spread.mean())
    familiar = {"mean": rows.mean(axis=0), "whitening": whitening, "usual": np.zeros(2)}

    def described(**more: Any) -> MapEstimator:
        arrays = jax.tree.map(lambda x: jnp.asarray(x, jnp.float32), familiar | more)
        return dataclasses.replace(estimator, familiar=arrays | {"heads": estimator.params["head"]})

    familiar["usual"] = np.median(_doubts(described(), features, valid), axis=0)
    limits = np.quantile(_doubts(described(), features, valid), _FAMILIAR_SHARE, axis=0)
    return described(limits=np.maximum(limits, 1e-6))


def mean_scores(estimator: MapEstimator, data: Moment, losses: training.Losses) -> dict[str, float]:
    return _means(
        [training.score(estimator, batch, losses) for batch in _batches(data, _SCORED, 16)]
    )


_features = jax.jit(training.features_of)
_doubts = jax.jit(jax.vmap(MapEstimator.doubts, (None, 0, 0)))


def _batches(data: Moment, most: int, size: int) -> list[Moment]:
    """Up to `most` decisions, evenly spread, in whole batches."""
    count = -(-min(most, len(data.valid)) // size) * size
    rows = np.linspace(0, len(data.valid) - 1, count).round().astype(int).reshape(-1, size)
    return [Moment._make(part[some] for part in data) for some in rows]


def _means(metrics: list[Any]) -> dict[str, float]:
    return jax.tree.map(lambda *values: float(np.mean(values)), *jax.device_get(metrics))


class Descent:
    """The steps of training, with their saved states and their curve."""

    def __init__(self, plan: Plan, workdir: Path, validation: Moment) -> None:
        self._plan, self._workdir, self._validation = plan, workdir, validation
        self.curve: list[dict[str, float]] = []

    def round(self, estimator: MapEstimator, data: Moment, steps: range) -> MapEstimator:
        """A step's batch depends only on its number, so a resumed run sees the same."""
        schedule, losses = self._plan.schedule, self._plan.losses
        moments = training.make_optimiser(0.0, losses).init(estimator.params)
        estimator, moments, done = self._restore(estimator, moments, steps)
        rates = optax.warmup_cosine_decay_schedule(0.05, 1.0, len(steps) // 30, len(steps))
        rates, pending = schedule.learning_rate * np.asarray(rates(np.arange(len(steps)))), []
        with progress("Training", len(steps)) as advance:
            advance(done - steps.start)
            for step in range(done, steps.stop):
                random = np.random.default_rng([self._plan.seed, step])
                rows = random.integers(len(data.valid), size=schedule.batch)
                batch, rate = Moment._make(part[rows] for part in data), rates[step - steps.start]
                estimator, moments, parts = training.train_step(
                    estimator, moments, batch, losses, rate, step
                )
                pending.append(parts)
                advance(1)
                if (step + 1) % schedule.checkpoint_every == 0 or step + 1 == steps.stop:
                    self._save(estimator, moments, step + 1, _means(pending))
                    pending = []
        return estimator

    def _restore(
        self, estimator: MapEstimator, moments: Any, steps: range
    ) -> tuple[MapEstimator, Any, int]:
        states = checkpoint.training_states(self._workdir)
        own = [path for path in states if int(path.name[5:]) - 1 in steps]
        if not (latest := checkpoint.latest_whole(own)):
            checkpoint.set_aside(own)
            return estimator, moments, steps.start
        checkpoint.set_aside(own[own.index(latest) + 1 :])
        saved = checkpoints.read_description(latest, checkpoint.TRAINING)
        like = {"params": estimator.params, "opt_state": moments}
        tree, self.curve = checkpoints.load_tree(latest, checkpoint.TRAINING, like), saved["curve"]
        return estimator.with_params(tree["params"]), tree["opt_state"], saved["step"]

    def _save(
        self, estimator: MapEstimator, moments: Any, step: int, point: dict[str, float]
    ) -> None:
        if not np.isfinite(point["loss"]):
            raise PrescaError(
                f"The loss turned NaN or infinite by step {step}, so training stopped. Lower "
                "schedule.learning_rate and train in a new --workdir."
            )
        held = mean_scores(estimator, self._validation, self._plan.losses)
        self.curve.append({"step": step} | point | {f"validation_{k}": v for k, v in held.items()})
        about = checkpoint.describe(estimator.config, self._plan.robot)
        about |= {"estimator": estimator.kind, "step": step, "curve": self.curve}
        tree = {"params": estimator.params, "familiar": estimator.familiar, "opt_state": moments}
        checkpoints.save_tree(
            checkpoint.state_path(self._workdir, step), checkpoint.TRAINING, tree, about
        )
