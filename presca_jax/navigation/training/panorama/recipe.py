"""The paper's recipe: one round on the comparisons of optimistic runs, or of a checkpoint's."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import jax
import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes import episode_batch
from presca_jax.navigation.episodes.episode import MAX_STEPS, RobotConfig
from presca_jax.navigation.estimators import checkpoint
from presca_jax.navigation.estimators.panorama_network import (
    NetworkConfig,
    NetworkEstimator,
    new_estimator,
)
from presca_jax.navigation.maps import floors
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.office import numbered_office
from presca_jax.navigation.maps.pieces import cut_world
from presca_jax.navigation.maps.world import WALL, World
from presca_jax.navigation.planning.estimator import MapSide
from presca_jax.navigation.training import store
from presca_jax.navigation.training.panorama import experience, objective
from presca_jax.navigation.training.panorama.experience import COMPARED, Comparison
from presca_jax.navigation.training.panorama.objective import Maps, PropertyCount, Recipe
from presca_jax.navigation.training.run import Metrics, Round
from presca_jax.storage import files

GENERATED = {"maze": numbered_maze, "office": numbered_office}
SHARD = files.Format("navigation experience")
_EPISODES_PER_SHARD, _POINTS_ON_CURVE, _VALIDATED = 50, 100, 256
_Episodes = Annotated[int, msgspec.Meta(ge=0, le=100_000)]


class DataConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    episodes: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 1000
    offices: _Episodes = 0  # more episodes, in generated offices
    validation_episodes: _Episodes | None = None  # by default, one for every twenty
    every: Annotated[int, msgspec.Meta(ge=1)] = 6  # steps between recorded moments
    max_steps: Annotated[int, msgspec.Meta(ge=1, le=MAX_STEPS)] = MAX_STEPS  # of one run
    drawn: Annotated[int, msgspec.Meta(ge=0, le=COMPARED)] = 0  # subgoals picked at random
    exclude: tuple[str, ...] = ()  # patterns for the maps of a folder that are kept for validation
    driver: str | None = None  # a checkpoint whose runs replace the optimistic planner's
    map_side: MapSide = 0  # records a map that the network does not read, to share data with one
    folder: str | None = None  # where runs share their data; by default, inside the workdir
    lanes: episode_batch.LaneCount | None = None  # episodes vmapped on a device
    seed: Annotated[int, msgspec.Meta(ge=0)] | None = None  # so that runs of any seed share data


class Dataset(NamedTuple):
    comparisons: Comparison
    maps: Maps


class Plan(NamedTuple):
    seed: int
    world: str
    resolution: float | None
    properties: PropertyCount
    checkpoint_every: int
    robot: RobotConfig
    data: DataConfig
    network: NetworkConfig
    recipe: Recipe


def prepare(plan: Plan, workdir: Path) -> Round:
    recipe = plan.recipe
    if recipe.supervised_weight and not (recipe.samples or recipe.supervise_compared):
        raise PrescaError(
            "L_supervised would see no views: set recipe.samples or recipe.supervise_compared."
        )
    data, held_out = (_gather(worlds, plan, workdir) for worlds in _draw_worlds(plan))
    if data is None:
        raise PrescaError(
            "The robot never had a choice to make in these runs. Raise data.episodes."
        )
    sizes = {"episodes": len(data.maps.goals), "comparisons": len(data.comparisons.target)}
    first = new_estimator(plan.network, jax.random.key(plan.seed))
    return Round(
        start=checkpoint.Checkpoint(first, plan.robot),
        objective=objective.PanoramaObjective(data.maps, recipe, plan.properties),
        steps=range(recipe.steps),
        batch=lambda step: objective.draw_batch(data.comparisons, recipe, plan.seed, step),
        validate=lambda estimator: _scores(estimator, held_out, recipe) if held_out else (),
        figures={"properties": plan.properties, **sizes},
        checkpoint_every=plan.checkpoint_every,
        point_every=max(recipe.steps // _POINTS_ON_CURVE, 1),
        section="recipe",
    )


def _scores(estimator: NetworkEstimator, held_out: Dataset, recipe: Recipe) -> Iterator[Metrics]:
    data, maps = held_out.comparisons, jax.device_put(held_out.maps)
    plain = msgspec.structs.replace(recipe, mirror=False, unpainted=0.0)
    for step in range(-(-min(len(data.target), _VALIDATED) // plain.batch)):
        yield objective.score(estimator, objective.draw_batch(data, plain, 0, step), maps, plain)


def _draw_worlds(plan: Plan) -> tuple[list[World], list[World]]:
    """For training and for validation. A folder with nothing excluded serves both."""
    source, config = plan.world, plan.data
    spare, seed = config.validation_episodes, plan.seed if config.seed is None else config.seed
    spare = -(-config.episodes // 20) if spare is None else spare
    offices = [numbered_office("extra", index, seed) for index in range(config.offices)]
    if generate := GENERATED.get(source):
        worlds = [generate("training", index, seed) for index in range(config.episodes)]
        return worlds + offices, [generate("validation", index, seed) for index in range(spare)]

    def cut(paths: Sequence[Path], indices: range) -> list[World]:
        plans = floors.read_floors(paths, plan.resolution)
        return [
            cut_world(plans, np.random.default_rng([seed, index]), radius_m=plan.robot.radius_m)
            for index in indices
        ]

    kept = floors.list_floors(Path(source), config.exclude)
    aside = sorted(set(floors.list_floors(Path(source))) - set(kept)) or kept
    return cut(kept, range(config.episodes)) + offices, cut(aside, range(10**6, 10**6 + spare))


def _gather(worlds: Sequence[World], plan: Plan, workdir: Path) -> Dataset | None:
    """The comparisons of one run in each world, read from disk where they are there already."""
    config, map_side = plan.data, plan.network.map_side or plan.data.map_side
    folder = Path(config.folder) if config.folder else workdir / "experience"
    driver = checkpoint.load_checkpoint(config.driver).estimator if config.driver else None
    driver_digest = config.driver and files.digest_path(checkpoint.locate(config.driver))
    if driver and driver.config.map_side != map_side:
        raise PrescaError(
            f"data.driver reads a map of side {driver.config.map_side}: network.map_side must too."
        )
    options = (plan.robot, config.every, config.max_steps, map_side, config.drawn)
    lanes = config.lanes or episode_batch.default_lanes()

    def collect(share: list[int]) -> Iterator[tuple[int, list[Comparison]]]:
        some = {index: worlds[index] for index in share}
        return experience.collect(some, driver, *options, lanes=lanes)

    def identity(indices: range) -> bytes:
        parts = jax.tree.leaves([worlds[index] for index in indices])
        contents = [files.digest_array(part) for part in parts]
        text = repr((indices.start, *options, driver_digest, contents)).encode()
        # Shards that were gathered before the robot had these settings keep their names.
        return re.sub(rb", radius_m=0\.25\b|, unknown_cost=[\d.]+|, switch_m=0\.0\b", b"", text)

    source = store.Source(len(worlds), collect, identity, _EPISODES_PER_SHARD, lanes=lanes)
    comparisons = store.gather(source, Comparison, SHARD, folder)
    return Dataset(comparisons, _stacked(worlds)) if comparisons else None


def _stacked(worlds: Sequence[World]) -> Maps:
    size = np.max([world.cells.shape for world in worlds], axis=0)
    cells = np.full((len(worlds), *size), WALL, np.uint8)
    for padded, world in zip(cells, worlds, strict=True):
        padded[: world.cells.shape[0], : world.cells.shape[1]] = world.cells
    return Maps(cells, np.stack([world.goal for world in worlds]))  # type: ignore[arg-type]
