"""Section 4.5: the task as the agent sees it, with the preference folded into its rewards."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int

from presca_jax.envs.state_graph import StateGraph
from presca_jax.preferences.automaton import Automaton

VISIT_BONUS = 2.0
"""In penalties: a visit must outweigh the largest reward that it could cost the agent."""


class Shaping(NamedTuple):
    automaton: Automaton
    symbols: Int[np.ndarray, " states"]
    """What the agent believes holds in each state, by `state_index`."""
    penalty: float

    def enter(
        self, memory: Int[Array, "*batch"], index: Int[Array, "*batch"]
    ) -> tuple[Int[Array, "*batch"], Float[Array, "*batch"]]:
        """The memory after entering a state, and what that adds to the reward."""
        after, extra = enter(self.automaton, memory, self.symbols[index])
        return after, self.penalty * extra


def enter(
    automaton: Automaton, memory: Int[Array, "*batch"], symbol: Int[Array, "*batch"]
) -> tuple[Int[Array, "*batch"], Float[Array, "*batch"]]:
    """The memory after reading a symbol, and how many penalties that adds to the reward."""
    after = automaton.next_memory[memory, symbol]
    visits = automaton.owed[memory] - automaton.owed[after]
    return after, VISIT_BONUS * visits - automaton.violations[memory, symbol]


def reward_scale(graph: StateGraph) -> float:
    """The span of the task's rewards. In Minecraft it is the paper's penalty, 2."""
    rewards = graph.reward[graph.reached & ~graph.terminal]
    return float(max(np.ptp(rewards), np.abs(rewards).max())) or 1.0


def idle_value(graph: StateGraph, discount: float) -> float:
    """The return of ordinary steps for ever. Values that start here need not creep toward it."""
    return float(np.median(graph.reward[graph.reached & ~graph.terminal])) / (1 - discount)
