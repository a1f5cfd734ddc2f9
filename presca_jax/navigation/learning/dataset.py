"""Collects training data into shards on disk, so that an interrupted run loses little."""

import collections
import contextlib
import hashlib
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import filelock
import jax
import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes import episode_batch
from presca_jax.navigation.episodes.episode import MAX_STEPS, RobotConfig
from presca_jax.navigation.learning import checkpoint, experience
from presca_jax.navigation.learning.experience import COMPARED, Comparison
from presca_jax.navigation.learning.training import Maps
from presca_jax.navigation.maps import floors
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.office import numbered_office
from presca_jax.navigation.maps.pieces import cut_world
from presca_jax.navigation.maps.world import RADIUS_M, WALL, World
from presca_jax.navigation.planning.estimator import MapSide, View
from presca_jax.navigation.planning.ordering import Distances
from presca_jax.nn import processes
from presca_jax.progress import progress
from presca_jax.storage import files
from presca_jax.storage.checkpoints import wait_for_all

GENERATED = {"maze": numbered_maze, "office": numbered_office}
SHARD = files.Format("navigation experience")
_EPISODES_PER_SHARD = 50
_Shard = tuple[Path, range]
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


def draw_worlds(
    source: str, resolution: float | None, config: DataConfig, seed: int, radius_m: float = RADIUS_M
) -> tuple[list[World], list[World]]:
    """For training and for validation. A folder with nothing excluded serves both."""
    spare, seed = config.validation_episodes, seed if config.seed is None else config.seed
    spare = -(-config.episodes // 20) if spare is None else spare
    offices = [numbered_office("extra", index, seed) for index in range(config.offices)]
    if generate := GENERATED.get(source):
        worlds = [generate("training", index, seed) for index in range(config.episodes)]
        return worlds + offices, [generate("validation", index, seed) for index in range(spare)]

    def cut(paths: Sequence[Path], indices: range) -> list[World]:
        plans = floors.read_floors(paths, resolution)
        return [
            cut_world(plans, np.random.default_rng([seed, index]), radius_m=radius_m)
            for index in indices
        ]

    kept = floors.list_floors(Path(source), config.exclude)
    aside = sorted(set(floors.list_floors(Path(source))) - set(kept)) or kept
    return cut(kept, range(config.episodes)) + offices, cut(aside, range(10**6, 10**6 + spare))


def gather(
    worlds: Sequence[World], config: DataConfig, robot: RobotConfig, map_side: int, workdir: Path
) -> Dataset | None:
    """The comparisons of one run in each world, read from disk where they are there already."""
    map_side = map_side or config.map_side
    folder = Path(config.folder) if config.folder else workdir / "experience"
    driver = checkpoint.load_checkpoint(config.driver).estimator if config.driver else None
    driver_digest = config.driver and files.digest_path(checkpoint.locate(config.driver))
    if driver and driver.config.map_side != map_side:
        raise PrescaError(
            f"data.driver reads a map of side {driver.config.map_side}: network.map_side must too."
        )
    options = (robot, config.every, config.max_steps, map_side, config.drawn)

    lanes = config.lanes or episode_batch.default_lanes()

    runs: dict[int, list[Comparison]] = {}
    writing = threading.Lock()

    def run(share: list[int]) -> None:
        some = {index: worlds[index] for index in share}
        for index, comparisons in experience.collect(some, driver, *options, lanes=lanes):
            path, indices = shards[index // _EPISODES_PER_SHARD]
            with writing:
                runs[index] = comparisons
                if all(each in runs for each in indices):
                    found = [one for each in indices for one in runs.pop(each)]
                    arrays = _to_arrays(experience.stack(found)) if found else {}
                    files.write_npz(path, SHARD, arrays)
                advance(1)

    def shard(first: int) -> _Shard:
        indices = range(first, min(first + _EPISODES_PER_SHARD, len(worlds)))
        contents = [files.digest_array(part) for index in indices for part in worlds[index]]
        identity = repr((first, *options, driver_digest, contents)).encode()
        # Shards that were gathered before the robot had these settings keep their names.
        identity = re.sub(rb", radius_m=0\.25\b|, unknown_cost=[\d.]+", b"", identity)
        return folder / f"{hashlib.sha256(identity).hexdigest()[:16]}.npz", indices

    shards = [shard(first) for first in range(0, len(worlds), _EPISODES_PER_SHARD)]
    with progress("Collecting", len(worlds)) as advance:
        for claimed in _each_alone(
            processes.my_share(shards), -(-4 * lanes // _EPISODES_PER_SHARD)
        ):
            wanted = [index for path, indices in claimed if not path.exists() for index in indices]
            list(episode_batch.on_every_device(run, wanted, lanes))
            advance(sum(len(indices) for _, indices in claimed) - len(wanted))
    wait_for_all()
    stored = (files.read_npz(path, SHARD) for path, _ in shards)
    if not (parts := [_from_arrays(arrays) for arrays in stored if arrays]):
        return None
    return Dataset(jax.tree.map(lambda *x: np.concatenate(x), *parts), _stacked(worlds))


def _each_alone(shards: Iterable[_Shard], at_once: int) -> Iterator[list[_Shard]]:
    """Locks a few missing shards at a time, leaving until last those that another run has locked.

    It waits for a lock only while it holds none, so two runs cannot wait for each other.
    """
    left = collections.deque((shard, False) for shard in shards)
    while left:
        with contextlib.ExitStack() as locks:
            claimed: list[_Shard] = []
            while left and len(claimed) < at_once and not (claimed and left[0][1]):
                (path, indices), must_wait = left.popleft()
                lock = filelock.FileLock(path.with_name(f".{path.stem}.lock"), blocking=must_wait)
                try:
                    if not path.exists():
                        locks.enter_context(lock)
                    claimed.append((path, indices))
                except filelock.Timeout:
                    left.append(((path, indices), True))
            yield claimed


def _stacked(worlds: Sequence[World]) -> Maps:
    size = np.max([world.cells.shape for world in worlds], axis=0)
    cells = np.full((len(worlds), *size), WALL, np.uint8)
    for padded, world in zip(cells, worlds, strict=True):
        padded[: world.cells.shape[0], : world.cells.shape[1]] = world.cells
    return Maps(cells, np.stack([world.goal for world in worlds]))  # type: ignore[arg-type]


def _to_arrays(data: Comparison) -> dict[str, np.ndarray]:
    arrays = data._asdict()
    nested = arrays.pop("views")._asdict() | arrays.pop("distances")._asdict()
    return arrays | nested


def _from_arrays(arrays: dict[str, np.ndarray]) -> Comparison:
    views, distances = (
        kind._make(arrays.pop(name) for name in kind._fields) for kind in (View, Distances)
    )
    return Comparison(views=views, distances=distances, **arrays)  # type: ignore[arg-type]
