"""All that a learner sees of a world: numbered frames, and how actions lead between them."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8

from presca_jax.envs.observations import Layout

Ids = Int[np.ndarray, "*frames"]
Frames = UInt8[np.ndarray, "frames h w 3"]
Observations = Float[np.ndarray, "frames components"]


class History(NamedTuple):
    """Random play, episode after episode. No step spans a reset."""

    before: Int[np.ndarray, " steps"]
    after: Int[np.ndarray, " steps"]
    episode: Int[np.ndarray, " steps"]


class FrameSource(Protocol):
    """It gives pixels and the agent's observation: no state, no reward and no true concept."""

    @property
    def history(self) -> History: ...

    @property
    def actions(self) -> np.ndarray:
        """For each step of `history`: a number or, where actions are continuous, a vector."""

    @property
    def seen(self) -> Ids:
        """The distinct frames of `history`, in order."""

    @property
    def centred_agent_px(self) -> int | None:
        """The agent's size, if the camera is known to follow it."""

    @property
    def layout(self) -> Layout | None:
        """Of its observations, if it has any."""

    @property
    def has_frames(self) -> bool:
        """To find that out, it may have to render one."""

    def observations(self, ids: Ids) -> Observations: ...

    def frames(self, ids: Ids) -> Frames:
        """Charts of the observations, if the world is never drawn."""

    def look(self, view: Callable[[Any, Array], Any], model: Any, ids: Ids) -> Any:
        """`view(model, frame)` for each frame, without keeping the frames."""

    def walk(self, start: int, steps: int, seed: int) -> Ids:
        """The frames of so many random steps from `start`. Recorded episodes refuse."""

    def controlled_pixels(self, ids: Ids) -> Bool[np.ndarray, "frames h w"]:
        """Where the next frame depends on the action taken. Recorded episodes refuse."""
