"""Training the map network in rounds. Each adds the runs of the planner as it then is (DAgger)."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
import optax

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes.episode import MAX_STEPS, LaserRange, Radius, RobotConfig
from presca_jax.navigation.episodes.scores import saving, saving_interval
from presca_jax.navigation.episodes.single import run_episode
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.estimators.map_network import (
    MapEstimator,
    MapNetworkConfig,
    new_estimator,
)
from presca_jax.navigation.estimators.map_planes import enclosure
from presca_jax.navigation.maps import variations
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.layouts import LAYOUTS
from presca_jax.navigation.maps.world import CELL_M, RADIUS_M, WALL, World
from presca_jax.navigation.planning import map_view
from presca_jax.navigation.planning.estimator import Estimator
from presca_jax.navigation.planning.planners import PlannerName
from presca_jax.navigation.training import store
from presca_jax.navigation.training.floors import objective
from presca_jax.navigation.training.floors.experience import Moment, collect
from presca_jax.navigation.training.run import Round, TrainingRun
from presca_jax.navigation.training.trainer import train_alone
from presca_jax.nn.cores import on_all_cores
from presca_jax.nn.devices import Devices
from presca_jax.progress import progress
from presca_jax.storage import files

SHARD = files.Format("map experience")
TRIPS_A_COPY, _COPIES_A_SHARD = 2, 10
_DECIDE_EVERY = 10  # half as often as the robot will, which halves the cost of gathering
_LEAST_REACHED, _TRIES = 0.35, 30
_PLAIN_DRIVERS: tuple[PlannerName, ...] = ("weighted", "optimistic")
_Counts = Annotated[tuple[Annotated[int, msgspec.Meta(ge=1)], ...], msgspec.Meta(min_length=1)]
_VALIDATION_SERIES, _SCORED, _SAMPLED = 1000, 2048, 2048
_FAMILIAR_SHARE, _RIDGE = 0.99, 0.05
_BORDER_CELLS = 32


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

    def learning_rates(self) -> Any:
        """For each step of the run. Every round warms up and decays anew."""
        decays = [
            optax.warmup_cosine_decay_schedule(0.05, 1.0, steps // 30, steps)(np.arange(steps))
            for steps in self.steps
        ]
        return self.learning_rate * np.concatenate(decays)


class Gathering(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where and with which robots experience is gathered."""

    generated: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0  # the share of generated layouts
    outdoors: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0  # the share with a free outdoors
    # Half of the runs use these laser ranges and radii in place of the robot's own.
    robots: tuple[tuple[LaserRange, Radius], ...] = ()
    every_m: Annotated[float, msgspec.Meta(ge=0)] = 3.0  # between recorded decisions
    max_steps: Annotated[int, msgspec.Meta(ge=1, le=MAX_STEPS)] = 600  # of one run


class Plan(NamedTuple):
    seed: int
    network: MapNetworkConfig
    robot: RobotConfig
    schedule: Schedule
    gathering: Gathering
    losses: objective.Losses
    check_trips: int


def train(
    start: MapEstimator | None,
    floors: Sequence[np.ndarray],
    aside: Sequence[np.ndarray],
    plan: Plan,
    shards: Path,
    workdir: Path,
) -> dict[str, Any]:
    """From `start`, or else from scratch. The floors set `aside` are only scored."""
    schedule, robot = plan.schedule, plan.robot
    Devices(
        schedule.batch, "schedule.batch"
    )  # refuses a batch that they cannot share, before any trip
    plain = msgspec.structs.replace(plan.gathering, generated=0.0, outdoors=0.0, robots=())
    seed = plan.seed, _VALIDATION_SERIES
    validation = gather(aside, schedule.validation_trips, seed, robot, plain, None, shards)
    estimator = start or new_estimator(plan.network, jax.random.key(plan.seed))
    parts, curve, done = [], list[dict[str, Any]](), 0
    for number, (trips, steps) in enumerate(zip(schedule.trips, schedule.steps, strict=True)):
        driver, seed = estimator if start or number else None, (plan.seed, number)
        parts.append(gather(floors, trips, seed, robot, plan.gathering, driver, shards))
        data, span = store.concatenate(parts), range(done, done := done + steps)
        estimator = _at_home_in(estimator, data) if start else estimator
        run = run_round(estimator, data, validation, span, plan, workdir, curve)
        estimator, curve = with_familiar(jax.device_put(run.state.estimator), data), run.curve
    return run.finish(estimator) | {"check": _check(estimator, start, aside, plan)}


