"""The weights with which an environment of our protocol begins, before any episode has ended."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from presca_jax.agents.lagrangian import MAX_WEIGHT
from presca_jax.agents.shaping import Shaping
from presca_jax.agents.shield.protocol import Reader, symbols_of
from presca_jax.agents.table.planning import best_routes, cleanest_routes
from presca_jax.agents.wrappers.pricing import Pricing, first_pricing
from presca_jax.envs import protocol
from presca_jax.envs.protocol import Environment
from presca_jax.envs.rollouts import random_rollouts
from presca_jax.envs.state_graph import explore_states, fits_a_table
from presca_jax.preferences.automaton import Automaton

_FEW_STATES, _DISCOUNT, _STEPS = 1_000_000, 0.99, 300
_REFUND = 2.0
"""More than once over, since a learner discounts the goal more than the violations before it."""


def planned_pricing(env: Environment, automaton: Automaton, read: Reader) -> Pricing:
    """Where the states are few, planning doubles the weight until a higher one would change nothing
    that matters. Elsewhere a violation costs twice the largest reward of random play."""
    automaton = jax.device_get(automaton)
    if not (fits_a_table(env) and env.num_states * len(automaton.owed) <= _FEW_STATES):
        return jax.device_put(first_pricing(automaton, _largest_reward(env), 1.0, refund=_REFUND))
    graph = explore_states(env, jax.random.key(0))
    symbols = symbols_of(graph, env, automaton, read)
    largest = float(np.abs(graph.reward).max()) or 1.0

    def violations(weight: float) -> tuple[Any, int]:
        """Of the best route from each start; and how many of those routes are clean."""
        # A failure is charged too, but here only a route to the goal tells what a detour costs.
        reward = graph.reward - 2 * largest * MAX_WEIGHT * (graph.done & ~graph.success)
        shaping = Shaping(automaton, symbols, 2 * largest * weight)
        best = best_routes(graph._replace(reward=reward), shaping, discount=_DISCOUNT, steps=_STEPS)
        return best.violates.sum(axis=0), int(best.is_clean.sum())

    (fewest, clean), weight = violations(MAX_WEIGHT), 0.5
    while weight < MAX_WEIGHT / 2:
        counts, found = violations(weight)
        if counts.sum() <= fewest.sum() and found >= clean:
            break
        weight *= 2
    least = cleanest_routes(graph, Shaping(automaton, symbols, 0.0), steps=_STEPS).violates
    counts = max(1, violations(0.0)[0].max()), least.sum(axis=0).max(), _REFUND
    return jax.device_put(first_pricing(automaton, largest, min(2 * weight, MAX_WEIGHT), *counts))


def _largest_reward(env: Environment) -> float:
    """Of random play. If that meets none, 1 stands in for the reward of the goal."""
    lanes, steps = (2, 200) if protocol.steps_on_host(env) else (64, 1000)

    @jax.jit
    def largest(key: PRNGKeyArray) -> Array:
        return jnp.abs(random_rollouts(env, key, lanes=lanes, steps=steps).reward).max()

    return float(largest(jax.random.key(0))) or 1.0
