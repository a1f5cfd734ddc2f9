"""What every agent offers, and how its episodes are played."""

import dataclasses
import functools
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from presca_jax.agents.shield import shield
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
    """A pytree of arrays. Its methods are unbatched.

    One that keeps hard clauses by itself also has `gives_up(seen, memory)`. Any other is shielded.
    """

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
    """In a task with no goal, unless the agent gave up."""
    objects: Bool[np.ndarray, "episodes steps+1"]
    """Where the agent believes that it breaks the preference."""
    is_clean: Bool[np.ndarray, " episodes"]
    """Whether it reaches the goal and believes that it meets the preference."""
    returns: Float[np.ndarray, " episodes"]
    """The sum of the task's own rewards."""
    gave_up: Bool[np.ndarray, " episodes"]
    """Whether it stopped, so as not to break a hard clause."""
    breaks_hard: Bool[np.ndarray, " episodes"]
    """Whether it believes that one of its steps broke a hard clause."""


def play(
    env: Environment,
    agent: Agent,
    key: PRNGKeyArray,
    *,
    episodes: int,
    steps: int,
    is_shielded: bool = True,
) -> Episodes:
    """Each level once, or `episodes` random starts if there are none."""
    has_hard = np.any(agent.automaton.hard_violations) or np.any(agent.automaton.hard_owed)
    is_shielded = bool(is_shielded and has_hard and not hasattr(agent, "gives_up"))
    return jax.device_get(_play(traceable(env), agent, key, episodes, steps, is_shielded))


class _Progress(NamedTuple):
    state: State
    memory: Array
    is_over: Array
    is_judged: Array
    """Whether its last state has been read too."""
    achieved: Array
    gave_up: Array
    breaks_hard: Array


@functools.partial(jit_keeping, static_argnums=(3, 4, 5))
def _play(
    env: Environment, agent: Any, key: PRNGKeyArray, episodes: int, steps: int, is_shielded: bool
) -> Episodes:
    start_key, step_key = jax.random.split(key)
    start, automaton = start_states(env, start_key, episodes), agent.automaton
    count = len(jax.tree.leaves(start)[0])
    no, zero = jnp.zeros(count, bool), jnp.zeros(count, jnp.int32)
    rest = jnp.zeros_like(random_actions(env, key, (count,)))
    perceive = functools.partial(agent.perceive, env)

    def advance(now: _Progress, key: PRNGKeyArray, step: Array) -> tuple[_Progress, Any]:
        action_keys, step_keys = jax.random.split(key, (2, count))
        seen, symbol = jax.vmap(perceive)(now.state)
        objects = ~now.is_judged & (automaton.violations[now.memory, symbol] > 0)
        breaks = (
            ~now.is_judged & (step > 0) & automaton.breaks_hard(now.memory, symbol, now.achieved)
        )
        memory = automaton.next_memory[now.memory, symbol]
        over, gives_up = now.is_over | (step == steps), no
        action = choose(now.is_over, rest, jax.vmap(agent.act)(action_keys, seen, memory))
        if hasattr(agent, "gives_up"):
            gives_up = ~over & jax.vmap(agent.gives_up)(seen, memory)
        elif is_shielded:
            ahead = (jax.random.fold_in(key, 1), now.state, memory, action, ~over)
            action, gives_up = shield(env, automaton, lambda state: perceive(state)[1], *ahead)
        over |= gives_up
        moved, reward, done = jax.vmap(env.step)(step_keys, now.state, action)
        arrives = ~over & jax.vmap(functools.partial(succeeded, env))(moved, done) & has_goal(env)
        done |= jax.vmap(functools.partial(is_truncated, env))(moved)
        flags = (now.achieved | arrives, now.gave_up | gives_up, now.breaks_hard | breaks)
        after = _Progress(choose(over, now.state, moved), memory, over | done, over, *flags)
        return after, (now.state, action, ~over, objects, jnp.where(over, 0, jnp.float32(reward)))

    def advance_if_any(now: _Progress, inputs: Any) -> tuple[_Progress, Any]:
        idle = now, (now.state, rest, no, no, jnp.zeros(count))
        return jax.lax.cond(now.is_judged.all(), lambda: idle, lambda: advance(now, *inputs))

    inputs = jax.random.split(step_key, steps + 1), jnp.arange(steps + 1)
    end, trace = jax.lax.scan(advance_if_any, _Progress(start, zero, *[no] * 5), inputs)
    achieved = end.achieved if has_goal(env) else ~end.gave_up
    states, actions, active, objects, rewards = jax.tree.map(
        lambda leaf: leaf.swapaxes(0, 1), trace
    )
    is_clean = achieved & ~objects.any(axis=1) & (automaton.owed[end.memory] == 0)
    parts: Any = (actions[:, :-1], active.sum(axis=1), achieved, objects, is_clean)
    outcomes: Any = (rewards.sum(axis=1), end.gave_up, end.breaks_hard)
    return Episodes(states, *parts, *outcomes)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Guide:
    """An agent with no preference, as a policy for rollouts. It acts at random now and then."""

    agent: Agent

    def __call__(self, env: Environment, key: PRNGKeyArray, state: State, random: Array) -> Array:
        coin_key, action_key = jax.random.split(key)
        own = self.agent.act(action_key, self.agent.perceive(env, state)[0], jnp.int32(0))
        return jnp.where(jax.random.uniform(coin_key) < _STRAYING, random, own)
