"""Section 4.5: the task as the agent sees it, with the preference folded into its rewards."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from presca_jax.envs.state_graph import StateGraph
from presca_jax.preferences.automaton import Automaton

VISIT_BONUS = 2.0
"""In penalties: a visit must outweigh the largest reward that it could cost the agent."""


class Limits(NamedTuple):
    """What a search of the state graph found, so that no reward can buy a violation."""

    allowed: Bool[np.ndarray, "states memories actions"]
    """Where no action is allowed, the agent gives up."""
    unavoidable: Float[np.ndarray, "states memories"] | None
    """The violations that every way to the goal has. They are not charged, or the agent would
    rather stand still. `None` where no penalty is charged for any."""
    giving_up: float
    """Its value: that of ordinary steps and every price for ever, so it is no way out of those."""


class Shaping(NamedTuple):
    automaton: Automaton
    symbols: Int[np.ndarray, " states"]
    """What the agent believes holds in each state, by `state_index`."""
    penalty: float
    limits: Limits | None = None
    """Without them, every clause is only charged the penalty."""

    def reward(self, memory: Any, symbol: Any) -> Any:
        """What reading a symbol adds to the task's reward.

        A visit `at cost W` earns W when it is made. That ranks routes as charging W at the end
        would, but the agent gains nothing by putting the end off.
        """
        automaton = self.automaton
        at_stake = (automaton.owes[memory].astype(np.float32) * automaton.price).sum(axis=-1)
        priced = at_stake - automaton.charge(memory, symbol, True)
        return self.penalty * enter(automaton, memory, symbol)[1] + priced

    def refund(
        self, before: tuple[Array, Array], after: tuple[Array, Array], done: Array, success: Array
    ) -> Float[Array, "*batch"] | float:
        """What a step from one state and memory to another gets back of its penalty.

        That is the fall in the unavoidable violations, so only avoidable ones are paid for.
        """
        if self.limits is None or (unavoidable := self.limits.unavoidable) is None:
            return 0.0
        owed = (self.automaton.owes[after[1]] & self.automaton.is_soft).sum(axis=-1)
        at_the_end = jnp.where(success, owed, unavoidable[before])
        ahead = jnp.where(done, at_the_end, unavoidable[after])
        return self.penalty * (unavoidable[before] - ahead)


def enter(
    automaton: Automaton,
    memory: Int[Array, "*batch"],
    symbol: Int[Array, "*batch"],
    is_last: Bool[Array, "*batch"] | bool = False,
) -> tuple[Int[Array, "*batch"], Float[Array, "*batch"]]:
    """The memory after reading a symbol, and how many penalties that adds to the reward.

    Clauses that end in `at cost` add none: `automaton.charge` has their price.
    """
    each = VISIT_BONUS * automaton.visits(memory, symbol).astype(np.float32)
    each -= automaton.clause_costs(memory, symbol, is_last)
    is_unpriced = (automaton.is_hard | automaton.is_soft).astype(np.float32)
    return automaton.next_memory[memory, symbol], (each * is_unpriced).sum(axis=-1)


def reward_scale(graph: StateGraph) -> float:
    """The span of the task's rewards. In Minecraft it is the paper's penalty, 2."""
    rewards = graph.reward[graph.reached & ~graph.terminal]
    return float(max(np.ptp(rewards), np.abs(rewards).max())) or 1.0


def idle_value(graph: StateGraph, discount: float) -> float:
    """The return of ordinary steps for ever. Values that start here need not creep toward it."""
    return float(np.median(graph.reward[graph.reached & ~graph.terminal])) / (1 - discount)
