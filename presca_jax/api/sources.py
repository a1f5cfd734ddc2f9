"""Whatever a concept can be learned from, as one of three kinds."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from presca_jax import envs
from presca_jax.concepts import episode_files
from presca_jax.concepts.episode_files import Recording
from presca_jax.concepts.photos.frames import InMemory, holds_photos, open_photos
from presca_jax.concepts.photos.sampling import Sample, choose_frames
from presca_jax.envs.conformance import MAX_FRAME_SIDE, check_shapes
from presca_jax.envs.protocol import Environment
from presca_jax.envs.registry import adapted, is_gymnasium_id
from presca_jax.errors import PrescaError
from presca_jax.teaching.domain import Domain
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings

Source = Domain | Recording | Sample


def open_source(
    source: Any, seed: int, exploration: ExplorationSettings, frames: int, *, as_photos: bool
) -> Source:
    """At most so many `frames` of photographs are drawn on."""
    if isinstance(source, Source):
        return source
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _is_a_file(source)):
        if holds_photos(name := os.fspath(source)):
            return choose_frames(open_photos(name), frames)
        return episode_files.read_recording(name)
    if isinstance(source, Mapping):
        return episode_files.recording_of(source)
    is_listed = (
        isinstance(source, Sequence) and source and hasattr(source[0], "__array_interface__")
    )
    if is_listed or hasattr(source, "__array__"):
        return _from_frames([np.asarray(frame) for frame in source], frames, as_photos)
    return Domain(as_environment(source), seed, exploration, AgentSettings())


def as_environment(env: Any) -> Environment:
    """One of our protocol as it is, or by its name; another library's through its adapter."""
    env = envs.make(env) if isinstance(env, str) else adapted(env)
    if not hasattr(env, "step"):
        raise PrescaError(
            f"Cannot learn from the type {type(env).__name__}. Give an environment or, for a "
            "concept, recorded episodes, frames or photographs."
        )
    check_shapes(env)
    return env


def _is_a_file(name: str) -> bool:
    """As against the name of an environment."""
    return Path(name).exists() or not (":" in name or name.isidentifier() or is_gymnasium_id(name))


def _from_frames(frames: Sequence[np.ndarray], count: int, as_photos: bool) -> Source:
    """They come with no actions. Frames of several sizes, or large ones, are photographs, and
    vectors are observations."""
    steps = np.arange(len(frames))
    recorded = {"actions": 0 * steps, "is_first": steps == 0}
    if len({frame.shape for frame in frames}) == 1 and frames[0].ndim == 1:
        return episode_files.recording_of({"observations": np.stack(frames), **recorded})
    if not len(frames) or any(f.dtype != np.uint8 or f.shape[2:] != (3,) for f in frames):
        raise PrescaError("Frames must be uint8 arrays [height, width, 3], and at least one.")
    is_uneven = len({frame.shape for frame in frames}) > 1
    if as_photos or is_uneven or max(frames[0].shape) > MAX_FRAME_SIDE:
        return choose_frames(InMemory(frames), count)
    return episode_files.recording_of({"frames": np.stack(frames), **recorded})
