"""What every agent offers, and how its episodes are played."""

import dataclasses
import functools
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from presca_jax.envs.compiling import jit_keeping
from presca_jax.envs.protocol import (
    Environment,
    State,
    choose,
    has_goal,
    is_truncated,
    random_actions,
    start_states,
    succeeded,
    traceable,
)
from presca_jax.preferences.automaton import Automaton

_STRAYING = 0.4


class Agent(Protocol):
    """A pytree of arrays. Its methods are unbatched."""

    @property
    def automaton(self) -> Automaton: ...

    def perceive(self, env: Environment, state: State) -> tuple[Any, Int[Array, ""]]:
        """What it acts on, and the symbol that it believes the state to have."""

    def act(self, key: PRNGKeyArray, seen: Any, memory: Int[Array, ""], /) -> Array: ...


class Episodes(NamedTuple):
    states: State
    """Leads with `[episodes, steps + 1]`. The last state of an episode repeats."""
    actions: Shaped[np.ndarray, "episodes steps *components"]
    length: Int[np.ndarray, " episodes"]
    achieved: Bool[np.ndarray, " episodes"]
    """Always, in a task with no goal."""
    objects: Bool[np.ndarray, "episodes steps+1"]
    """Where the agent believes that it breaks the preference."""
    is_clean: Bool[np.ndarray, " episodes"]
    """Whether it reaches the goal and believes that it meets the preference."""
    returns: Float[np.ndarray, " episodes"]
    """The sum of the task's own rewards."""


def play(
    env: Environment, agent: Agent, key: PRNGKeyArray, *, episodes: int, steps: int
) -> Episodes:
    """Each level once, or `episodes` random starts if there are none."""
    return jax.device_get(_play(traceable(env), agent, key, episodes, steps))


@functools.partial(jit_keeping, static_argnums=(3, 4))
def _play(env: Environment, agent: Agent, key: PRNGKeyArray, episodes: int, steps: int) -> Episodes:
    start_key, step_key = jax.random.split(key)
    start, automaton = start_states(env, start_key, episodes), agent.automaton
    count = len(jax.tree.leaves(start)[0])
    no, zero = jnp.zeros(count, bool), jnp.zeros(count, jnp.int32)
    rest = jnp.zeros_like(random_actions(env, key, (count,)))

    def advance(carry: tuple[Any, ...], key: PRNGKeyArray, is_last: Array) -> tuple[Any, Any]:
        state, memory, over, judged, achieved = carry
        action_keys, step_keys = jax.random.split(key, (2, count))
        seen, symbol = jax.vmap(lambda state: agent.perceive(env, state))(state)
        objects = ~judged & (automaton.violations[memory, symbol] > 0)
        memory = automaton.next_memory[memory, symbol]
        action = choose(over, rest, jax.vmap(agent.act)(action_keys, seen, memory))
        moved, reward, done = jax.vmap(env.step)(step_keys, state, action)
        over |= is_last
        achieved |= ~over & jax.vmap(functools.partial(succeeded, env))(moved, done)
        done |= jax.vmap(functools.partial(is_truncated, env))(moved)
        after = (choose(over, state, moved), memory, over | done, over, achieved)
        return after, (state, action, ~over, objects, jnp.where(over, 0, jnp.float32(reward)))

    def advance_if_any(carry: tuple[Any, ...], inputs: Any) -> tuple[Any, Any]:
        idle = carry, (carry[0], rest, no, no, jnp.zeros(count))
        return jax.lax.cond(carry[3].all(), lambda: idle, lambda: advance(carry, *inputs))

    inputs = jax.random.split(step_key, steps + 1), jnp.arange(steps + 1) == steps
    (_, memory, _, _, achieved), trace = jax.lax.scan(
        advance_if_any, (start, zero, no, no, no), inputs
    )
    achieved |= not has_goal(env)
    states, actions, active, objects, rewards = jax.tree.map(
        lambda leaf: leaf.swapaxes(0, 1), trace
    )
    is_clean = achieved & ~objects.any(axis=1) & (automaton.owed[memory] == 0)
    parts: Any = (
        actions[:, :-1],
        active.sum(axis=1),
        achieved,
        objects,
        is_clean,
        rewards.sum(axis=1),
    )
    return Episodes(states, *parts)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Guide:
    """An agent with no preference, as a policy for rollouts. It acts at random now and then."""

    agent: Agent

    def __call__(self, env: Environment, key: PRNGKeyArray, state: State, random: Array) -> Array:
        coin_key, action_key = jax.random.split(key)
        own = self.agent.act(action_key, self.agent.perceive(env, state)[0], jnp.int32(0))
        return jnp.where(jax.random.uniform(coin_key) < _STRAYING, random, own)
