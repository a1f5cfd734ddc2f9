"""What every agent offers, and how its episodes are played."""

import dataclasses
import functools
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, Shaped

from presca_jax.agents.ppo.policy import NetworkAgent
from presca_jax.agents.shield.choice import Shields
from presca_jax.agents.shield.protocol import Shield
from presca_jax.agents.table.planning import TableAgent
from presca_jax.envs.protocol import (
    Environment,
    State,
    choose,
    has_goal,
    is_key,
    is_truncated,
    random_actions,
    start_states,
    succeeded,
    traceable,
)
from presca_jax.nn.programs import program
from presca_jax.preferences.automaton import Automaton
from presca_jax.storage.files import digest_array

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
    replaced: Int[np.ndarray, " episodes"]
    """How many of its actions the shield replaced."""
    costs: Float[np.ndarray, "episodes clauses"]
    """The violations that it believes its steps to have made, and the visits that it has not."""


class Branch(NamedTuple):
    """Episodes that all go on from one moment. In these, the agent never gives up."""

    state: State
    memory: int
    """It has not read the state."""
    actions: Shaped[np.ndarray, "episodes steps+1 *components"]
    forced: Int[np.ndarray, " episodes"]
    """So many of those actions are taken first, unshielded, in place of the agent's own."""
    steps_left: int


def believed_symbol(agent: Agent, env: Environment, state: State) -> Int[Array, ""]:
    return agent.perceive(env, state)[1]


def shield_for(env: Environment, agent: Agent, *, for_training: bool = False) -> Shield | None:
    """It goes by the agent's own beliefs. One that keeps hard clauses by itself needs none."""
    if isinstance(agent, ShieldedAgent):
        return agent.shield
    if hasattr(agent, "gives_up"):
        return None
    if not (own := jax.device_get(agent.automaton)).is_hard.any():
        return None
    automaton, seeing = own._replace(features=own.features[:, :0]), agent
    if isinstance(agent, NetworkAgent):  # a shield needs only its symbols
        seeing = NetworkAgent(dataclasses.replace(agent.perception, automaton=None), None)  # type: ignore[arg-type]
    return _shields_of(_ByContent.of((traceable(env), automaton, seeing))).pick(for_training)


@dataclasses.dataclass(frozen=True)
class _ByContent:
    """A pytree as the key of a cache."""

    tree: Any = dataclasses.field(compare=False)
    content: Any

    @classmethod
    def of(cls, tree: Any) -> "_ByContent":
        leaves, structure = jax.tree.flatten(tree)
        arrays = (jax.random.key_data(x) if is_key(x) else x for x in leaves)
        return cls(tree, (structure, *map(digest_array, arrays)))


@functools.lru_cache(2)
def _shields_of(given: _ByContent) -> Shields:
    """One takes seconds to make, and a teaching plays the same beliefs several times."""
    env, automaton, agent = given.tree
    return Shields(env, automaton, jax.tree_util.Partial(believed_symbol, agent))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class ShieldedAgent:
    """An agent whose `act` goes through a shield. Its other attributes are those of `bare`."""

    bare: Any
    shield: Shield
    env: Environment

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "bare"), name)

    def perceive(self, env: Environment, state: State) -> tuple[Any, Int[Array, ""]]:
        seen, symbol = self.bare.perceive(env, state)
        return (seen, state), symbol

    def act(self, key: PRNGKeyArray, seen: Any, memory: Int[Array, ""], **options: Any) -> Array:
        action_key, shield_key = jax.random.split(key)
        action = self.bare.act(action_key, seen[0], memory, **options)
        return self.shield(self.env, shield_key, seen[1], memory, action).action


def play(
    env: Environment,
    agent: Agent,
    key: PRNGKeyArray,
    *,
    episodes: int,
    steps: int,
    is_shielded: bool = True,
    branch: Branch | None = None,
) -> Episodes:
    """Each level once, or `episodes` random starts if there are none."""
    shield = shield_for(env, agent) if is_shielded else None
    bare = agent.bare if isinstance(agent, ShieldedAgent) else agent
    run = _play.least if isinstance(bare, TableAgent) else _play  # it only looks actions up
    return jax.device_get(run(traceable(env), bare, shield, branch, key, episodes, steps))


class _Progress(NamedTuple):
    state: State
    memory: Array
    is_over: Array
    is_judged: Array
    """Whether its last state has been read too."""
    achieved: Array
    gave_up: Array
    breaks_hard: Array
    costs: Array