def _at_home_in(estimator: MapEstimator, data: Moment) -> MapEstimator:
    """One that trains on a user's open ground need no longer distrust itself there."""
    if not estimator.config.indoors_only:
        return estimator
    images = map_view.as_image(data.pixels[:: 1 + len(data.valid) // _SAMPLED, 0])
    is_open = np.mean(jax.vmap(enclosure)(images) < 1) > 1 - _FAMILIAR_SHARE
    config = msgspec.structs.replace(estimator.config, indoors_only=not is_open)
    return dataclasses.replace(estimator, config=config)


def run_round(
    start: MapEstimator,
    data: Moment,
    validation: Moment,
    steps: range,
    plan: Plan,
    workdir: Path,
    curve: Sequence[dict[str, Any]] = (),
) -> TrainingRun:
    schedule, held_out = plan.schedule, _batches(validation, _SCORED, 16)
    round_ = Round(
        start=Checkpoint(start, plan.robot),
        objective=objective.MapObjective(schedule.learning_rates(), plan.losses),
        steps=steps,
        batch=functools.partial(_draw_batch, data, plan),
        validate=lambda one: (objective.score(one, batch, plan.losses) for batch in held_out),
        figures={"comparisons": len(data.valid), "episodes": sum(schedule.trips)},
        checkpoint_every=schedule.checkpoint_every,
        point_every=schedule.checkpoint_every,
        section="schedule",
    )
    train_alone(
        run := TrainingRun(round_, workdir, curve), Devices(schedule.batch, "schedule.batch")
    )
    return run


def gather(
    floors: Sequence[np.ndarray],
    trips: int,
    seed: Sequence[int],
    robot: RobotConfig,
    settings: Gathering,
    driver: Estimator | None,
    folder: Path,
) -> Moment:
    """Without a `driver`, the weighted and the optimistic planner take turns."""
    weights = [files.digest_array(leaf) for leaf in jax.tree.leaves(driver)]
    contents = [files.digest_array(floor) for floor in floors]
    common = msgspec.json.encode([seed, robot, settings, weights, contents])
    common = common.replace(b',"switch_m":0.0}', b"}")  # shards from before it keep their names

    def run(copy: int) -> list[Moment]:
        random = np.random.default_rng([*seed, copy])
        own = _draw_robot(robot, settings, random)
        grid = _draw_floor(floors, settings, own.radius_m, random)
        rows = []
        for turn in range(TRIPS_A_COPY):
            places = grid.cells.shape, *grid.sample_crossing(random)
            world = World(grid.cells, *(np.array(place, np.int32) for place in places))  # type: ignore[arg-type]
            drives = driver or _PLAIN_DRIVERS[turn % len(_PLAIN_DRIVERS)]
            rows += collect(world, own, drives, settings.every_m, settings.max_steps)
        return rows

    source = store.Source(
        tasks=-(-trips // TRIPS_A_COPY),
        collect=lambda copies: ((copy, run(copy)) for copy in copies),
        identity=lambda copies: common + repr(copies).encode(),
        tasks_per_shard=_COPIES_A_SHARD,
        trips_per_task=TRIPS_A_COPY,
    )
    if not (found := store.gather(source, Moment, SHARD, folder)):
        raise PrescaError(
            "The robot never had a choice to make on these maps. Training needs rooms or obstacles "
            "that hide part of the way."
        )
    return found


def _draw_robot(
    robot: RobotConfig, settings: Gathering, random: np.random.Generator
) -> RobotConfig:
    robot = msgspec.structs.replace(robot, decide_every=_DECIDE_EVERY)
    if not settings.robots or random.random() < 0.5:
        return robot
    range_m, radius_m = settings.robots[random.integers(len(settings.robots))]
    return msgspec.structs.replace(robot, laser_range_m=range_m, radius_m=radius_m)


def _draw_floor(
    floors: Sequence[np.ndarray], settings: Gathering, radius_m: float, random: np.random.Generator
) -> GridMap:
    """A varied copy whose doors are not so narrow that the robot is shut out of most of it."""
    for _ in range(_TRIES):
        if random.random() < settings.generated:
            floor = list(LAYOUTS.values())[random.integers(len(LAYOUTS))](random)
        else:
            floor = floors[int(random.integers(len(floors)))]
        outdoors = random.random() < settings.outdoors
        cells = variations.vary(floor, random, 0.8 * radius_m / RADIUS_M, outdoors)
        grid = GridMap("a varied floor", cells, radius_m=radius_m)
        largest = np.bincount(grid.regions.ravel(), minlength=2)[1:].max()
        if largest > max(1, _LEAST_REACHED * np.count_nonzero(cells < WALL)):
            return grid
    raise PrescaError(
        f"A robot of radius {radius_m:g} m can reach too little of these maps. Check them with "
        "`presca map`."
    )


def _draw_batch(data: Moment, plan: Plan, step: int) -> Moment:
    random = np.random.default_rng([plan.seed, step])
    rows = random.integers(len(data.valid), size=plan.schedule.batch)
    return Moment._make(part[rows] for part in data)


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


def _check(
    trained: MapEstimator, start: MapEstimator | None, aside: Sequence[np.ndarray], plan: Plan
) -> dict[str, Any]:
    """Trips where it never trained, beside its starting point or else the optimistic planner."""
    grids = [
        GridMap(
            "what was set aside",
            np.pad(floor, _BORDER_CELLS, constant_values=WALL),
            radius_m=plan.robot.radius_m,
        )
        for floor in aside
    ]
    drivers = {"trained": trained, **({"before": start} if start else {}), "optimistic": None}

    def costs_m(number: int) -> list[float]:
        grid = grids[number % len(grids)]
        world = grid.world(*grid.sample_crossing(np.random.default_rng([plan.seed, number])))
        ends = (
            run_episode(world, one, planner="learned" if one else "optimistic", robot=plan.robot)
            for one in drivers.values()
        )
        return [float(end.cost) * CELL_M for end in ends]

    with progress("Checking", plan.check_trips) as advance:
        rows = [(row, advance(1))[0] for row in on_all_cores(costs_m, range(plan.check_trips))]
    cost, baseline, *_ = columns = np.array(rows).T
    low, high = saving_interval(cost, baseline, plan.seed) or (0.0, 0.0)
    return {
        "trips": plan.check_trips,
        "mean_cost_m": dict(zip(drivers, columns.mean(axis=1).tolist(), strict=True)),
        "saving": float(saving(cost, baseline)),
        "saving_interval": [low, high],
        "verdict": "helped" if low > 0 else "hurt" if high < 0 else "unclear",
    }


_features = jax.jit(objective.features_of)
_doubts = jax.jit(jax.vmap(MapEstimator.doubts, (None, 0, 0)))


def _batches(data: Moment, most: int, size: int) -> list[Moment]:
    """Up to `most` decisions, evenly spread, in whole batches."""
    count = -(-min(most, len(data.valid)) // size) * size
    rows = np.linspace(0, len(data.valid) - 1, count).round().astype(int).reshape(-1, size)
    return [Moment._make(part[some] for part in data) for some in rows]
