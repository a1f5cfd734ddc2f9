"""Lets an environment that can only go forward be stepped from any state that it has been in.

A moment is named by a hash of its seed and its actions. Going back replays those actions, which
is sound for any environment that its seed determines; copying one is not.
"""

import collections
import hashlib
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from presca_jax.errors import PrescaError

_LIVE_ENVIRONMENTS, _FRAME_BYTES = 192, 256 << 20


class Sight(NamedTuple):
    frame: np.ndarray
    facts: Any
    """Small arrays that travel in the state: the reward, the concepts, the observation."""


class _Moment(NamedTuple):
    parent: bytes | None
    move: int
    """The action that led here or, at a start, the seed."""
    picture: bytes
    facts: Any


class Histories:
    """`look(env, outcome)` describes an environment just after its `reset` or `step`."""

    def __init__(self, make: Callable[[], Any], look: Callable[[Any, tuple], Sight]) -> None:
        self._make, self._look = make, look
        self._moments: dict[bytes, _Moment] = {}
        self._live: collections.OrderedDict[bytes, Any] = collections.OrderedDict()
        self._frames: collections.OrderedDict[bytes, np.ndarray] = collections.OrderedDict()
        self._lock = threading.RLock()

    def after(self, parent: bytes | None, move: int) -> tuple[bytes, Any]:
        """The name and facts of the moment after an action or, with no parent, after a reset."""
        name = _digest((parent or b"") + move.to_bytes(4))
        with self._lock:
            if name not in self._moments:
                self._moments[name] = self._visit(name, parent, move)
            return name, self._moments[name].facts

    def frame(self, name: bytes) -> np.ndarray:
        with self._lock:
            parent, move, picture, _ = self._moments[name]
            if picture not in self._frames and self._visit(name, parent, move).picture != picture:
                raise PrescaError(
                    "The same seed and actions gave another frame. Draw all chance from the "
                    "environment's own np_random."
                )
            self._frames.move_to_end(picture)
            return self._frames[picture]

    def _visit(self, name: bytes, parent: bytes | None, move: int) -> _Moment:
        moves, at = [move], parent
        while at is not None and at not in self._live:
            at, earlier = self._moments[at][:2]
            moves.append(earlier)
        if at is None:
            is_full = len(self._live) >= _LIVE_ENVIRONMENTS
            env = self._live.popitem(last=False)[1] if is_full else self._make()
            outcome = env.reset(seed=moves.pop())
        else:
            env = self._live.pop(at)
        for action in reversed(moves):
            outcome = env.step(action)
        self._live[name] = env
        frame, facts = self._look(env, outcome)
        picture = _digest(frame.tobytes())
        self._frames[picture] = frame
        if len(self._frames) * frame.nbytes > _FRAME_BYTES:
            self._frames.popitem(last=False)
        return _Moment(parent, move, picture, facts)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:12]
