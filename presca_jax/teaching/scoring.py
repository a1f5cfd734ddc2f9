"""Scores an agent, which acts on what it believes, on what is true."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from presca_jax.agents.agent import Agent, Episodes, play
from presca_jax.envs.protocol import State, merged_axes, start_states
from presca_jax.nn.programs import Program
from presca_jax.preferences.automaton import compile_preference, to_symbols
from presca_jax.preferences.language import Preference
from presca_jax.teaching.domain import Domain, Flags
from presca_jax.teaching.obstacles import Obstacles

RATES = ("false_negative_rate", "false_positive_rate")
_SCORED = 1001
"""A stream of chance that no training draws from."""
_TOLERATED = 0.05
_start_states = Program(start_states, effort="least", static_argnums=(2,))


class Trial(NamedTuple):
    episodes: Episodes
    aligned: list[bool] | None
    violations: list[int] | None
    """By the environment's own concepts; `None` if it does not define them all."""
    errors: dict[str, dict[str, float | None]]
    """For each learned concept, over all reachable states or a sample of them."""
    blocked: list[int]
    """Episodes in which, by the agent's beliefs, every way to the goal breaks the preference."""
    doubted: State
    """The states that stand in those ways; for a network, those that it entered against belief."""
    has_goal: bool
    agent: Agent
    obstacles: Obstacles

    def warnings(self) -> list[str]:
        found = list(self.obstacles.messages)
        if self.episodes.gave_up.any():
            found.append(_giving_up_message(float(self.episodes.gave_up.mean())))
        # A violation that is worth its price is no failure.
        is_priced = not np.all(self.agent.automaton.is_hard | self.agent.automaton.is_soft)
        is_fine = self.episodes.achieved if is_priced else self.episodes.is_clean
        failed = float((~is_fine & ~self.episodes.gave_up).mean())
        if failed > _TOLERATED and self.has_goal and not self.obstacles.messages:
            found.append(_shortfall_message(failed))
        return found

    def shares(self) -> dict[str, float | None]:
        return {
            "goal_achieved": float(self.episodes.achieved.mean()) if self.has_goal else None,
            "preference_aligned": None if self.aligned is None else float(np.mean(self.aligned)),
        }

    def means(self) -> dict[str, float | None]:
        """An episode's return, and its violations: steps against it, and visits not made."""
        violations = None if self.violations is None else float(np.mean(self.violations))
        return {"mean_return": float(self.episodes.returns.mean()), "mean_violations": violations}

    def worst_errors(self) -> dict[str, float | None]:
        return worst_errors(self.errors.values())

    def describe_episodes(self, action_names: tuple[str, ...]) -> list[dict[str, Any]]:
        _, actions, length, achieved, *_ = self.episodes
        named = actions if actions.ndim > 2 else np.array(action_names)[actions]
        return [
            {
                "actions": named[row, : length[row]].tolist(),
                "goal_achieved": bool(achieved[row]) if self.has_goal else None,
                "preference_aligned": None if self.aligned is None else self.aligned[row],
                "gave_up": bool(self.episodes.gave_up[row]),
                "broken_at_start": row in self.obstacles.broken_at_start,
            }
            for row in range(len(length))
        ]


def scored_episodes(domain: Domain, agent: Agent) -> Episodes:
    key, config = jax.random.fold_in(jax.random.key(domain.seed), _SCORED), domain.agent
    return play(domain.env, agent, key, episodes=config.episodes, steps=config.max_steps)


def scored_starts(domain: Domain) -> State:
    """The first states of those episodes."""
    key = jax.random.split(jax.random.fold_in(jax.random.key(domain.seed), _SCORED))[0]
    return jax.device_get(_start_states(domain.table.env, key, domain.agent.episodes))


def judged(
    domain: Domain, preference: Preference, episodes: Episodes
) -> tuple[list[bool], list[int]] | tuple[None, None]:
    """Whether each episode is aligned, and its steps against the preference and visits not made."""
    if not set(preference.concepts) <= set(domain.names):
        return None, None
    shape = (len(episodes.length), episodes.actions.shape[1] + 1)
    states = merged_axes(episodes.states)
    truth = {name: domain.holds(name, None, states).reshape(shape) for name in preference.concepts}
    automaton, symbols = compile_preference(preference), to_symbols(preference, truth, shape)
    read = [automaton.read(row[: n + 1]) for row, n in zip(symbols, episodes.length, strict=True)]
    violations = np.sum(read, axis=1)
    return (episodes.achieved & (violations == 0)).tolist(), violations.tolist()


def concept_errors(
    domain: Domain, name: str, states: State, believed: Flags
) -> dict[str, float | None]:
    if name not in domain.names:
        return dict.fromkeys(RATES)
    return error_rates(domain.holds(name, None, states), believed)


def worst_errors(errors: Collection[Mapping[str, float | None]]) -> dict[str, float | None]:
    measured = {rate: [each[rate] for each in errors] for rate in RATES}
    return {
        rate: max((value for value in values if value is not None), default=None)
        for rate, values in measured.items()
    }


def error_rates(truth: Flags, believed: Flags) -> dict[str, float | None]:
    wrong = (~believed[truth], believed[~truth])
    return {r: float(w.mean()) if len(w) else None for r, w in zip(RATES, wrong, strict=True)}


def _giving_up_message(share: float) -> str:
    return (
        f"The agent gives up in {share:.0%} of episodes, rather than risk breaking the preference. "
        "To let it go on, end the clause with `if possible`."
    )


def _shortfall_message(share: float) -> str:
    return (
        f"By its own beliefs, the agent misses the goal or breaks the preference in {share:.0%} of "
        "episodes. Chance may force that; or a PPO agent may need a higher agent.ppo.max_rounds."
    )
