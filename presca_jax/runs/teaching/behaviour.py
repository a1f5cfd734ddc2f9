"""The frames of an agent's episodes, kept in `behaviour.npz` for pictures and corrections."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from presca_jax.concepts.explorer import Frames, frames_of
from presca_jax.envs.protocol import take
from presca_jax.preferences.agent import Episodes
from presca_jax.runs.teaching.world import Groundings, World
from presca_jax.storage.files import Format, read_npz, write_npz

BEHAVIOUR = Format("presca behaviour")
_MAX_BYTES, _FAILED_STEPS = 128 << 20, 60


class Film(NamedTuple):
    """One episode. One that never reaches the goal is cut short."""

    frames: Frames
    believed: dict[str, Bool[np.ndarray, " frames"]]


def save_behaviour(
    workdir: Path, world: World, groundings: Groundings, agents: Mapping[str, Episodes]
) -> None:
    arrays = {}
    for label, episodes in agents.items():
        steps = np.where(episodes.achieved, episodes.length, episodes.length.clip(0, _FAILED_STEPS))
        fitting = np.cumsum(steps + 1) * np.prod(world.frame_shape) <= _MAX_BYTES
        counts = steps[: max(1, fitting.sum())] + 1
        states = take(episodes.states, np.nonzero(np.arange(counts.max()) < counts[:, None]))
        arrays |= {f"{label}.counts": counts, f"{label}.frames": frames_of(world.env, states)}
        for name, classifier in groundings.items():
            arrays[f"{label}.believed.{name}"] = world.holds(name, classifier, states)
    write_npz(workdir / "behaviour.npz", BEHAVIOUR, arrays)


def load_behaviour(workdir: Path) -> dict[str, list[Film]]:
    """The episodes `before` the preference and `after` it; `evaluate` keeps only the latter."""
    arrays = read_npz(workdir / "behaviour.npz", BEHAVIOUR)

    def films(label: str) -> list[Film]:
        prefix, ends = f"{label}.believed.", np.cumsum(arrays[f"{label}.counts"])
        believed = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
        spans = map(slice, np.append(0, ends[:-1]), ends)
        return [Film(*take((arrays[f"{label}.frames"], believed), span)) for span in spans]

    return {label: films(label) for label in ("before", "after") if f"{label}.counts" in arrays}
