"""A trained robot on disk: a workdir, a shipped name, or the paper's released weights."""

import dataclasses
import logging
import typing
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import jax
import msgspec
import numpy as np
from flax import traverse_util

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes.corrections import CorrectedRobot
from presca_jax.navigation.episodes.episode import RobotConfig
from presca_jax.navigation.estimators.map_network import MapEstimator
from presca_jax.navigation.estimators.panorama_network import NetworkEstimator
from presca_jax.navigation.estimators.released import import_released
from presca_jax.navigation.planning.estimator import Estimator
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from presca_jax.plugins import Registry, require, require_pytree
from presca_jax.storage import checkpoints, files

WEIGHTS = files.Format("navigation checkpoint", cure=files.AFTER_RESULT)
TRAINING = files.Format(
    "navigation training state",
    cure="Use another step. `presca train` resumes from the latest state that is whole.",
)
WEIGHTS_FILE = "weights.npz"
_SIGNS_OF_A_RUN = (WEIGHTS_FILE, "checkpoints")
_SHIPPED = Path(__file__).with_name("shipped")
_LOG = logging.getLogger(__name__)
_ESTIMATORS: Registry[Any] = Registry("kind of estimator")
_ESTIMATORS.add(NetworkEstimator.kind, NetworkEstimator, is_built_in=True)
_ESTIMATORS.add(MapEstimator.kind, MapEstimator, is_built_in=True)


class Checkpoint(NamedTuple):
    """An estimator, the robot that it was trained for, and any floors that it is to keep off."""

    estimator: Estimator
    robot: RobotConfig
    avoid: AvoidedTerrain | None = None  # not saved with the weights: concepts live in a vocabulary


def register_estimator(estimator: type[Estimator]) -> None:
    """Lets checkpoints hold this class. Its fields but `config` are arrays, or dicts of them."""
    require(estimator, Estimator, "kind", "encode", "decode")
    require_pytree(estimator)
    _ESTIMATORS.add(estimator.kind, estimator)


def describe(estimator: Estimator, robot: RobotConfig) -> dict[str, Any]:
    about = {"network": estimator.config, "robot": robot, "estimator": estimator.kind}
    return msgspec.to_builtins(about)


def weights_of(estimator: Estimator) -> dict[str, Any]:
    return {name: value for name, value in vars(estimator).items() if name != "config"}


def save_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    """Makes `folder` a checkpoint that `load_checkpoint` and every command can open."""
    files.write_npz(Path(folder) / WEIGHTS_FILE, WEIGHTS, checkpoint_arrays(checkpoint))


def checkpoint_arrays(checkpoint: Checkpoint) -> dict[str, Any]:
    estimator = checkpoint.estimator
    _ESTIMATORS[estimator.kind]  # refuses one that could not be opened again
    description = msgspec.json.encode(describe(estimator, checkpoint.robot)).decode()
    arrays = traverse_util.flatten_dict(weights_of(estimator), sep=".")
    return arrays | {"description": description}


def checkpoint_from(path: Path, arrays: Mapping[str, np.ndarray]) -> Checkpoint:
    """The reverse of `checkpoint_arrays`. `path` is where they were read."""
    weights = {name: each for name, each in arrays.items() if name != "description"}
    return _assemble(path, msgspec.json.decode(arrays["description"].item()), weights)


def training_states(workdir: Path) -> list[Path]:
    """A training run's saved states, oldest first."""
    return sorted((workdir / "checkpoints").glob("step-*"))


def state_path(workdir: Path, step: int) -> Path:
    return workdir / "checkpoints" / f"step-{step:09d}"


def set_aside(damaged: Sequence[Path]) -> None:
    for path in damaged:
        kept = path.rename(path.with_name(f"damaged-{uuid.uuid4().hex[:6]}-{path.name}"))
        _LOG.warning("%s is damaged, and kept as %s. Resuming from before it.", path, kept)


def latest_whole(states: Sequence[Path]) -> Path | None:
    return next(
        (state for state in reversed(states) if checkpoints.is_whole(state, TRAINING)), None
    )


