"""Every reachable state of an environment with a `state_index`, and where each action leads."""

from typing import Any, NamedTuple, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from presca_jax.envs.batches import map_in_batches
from presca_jax.envs.protocol import (
    Environment,
    State,
    TabularEnvironment,
    action_bounds,
    has_goal,
    is_key,
    merged_axes,
    start_states,
    succeeded,
    take,
    traceable,
)
from presca_jax.envs.rollouts import successors
from presca_jax.errors import PrescaError
from presca_jax.nn.programs import program

MAX_STATES = 20_000_000
_RANDOM_STARTS = 4096
_STOCHASTIC_SAMPLES = 8
_QUIET_ROUNDS = 16  # under chance, the search ends when so many more rounds find no new state


class StateGraph(NamedTuple):
    """Rows are `state_index` values. Under chance, each action has several sampled outcomes."""

    states: State
    reached: Bool[np.ndarray, " states"]
    terminal: Bool[np.ndarray, " states"]
    starts: Int[np.ndarray, " starts"]
    next_index: Int[np.ndarray, "states samples actions"]
    reward: Float[np.ndarray, "states samples actions"]
    done: Bool[np.ndarray, "states samples actions"]
    success: Bool[np.ndarray, "states samples actions"]

    @property
    def is_deterministic(self) -> bool:
        return self.next_index.shape[1] == 1


def fits_a_table(env: Environment) -> TypeGuard[TabularEnvironment]:
    is_small = getattr(env, "num_states", MAX_STATES + 1) <= MAX_STATES
    return is_small and hasattr(env, "state_index") and has_goal(env) and not action_bounds(env)


def explore_states(env: TabularEnvironment, key: PRNGKeyArray) -> StateGraph:
    """Breadth-first search, a whole layer of states at a time."""
    env = traceable(env)
    graph = _search(env, key, samples=1)
    alive = np.flatnonzero(graph.reached & ~graph.terminal)
    probe = np.resize(alive[:: max(1, len(alive) // 4096)], 4096)
    _, index, reward, _, _ = _expand(env, take(graph.states, probe), jax.random.key(1), 1)
    if np.array_equal(index, graph.next_index[probe]) and np.allclose(reward, graph.reward[probe]):
        return graph
    return _search(env, key, samples=_STOCHASTIC_SAMPLES)


def resampled(
    env: TabularEnvironment, graph: StateGraph, key: PRNGKeyArray, samples: int
) -> StateGraph:
    """With about so many sampled outcomes of each action, so that rare ones show."""
    alive, old = np.flatnonzero(graph.reached & ~graph.terminal), graph.next_index.shape[1]
    keys, states = jax.random.split(key, max(samples // old, 1)), take(graph.states, alive)
    rounds = [_expand(env, states, each, old)[1:] for each in keys]
    tables = [np.tile(table, (1, len(keys), 1)) for table in graph[-4:]]
    for table, parts in zip(tables, zip(*rounds, strict=True), strict=True):
        table[alive] = np.concatenate(parts, axis=1)
    return StateGraph(*graph[:-4], *tables)


def _search(env: TabularEnvironment, key: PRNGKeyArray, *, samples: int) -> StateGraph:
    count, shape = env.num_states, (env.num_states, samples, len(env.action_names))
    found, index = jax.device_get(_starts(env, key))
    graph = StateGraph(
        states=take(found, np.zeros(count, int)),
        reached=np.zeros(count, bool),
        terminal=np.ones(count, bool),
        starts=index,
        next_index=np.broadcast_to(np.arange(count, dtype=np.int32)[:, None, None], shape).copy(),
        reward=np.zeros(shape, np.float32),
        done=np.ones(shape, bool),
        success=np.zeros(shape, bool),
    )
    done, quiet = np.zeros(len(index), bool), 0
    while True:
        if index.min() < 0 or index.max() >= count:
            raise PrescaError(f"state_index must lie between 0 and num_states - 1 = {count - 1}.")
        fresh = np.flatnonzero(~graph.reached[index] | (graph.terminal[index] & ~done))
        fresh = fresh[np.argsort(done[fresh], kind="stable")]
        rows, first = np.unique(index[fresh], return_index=True)
        fresh = fresh[first]
        store(graph.states, rows, take(found, fresh))
        graph.reached[rows], graph.terminal[rows] = True, done[fresh]
        key, layer_key = jax.random.split(key)
        if len(layer := rows[~done[fresh]]):
            found, index, graph.reward[layer], done, graph.success[layer] = _expand(
                env, take(graph.states, layer), layer_key, samples
            )
            graph.next_index[layer], graph.done[layer] = index, done
        elif samples == 1 or quiet == _QUIET_ROUNDS:
            return graph
        else:
            alive = take(graph.states, np.flatnonzero(~graph.terminal))
            found, index, _, done, _ = _expand(env, alive, layer_key, samples)
        quiet = 0 if len(rows) else quiet + 1
        found, index, done = merged_axes((found, index, done), 3)


def store(states: State, rows: np.ndarray, new: State) -> None:
    """Any key will do for a state, since `with_new_keys` replaces it."""
    for table, values in zip(*map(jax.tree.leaves, (states, new)), strict=True):
        if not is_key(table):
            table[rows] = values


def is_untyped_key(leaf: Any) -> Any:
    """Two words of uint32 are taken for a key, unless they are small."""
    return jnp.shape(leaf) == (2,) and leaf.dtype == jnp.uint32 and leaf.max() >= 2**16


def with_new_keys(env: Any, key: PRNGKeyArray, state: State) -> State:
    """Chance that a state draws from a key of its own is sampled like any other.

    Where there is a `state_index`, two words of uint32 are an untyped key unless it reads them.
    """
    leaves, fields = jax.tree.flatten(state)
    for number, old in enumerate(leaves):
        own = jax.random.fold_in(key, number + 1)
        if is_key(old):
            words = jax.random.bits(own, jax.random.key_data(old).shape, jnp.uint32)
            leaves[number] = jax.random.wrap_key_data(words, impl=jax.random.key_impl(old))
        elif jnp.shape(old) == (2,) and old.dtype == jnp.uint32:
            leaves[number] = jax.random.bits(own, (2,), jnp.uint32)
            is_one = is_untyped_key(old)
            if index_of := getattr(env, "state_index", None):
                is_one = index_of(jax.tree.unflatten(fields, leaves)) == index_of(state)
            leaves[number] = jnp.where(is_one, leaves[number], old)
    return jax.tree.unflatten(fields, leaves)


@program(effort="least")
def _starts(env: TabularEnvironment, key: PRNGKeyArray) -> tuple[State, Array]:
    states = start_states(env, key, _RANDOM_STARTS)
    return states, jax.vmap(env.state_index)(states).astype(jnp.int32)


def _expand(env: TabularEnvironment, states: State, key: PRNGKeyArray, samples: int) -> Any:
    salts = np.arange(len(jax.tree.leaves(states)[0]))
    shared = (env, jax.random.split(key, samples))
    return map_in_batches(_outcomes, shared, (states, salts), size=1024)


def _outcomes(shared: tuple[Any, PRNGKeyArray], item: tuple[State, Array]) -> Any:
    (env, keys), (state, salt) = shared, item

    def sample(key: PRNGKeyArray) -> Any:
        key = jax.random.fold_in(key, salt)
        after, reward, done = successors(env, key, with_new_keys(env, key, state))
        success = jax.vmap(succeeded, in_axes=(None, 0, 0))(env, after, done)
        return after, jax.vmap(env.state_index)(after), reward, done, success

    return jax.vmap(sample)(keys)
