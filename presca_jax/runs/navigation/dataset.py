"""Collects training data into shards on disk, so that an interrupted run loses little."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import jax
import msgspec
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation import checkpoint, experience
from presca_jax.navigation.episode import MAX_STEPS, RobotConfig
from presca_jax.navigation.estimator import View
from presca_jax.navigation.experience import Comparison
from presca_jax.navigation.ordering import Distances
from presca_jax.navigation.parallel import on_all_cores
from presca_jax.navigation.world import World
from presca_jax.runs.progress import progress
from presca_jax.storage import files

_SHARD = files.Format("navigation experience")
_EPISODES_PER_SHARD = 50


class DataConfig(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    episodes: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 1000
    every: Annotated[int, msgspec.Meta(ge=1)] = 6  # steps between recorded moments
    max_steps: Annotated[int, msgspec.Meta(ge=1, le=MAX_STEPS)] = MAX_STEPS  # of one run
    exclude: tuple[str, ...] = ()  # patterns for the maps of a folder that are kept for validation
    driver: str | None = None  # a checkpoint whose runs replace the optimistic planner's
    folder: str | None = None  # where runs share their data; by default, inside the workdir


def gather(
    worlds: Sequence[World], config: DataConfig, robot: RobotConfig, map_side: int, workdir: Path
) -> Comparison:
    """The comparisons of one run in each world, read from disk where they are there already."""
    folder = Path(config.folder) if config.folder else workdir / "experience"
    driver = checkpoint.load_checkpoint(config.driver).estimator if config.driver else None
    driver_digest = config.driver and files.digest_path(checkpoint.locate(config.driver))

    if driver and driver.config.map_side != map_side:
        raise PrescaError(
            f"data.driver reads a map of side {driver.config.map_side}: network.map_side must too."
        )

    def run(index: int) -> list[Comparison]:
        return experience.collect(
            worlds[index], index, driver, robot, config.every, config.max_steps, map_side
        )

    shards = []
    with progress("Collecting", len(worlds)) as advance:
        for first in range(0, len(worlds), _EPISODES_PER_SHARD):
            indices = range(first, min(first + _EPISODES_PER_SHARD, len(worlds)))
            contents = [files.digest_array(part) for index in indices for part in worlds[index]]
            identity = repr(
                (first, robot, config.every, config.max_steps, map_side, driver_digest, contents)
            ).encode()
            path = folder / f"{hashlib.sha256(identity).hexdigest()[:16]}.npz"
            if not path.exists():
                found = [one for episode in on_all_cores(run, indices) for one in episode]
                files.write_npz(path, _SHARD, _to_arrays(experience.stack(found)) if found else {})
            if arrays := files.read_npz(path, _SHARD):
                shards.append(_from_arrays(arrays))
            advance(len(indices))
    if not shards:
        raise PrescaError(
            "The robot never had a choice to make in these runs. Raise data.episodes."
        )
    return jax.tree.map(lambda *parts: np.concatenate(parts), *shards)


def _to_arrays(data: Comparison) -> dict[str, np.ndarray]:
    arrays = data._asdict()
    nested = arrays.pop("views")._asdict() | arrays.pop("distances")._asdict()
    return arrays | nested


def _from_arrays(arrays: dict[str, np.ndarray]) -> Comparison:
    views, distances = (
        kind._make(arrays.pop(name) for name in kind._fields) for kind in (View, Distances)
    )
    return Comparison(views=views, distances=distances, **arrays)  # type: ignore[arg-type]