def saved_steps(workdir: Path) -> dict[int, Path]:
    if not (states := {int(path.name[5:]): path for path in training_states(workdir)}):
        raise PrescaError(f"--step needs the workdir of `presca train`, and {workdir} is none.")
    return states


def at_step(workdir: Path, step: int | Literal["best"]) -> Path:
    """The state of a training run at a step, or the one with the least validation loss."""
    states = saved_steps(workdir)
    if step == "best":
        curve = checkpoints.read_description(states[max(states)], TRAINING)["curve"]
        losses = {p["step"]: p["validation_loss"] for p in curve if "validation_loss" in p}
        if not losses:
            raise PrescaError(f"{workdir} has no validation loss yet, so no step is the best.")
        step = min(losses, key=losses.__getitem__)
    if step not in states:
        listed = ", ".join(map(str, states))
        raise PrescaError(f"{workdir} has no checkpoint at step {step}. It has: {listed}.")
    return states[int(step)]


def _is_a_run(path: Path) -> bool:
    return any((path / part).exists() for part in _SIGNS_OF_A_RUN)


def shipped(name: str) -> str:
    """What to call a shipped checkpoint: its path, where a run in this folder has its name."""
    return str(_SHIPPED / name) if _is_a_run(Path(name)) else name


def locate(name: str | Path) -> Path:
    """The file or folder that holds the weights of `name`. A user's run wins over a shipped one."""
    names, path = sorted(folder.name for folder in _SHIPPED.glob("*")), Path(name)
    path = _SHIPPED / name if name in names and not _is_a_run(path) else path
    if (path / WEIGHTS_FILE).is_file():
        return path / WEIGHTS_FILE
    if path.is_file() and path.suffix.lower() == ".npz":
        return path
    if path.name.startswith("step-") and path.is_dir():
        return path
    if states := training_states(path):
        return latest_whole(states) or states[-1]
    if (path / "run.json").is_file() and not (path / "result.json").is_file():
        raise PrescaError(
            f"The run in {name} has saved no weights yet. Repeat its command to resume."
        )
    cause = "is not a navigation checkpoint" if path.exists() else "does not exist"
    raise PrescaError(
        f"The checkpoint {name} {cause}. Give the workdir of `presca train` or `presca intervene`, "
        f"or a shipped name: {', '.join(names)}."
    )


def is_released(path: Path) -> bool:
    """Whether what `locate` found is a file of the paper's own weights."""
    return path.is_file() and path.name != WEIGHTS_FILE


def load_checkpoint(name: str | Path) -> Checkpoint:
    """Opens `maze`, a workdir (an unfinished one gives its latest weights) or released weights."""
    path = locate(name)
    if path.is_dir():
        description = checkpoints.read_description(path, TRAINING)
        return _assemble(path, description, checkpoints.load_arrays(path, TRAINING))
    if is_released(path):
        return Checkpoint(import_released(path), RobotConfig())
    return checkpoint_from(path, files.read_npz(path, WEIGHTS))


def robot_of(name: str | Path) -> RobotConfig:
    return load_checkpoint(name).robot


def _assemble(
    path: Path, description: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> Checkpoint:
    tree = traverse_util.unflatten_dict(jax.device_put(dict(arrays)), sep=".")
    kind = _ESTIMATORS[description.get("estimator", NetworkEstimator.kind)]
    try:
        config = msgspec.convert(description["network"], typing.get_type_hints(kind)["config"])
        fields = (field.name for field in dataclasses.fields(kind) if field.name != "config")
        is_corrected = "corrections" in description["robot"]
        robot = msgspec.convert(
            description["robot"], CorrectedRobot if is_corrected else RobotConfig
        )
        return Checkpoint(kind(config=config, **{name: tree[name] for name in fields}), robot)
    except (KeyError, msgspec.ValidationError) as error:
        raise files.damaged(path, error, TRAINING if path.is_dir() else WEIGHTS) from error
