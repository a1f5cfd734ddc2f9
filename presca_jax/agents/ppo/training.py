"""Trains with PPO, round by round, until the agent does well by its own beliefs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from presca_jax.agents.ppo import rollout, update
from presca_jax.agents.ppo.policy import NetworkAgent
from presca_jax.agents.ppo.rollout import Task, Trial
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.agents.ppo.update import PPOState, RoundReport
from presca_jax.envs.protocol import Environment, has_goal
from presca_jax.nn.accelerator import check_fits
from presca_jax.nn.programs import Program
from presca_jax.preferences.automaton import Automaton

_GOOD_ENOUGH, _WORTH_TRYING = 0.99, 0.25
_GAIN, _PATIENCE, _PATIENCE_ONCE_GOOD = 0.01, 24, 2
"""Training ends when so many rounds have not raised the score by so much."""
_ROUNDS_A_TRIAL = 2
"""With no goal, where a trial's episodes are long."""
_WARM_WEIGHT = 2.0

_begin = Program(update.begin, effort="least", static_argnums=(2,))
_improve = Program(
    update.improve, effort="full", keeps=True, has_small_steps=True, static_argnums=(2,)
)
trial = Program(rollout.trial, keeps=True, has_small_steps=True, static_argnums=(3,))


def rounds(
    task: Task, key: PRNGKeyArray, settings: PPOSettings, actor: Any = None
) -> Iterator[tuple[PPOState, RoundReport]]:
    """Each round in turn. An `actor` that is given is trained on."""
    training = _begin(task, key, settings, _WARM_WEIGHT if actor else 0.0)
    if actor:
        training = training._replace(params=training.params | {"actor": actor})
    check_fits(
        lambda: _improve.lower(task, training, settings).compile(),
        "agent.ppo.lanes",
        settings.lanes,
    )
    for _ in range(settings.max_rounds):
        training, report = _improve(task, training, settings)
        yield training, report


def train(
    task: Task,
    key: PRNGKeyArray,
    settings: PPOSettings,
    *,
    trial_episodes: int,
    actor: Any = None,
    on_round: Callable[[], None] = lambda: None,
) -> NetworkAgent:
    """The best agent of any round."""
    automaton, is_to_a_goal = jax.device_get(task.perception.automaton), has_goal(task.env)
    train_key, trial_key = jax.random.split(key)
    tried: list[tuple[int, Any, Trial]] = []
    episodes = trial_episodes if is_to_a_goal else trial_episodes // _ROUNDS_A_TRIAL
    for number, (training, report) in enumerate(rounds(task, train_key, settings, actor), 1):
        on_round()
        is_due = report.success >= _WORTH_TRYING if is_to_a_goal else not number % _ROUNDS_A_TRIAL
        if not is_due and number < settings.max_rounds:
            continue
        key = jax.random.fold_in(trial_key, number)
        outcome = jax.device_get(trial(task, training.params["actor"], key, episodes))
        tried.append((number, training.params, outcome))
        numbers, params, trials = zip(*tried, strict=True)
        scored = scores(task.env, automaton, trials)
        is_good = is_to_a_goal and scored.max() >= _GOOD_ENOUGH
        patience = _PATIENCE_ONCE_GOOD if is_good else _PATIENCE // (3 if actor else 1)
        has_begun = any(each.success.any() for each in trials)
        if has_begun and number - numbers[last_gain(scored)] >= patience:
            break
    return task.agent(params[len(scored) - 1 - scored[::-1].argmax()])


def last_gain(scores: Sequence[float] | np.ndarray) -> int:
    """The first that comes within a small gain of the best."""
    return int(np.argmax(np.asarray(scores) >= np.max(scores) - _GAIN))


def scores(env: Environment, automaton: Automaton, trials: Sequence[Trial]) -> np.ndarray:
    """Ranks the agents that played these trials. No scale of the rewards changes the order."""
    return (_goal_scores if has_goal(env) else _return_scores)(automaton, trials)


def _goal_scores(automaton: Automaton, trials: Sequence[Trial]) -> np.ndarray:
    """Hard clauses come first, then the goal, then the other clauses, and then the return.

    The return tells only among agents that nearly always do all the rest, and score over 0.99.
    """
    is_binding, scores = automaton.is_hard | automaton.is_soft, []
    earned = np.array([_earned(automaton, each) for each in trials])
    earned = (earned - earned.min()) / (np.abs(earned).max() + 1e-30)
    for (success, violations, _), relative in zip(trials, earned, strict=True):
        clean = (success & ~violations[:, is_binding].any(axis=1)).mean()
        breaks = violations[:, automaton.is_hard].any(axis=1).mean()
        soft = violations[:, automaton.is_soft].sum(axis=1).mean()
        kept = (clean + success.mean()) / 2 - 2 * breaks - 0.2 * soft / (soft + 5)
        scores.append(1 + relative if clean >= _GOOD_ENOUGH else min(kept, 0.98) + relative / 1000)
    return np.array(scores)


def _return_scores(automaton: Automaton, trials: Sequence[Trial]) -> np.ndarray:
    """With no goal: the return, as a share of the range that was met, less the violations.

    One violation of a hard clause in each episode outweighs that whole range.
    """
    earned = np.array([_earned(automaton, each) for each in trials])
    counts = np.array([each.violations.mean(axis=0) for each in trials])
    weights = automaton.is_hard + 0.5 * automaton.is_soft
    return (earned - earned.min()) / (np.ptp(earned) + 1e-30) - np.log1p(2 * counts) @ weights


def _earned(automaton: Automaton, played: Trial) -> float:
    return float((played.returns - played.violations @ automaton.price).mean())
