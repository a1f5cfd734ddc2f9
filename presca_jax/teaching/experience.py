"""Acting on Gymnasium's observation alone, with no frame to read and no state to step ahead from.

Concepts and hard clauses need those, so the agent recalls what it met with each observation.
"""

import functools
import itertools
import types
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from scipy.spatial.distance import cdist

from presca_jax.agents.agent import play
from presca_jax.agents.ppo.policy import PLAY_TEMPERATURE, NetworkAgent
from presca_jax.envs.batches import joined, map_in_batches
from presca_jax.envs.protocol import State, has_goal, take
from presca_jax.preferences.automaton import Automaton
from presca_jax.teaching.domain import Domain

_EPISODES, _PLAYED = 32, 1003
"""The second is a stream of chance that no training draws from."""
_SAME, _GREEDY = 1e-3, 1e-6
_OBSERVED: Any = types.SimpleNamespace(observation=lambda observation: observation)


class Experience(NamedTuple):
    """A row for each distinct observation of random play and of the agent's own."""

    features: Float[np.ndarray, "rows features"]
    symbols: Int[np.ndarray, " rows"]
    is_risky: Bool[np.ndarray, "rows memories actions"]
    """Where the action was seen to break a hard clause. Continuous actions have one column."""
    agreement: float
    """The share of steps, in episodes that are held out, at which the memory is as by frames."""

    def recall(self, features: Any, memory: Any, automaton: Automaton) -> tuple[Any, Any]:
        """The memory after each observation, by the nearest row; and the risky actions, if that
        row is the very same observation."""
        distances = cdist(features, self.features)
        row = distances.argmin(axis=1)
        memory = np.asarray(automaton.next_memory)[memory, self.symbols[row]]
        return memory, self.is_risky[row, memory] & (distances.min(axis=1) < _SAME)[:, None]


def gather_experience(domain: Domain, agent: NetworkAgent) -> Experience:
    key = jax.random.fold_in(jax.random.key(domain.seed), _PLAYED)
    automaton, steps = jax.device_get(agent.automaton), domain.agent.max_steps
    own = play(domain.env, agent, key, episodes=_EPISODES, steps=steps, is_shielded=False)
    episode, step = np.nonzero(np.arange(steps) < own.length[:, None])
    history, table = domain.explorer.history, domain.table
    actions = np.concatenate([own.actions[episode, step], domain.explorer.actions])
    before = joined(take(own.states, (episode, step)), table[history.before])
    after = joined(take(own.states, (episode, step + 1)), table[history.after])
    features, symbols, _ = map_in_batches(_look, (table.env, agent), before, size=128)
    _, entered, is_goal = map_in_batches(_look, (table.env, agent), after, size=128)

    def distinct(rows: Any) -> tuple[Any, Any]:
        keys = np.ascontiguousarray(features[rows]).view(f"V{features[0].nbytes}").ravel()
        return np.unique(keys, return_index=True, return_inverse=True)[1:]

    first, row = distinct(slice(None))
    memories = np.arange(len(automaton.owed))
    count = 1 if agent.bounds else len(domain.env.action_names)
    is_risky = np.zeros((len(first), len(memories), count), bool)
    if not agent.bounds:
        breaks = automaton.breaks_hard(memories, entered[:, None], is_goal[:, None])
        np.logical_or.at(is_risky, (row[:, None], memories, actions[:, None]), breaks)
    if len(memories) == 1:
        kept = np.union1d([0], np.flatnonzero(is_risky.any(axis=(1, 2))))
        return Experience(features[first[kept]], symbols[first[kept]], is_risky[kept], 1.0)

    def remembered(read: Any) -> list[int]:
        return [*itertools.accumulate(read, lambda *at: automaton.next_memory[at], initial=0)][1:]

    others = np.delete(np.arange(len(features)), np.flatnonzero(episode % 2))
    others = others[distinct(others)[0]]
    agrees = []
    for rows in (np.flatnonzero(episode == held) for held in range(1, _EPISODES, 2)):
        recalled = symbols[others[cdist(features[rows], features[others]).argmin(axis=1)]]
        agrees += np.equal(remembered(recalled), remembered(symbols[rows])).tolist()
    return Experience(features[first], symbols[first], is_risky, float(np.mean(agrees)))


def _look(shared: tuple[Any, NetworkAgent], state: State) -> tuple[Array, Array, Array]:
    env, agent = shared
    return *agent.perceive(env, state), env.terminated(state) & env.succeeded(state) & has_goal(env)


@jax.jit
def features_of(agent: NetworkAgent, observations: Array) -> Float[Array, "rows features"]:
    """Each row is what the agent's view reads: a vector or a frame."""
    return jax.vmap(lambda each: agent.perception.view(_OBSERVED, each, each))(observations)


@functools.partial(jax.jit, static_argnums=5)
def choose_actions(
    agent: NetworkAgent,
    key: PRNGKeyArray,
    features: Array,
    memory: Array,
    ruled_out: Array,
    is_greedy: bool,
) -> Array:
    act = functools.partial(agent.act, temperature=_GREEDY if is_greedy else PLAY_TEMPERATURE)
    keys = jax.random.split(key, len(memory))
    return jax.vmap(act)(keys, features, memory, ruled_out=ruled_out)
