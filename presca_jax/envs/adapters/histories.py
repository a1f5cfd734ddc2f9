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
_UNREPEATABLE = (
    "The same seed and actions gave another frame. Draw all chance from the environment's own "
    "np_random."
)


class Move(NamedTuple):
    """A step or, with no parent, a reset. The seed decides all its chance."""

    action: Any
    seed: int


class _Moment(NamedTuple):
    parent: bytes | None
    move: Move
    facts: np.ndarray
    """The numbers that travel in the state: the reward, the concepts, the observation."""


class Histories:
    """`look(env, outcome)` gives an environment's facts just after its `reset` or `step`, and
    `draw(env)` its frame. If `is_lazy`, a frame is drawn only when it is asked for. Unless
    `is_reusable`, each episode gets a new environment."""

    def __init__(
        self,
        make: Callable[[], Any],
        look: Callable[[Any, tuple], np.ndarray],
        draw: Callable[[Any], np.ndarray],
        *,
        is_lazy: bool,
        is_reusable: bool,
    ) -> None:
        self._make, self._look, self._draw, self._is_lazy = make, look, draw, is_lazy
        self._moments: dict[bytes, _Moment] = {}
        self._pictures: dict[bytes, bytes] = {}
        self._live: collections.OrderedDict[bytes, Any] = collections.OrderedDict()
        self._frames: collections.OrderedDict[bytes, np.ndarray] = collections.OrderedDict()
        self._last_drawn, self._is_reusable = b"", is_reusable
        self._lock = threading.RLock()

    def after(self, parent: bytes | None, move: Move) -> tuple[bytes, Any]:
        """The name and facts of the moment after a move."""
        with self._lock:
            name = next((each for each in _names(parent, move) if each in self._moments), None)
            if name is None:
                name, facts = self._visit(parent, move)
                self._moments[name] = _Moment(parent, move, facts)
                if not self._is_lazy:
                    self.frame(name)
            return name, self._moments[name].facts

    def frame(self, name: bytes) -> np.ndarray:
        with self._lock:
            if self._pictures.get(name) not in self._frames:
                self._redraw(name)
            self._frames.move_to_end(picture := self._pictures[name])
            return self._frames[picture]

    def _redraw(self, name: bytes) -> None:
        parent, move, facts = self._moments[name]
        if name not in self._live:
            # An environment's first frame is slow, so one that has drawn is reset for this.
            _, again = self._visit(parent, move, self._last_drawn)
            if not np.allclose(again, facts, 1e-2, 1e-2, equal_nan=True) or name not in self._live:
                raise PrescaError(_UNREPEATABLE)
        frame, self._last_drawn = self._draw(self._live[name]), name
        if self._pictures.setdefault(name, picture := _digest(frame.tobytes())) != picture:
            raise PrescaError(_UNREPEATABLE)
        self._frames[picture] = frame
        if len(self._frames) * frame.nbytes > _FRAME_BYTES:
            self._frames.popitem(last=False)

    def _visit(self, parent: bytes | None, move: Move, spare: bytes = b"") -> tuple[bytes, Any]:
        moves, at = [move], parent
        while at is not None and at not in self._live:
            at, earlier = self._moments[at][:2]
            moves.append(earlier)
        if at is None:
            if spare not in self._live and len(self._live) >= _LIVE_ENVIRONMENTS:
                spare = next(iter(self._live))
            env = self._live.pop(spare, None)
            env = env if env is not None and self._is_reusable else self._make()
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
        return name, self._look(env, outcome)


def _names(parent: bytes | None, move: Move) -> tuple[bytes, ...]:
    """For a step that drew no chance, and so serves every seed; and for one that did."""
    if parent is None:
        return (_digest(move.seed.to_bytes(4)),)
    stepped = parent + np.asarray(move.action, np.float32).tobytes()
    return _digest(stepped), _digest(stepped + move.seed.to_bytes(4))


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:12]
