"""Finds how far a shield must look ahead, and its backups, from the violations of random play."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from presca_jax.agents.shield.backups import Backup, mutated, numbers_of
from presca_jax.agents.shield.look_ahead import LookAhead
from presca_jax.envs.batches import joined
from presca_jax.envs.protocol import (
    Environment,
    State,
    distinct_actions,
    is_key,
    random_actions,
    take,
)

HORIZONS = (4, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_LEAD = 4
"""A horizon is tried from a quarter of its length before each violation. Braking may take twice
that lead, and the rest is for speeds that random play did not reach."""
_PLAYED_STEPS, _ENOUGH, _NOTICEABLE, _WORTHWHILE = 256, 0.99, 0.02, 0.002
_GENERATIONS, _LAST_GENERATIONS, _BRED, _CONSTANT = 2, 6, 4, 5
DRAWS = 16


class Effort(NamedTuple):
    episodes: int
    population: int
    least_horizon: int
    draws: int
    futures: int


CHEAP, COSTLY = Effort(256, 48, 24, 8 * DRAWS, DRAWS), Effort(16, 12, 4, DRAWS, 2)


class _Play(NamedTuple):
    """Leads with `[episodes, steps]`."""

    state: State
    memory: Int[Array, "*batch"]
    action: Array
    breaks: Bool[Array, "*batch"]
    """Whether this step is the episode's first to break a hard clause."""
    is_running: Bool[Array, "*batch"]


def calibrated(shield: LookAhead, env: Environment, effort: Effort) -> LookAhead:
    """The shortest horizon from which backups avert the violations, with those backups."""
    start_key, *chance_keys = jax.random.split(jax.random.key(0), 3)
    played, again = (
        jax.device_get(_play(shield, env, start_key, key, effort.episodes)) for key in chance_keys
    )
    horizon, backups = 0, take(shield.backups, slice(_CONSTANT))
    if played.breaks.any():
        horizon, bred = _breed(shield, env, played, effort)
        backups = joined(bred, backups)
    if _is_same(played, again):
        horizon = max(horizon, effort.least_horizon)
        return dataclasses.replace(shield, backups=backups, horizon=horizon, draws=1)
    chance: Any = {"draws": effort.draws, "futures": effort.futures}
    return dataclasses.replace(shield, backups=backups, horizon=max(horizon, HORIZONS[0]), **chance)


def _breed(
    shield: LookAhead, env: Environment, played: _Play, effort: Effort
) -> tuple[int, Backup]:
    """An evolution strategy, on longer and longer horizons."""
    random, count = np.random.default_rng(0), effort.episodes
    episode, step = (np.resize(each, count) for each in np.nonzero(played.breaks))
    numbers = np.nan_to_num(jax.vmap(numbers_of)(take(played.state, played.is_running)))
    constants = take(shield.backups, slice(effort.population // 2))

    def improve(elite: Backup, horizon: int, generations: int) -> tuple[Backup, float]:
        """With the share of the violations that they avert."""
        lead = horizon // _LEAD
        # Other states, nearer and farther, reward backups that can wait longer or suit more.
        back = np.append(np.full(count, lead - 1), random.integers(3 * lead, size=count // 2))
        rows = np.arange(len(back)) % count
        starts = take(played, (episode[rows], (step[rows] - back).clip(0)))
        for _ in range(generations):
            parents = joined(constants, elite)
            fertile = joined(parents, *[elite] * len(constants.bias))
            young = mutated(random, fertile, effort.population - len(parents.bias), numbers)
            everyone = joined(parents, young)
            lasts = np.asarray(_lasts(shield, env, everyone, starts, horizon * 3 // 2))
            elite = take(everyone, best := _best_together(lasts / horizon + (lasts >= horizon)))
        return elite, float((lasts[best, :count].max(axis=0) >= horizon).mean())

    elite = take(constants, slice(1))
    chosen, most = (HORIZONS[0], elite), -1.0
    for horizon in HORIZONS:
        elite, averted = improve(elite, horizon, _GENERATIONS)
        if averted > min(most + _NOTICEABLE, _ENOUGH):
            chosen, most = (horizon, elite), averted
        if averted > _ENOUGH or horizon // _LEAD > step.max():
            break
    horizon = max(chosen[0], effort.least_horizon)
    return chosen[0], improve(chosen[1], horizon, _LAST_GENERATIONS)[0]


def _best_together(lasts: Float[np.ndarray, "backups starts"]) -> list[int]:
    """Each next one adds most to those before it, for as long as that is worth its time."""
    chosen: list[int] = []
    covered = np.zeros(lasts.shape[1])
    while len(chosen) < _BRED:
        gain = (lasts - covered).clip(0).sum(axis=1)
        if chosen and gain.max() <= _WORTHWHILE * covered.sum():
            break
        chosen.append(int(gain.argmax()))
        covered = np.maximum(covered, lasts[chosen[-1]])
    return chosen


@jax.jit
def _lasts(
    shield: LookAhead, env: Environment, backups: Backup, starts: _Play, horizon: int
) -> Float[Array, "backups starts"]:
    keys = jax.random.split(jax.random.key(0), len(starts.memory))
    follow = jax.vmap(functools.partial(shield.follow, env, horizon), (0, 0, 0, 0, None))
    return jax.vmap(functools.partial(follow, starts.action, keys, *starts[:2]))(backups)


@functools.partial(jax.jit, static_argnums=4)
def _play(
    shield: LookAhead, env: Environment, key: PRNGKeyArray, chance: PRNGKeyArray, episodes: int
) -> _Play:
    """Each episode holds its actions for its own time, from one step to all of them, since only
    actions that are held, and at their bounds, build up speed."""

    def episode(key: PRNGKeyArray, chance: PRNGKeyArray, switching: Array) -> _Play:
        start_key, *keys = jax.random.split(key, 5)
        drawn = random_actions(env, keys[0], (_PLAYED_STEPS,))
        extreme = jax.random.choice(keys[1], distinct_actions(env), (_PLAYED_STEPS,))
        drawn = jnp.where(jax.random.bernoulli(keys[2]), drawn, extreme)
        switches = jax.random.uniform(keys[3], (_PLAYED_STEPS,)) < switching
        held = drawn[jax.lax.cummax(switches * jnp.arange(_PLAYED_STEPS))]

        def advance(carry: Any, inputs: Any) -> tuple[Any, _Play]:
            (state, memory, is_running), (key, action) = carry, inputs
            moved, after, breaks, ends, _ = shield.step(env, key, state, memory, action)
            now = _Play(state, memory, action, is_running & breaks, is_running)
            return (moved, after, is_running & ~breaks & ~ends), now

        symbol = shield.read(env, start := env.reset(start_key))
        is_clean = ~shield.automaton.breaks_hard(0, symbol, False)
        begun = start, shield.automaton.next_memory[0, symbol], is_clean
        return jax.lax.scan(advance, begun, (jax.random.split(chance, _PLAYED_STEPS), held))[1]

    keys = jax.random.split(key, episodes), jax.random.split(chance, episodes)
    return jax.vmap(episode)(*keys, jnp.geomspace(1 / _PLAYED_STEPS, 1, episodes))


def _is_same(one: _Play, other: _Play) -> bool:
    """Whether other chance changed nothing, but for keys, typed or as two words."""
    pairs = zip(*map(jax.tree.leaves, (one.state, other.state)), strict=True)
    return all(
        is_key(a) or (a.dtype, a.shape[2:]) == (np.uint32, (2,)) or a.tobytes() == b.tobytes()
        for a, b in pairs
    )
