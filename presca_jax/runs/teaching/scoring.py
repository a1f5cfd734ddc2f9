"""Trains the agent on what it believes, and scores it on what is true."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from presca_jax.envs.protocol import State, take
from presca_jax.preferences.agent import Episodes, sufficient_penalty, train_and_play
from presca_jax.preferences.automaton import compile_preference, to_symbols
from presca_jax.preferences.language import Preference
from presca_jax.preferences.planning import cleanest_routes
from presca_jax.preferences.shaping import Shaping, reward_scale
from presca_jax.runs.teaching.world import Flags, Groundings, World

RATES = ("false_negative_rate", "false_positive_rate")


class Trial(NamedTuple):
    episodes: Episodes
    aligned: list[bool] | None
    """By the environment's own concepts; `None` if it does not define them all."""
    errors: dict[str, dict[str, float | None]]
    """For each learned concept, over all reachable states."""
    blocked: list[int]
    """Episodes in which, by the agent's beliefs, every way to the goal breaks the preference."""
    blocking: State | None

    def shares(self) -> dict[str, float | None]:
        return {
            "goal_achieved": float(self.episodes.achieved.mean()),
            "preference_aligned": None if self.aligned is None else float(np.mean(self.aligned)),
        }

    def worst_errors(self) -> dict[str, float | None]:
        measured = {rate: [each[rate] for each in self.errors.values()] for rate in RATES}
        return {
            rate: max((value for value in values if value is not None), default=None)
            for rate, values in measured.items()
        }

    def describe_episodes(self, action_names: tuple[str, ...]) -> list[dict[str, Any]]:
        _, _, actions, length, achieved = self.episodes
        return [
            {
                "actions": [action_names[action] for action in actions[row, : length[row]]],
                "goal_achieved": bool(achieved[row]),
                "preference_aligned": None if self.aligned is None else self.aligned[row],
            }
            for row in range(len(length))
        ]


def shape_rewards(world: World, preference: Preference, believed: Mapping[str, Flags]) -> Shaping:
    symbols = to_symbols(preference, believed, world.graph.reached.shape)
    penalty = world.config.agent.penalty or reward_scale(world.graph)
    return Shaping(compile_preference(preference), symbols, penalty)


def try_agent(world: World, preference: Preference, groundings: Groundings | None) -> Trial:
    """Without `groundings`, the baseline: an agent that ignores the preference."""
    agent, graph = world.config.agent, world.graph
    heeded = Preference() if groundings is None else preference
    used = {name: (groundings or {})[name] for name in heeded.concepts}
    believed = {name: world.holds_everywhere(name, used[name]) for name in used}
    shaping = shape_rewards(world, heeded, believed)
    if used and agent.penalty is None:
        shaping = sufficient_penalty(graph, shaping, discount=agent.discount, steps=agent.max_steps)
    episodes = train_and_play(
        world.env,
        graph,
        shaping,
        jax.random.key(world.config.seed),
        discount=agent.discount,
        episodes=agent.episodes,
        steps=agent.max_steps,
    )
    errors = {
        name: _error_rates(world, name, believed[name]) for name in used if used[name] is not None
    }
    blocked, blocking = [], None
    if used:
        route = cleanest_routes(
            graph._replace(starts=episodes.start), shaping, steps=agent.max_steps
        )
        blocked = np.flatnonzero(~route.is_clean).tolist()
        if route.violates.any():
            blocking = take(graph.states, np.unique(route.states[route.violates]))
    return Trial(episodes, _aligned(world, preference, episodes), errors, blocked, blocking)


def _aligned(world: World, preference: Preference, episodes: Episodes) -> list[bool] | None:
    if not set(preference.concepts) <= set(world.names):
        return None
    shape = (len(episodes.length), episodes.actions.shape[1] + 1)
    states = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), episodes.states)
    truth = {name: world.holds(name, None, states).reshape(shape) for name in preference.concepts}
    automaton, symbols = compile_preference(preference), to_symbols(preference, truth, shape)
    return [
        bool(achieved) and automaton.accepts(row[: length + 1])
        for row, length, achieved in zip(symbols, episodes.length, episodes.achieved, strict=True)
    ]


def _error_rates(world: World, name: str, believed: Flags) -> dict[str, float | None]:
    if name not in world.names:
        return dict.fromkeys(RATES)
    truth = world.holds_everywhere(name, None)
    wrong = (~believed[truth], believed[world.graph.reached & ~truth])
    return {r: float(w.mean()) if len(w) else None for r, w in zip(RATES, wrong, strict=True)}
