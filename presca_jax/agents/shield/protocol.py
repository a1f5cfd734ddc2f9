"""What every shield offers."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from presca_jax.envs.batches import map_in_batches
from presca_jax.envs.protocol import Environment, State, take
from presca_jax.envs.state_graph import StateGraph
from presca_jax.nn.lanes import Flag
from presca_jax.preferences.automaton import Automaton

Reader = Callable[[Environment, State], Int[Array, ""]]
"""A pytree that gives the symbol which a state is believed to have."""


class Decision(NamedTuple):
    action: Array
    is_replaced: Bool[Array, ""]
    is_stuck: Bool[Array, ""]
    """Whether even this action may break a hard clause at once. An agent gives up there."""


class Shield(Protocol):
    """A pytree with no state of its own. It is unbatched, and stays cheap under `vmap`."""

    def __call__(
        self,
        env: Environment,
        key: PRNGKeyArray,
        state: State,
        memory: Array,
        action: Array,
        is_running: Flag = True,
    ) -> Decision:
        """`memory` has read `state`. `key` must not be the one with which the episode steps. No
        search is spent on an episode that is not running."""

    def describe(self) -> str:
        """How it works here, and so how far it can be trusted."""


def symbols_of(
    graph: StateGraph, env: Environment, automaton: Automaton, read: Reader
) -> Int[np.ndarray, " states"]:
    """Chance may lead to a state that the search never saw. Nothing is known to be safe there."""
    symbols = np.full(len(graph.reached), automaton.worst)
    reached = take(graph.states, np.flatnonzero(graph.reached))
    symbols[graph.reached] = map_in_batches(_read, (env, read), reached, size=256)
    return symbols


def _read(shared: tuple[Environment, Reader], state: State) -> Array:
    return shared[1](shared[0], state)
