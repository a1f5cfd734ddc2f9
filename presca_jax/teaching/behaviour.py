"""The frames of an agent's episodes, kept in `behaviour.npz` for pictures and corrections."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool

from presca_jax.agents.agent import Episodes
from presca_jax.concepts.concept import reads_observations
from presca_jax.concepts.sources.explorer import frames_of, observations_of
from presca_jax.concepts.sources.protocol import Frames, Observations
from presca_jax.envs.observations import CHART_SHAPE
from presca_jax.envs.protocol import State, has_goal, take
from presca_jax.storage.files import AFTER_RESULT, Format, read_npz, write_npz
from presca_jax.teaching.domain import Domain, Groundings

BEHAVIOUR = Format("presca behaviour", cure=AFTER_RESULT)
_MAX_BYTES, _FAILED_STEPS = 128 << 20, 60


class EpisodeFrames(NamedTuple):
    """One episode. One that never reaches the goal is cut short."""

    frames: Frames
    believed: dict[str, Bool[np.ndarray, " frames"]]
    observations: Observations | None = None
    """Kept where a concept reads them, so that it can be corrected."""


class _Unrendered(Sequence[EpisodeFrames]):
    def __init__(self, render: Callable[[], list[EpisodeFrames]]) -> None:
        self._render = functools.cache(render)

    def __len__(self) -> int:
        return len(self._render())

    def __getitem__(self, index: Any) -> Any:
        return self._render()[index]


def render_episodes(
    domain: Domain, groundings: Groundings, episodes: Episodes
) -> Sequence[EpisodeFrames]:
    """As many of the first episodes as fit in 128 MiB. They are rendered when they are read."""
    return _Unrendered(functools.partial(_rendered, domain, groundings, episodes))


def _rendered(domain: Domain, groundings: Groundings, episodes: Episodes) -> list[EpisodeFrames]:
    is_whole = episodes.achieved & has_goal(domain.env)
    steps = np.where(is_whole, episodes.length, episodes.length.clip(0, _FAILED_STEPS))
    shape = domain.frame_shape if domain.has_frames else CHART_SHAPE
    fitting = np.cumsum(steps + 1) * np.prod(shape) <= _MAX_BYTES
    counts = steps[: max(1, fitting.sum())] + 1
    states = take(episodes.states, np.nonzero(np.arange(counts.max()) < counts[:, None]))
    return _cut(render_states(domain, groundings, states), counts)


def render_states(domain: Domain, groundings: Groundings, states: State) -> EpisodeFrames:
    believed = {name: domain.holds(name, each, states) for name, each in groundings.items()}
    is_observed = any(map(reads_observations, groundings.values()))
    observations = observations_of(domain.env, domain.layout, states) if is_observed else None
    return EpisodeFrames(frames_of(domain.env, states), believed, observations)


def save_behaviour(workdir: Path, behaviour: Mapping[str, Sequence[EpisodeFrames]]) -> None:
    arrays: dict[str, Any] = {}
    for label, episodes in behaviour.items():
        frames, believed, seen = jax.tree.map(lambda *parts: np.concatenate(parts), *episodes)
        arrays |= {
            f"{label}.counts": [len(each.frames) for each in episodes],
            f"{label}.frames": frames,
        }
        arrays |= {f"{label}.believed.{name}": flags for name, flags in believed.items()}
        arrays |= {} if seen is None else {f"{label}.observations": seen}
    write_npz(workdir / "behaviour.npz", BEHAVIOUR, arrays)


def load_behaviour(workdir: Path) -> dict[str, list[EpisodeFrames]]:
    """The episodes `before` the preference and `after` it, or the plan that was `asked` about."""
    arrays = read_npz(workdir / "behaviour.npz", BEHAVIOUR)

    def episodes(label: str) -> list[EpisodeFrames]:
        prefix = f"{label}.believed."
        believed = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
        parts = arrays[f"{label}.frames"], believed, arrays.get(f"{label}.observations")
        return _cut(EpisodeFrames(*parts), arrays[f"{label}.counts"])

    labels = [label for label in ("before", "after", "asked") if f"{label}.counts" in arrays]
    return {label: episodes(label) for label in labels}


def _cut(joined: EpisodeFrames, counts: np.ndarray) -> list[EpisodeFrames]:
    ends = np.cumsum(counts)
    return [take(joined, span) for span in map(slice, ends - counts, ends)]
