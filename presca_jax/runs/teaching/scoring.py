"""Trains the agent on what it believes, and scores it on what is true."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from presca_jax.concepts.concept import Classifier, classify
from presca_jax.concepts.explorer import look_at
from presca_jax.envs.protocol import State, take
from presca_jax.envs.rollouts import random_rollouts
from presca_jax.preferences.agent import Agent, Episodes, play
from presca_jax.preferences.automaton import compile_preference, to_symbols
from presca_jax.preferences.language import Preference
from presca_jax.preferences.q_learning import TableAgent
from presca_jax.runs.teaching import network_trainer, summary, table_trainer
from presca_jax.runs.teaching.world import Flags, Groundings, World

RATES = ("false_negative_rate", "false_positive_rate")
_SCORED, _SAMPLED = 1001, 1002
"""Streams of chance that no training draws from."""
_TOLERATED = 0.05


class Trial(NamedTuple):
    episodes: Episodes
    aligned: list[bool] | None
    """By the environment's own concepts; `None` if it does not define them all."""
    errors: dict[str, dict[str, float | None]]
    """For each learned concept, over all reachable states or a sample of them."""
    blocked: list[int]
    """Episodes in which, by the agent's beliefs, every way to the goal breaks the preference."""
    doubted: State
    """The states that stand in those ways; for a network, those that it entered against belief."""

    def warnings(self) -> list[str]:
        if self.blocked:
            return [summary.blocked_message(self.blocked)]
        failed = 1 - float(self.episodes.is_clean.mean())
        return [summary.shortfall_message(failed)] if failed > _TOLERATED else []

    def shares(self) -> dict[str, float | None]:
        return {
            "goal_achieved": float(self.episodes.achieved.mean()),
            "preference_aligned": None if self.aligned is None else float(np.mean(self.aligned)),
        }

    def worst_errors(self) -> dict[str, float | None]:
        return worst_errors(self.errors.values())

    def describe_episodes(self, action_names: tuple[str, ...]) -> list[dict[str, Any]]:
        _, actions, length, achieved, *_ = self.episodes
        return [
            {
                "actions": [action_names[action] for action in actions[row, : length[row]]],
                "goal_achieved": bool(achieved[row]),
                "preference_aligned": None if self.aligned is None else self.aligned[row],
            }
            for row in range(len(length))
        ]


def train_agent(world: World, preference: Preference, groundings: Groundings) -> Agent:
    if not world.is_tabular:
        return network_trainer.train(world, preference, groundings)
    believed = {n: world.holds_everywhere(n, groundings[n]) for n in preference.concepts}
    return table_trainer.train(world, preference, believed)


def scored_episodes(world: World, agent: Agent) -> Episodes:
    key, config = jax.random.fold_in(jax.random.key(world.config.seed), _SCORED), world.config.agent
    return play(world.env, agent, key, episodes=config.episodes, steps=config.max_steps)


def try_agent(
    world: World,
    preference: Preference,
    groundings: Groundings | None,
    *,
    finds_blocks: bool = True,
) -> Trial:
    """Without `groundings`, the baseline: an agent that ignores the preference."""
    heeded = Preference() if groundings is None else preference
    agent = train_agent(world, heeded, groundings or {})
    episodes = scored_episodes(world, agent)
    errors = {
        name: _error_rates(world, name, *_beliefs(world, agent, bit, classifier))
        for bit, name in enumerate(heeded.concepts)
        if (classifier := (groundings or {})[name]) is not None
    }
    blocked: list[int] = []
    doubted = take(episodes.states, np.nonzero(episodes.objects))
    if finds_blocks and heeded.clauses and isinstance(agent, TableAgent):
        blocked, doubted = table_trainer.find_blocks(world, agent, episodes)
    return Trial(episodes, _aligned(world, preference, episodes), errors, blocked, doubted)


def _beliefs(world: World, agent: Agent, bit: int, classifier: Classifier) -> tuple[State, Flags]:
    """Every reachable state, or else a new sample of random play; and what is believed."""
    if isinstance(agent, TableAgent):
        rows = np.flatnonzero(world.graph.reached)
        return take(world.graph.states, rows), agent.shaping.symbols[rows] >> bit & 1 == 1
    key = jax.random.fold_in(jax.random.key(world.config.seed), _SAMPLED)
    moves = random_rollouts(world.env, key, lanes=32, steps=256, time_limit=128)
    states = jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2), moves.next_state)
    return states, look_at(world.env, classify, classifier, states)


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


def _error_rates(
    world: World, name: str, states: State, believed: Flags
) -> dict[str, float | None]:
    if name not in world.names:
        return dict.fromkeys(RATES)
    return error_rates(world.holds(name, None, states), believed)


def worst_errors(errors: Collection[Mapping[str, float | None]]) -> dict[str, float | None]:
    measured = {rate: [each[rate] for each in errors] for rate in RATES}
    return {
        rate: max((value for value in values if value is not None), default=None)
        for rate, values in measured.items()
    }


def error_rates(truth: Flags, believed: Flags) -> dict[str, float | None]:
    wrong = (~believed[truth], believed[~truth])
    return {r: float(w.mean()) if len(w) else None for r, w in zip(RATES, wrong, strict=True)}
