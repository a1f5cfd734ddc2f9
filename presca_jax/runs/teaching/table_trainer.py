"""The tabular agent of a world, and what exact planning can say about it."""

import functools
from collections.abc import Callable, Mapping

import jax
import numpy as np

from presca_jax.concepts.concept import Classifier, Routes
from presca_jax.envs.protocol import State, take
from presca_jax.preferences.agent import Episodes
from presca_jax.preferences.automaton import compile_preference, to_symbols
from presca_jax.preferences.language import Preference
from presca_jax.preferences.planning import best_routes, cleanest_routes, sufficient_penalty
from presca_jax.preferences.q_learning import TableAgent, q_learning
from presca_jax.preferences.shaping import Shaping, reward_scale
from presca_jax.runs.teaching.world import Flags, Groundings, World


def shape_rewards(world: World, preference: Preference, believed: Mapping[str, Flags]) -> Shaping:
    automaton, reached = compile_preference(preference), world.graph.reached
    # Chance may lead to a state that the search never saw. Nothing is known to be safe there.
    symbols = np.where(reached, to_symbols(preference, believed, reached.shape), automaton.worst)
    penalty = world.config.agent.penalty or reward_scale(world.graph)
    return Shaping(automaton, symbols, penalty)


def train(world: World, preference: Preference, believed: Mapping[str, Flags]) -> TableAgent:
    config, graph = world.config.agent, world.graph
    shaping = shape_rewards(world, preference, believed)
    if believed and config.penalty is None:
        shaping = sufficient_penalty(
            graph, shaping, discount=config.discount, steps=config.max_steps
        )
    key = jax.random.key(world.config.seed)
    return TableAgent(q_learning(world.env, graph, shaping, key, discount=config.discount), shaping)


def find_blocks(world: World, agent: TableAgent, played: Episodes) -> tuple[list[int], State]:
    """The episodes with no clean way to the goal, and the states that stand in it."""
    starts = jax.vmap(world.env.state_index)(take(played.states, (slice(None), 0)))
    graph = world.graph._replace(starts=np.asarray(starts, np.int32))
    route = cleanest_routes(graph, agent.shaping, steps=world.config.agent.max_steps)
    blocking = take(graph.states, np.unique(route.states[route.violates]))
    return np.flatnonzero(~route.is_clean).tolist(), blocking


def planner(
    world: World, preference: Preference, name: str, groundings: Groundings
) -> Callable[[Classifier], Routes]:
    """What a trained agent would do, for any classifier of the concept `name`."""
    config = world.config.agent
    preference = preference.within({name, *groundings})

    @functools.cache
    def others() -> dict[str, Flags]:
        rest = set(preference.concepts) - {name}
        return {other: world.holds_everywhere(other, groundings[other]) for other in rest}

    def plan(classifier: Classifier) -> Routes:
        believed = others() | {name: world.holds_everywhere(name, classifier)}
        graph, shaping = world.graph, shape_rewards(world, preference, believed)
        best = best_routes(graph, shaping, discount=config.discount, steps=config.max_steps)
        blocking = np.zeros(0, int)
        if not best.is_clean.all():
            cleanest = cleanest_routes(graph, shaping, steps=config.max_steps)
            blocking = np.unique(cleanest.states[cleanest.violates])
        followed = np.unique(best.states)
        ids = world.table.number(take(graph.states, np.append(followed, blocking)))
        return Routes(*np.split(ids, [len(followed)]))

    return plan
