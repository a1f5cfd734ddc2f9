"""Lets an environment that can only go forward be stepped from any state that it has been in.

A moment is named by a hash of the moves that led to it. Going back replays those moves, which is
sound for any environment that draws its chance from `np_random`; copying one in mid-episode is not.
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


class Move(NamedTuple):
    """A step or, with no parent, a reset. The seed decides all its chance."""

    action: Any
    seed: int


class _Moment(NamedTuple):
    parent: bytes | None
    move: Move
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

    def after(self, parent: bytes | None, move: Move) -> tuple[bytes, Any]:
        """The name and facts of the moment after a move."""
        with self._lock:
            name = next((each for each in _names(parent, move) if each in self._moments), None)
            if name is None:
                name, moment = self._visit(parent, move)
                self._moments[name] = moment
            return name, self._moments[name].facts

    def frame(self, name: bytes) -> np.ndarray:
        with self._lock:
            parent, move, picture, _ = self._moments[name]
            if picture not in self._frames and self._visit(parent, move)[1].picture != picture:
                raise PrescaError(
                    "The same seed and actions gave another frame. Draw all chance from the "
                    "environment's own np_random."
                )
            self._frames.move_to_end(picture)
            return self._frames[picture]

    def _visit(self, parent: bytes | None, move: Move) -> tuple[bytes, _Moment]:
        moves, at = [move], parent
        while at is not None and at not in self._live:
            at, earlier = self._moments[at][:2]
            moves.append(earlier)
        if at is None:
            is_full = len(self._live) >= _LIVE_ENVIRONMENTS
            env = self._live.popitem(last=False)[1] if is_full else self._make()
            outcome = env.reset(seed=moves.pop().seed)
        else:
            env = self._live.pop(at)
        drew_chance = False
        for action, seed in reversed(moves):
            generator = env.unwrapped.np_random.bit_generator
            generator.state = seeded = type(generator)(seed).state
            outcome = env.step(action)
            drew_chance = generator.state != seeded
        name = _names(parent, move)[drew_chance]
        self._live[name] = env
        frame, facts = self._look(env, outcome)
        picture = _digest(frame.tobytes())
        self._frames[picture] = frame
        if len(self._frames) * frame.nbytes > _FRAME_BYTES:
            self._frames.popitem(last=False)
        return name, _Moment(parent, move, picture, facts)


def _names(parent: bytes | None, move: Move) -> tuple[bytes, ...]:
    """For a step that drew no chance, and so serves every seed; and for one that did."""
    if parent is None:
        return (_digest(move.seed.to_bytes(4)),)
    stepped = parent + np.asarray(move.action, np.float32).tobytes()
    return _digest(stepped), _digest(stepped + move.seed.to_bytes(4))


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:12]
