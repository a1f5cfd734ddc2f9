"""Exact planning on the state graph: quick enough to consult between two questions."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from presca_jax.agents.shaping import Shaping, idle_value, reward_scale
from presca_jax.agents.table.backups import Ahead, action_values, solve_backwards
from presca_jax.envs.protocol import Environment, State
from presca_jax.envs.state_graph import StateGraph
from presca_jax.nn.programs import program
from presca_jax.preferences.automaton import Automaton

Policy = Int[np.ndarray, "states memories"]
"""The action to take, or `GIVE_UP`. The memory is the one after reading the state."""
GIVE_UP = -1
_STEP_COST, _HOPELESS = 1e-4, 1e3


class TableAgent(NamedTuple):
    actions: Policy
    shaping: Shaping

    @property
    def automaton(self) -> Automaton:
        return self.shaping.automaton

    def perceive(self, env: Environment, state: State) -> tuple[Array, Array]:
        index = env.state_index(state)  # type: ignore[attr-defined]
        return index, jnp.asarray(self.shaping.symbols[index])

    def act(self, key: PRNGKeyArray, index: Array, memory: Array) -> Array:
        return jnp.maximum(self.actions[index, memory], 0).astype(jnp.int32)

    def gives_up(self, index: Array, memory: Array) -> Any:
        return self.actions[index, memory] == GIVE_UP


class StateRoutes(NamedTuple):
    """From each start, along the first sampled outcome of each action. The last state repeats."""

    states: Int[np.ndarray, "steps starts"]
    violates: Bool[np.ndarray, "steps starts"]
    is_clean: Bool[np.ndarray, " starts"]
    """Whether it reaches the goal and meets the preference."""


def best_routes(graph: StateGraph, shaping: Shaping, *, discount: float, steps: int) -> StateRoutes:
    """What a fully trained agent would do."""
    return _follow(optimal_policy(graph, shaping, discount), graph, shaping, steps)


def cleanest_routes(graph: StateGraph, shaping: Shaping, *, steps: int) -> StateRoutes:
    """Routes to the goal that break the preference least, whatever the task's rewards."""
    return _follow(cleanest_policy(graph, shaping), graph, shaping, steps)


def greedy(q: Float[Any, "*rows actions"]) -> Int[np.ndarray, "*rows"]:
    """An action that is not allowed has the value minus infinity."""
    best = np.asarray(q).argmax(axis=-1)
    is_stuck = np.isneginf(np.take_along_axis(np.asarray(q), best[..., None], -1)[..., 0])
    return np.where(is_stuck, GIVE_UP, best).astype(np.int16)


def optimal_policy(graph: StateGraph, shaping: Shaping, discount: float) -> Policy:
    """Value iteration on the shaped rewards, within the limits if there are any."""
    scale, limits, policy = min(reward_scale(graph), 1.0), shaping.limits, _no_policy(shaping)
    steps = jax.device_put(graph._replace(states=None, reward=graph.reward / scale))
    every = np.arange(shaping.automaton.next_memory.shape[1])

    def solve(memory: int, ahead: Ahead) -> Array:
        extra = shaping.reward(memory, every)[shaping.symbols] / scale
        floor, allowed = (
            (limits.giving_up, limits.allowed[:, memory]) if limits else (-np.inf, True)
        )
        value, q = action_values(steps, extra, ahead, discount, floor / scale, allowed)
        policy[memory] = greedy(q)
        return value

    solve_backwards(shaping, idle_value(graph, discount) / scale, solve)
    return policy.T


def cleanest_policy(graph: StateGraph, shaping: Shaping, memory: int = 0) -> Policy:
    """For the memories that can follow from this one."""
    policy = _no_policy(shaping)

    def keep(memory: int, q: np.ndarray) -> None:
        policy[memory] = greedy(q)

    solve_cleanest(graph, shaping, keep, memory)
    return policy.T


def solve_cleanest(
    graph: StateGraph, shaping: Shaping, keep: Callable[[int, np.ndarray], None], first: int = 0
) -> None:
    """Gives `keep` each memory's action values: minus the violations expected up to the goal."""
    automaton, steps = shaping.automaton, jax.device_put(graph._replace(states=None))

    def solve(memory: int, ahead: Ahead) -> Array:
        parts = automaton.violations[memory], automaton.owed[automaton.next_memory[memory]]
        value, q = _cleanest(steps, *np.array(parts, np.float32)[:, shaping.symbols], ahead)
        keep(memory, np.asarray(q))
        return value

    solve_backwards(shaping, -_HOPELESS, solve, first)


@program()
def _cleanest(graph: StateGraph, violations: Array, owed: Array, ahead: Ahead) -> Any:
    ending = jnp.where(graph.success, owed[graph.next_index], _HOPELESS)
    reward: Any = jnp.where(graph.done, -ending, 0.0)
    return action_values(
        graph._replace(reward=reward), -violations - _STEP_COST, ahead, 1.0, -_HOPELESS
    )


def _no_policy(shaping: Shaping) -> Int[np.ndarray, "memories states"]:
    return np.zeros((len(shaping.automaton.owed), len(shaping.symbols)), np.int16)


def _follow(policy: Policy, graph: StateGraph, shaping: Shaping, steps: int) -> StateRoutes:
    automaton, index, memory = shaping.automaton, graph.starts, np.zeros_like(graph.starts)
    trace: list[tuple[np.ndarray, np.ndarray]] = []
    is_over, is_counted, has_arrived = np.zeros((3, len(index)), bool)
    while len(trace) <= steps and not is_counted.all():
        entry = memory, shaping.symbols[index]
        trace.append((index, ~is_counted & (automaton.violations[entry] > 0)))
        memory = np.where(is_counted, memory, automaton.next_memory[entry])
        edge = (index, 0, policy[index, memory])
        index = np.where(is_over, index, graph.next_index[edge])
        has_arrived |= ~is_over & graph.success[edge]
        is_counted, is_over = is_over, is_over | graph.done[edge]
    states, violates = map(np.array, zip(*trace, strict=True))
    is_clean = has_arrived & ~violates.any(axis=0) & (automaton.owed[memory] == 0)
    return StateRoutes(states, violates, is_clean)