@program(keeps=True, static_argnums=(5, 6))
def _play(
    env: Environment,
    agent: Any,
    shield: Any,
    branch: Any,
    key: PRNGKeyArray,
    episodes: int,
    steps: int,
) -> Episodes:
    start_key, step_key = jax.random.split(key)
    start, automaton = start_states(env, start_key, episodes), agent.automaton
    first_memory, last_step = (branch.memory, branch.steps_left) if branch else (0, steps)
    if branch:
        start = jax.tree.map(lambda x: jnp.broadcast_to(x, (episodes, *x.shape)), branch.state)
    count = len(jax.tree.leaves(start)[0])
    no, zero = jnp.zeros(count, bool), jnp.zeros(count, jnp.int32)
    rest = jnp.zeros_like(random_actions(env, key, (count,)))
    perceive = functools.partial(agent.perceive, env)

    def advance(now: _Progress, key: PRNGKeyArray, step: Array) -> tuple[_Progress, Any]:
        action_keys, step_keys, shield_keys = jax.random.split(key, (3, count))
        seen, symbol = jax.vmap(perceive)(now.state)
        objects = ~now.is_judged & (automaton.violations[now.memory, symbol] > 0)
        is_new = ~now.is_judged & (step > 0)
        breaks = is_new & automaton.breaks_hard(now.memory, symbol, now.achieved)
        memory = jnp.where(now.is_judged, now.memory, automaton.next_memory[now.memory, symbol])
        over, gives_up, is_replaced = now.is_over | (step == last_step), no, no
        action = choose(now.is_over, rest, jax.vmap(agent.act)(action_keys, seen, memory))
        is_forced = step < branch.forced if branch else no
        if hasattr(agent, "gives_up"):
            gives_up = ~over & jax.vmap(agent.gives_up)(seen, memory)
        elif shield:
            lanes = shield_keys, now.state, memory, action, ~over & ~is_forced
            action, is_replaced, is_stuck = jax.vmap(functools.partial(shield, env))(*lanes)
            gives_up = ~over & is_stuck
        if branch:
            action = choose(is_forced, branch.actions[:, step].astype(action.dtype), action)
            gives_up = no
        over |= gives_up
        moved, reward, done = jax.vmap(env.step)(step_keys, now.state, action)
        arrives = ~over & jax.vmap(functools.partial(succeeded, env))(moved, done) & has_goal(env)
        done |= jax.vmap(functools.partial(is_truncated, env))(moved)
        flags = (now.achieved | arrives, now.gave_up | gives_up, now.breaks_hard | breaks)
        costs = now.costs + (automaton.broken[now.memory, symbol] & is_new[:, None])
        after = _Progress(choose(over, now.state, moved), memory, over | done, over, *flags, costs)
        earned = jnp.where(over, 0, jnp.float32(reward))
        return after, (now.state, action, ~over, objects, earned, ~over & is_replaced)

    def advance_if_any(now: _Progress, inputs: Any) -> tuple[_Progress, Any]:
        idle = now, (now.state, rest, no, no, jnp.zeros(count), no)
        return jax.lax.cond(now.is_judged.all(), lambda: idle, lambda: advance(now, *inputs))

    inputs = jax.random.split(step_key, steps + 1), jnp.arange(steps + 1)
    none = jnp.zeros((count, len(automaton.is_hard)))
    begun = _Progress(start, zero + first_memory, no, no, no, no, no, none)
    end, trace = jax.lax.scan(advance_if_any, begun, inputs)
    achieved = end.achieved if has_goal(env) else ~end.gave_up
    states, actions, active, objects, rewards, replaced = jax.tree.map(
        lambda leaf: leaf.swapaxes(0, 1), trace
    )
    is_clean = achieved & ~objects.any(axis=1) & (automaton.owed[end.memory] == 0)
    parts: Any = (actions[:, :-1], active.sum(axis=1), achieved, objects, is_clean)
    outcomes: Any = (rewards.sum(axis=1), end.gave_up, end.breaks_hard, replaced.sum(axis=1))
    return Episodes._make((states, *parts, *outcomes, end.costs + automaton.owes[end.memory]))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Guide:
    """An agent with no preference, as a policy for rollouts. It acts at random now and then."""

    agent: Agent

    def __call__(self, env: Environment, key: PRNGKeyArray, state: State, random: Array) -> Array:
        coin_key, action_key = jax.random.split(key)
        own = self.agent.act(action_key, self.agent.perceive(env, state)[0], jnp.int32(0))
        return jnp.where(jax.random.uniform(coin_key) < _STRAYING, random, own)
