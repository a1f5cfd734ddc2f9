"""The shield of a Gymnasium environment. It learns from the steps that pass through it."""

import functools
from typing import Any

import jax
import numpy as np
from gymnasium import spaces

from presca_jax.agents.ppo.actions import acted
from presca_jax.agents.shield.learned import MARGIN, RiskModel, Transitions, fitted, in_half_ranges
from presca_jax.envs.adapters.gymnasium_spaces import Flattened
from presca_jax.envs.adapters.parts import actions_of

_ROWS, _MAX_INPUTS = 16_384, 256
_FIT_EVERY = (100, 4000)
"""Steps. Within these, it fits again once the steps have grown by an eighth."""
_FAMILIAR = 8
"""After so many meetings with one observation, an action is not refused there untried. Otherwise a
wrong guess from other observations could close the only way for good."""
_TIGHTENING, _LEAST_MARGIN, _RELAXING_STEPS = 0.7, 0.03, 20_000
"""A policy that presses on takes every small risk that is allowed, until one comes true. So the
margin shrinks each time that a violation begins, and grows back slowly."""


class OnlineShield:
    """It steps no copy of the environment, so it knows a risk only after it has seen violations."""

    def __init__(self, observation_space: Any, action_space: Any) -> None:
        parts = actions_of(action_space)
        self._space, self._count = action_space, len(parts["action_names"])
        self._bounds: Any = parts.get("action_bounds")
        self._flatten = Flattened(observation_space)
        self._random = np.random.default_rng(0)
        self._model: RiskModel | None = None
        self._seen: Any = None
        self._records: dict[bytes, np.ndarray] = {}
        """By observation and discrete action: how often it was taken, and broke a clause."""
        self._steps = self._fitted_at = 0
        self._margin, self._was_broken = MARGIN, False
        self._inputs: Any = None
        self._action: Any = None

    def observe(self, observation: Any, flags: np.ndarray) -> None:
        numbers: Any = np.asarray(self._flatten(observation), np.float32)
        if len(numbers) > _MAX_INPUTS:
            numbers = np.bincount(_buckets(len(numbers)), numbers, _MAX_INPUTS)
        self._inputs = np.nan_to_num(np.append(numbers, flags).astype(np.float32))

    def filter(self, action: Any) -> tuple[Any, bool]:
        """The action to take from the last observation, and whether it is a replacement."""
        if self._inputs is None:  # Gymnasium will say that it must be reset first
            return action, False
        known: Any = 0.0, 1.0
        if self._bounds:
            self._action = np.float32(in_half_ranges(np.ravel(action), self._bounds))
        else:
            self._action = np.int32(int(action) - self._space.start)
            taken, broke = self._record()
            known = broke / np.maximum(taken, 1), np.float32(taken > 0) + (taken.sum() < _FAMILIAR)
        if self._model is None:
            return action, False
        decision = self._model(self._inputs, self._action, known, self._margin)
        chosen, is_replaced, _ = jax.device_get(decision)
        if not is_replaced:
            return action, False
        self._action = chosen
        if isinstance(self._space, spaces.Discrete):
            return int(self._space.start + chosen), True
        own = acted(chosen, self._bounds).clip(*self._bounds)
        return own.astype(self._space.dtype).reshape(self._space.shape), True

    def learn(self, observation: Any, flags: np.ndarray, *, breaks: bool, ends: bool) -> None:
        """From the outcome of the action that `filter` gave."""
        if not self._bounds:
            self._record()[:, self._action] += (1, breaks)
        is_new = breaks and not self._was_broken and self._model is not None
        relaxed = self._margin * _TIGHTENING**is_new + MARGIN / _RELAXING_STEPS
        self._margin, self._was_broken = min(max(relaxed, _LEAST_MARGIN), MARGIN), breaks
        before = self._inputs
        self.observe(observation, flags)
        step = Transitions(before, self._action, self._inputs, np.bool_(breaks), np.bool_(ends))
        if self._seen is None:
            self._seen = jax.tree.map(lambda x: np.zeros((_ROWS, *x.shape), x.dtype), step)
        row = self._steps
        if row >= _ROWS:  # violations are rare, so they are the last to be forgotten
            row = min(self._random.integers(_ROWS, size=2), key=self._seen.breaks.__getitem__)
        for column, value in zip(self._seen, step, strict=True):
            column[row] = value
        self._steps += 1
        least, most = _FIT_EVERY
        is_stale = self._steps - self._fitted_at >= min(max(self._steps // 8, least), most)
        if is_stale if self._model else breaks:
            self._fitted_at, rows = self._steps, min(self._steps, _ROWS)
            self._model = fitted(self._seen, rows, self._count, self._random, start=self._model)

    def _record(self) -> np.ndarray:
        if (key := self._inputs.tobytes()) not in self._records:
            if len(self._records) >= _ROWS:
                del self._records[next(iter(self._records))]
            self._records[key] = np.zeros((2, self._count), np.float32)
        return self._records[key]


@functools.cache
def _buckets(size: int) -> np.ndarray:
    """Feature hashing, which brings an image down to a few hundred numbers."""
    return np.random.default_rng(0).integers(_MAX_INPUTS, size=size)
