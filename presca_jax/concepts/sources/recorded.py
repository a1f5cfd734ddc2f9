"""The frame source of episodes that were recorded elsewhere, and cannot be stepped."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from jaxtyping import Array, Bool

from presca_jax.concepts.sources.protocol import Frames, History, Ids, Observations
from presca_jax.envs.batches import joined, map_in_batches
from presca_jax.envs.observations import Layout, as_pictures
from presca_jax.errors import PrescaError

_COPIED = 2048
Flags = Bool[np.ndarray, " frames"]


class RecordedEpisodes:
    """A frame's id is its place in the recording."""

    centred_agent_px = None

    def __init__(
        self,
        frames: Frames | None,
        actions: np.ndarray,
        is_first: Flags,
        observations: Observations | None = None,
        layout: Layout | None = None,
    ) -> None:
        steps = np.flatnonzero(~is_first[1:])
        self._frames: Any = frames
        self._observations: Any = observations
        self.layout, self.has_frames = layout, frames is not None
        self.history = History(steps, steps + 1, np.cumsum(is_first)[steps])
        self.actions, self.seen = actions[steps], np.union1d(steps, steps + 1)

    def observations(self, ids: Ids) -> Observations:
        return self._observations[ids]

    def frames(self, ids: Ids) -> Frames:
        if self.layout and not self.has_frames:
            return as_pictures(self.observations(ids), self.layout.names)
        return self._frames[ids]

    def look(self, view: Callable[[Any, Array], Any], model: Any, ids: Ids) -> Any:
        if not self.has_frames:
            raise PrescaError("This needs frames, and the recording holds only observations.")

        def part(some: Ids) -> Any:
            return map_in_batches(view, model, self._frames[some], size=128, by_core=True)

        return joined(*map(part, np.array_split(ids, 1 + len(ids) // _COPIED)))

    def walk(self, start: int, steps: int, seed: int) -> Ids:
        _refuse()

    def controlled_pixels(self, ids: Ids) -> Bool[np.ndarray, "frames h w"]:
        _refuse()


def _refuse() -> NoReturn:
    raise PrescaError(
        "This method steps an environment, and recorded episodes have none. Use --method=frugal, "
        "with its audit."
    )
