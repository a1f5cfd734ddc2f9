"""Reads recorded episodes: an .npz file, or a Minari data set."""

import itertools
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from presca_jax.concepts.names import canonical
from presca_jax.concepts.sources.protocol import Ids
from presca_jax.concepts.sources.recorded import Flags, RecordedEpisodes
from presca_jax.envs.adapters.parts import require
from presca_jax.envs.conformance import MAX_FRAME_SIDE
from presca_jax.errors import PrescaError, unknown

MAX_BYTES, _FEWEST_STEPS = 8 << 30, 20
_REQUIRED, _LABELS = ("frames", "actions", "is_first"), "concepts/"


class Recording(NamedTuple):
    episodes: RecordedEpisodes
    labels: dict[str, Flags]
    """For the simulated teacher and for scoring: what the file says holds in each frame."""

    def holds(self, concept: str, ids: Ids) -> Flags:
        return self.labels[concept][ids]

    def box(self, concept: str, frame_id: int) -> None:
        return None


def locate(name: str) -> Path:
    """An .npz file, or the folder of a Minari data set, which may be given by its id."""
    if (path := Path(name)).is_file():
        return path
    if not path.is_dir() and not path.suffix and "-v" in path.name:
        path = Path(require("minari").storage.get_dataset_path()) / name
    if folder := next(
        (each for each in (path / "data", path) if (each / "metadata.json").is_file()), None
    ):
        return folder
    cause = "holds no Minari data set" if Path(name).is_dir() else "does not exist"
    raise PrescaError(
        f"{name} {cause}. Give a folder of photographs, a video, an .npz of recorded episodes, "
        "or a Minari data set."
    )


def read_recording(name: str, labelled_for: str | None = None) -> Recording:
    """Given a concept that only some frames are labelled for, it reads those frames alone.

    Its `labels` are those of the concepts that are labelled in every frame that it read.
    """
    path = locate(name)
    return _checked(_read_npz(path) if path.is_file() else _read_minari(path), name, labelled_for)


def recording_of(arrays: Mapping[str, Any]) -> Recording:
    """From the arrays that such an .npz file would hold."""
    return _checked(_wanted("the recording", arrays), "the recording", None)


def _checked(arrays: dict[str, np.ndarray], name: str, labelled_for: str | None) -> Recording:
    frames, actions, is_first = (arrays.pop(part) for part in _REQUIRED)

    def refuse(array: str, found: np.ndarray, wanted: str) -> PrescaError:
        return PrescaError(f"In {name}, `{array}` is {found.dtype} {list(found.shape)}. {wanted}")

    if frames.dtype != np.uint8 or frames.ndim != 4 or frames.shape[3] != 3 or 0 in frames.shape:
        raise refuse("frames", frames, "It must be uint8 [frames, height, width, 3].")
    if max(frames.shape[1:3]) > MAX_FRAME_SIDE:
        raise refuse("frames", frames, f"Shrink them to {MAX_FRAME_SIDE} pixels a side, or fewer.")
    each_frame = f"for each of the {len(frames):,} frames"
    is_numeric = actions.dtype.kind in "biuf" and np.isfinite(actions).all()
    if actions.shape[:1] != frames.shape[:1] or not actions.size or not is_numeric:
        raise refuse("actions", actions, f"It must have a number, or a row of them, {each_frame}.")

    def flags(array: str, values: np.ndarray) -> Flags:
        is_binary = values.dtype.kind in "biuf" and np.isin(values, (0, 1)).all()
        if values.shape not in ((len(frames),), (len(frames), 1)) or not is_binary:
            raise refuse(array, values, f"It must have a true or a false {each_frame}.")
        return values.ravel().astype(bool)

    labels, is_labelled = dict[str, Flags](), dict[str, Flags]()
    for key, values in arrays.items():
        labels[concept := key.removeprefix(_LABELS)] = flags(key, np.nan_to_num(values))
        is_labelled[concept] = ~np.isnan(values).ravel()
    if labels and labelled_for and labelled_for not in labels:
        raise unknown("labelled concept", labelled_for, labels)
    is_first, is_kept = flags("is_first", is_first), is_labelled.get(labelled_for or "")
    kept: Any = slice(None) if is_kept is None or is_kept.all() else is_kept
    if not isinstance(kept, slice):
        is_first[1:] |= ~kept[:-1]  # no step spans a gap
    episodes = RecordedEpisodes(frames[kept], actions[kept], is_first[kept])
    if len(episodes.actions) < _FEWEST_STEPS:
        remedy = (
            f"Only frames with a label for {labelled_for} count. Label more, or use --teacher=web."
            if not isinstance(kept, slice)
            else "`is_first` must be true only where an episode begins."
        )
        raise PrescaError(
            f"{name} has {len(episodes.actions)} steps within episodes, and at least "
            f"{_FEWEST_STEPS} are needed. {remedy}"
        )
    return Recording(episodes, {n: labels[n][kept] for n in labels if is_labelled[n][kept].all()})


