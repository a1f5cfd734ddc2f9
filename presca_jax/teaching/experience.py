"""Acting on Gymnasium's observation alone, with no frame to read and no state to step ahead from.

Hard clauses and concepts over frames need those. So the agent recalls what it met with each
observation, and learns a model of the risk for other observations.
"""

import functools
import itertools
import types
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from scipy.spatial.distance import cdist

from presca_jax.agents.agent import play
from presca_jax.agents.ppo.actions import acted
from presca_jax.agents.ppo.policy import PLAY_TEMPERATURE, NetworkAgent, Percept
from presca_jax.agents.shield import learned
from presca_jax.envs.batches import joined, map_in_batches
from presca_jax.envs.protocol import State, has_goal, take
from presca_jax.preferences.automaton import Automaton
from presca_jax.teaching.domain import Domain

_EPISODES, _PLAYED = 32, 1003
"""The second is a stream of chance that no training draws from."""
_SAME, _GREEDY, _FITS = 1e-3, 1e-6, 10
_OBSERVED: Any = types.SimpleNamespace(observation=lambda observation: observation)


class Experience(NamedTuple):
    """A row for each distinct observation of random play and of the agent's own."""

    features: Float[np.ndarray, "rows features"]
    symbols: Int[np.ndarray, " rows"]
    is_risky: Bool[np.ndarray, "rows memories actions"]
    """Where the action was seen to break a hard clause. Continuous actions have one column."""
    agreement: float
    """The share of steps, in episodes that are held out, at which the memory is as by frames."""
    risk: learned.RiskModel | None = None
    """For observations that it has not met. `None` if it never saw a hard clause broken."""

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "Experience":
        risk = learned.RiskModel(**arrays["risk"]) if "risk" in arrays else None
        return cls(**arrays)._replace(risk=risk)

    def recall(self, seen: Percept, memory: Any, automaton: Automaton) -> tuple[Any, Any, Any]:
        """The memory after each observation, by the nearest row if it has no symbol; the risky
        actions, if that row is the very same observation; and whether a hard visit is missed."""
        distances = cdist(seen.features, self.features)
        row = distances.argmin(axis=1)
        symbols = self.symbols[row] if seen.symbol is None else seen.symbol
        missed = automaton.broken[memory, symbols] & automaton.owes[memory] & automaton.is_hard
        memory = automaton.next_memory[memory, symbols]
        is_risky = self.is_risky[row, memory] & (distances.min(axis=1) < _SAME)[:, None]
        return memory, is_risky, missed.any(axis=1) | automaton.dead[memory]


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
    ahead, entered, ending = map_in_batches(_look, (table.env, agent), after, size=128)
    is_goal, steps_met = ending[1], (features, symbols, actions, ahead, entered, ending)
    risk = _risk_model(agent, *steps_met, len(domain.env.action_names))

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
    if len(memories) == 1 or _observes_all(agent):
        kept = np.union1d([0], np.flatnonzero(is_risky.any(axis=(1, 2))))
        return Experience(features[first[kept]], symbols[first[kept]], is_risky[kept], 1.0, risk)

    def remembered(read: Any) -> list[int]:
        return [*itertools.accumulate(read, lambda *at: automaton.next_memory[at], initial=0)][1:]

    others = np.delete(np.arange(len(features)), np.flatnonzero(episode % 2))
    others = others[distinct(others)[0]]
    agrees = []
    for rows in (np.flatnonzero(episode == held) for held in range(1, _EPISODES, 2)):
        recalled = symbols[others[cdist(features[rows], features[others]).argmin(axis=1)]]
        agrees += np.equal(remembered(recalled), remembered(symbols[rows])).tolist()
    return Experience(features[first], symbols[first], is_risky, float(np.mean(agrees)), risk)


def _look(shared: tuple[Any, NetworkAgent], state: State) -> tuple[Any, ...]:
    env, agent = shared
    ends = env.terminated(state)
    return *agent.perceive(env, state), (ends, ends & env.succeeded(state) & has_goal(env))


def _risk_model(
    agent: NetworkAgent,
    features: Any,
    symbols: Any,
    actions: Any,
    next_features: Any,
    entered: Any,
    ending: tuple[Any, Any],
    count: int,
) -> learned.RiskModel | None:
    """Each step is paired with a memory at random, so that it teaches about any of them."""
    automaton, random = jax.device_get(agent.automaton), np.random.default_rng(0)
    memory = automaton.next_memory[
        random.choice(np.flatnonzero(~automaton.dead), len(actions)), symbols
    ]
    if not (breaks := automaton.breaks_hard(memory, entered, ending[1])).any():
        return None
    inputs = (
        np.concatenate([part, automaton.flags(at)], axis=1)
        for part, at in (
            (features, memory),
            (next_features, automaton.next_memory[memory, entered]),
        )
    )
    drawn = np.asarray(learned.in_half_ranges(actions, agent.bounds))
    seen = learned.Transitions(next(inputs), drawn, next(inputs), breaks, ending[0])
    return jax.device_get(learned.fitted(seen, len(breaks), count, random, fits=_FITS))


@jax.jit
def perceived(agent: NetworkAgent, observations: Array) -> Any:
    """Each row is what the agent's view reads: a vector or a frame. There are symbols only if
    every concept reads that vector."""
    if _observes_all(agent):
        return jax.vmap(functools.partial(agent.perceive, _OBSERVED))(observations)
    features = jax.vmap(lambda each: agent.perception.view(_OBSERVED, each, each))(observations)
    return Percept(features, None)  # type: ignore[arg-type]


def _observes_all(agent: NetworkAgent) -> bool:
    is_taught = all(each is not None for each in agent.perception.classifiers)
    return is_taught and not agent.perception.needs_frames


@functools.partial(jax.jit, static_argnums=6)
def choose_actions(
    agent: NetworkAgent,
    risk: learned.RiskModel | None,
    key: PRNGKeyArray,
    features: Array,
    memory: Array,
    is_risky: Array,
    is_greedy: bool,
) -> tuple[Array, Bool[Array, " rows"]]:
    """The actions, and which are replacements. What is known to be risky overrules the model."""

    def choose(key: PRNGKeyArray, features: Array, memory: Array, refused: Array) -> Any:
        temperature = _GREEDY if is_greedy else PLAY_TEMPERATURE
        act = functools.partial(agent.act, key, features, memory, temperature=temperature)
        inputs = jnp.append(features, agent.automaton.flags(memory))
        if agent.bounds:
            if not risk:
                return act(), False
            chosen, is_replaced, _ = risk(inputs, learned.in_half_ranges(act(), agent.bounds))
            return acted(chosen, agent.bounds), is_replaced
        if risk:
            refused = risk.refuses(inputs, jnp.arange(len(refused)), (refused, 1.0)) | refused
        refused &= ~refused.all()
        return act(ruled_out=refused), refused[act()]

    return jax.vmap(choose)(jax.random.split(key, len(memory)), features, memory, is_risky)
