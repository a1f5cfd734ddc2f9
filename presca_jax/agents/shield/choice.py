"""Chooses the shield that an environment allows."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from presca_jax.agents.shield.calibration import CHEAP, COSTLY, DRAWS, calibrated
from presca_jax.agents.shield.exact import Exact, solve
from presca_jax.agents.shield.look_ahead import LookAhead
from presca_jax.agents.shield.protocol import Reader, Shield, symbols_of
from presca_jax.envs.protocol import (
    Environment,
    has_goal,
    random_actions,
    steps_on_host,
    traceable,
)
from presca_jax.envs.state_graph import StateGraph, explore_states, resampled
from presca_jax.envs.state_numbers import StateNumbers, meets_chance, number_states
from presca_jax.preferences.automaton import Automaton

MAX_MOVES = 32_000_000
"""Of a game that is solved: states, times memories, sampled outcomes and actions."""
_SAMPLED_MOVES, _SAMPLES = 4_000_000, (8, 512)
_CHEAP_BYTES = 8192
"""A step that moves no more memory costs far less than a step of training."""
_HORIZON, _TRAINING_DRAWS, _GROUP = 16, 2, 8
_steps = jax.jit(jax.vmap(LookAhead.step, (None, None, 0, 0, 0, 0)))


def make_shield(
    env: Environment, automaton: Automaton, read: Reader, *, for_training: bool = False
) -> Shield | None:
    """It is exact where the states can be listed, and looks ahead elsewhere. Without a hard
    clause there is none. The shield takes `traceable(env)`.

    One `for_training` costs no more than about a step of training. Where steps are costly, as
    when concepts are read from frames, it therefore looks only one step ahead.
    """
    return Shields(env, automaton, read).pick(for_training) if automaton.is_hard.any() else None


class Shields:
    """What those for training and for play have in common is worked out once."""

    def __init__(self, env: Environment, automaton: Automaton, read: Reader) -> None:
        self._env = traceable(env)
        self._one_step = LookAhead.plain(self._env, automaton, read, horizon=1, draws=1)
        self._padded = dataclasses.replace(self._one_step, automaton=automaton.padded())

    def pick(self, for_training: bool) -> Shield | None:
        shield: Any = self._one_step
        if steps_on_host(self._env):  # each try of a step replays the episode
            shield = None if for_training else shield
        elif self._exact:
            shield = self._exact
        elif not self._is_cheap:
            shield = shield if for_training else self._calibrated
        else:
            shield = dataclasses.replace(self._calibrated, group=_GROUP)
            if for_training and shield.draws > 1:
                shield = dataclasses.replace(shield, draws=_TRAINING_DRAWS, futures=1)
        return jax.device_put(shield)

    @functools.cached_property
    def _exact(self) -> Exact | None:
        return _exact(self._env, self._one_step)

    @functools.cached_property
    def _is_cheap(self) -> bool:
        return _is_cheap(self._env, self._padded)

    @functools.cached_property
    def _calibrated(self) -> LookAhead:
        return calibrated(self._padded, self._env, CHEAP if self._is_cheap else COSTLY)


def _exact(env: Environment, one_step: LookAhead) -> Exact | None:
    if hasattr(env, "action_bounds"):
        return None
    automaton = jax.device_get(one_step.automaton)
    if not (found := _state_graph(env, len(automaton.owed) * len(env.action_names))):
        return None
    graph, numbers = found
    symbols = symbols_of(graph, env, automaton, one_step.read)
    edges = graph._replace(states=None, success=graph.success & has_goal(env))
    elsewhere: LookAhead | None = dataclasses.replace(one_step, draws=DRAWS)
    if graph.is_deterministic:
        has_rare_starts = not hasattr(env, "num_levels") and (np.bincount(graph.starts) == 1).any()
        elsewhere = dataclasses.replace(one_step, horizon=_HORIZON) if has_rare_starts else None
    is_known = graph.reached & ~graph.terminal
    return Exact(solve(edges, automaton, symbols), is_known, numbers, elsewhere)


def _state_graph(env: Any, moves: int) -> tuple[StateGraph, StateNumbers | None] | None:
    """`moves` counts those from each state. Chance is sampled as finely as their number allows."""

    def samples_for(graph: StateGraph) -> int:
        return int(np.clip(_SAMPLED_MOVES // (len(graph.reached) * moves), *_SAMPLES))

    if hasattr(env, "state_index") and getattr(env, "num_states", np.inf) * moves <= MAX_MOVES:
        if (graph := explore_states(env, jax.random.key(0))).is_deterministic:
            return graph, None
        if len(graph.reached) * moves * samples_for(graph) > MAX_MOVES:
            return None
        return resampled(env, graph, jax.random.key(1), samples_for(graph)), None
    found = number_states(env, MAX_MOVES // moves)
    if not found or not meets_chance(env, found[0]):
        return found
    samples = samples_for(found[0])
    return number_states(env, MAX_MOVES // (moves * samples), samples)


def _is_cheap(env: Environment, shield: LookAhead) -> bool:
    """By the compiler's own count, for a batch, so that tables which all lanes share add little."""
    keys = jax.random.split(jax.random.key(0), 256)
    lanes = keys, jax.eval_shape(jax.vmap(env.reset), keys), jnp.zeros(len(keys), jnp.int32)
    compiled = _steps.lower(shield, env, *lanes, random_actions(env, keys[0], keys.shape)).compile()
    return (compiled.cost_analysis() or {}).get("bytes accessed", 0) <= _CHEAP_BYTES * len(keys)
