"""An agent back end of your own: value iteration, with a penalty in each forbidden state."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from presca_jax import envs, preferences, teaching


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Lookup:
    automaton: Any
    symbols: jax.Array
    actions: jax.Array

    def perceive(self, env: envs.Environment, state: Any) -> tuple[jax.Array, jax.Array]:
        index = env.state_index(state)
        return index, self.symbols[index]

    def act(self, key: jax.Array, index: jax.Array, memory: jax.Array) -> jax.Array:
        return self.actions[index]


class ValueIteration(teaching.PolicyBackend):
    only_avoids = True

    def train(self, preference: preferences.Preference, groundings: Mapping[str, Any]) -> Lookup:
        domain, graph = self.domain, self.domain.graph
        symbols = np.zeros(len(graph.reached), np.int32)
        for bit, name in enumerate(preference.concepts):
            symbols |= domain.holds_everywhere(name, groundings[name]) << bit
        penalty = domain.agent.options.get("penalty", 100.0)
        reward = graph.reward - penalty * (symbols[graph.next_index] > 0)
        value = np.zeros(len(symbols))
        for _ in range(domain.agent.max_steps):
            future = np.where(graph.done, 0.0, value[graph.next_index])
            q = (reward + domain.agent.discount * future).mean(axis=1)
            value = q.max(axis=1)
        return Lookup(preferences.compile_preference(preference), symbols, q.argmax(axis=1))


teaching.register_backend("value_iteration", ValueIteration)
