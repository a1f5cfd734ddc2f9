"""Reads recorded episodes: an .npz file, or a Minari data set."""

import itertools
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flax import traverse_util

from presca_jax.concepts.names import canonical
from presca_jax.concepts.sources.protocol import Ids
from presca_jax.concepts.sources.recorded import Flags, RecordedEpisodes
from presca_jax.envs.adapters.parts import require
from presca_jax.envs.conformance import MAX_FRAME_SIDE
from presca_jax.envs.observations import MAX_NUMBERS, Layout, Part
from presca_jax.envs.protocol import take
from presca_jax.errors import PrescaError, unknown

MAX_BYTES, _FEWEST_STEPS = 8 << 30, 20
_REQUIRED, _LABELS = ("actions", "is_first"), "concepts/"
_OBSERVED, _NAMES = "observations", "observation_names"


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
    flat = traverse_util.flatten_dict(dict(arrays), sep="/")
    return _checked(_wanted("the recording", flat), "the recording", None)


def _checked(arrays: dict[str, np.ndarray], name: str, labelled_for: str | None) -> Recording:
    (actions, is_first), frames = map(arrays.pop, _REQUIRED), arrays.pop("frames", None)
    observations, layout = _observations(arrays, name, frames)
    count = len(np.atleast_1d(observations if frames is None else frames))

    def refuse(array: str, found: np.ndarray, wanted: str) -> PrescaError:
        return PrescaError(f"In {name}, `{array}` is {found.dtype} {list(found.shape)}. {wanted}")

    if frames is not None and (
        frames.dtype != np.uint8 or frames.shape[3:] != (3,) or not frames.size
    ):
        raise refuse("frames", frames, "It must be uint8 [frames, height, width, 3].")
    if frames is not None and max(frames.shape[1:3]) > MAX_FRAME_SIDE:
        raise refuse("frames", frames, f"Shrink them to {MAX_FRAME_SIDE} pixels a side, or fewer.")
    each_frame = f"for each of the {count:,} frames"
    is_numeric = actions.dtype.kind in "biuf" and np.isfinite(actions).all()
    if actions.shape[:1] != (count,) or not actions.size or not is_numeric:
        raise refuse("actions", actions, f"It must have a number, or a row of them, {each_frame}.")

    def flags(array: str, values: np.ndarray) -> Flags:
        is_binary = values.dtype.kind in "biuf" and np.isin(values, (0, 1)).all()
        if values.shape not in ((count,), (count, 1)) or not is_binary:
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
    parts = take((frames, actions, is_first, observations), kept)
    episodes = RecordedEpisodes(*parts, layout)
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


def _observations(
    arrays: dict[str, np.ndarray], name: str, frames: np.ndarray | None
) -> tuple[Any, Layout | None]:
    """Takes them out of the `arrays`. Beside frames, any that no concept can read are dropped."""
    names, keys = arrays.pop(_NAMES, None), [key for key in arrays if key.startswith(_OBSERVED)]
    parts = {key: np.atleast_1d(arrays.pop(key)) for key in keys}
    size = sum(math.prod(part.shape[1:]) for part in parts.values())
    is_numeric = all(part.dtype.kind in "biuf" for part in parts.values())
    if not (is_numeric and 0 < size <= MAX_NUMBERS):
        if frames is not None:
            return None, None
        raise PrescaError(
            f"{name} must hold `frames`, or `observations` of 1 to {MAX_NUMBERS:,} numbers each."
        )
    count = len(parts[keys[0]] if frames is None else np.atleast_1d(frames))
    if odd := [key for key in parts if len(parts[key]) != count or not count]:
        raise PrescaError(
            f"In {name}, `{odd[0]}` has {len(parts[odd[0]]):,} rows. It must have one for each "
            "step, as the other arrays do."
        )
    if _OBSERVED in parts and len(parts) > 1:
        raise PrescaError(f"{name} has both `{_OBSERVED}` and `{max(parts)}`. Keep one.")
    tree = traverse_util.unflatten_dict(parts, sep="/")[_OBSERVED]
    layout = Layout.like(take(tree, 0)).named(None if names is None else np.ravel(names).tolist())
    return layout.flatten(tree, (count,)), layout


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
            "Recorded episodes need `actions`, `is_first`, and `frames` or `observations`."
        )
    return {key: _array(name, file, keys[key]) for key in filter(_is_read, keys)}


def _plain(key: str) -> str:
    group, _, name = key.partition("/")
    if group.lower() == _OBSERVED and name:
        return f"{_OBSERVED}/{name}"
    return _LABELS + canonical(name) if f"{group.lower()}/" == _LABELS else key.lower()


def _is_read(key: str) -> bool:
    is_named = key in (*_REQUIRED, "frames", _OBSERVED, _NAMES)
    return is_named or key.startswith((_LABELS, f"{_OBSERVED}/"))


def _array(path: Path | str, file: Mapping[str, np.ndarray], key: str) -> np.ndarray:
    try:
        return np.asarray(file[key])
    except ValueError as error:
        raise PrescaError(
            f"In {path}, `{key}` is not a plain array. Join the episodes end to end, in one array."
        ) from error


def _read_minari(folder: Path) -> dict[str, np.ndarray]:
    """An image among the observations is the frame. Labels are in `infos["concepts"]`."""
    minari = require("minari")
    from presca_jax.envs.adapters.gymnasium_spaces import layout_of_space

    try:
        dataset = minari.MinariDataset(folder)
        parts = layout_of_space(dataset.observation_space).parts
        images = [part for part in parts if len(part.shape) == 3]
        if len(images) > 1:
            raise PrescaError(
                f"The observations in {folder} hold {len(images)} images. Record them with one, "
                "or with none."
            )
        names = {
            part: "frames" if part in images else "/".join(map(str, (_OBSERVED, *part.path)))
            for part in parts
            if not (images and part.classes)
        }
        size = sum(part.size * np.dtype(part.dtype).itemsize for part in parts)
        _check_size(folder, (dataset.total_steps + dataset.total_episodes) * size)
        episodes = [_arrays_of(episode, names) for episode in dataset.iterate_episodes()]
        return {
            name: np.concatenate([each.get(name, each["is_first"] * np.nan) for each in episodes])
            for name in dict.fromkeys(itertools.chain(_REQUIRED, *episodes))
        }
    except (ValueError, LookupError, OSError, TypeError, AssertionError, ImportError) as error:
        raise PrescaError(f"Cannot read the Minari data set in {folder}: {error}") from error


def _arrays_of(episode: Any, names: Mapping[Part, str]) -> dict[str, np.ndarray]:
    """An episode has one more frame than actions, so its last action is repeated, and not read."""
    count = len(episode.actions) + 1
    labels = {
        name: np.ravel(each) for name, each in (episode.infos or {}).get("concepts", {}).items()
    }
    if odd := [name for name in labels if len(labels[name]) != count]:
        raise ValueError(
            f"episode {episode.id} has {len(labels[odd[0]])} labels of {odd[0]} for {count} "
            "frames. Give one for the reset, and one for each step."
        )
    return {
        **{name: np.asarray(part.taken_from(episode.observations)) for part, name in names.items()},
        "actions": np.concatenate([episode.actions, episode.actions[-1:]]),
        "is_first": np.arange(count) == 0,
        **{_plain(_LABELS + name): holds for name, holds in labels.items()},
    }


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise PrescaError(
            f"{path} holds {size >> 30} GiB, and the limit is {MAX_BYTES >> 30}. Keep fewer "
            "episodes: some 20,000 frames are plenty."
        )
