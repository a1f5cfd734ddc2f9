"""The shield of an environment whose state graph is known: one look-up in a solved game."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from presca_jax.agents.shaping import Shaping
from presca_jax.agents.shield.look_ahead import LookAhead
from presca_jax.agents.shield.protocol import Decision
from presca_jax.agents.table.backups import Ahead, iterate, solve_backwards
from presca_jax.agents.table.limits import ways_to_goal
from presca_jax.envs.protocol import Environment, State
from presca_jax.envs.state_graph import StateGraph
from presca_jax.envs.state_numbers import StateNumbers
from presca_jax.nn import lanes
from presca_jax.nn.lanes import Flag
from presca_jax.preferences.automaton import Automaton

_RISK_SLACK = 0.01
"""Where no action is sure, those within so much of the least risk are allowed."""
_RISK_DISCOUNT = 0.98
"""Under chance every course may break a clause in the end. Later is then better."""


class Rules(NamedTuple):
    rank: Int[Array, "memories states actions"]
    """0 for an action that is refused. A replacement is drawn from those of the highest rank."""
    is_risky: Bool[Array, "memories states actions"]
    """Whether the action may break a hard clause at once."""


class Exact(NamedTuple):
    rules: Rules
    is_known: Bool[np.ndarray, " states"]
    numbers: StateNumbers | None
    """For an environment that has no `state_index` of its own."""
    elsewhere: LookAhead | None
    """For a state that the search never met, if chance or rare starts may lead to one."""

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
        index = self.numbers(state) if self.numbers else env.state_index(state)  # type: ignore[attr-defined]
        rank = self.rules.rank[memory, index]
        is_replaced = rank[action] == 0
        other = (rank + jax.random.uniform(key, rank.shape)).argmax().astype(action.dtype)
        chosen = jnp.where(is_replaced, other, action)
        decision = Decision(chosen, is_replaced, self.rules.is_risky[memory, index, chosen])
        if not (elsewhere := self.elsewhere):
            return decision
        is_unknown = is_running & ((index < 0) | ~self.is_known[index])
        return lanes.when(
            is_unknown,
            lambda: elsewhere.search(is_unknown, env, key, state, memory, action),
            decision,
        )

    def describe(self) -> str:
        if self.elsewhere and self.elsewhere.draws > 1:
            return "exact on the state graph, with chance as sampled"
        return "exact on the state graph"


def solve(graph: StateGraph, automaton: Automaton, symbols: Int[np.ndarray, " states"]) -> Rules:
    """The safety game of Alshiekh et al. (2018): an action is refused if a hard clause cannot be
    kept after it, or a hard visit not made.

    So is a step into a dead end, where the agent could wander for ever, and every way to the goal
    breaks a hard clause. What is only bad for the task, such as a pit, is left to the agent.
    """
    shaping, steps = Shaping(automaton, symbols, 0.0), jax.device_put(graph)
    memories, every = np.ogrid[: len(automaton.owed), : automaton.next_memory.shape[1]]
    breaks = np.stack([automaton.breaks_hard(memories, every, end) for end in (False, True)], 1)
    index, ends = graph.next_index, graph.done.astype(np.int32)
    is_risky = np.array([each[:, symbols][ends, index].any(axis=1) for each in breaks])

    def least_risk(is_worst_case: bool) -> Float[np.ndarray, "memories states actions"]:
        found = is_risky.astype(np.float32)  # for a memory that no episode reaches

        def solve_one(memory: int, ahead: Ahead) -> Array:
            is_owing = automaton.hard_owed[memory] > 0
            least, found[memory] = _risk(
                steps, breaks[memory][:, symbols], ahead, is_owing, is_worst_case
            )
            return least

        solve_backwards(shaping, 0.0, solve_one)
        return found

    is_sure = least_risk(is_worst_case=True) == 0
    risk = is_risky * 1.0 if graph.is_deterministic else least_risk(is_worst_case=False)
    is_least = risk <= risk.min(axis=-1, keepdims=True) + _RISK_SLACK
    allowed = np.where(is_sure.any(axis=-1, keepdims=True), is_sure, is_least)

    keeps_a_way, is_blocked = ways_to_goal(graph, shaping)
    is_trap = is_blocked & np.asarray(_is_endless(steps))
    is_dead_end = np.array(
        [
            (is_trap[row[symbols[index]], index] & ~graph.done).any(1)
            for row in automaton.next_memory
        ]
    )
    allowed &= ~(is_dead_end & (allowed & keeps_a_way & ~is_dead_end).any(axis=-1, keepdims=True))
    goes_on = ~(graph.done & ~graph.success).any(axis=1)
    rank = allowed * (np.int8(1) + goes_on + (goes_on & keeps_a_way))
    return Rules(rank, is_risky)  # type: ignore[arg-type]


@jax.jit
def _risk(
    graph: StateGraph,
    breaks: Bool[Array, "2 states"],
    ahead: Ahead,
    is_owing: bool,
    is_worst_case: bool,
) -> tuple[Float[Array, " states"], Float[Array, "states actions"]]:
    """The least chance of breaking a hard clause, within one memory. `breaks` is for entering each
    state on the way, and as the last.

    While a visit is owed the risk falls from 1, so that waiting for ever does not count as safe.
    """
    now = breaks[graph.done.astype(jnp.int32), graph.next_index]
    discount = jnp.where(is_owing | is_worst_case, 1, _RISK_DISCOUNT)

    def backup(least: Array) -> Array:
        risk = jnp.where(now, 1, jnp.where(graph.done, 0, discount * ahead.of(graph, least)))
        return jnp.where(is_worst_case, risk.max(axis=1), risk.mean(axis=1))

    start = ahead._replace(value=jnp.where(ahead.stays, is_owing, ahead.value))  # type: ignore[arg-type]
    return iterate(backup, lambda risk: risk.min(axis=-1), start)


@jax.jit
def _is_endless(graph: StateGraph) -> Bool[Array, " states"]:
    """Whether an episode could go on for ever from each state."""
    always: Any = jnp.ones(len(graph.done))

    def backup(goes_on: Array) -> Array:
        return jnp.where(graph.done, 0, goes_on[graph.next_index]).max(axis=1)

    return iterate(backup, lambda each: each.max(axis=-1), Ahead(always > 0, always))[0] > 0
