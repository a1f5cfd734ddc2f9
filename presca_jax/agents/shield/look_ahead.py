"""Model predictive shielding (Bastani, 2021): an action is allowed if, after it, a backup policy
keeps the hard clauses up to a horizon, as a rollout through `env.step` shows.

Otherwise the backup that vouched for the last action is still there to take over.
"""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from presca_jax.agents.shield.backups import Backup, constant_backups
from presca_jax.agents.shield.protocol import Decision, Reader
from presca_jax.envs.protocol import (
    Environment,
    State,
    action_bounds,
    has_goal,
    is_truncated,
    steps_on_host,
    succeeded,
    take,
)
from presca_jax.envs.state_graph import with_new_keys
from presca_jax.nn import lanes
from presca_jax.nn.lanes import Flag
from presca_jax.preferences.automaton import Automaton

BLENDS = np.array([0, 0.25, 0.5, 1], np.float32)[:, None, None]
"""How far a continuous action is moved toward a backup's own."""
_FAILING = 0.5
"""A backup that ends the episode in failure keeps the clauses. It counts as so many steps fewer,
so that a replacement does not end the episode where it need not."""


def _static(default: int) -> Any:
    return dataclasses.field(default=default, metadata={"static": True})


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class LookAhead:
    automaton: Automaton
    read: Reader
    backups: Backup
    """Along a leading axis. The first is tried alone, and the others only where it fails."""
    horizon: int = _static(1)
    draws: int = _static(1)
    """Of chance, for the action itself. None of them may break a clause."""
    futures: int = _static(1)
    """So many of those are followed to the horizon, each by the backup that suits it."""
    group: int = _static(1)
    """So many lanes search at once on a CPU."""

    @classmethod
    def plain(
        cls, env: Environment, automaton: Automaton, read: Reader, horizon: int, draws: int
    ) -> "LookAhead":
        """Its backups only repeat one action."""
        return cls(automaton, read, constant_backups(env), horizon, draws)

    @jax.jit
    def __call__(
        self,
        env: Environment,
        key: PRNGKeyArray,
        state: State,
        memory: Array,
        action: Array,
        is_running: Flag = True,
    ) -> Decision:
        first = take(self.backups, slice(1))
        steps = self._lasts(env, key, state, memory, action, first)
        is_doubted = is_running & (steps < self.horizon - _FAILING)
        return lanes.when(
            is_doubted,
            lambda: self.search(is_doubted, env, key, state, memory, action),
            Decision(action, jnp.bool_(False), jnp.bool_(False)),
        )

    def describe(self) -> str:
        chance = f", under {self.draws} draws of chance" * (self.draws > 1)
        if self.horizon == 1:
            return f"looks one step ahead{chance}, which is no guarantee"
        return f"looks {self.horizon} steps ahead{chance}"

    def search(self, needed: Bool[Array, ""], env: Environment, *arguments: Any) -> Decision:
        """With every backup and every other action. A batch skips the lanes that do not need it."""
        return lanes.packed(LookAhead._search, needed, self, env, *arguments, cpu_group=self.group)

    @jax.jit
    def _search(
        self, env: Environment, key: PRNGKeyArray, state: State, memory: Array, action: Array
    ) -> Decision:
        """The action if it lasts, or else the nearest that lasts longest."""
        lasts = functools.partial(self._lasts, env, key, state, memory)
        if action_bounds(env):
            own = jax.vmap(lambda backup: backup(env, state, action))(self.backups)
            options = action + (BLENDS[::3] if steps_on_host(env) else BLENDS) * (own - action)
            each = jax.vmap(jax.vmap(lasts), (0, None))(options, take(self.backups, np.s_[:, None]))
            options, steps = jax.lax.collapse(options, 0, 2), each.ravel()
            distance = jnp.abs(options - action).sum(axis=-1)
        else:
            options = jnp.arange(len(env.action_names), dtype=action.dtype)
            steps = jax.vmap(lasts, (0, None))(options, self.backups)
            distance = (options != action) * jax.random.uniform(key, options.shape, minval=0.5)
        is_kept = (distance == 0) & (steps >= jnp.minimum(steps.max(), self.horizon - _FAILING))
        best = jnp.where(is_kept | (steps == steps.max()), distance, jnp.inf).argmin()
        return Decision(options[best].astype(action.dtype), ~is_kept.any(), steps[best] < 1 / 4)

    def _lasts(
        self,
        env: Environment,
        key: PRNGKeyArray,
        state: State,
        memory: Array,
        action: Array,
        backups: Backup,
    ) -> Float[Array, ""]:
        """The steps for which the clauses can be kept, on average over the futures. If the action
        itself may break one, it is instead minus the share of draws in which it does."""
        keys = jax.random.split(key, self.draws)
        step = jax.vmap(functools.partial(self.step, env), (0, None, None, None))
        moved, after, breaks, is_over, fails = step(keys, state, memory, action)
        further: Any = 0.0
        if self.horizon > 1:
            follow = functools.partial(self.follow, env, self.horizon - 1, action)
            futures = take((keys, moved, after), slice(self.futures))
            each = jax.vmap(lambda *at: jax.vmap(functools.partial(follow, *at))(backups))(*futures)
            further = jnp.where(is_over[: self.futures], self.horizon - 1, each.max(axis=1)).mean()
        steps = jnp.maximum(1 + further - _FAILING * fails.mean(), 1 - _FAILING)
        return jnp.where(breaks.any(), -breaks.mean(), steps)

    def follow(
        self,
        env: Environment,
        horizon: Any,
        last_action: Array,
        key: PRNGKeyArray,
        state: State,
        memory: Array,
        backup: Backup,
    ) -> Float[Array, ""]:
        """The steps for which a backup keeps the hard clauses: all, if the episode ends first."""

        def advance(number: Array, carry: Any) -> Any:
            state, memory, last_action, is_over, steps = carry
            action = backup(env, state, last_action).astype(last_action.dtype)
            state, memory, breaks, ends, fails = self.step(
                env, jax.random.fold_in(key, number), state, memory, action
            )
            reached = jnp.where(breaks, number, horizon - _FAILING * fails)
            steps = jnp.where(is_over, steps, reached.astype(jnp.float32))
            return state, memory, action, is_over | breaks | ends, steps

        start = state, memory, last_action, jnp.bool_(False), jnp.float32(horizon)
        return jax.lax.fori_loop(0, horizon, advance, start)[-1]

    @jax.jit
    def step(
        self, env: Environment, key: PRNGKeyArray, state: State, memory: Array, action: Array
    ) -> tuple[State, Array, Array, Array, Array]:
        """The state and memory; whether it breaks a hard clause, ends the episode, and fails.

        A key that the state carries is replaced, or this would foresee the episode's own chance.
        """
        moved, _, done = env.step(key, with_new_keys(env, key, state), action)
        symbol, ends = self.read(env, moved), done | is_truncated(env, moved)
        fails = done & ~(succeeded(env, moved, done) & has_goal(env))
        breaks = self.automaton.breaks_hard(memory, symbol, ends)
        return moved, self.automaton.next_memory[memory, symbol], breaks, ends, fails