def _read_npz(path: Path) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, sum(each.file_size for each in archive.infolist()))
        with np.load(path) as file:
            return _wanted(path, file)
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise PrescaError(f"{path} is not a whole .npz file of recorded episodes.") from error


def _wanted(name: Path | str, file: Mapping[str, Any]) -> dict[str, np.ndarray]:
    keys = {_plain(key): key for key in file}
    if twins := [key for key in file if keys[_plain(key)] != key and _is_read(_plain(key))]:
        raise PrescaError(f"{name} has both `{twins[0]}` and `{keys[_plain(twins[0])]}`. Keep one.")
    if missing := [part for part in _REQUIRED if part not in keys]:
        raise PrescaError(
            f"{name} has no array `{missing[0]}`, only {', '.join(file) or 'nothing'}. "
            "Recorded episodes need `frames`, `actions` and `is_first`."
        )
    return {key: _array(name, file, keys[key]) for key in filter(_is_read, keys)}


def _plain(key: str) -> str:
    group, _, name = key.partition("/")
    return _LABELS + canonical(name) if f"{group.lower()}/" == _LABELS else key.lower()


def _is_read(key: str) -> bool:
    return key in _REQUIRED or key.startswith(_LABELS)


def _array(path: Path | str, file: Mapping[str, np.ndarray], key: str) -> np.ndarray:
    try:
        return np.asarray(file[key])
    except ValueError as error:
        raise PrescaError(
            f"In {path}, `{key}` is not a plain array. Join the episodes end to end, in one array."
        ) from error


def _read_minari(folder: Path) -> dict[str, np.ndarray]:
    """The frames are the observations, or their one image. Labels are in `infos["concepts"]`."""
    try:
        dataset = require("minari").MinariDataset(folder)
        key, shape = _image_key(folder, dataset.observation_space)
        _check_size(folder, (dataset.total_steps + dataset.total_episodes) * math.prod(shape))
        episodes = [_arrays_of(episode, key) for episode in dataset.iterate_episodes()]
        return {
            name: np.concatenate([each.get(name, each["is_first"] * np.nan) for each in episodes])
            for name in dict.fromkeys(itertools.chain(_REQUIRED, *episodes))
        }
    except (ValueError, LookupError, OSError, TypeError, AssertionError, ImportError) as error:
        raise PrescaError(f"Cannot read the Minari data set in {folder}: {error}") from error


def _image_key(folder: Path, space: Any) -> tuple[str | None, tuple[int, ...]]:
    parts = dict(space) if isinstance(space, Mapping) else {None: space}
    images = [(key, part.shape) for key, part in parts.items() if len(part.shape or ()) == 3]
    if len(images) != 1:
        raise PrescaError(
            f"The observations in {folder} hold {len(images)} images, and one is needed. Record "
            "the data set through gymnasium.wrappers.AddRenderObservation."
        )
    return images[0]


def _arrays_of(episode: Any, key: str | None) -> dict[str, np.ndarray]:
    """An episode has one more frame than actions, so its last action is repeated, and not read."""
    frames = episode.observations if key is None else episode.observations[key]
    labels = {
        name: np.ravel(each) for name, each in (episode.infos or {}).get("concepts", {}).items()
    }
    if odd := [name for name in labels if len(labels[name]) != len(frames)]:
        raise ValueError(
            f"episode {episode.id} has {len(labels[odd[0]])} labels of {odd[0]} for {len(frames)} "
            "frames. Give one for the reset, and one for each step."
        )
    return {
        "frames": np.asarray(frames),
        "actions": np.concatenate([episode.actions, episode.actions[-1:]]),
        "is_first": np.arange(len(frames)) == 0,
        **{_plain(_LABELS + name): holds for name, holds in labels.items()},
    }


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise PrescaError(
            f"{path} holds {size >> 30} GiB, and the limit is {MAX_BYTES >> 30}. Keep fewer "
            "episodes: some 20,000 frames are plenty."
        )
