"""Trains with PPO, round by round, until the agent does well by its own beliefs."""

import math
from collections.abc import Callable

import jax
from jaxtyping import PRNGKeyArray

from presca_jax.agents.agent import Episodes, play
from presca_jax.agents.ppo import update
from presca_jax.agents.ppo.policy import NetworkAgent
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.agents.ppo.update import Task
from presca_jax.envs.compiling import jit_keeping
from presca_jax.envs.protocol import has_goal
from presca_jax.nn.accelerator import check_fits

_GOOD_ENOUGH, _MOSTLY, _WORTH_TRYING = 0.99, 0.9, 0.5
_SETTLED = 0.01
"""Training goes on while a round shortens the episodes by more than this share."""
FIRST_PENALTY, PENALTY_FACTOR, MAX_PENALTY = 0.1, 1.5, 8.0

_ROUNDS_A_TRIAL, _UNTAUGHT_ROUNDS, _PATIENCE = 2, 4, 16
"""With no goal: rounds between trials, with no penalty, and with no gain before training ends."""
_LEFT, _TRADE = 0.03, 8.0
"""The share of the untaught agent's violations that may be left. Keeping all of them is as bad as
losing the return so many times over."""

_begin = jax.jit(update.begin, static_argnums=2)
_improve = jit_keeping(update.improve, static_argnums=2)


def train(
    task: Task,
    key: PRNGKeyArray,
    settings: PPOSettings,
    *,
    trial_episodes: int,
    on_round: Callable[[], None] = lambda: None,
) -> NetworkAgent:
    """The best agent of any round."""
    rounds = _Rounds(task, key, settings, trial_episodes, on_round)
    return _reach_the_goal(rounds) if has_goal(task.env) else _earn_the_return(rounds)


class _Rounds:
    def __init__(
        self,
        task: Task,
        key: PRNGKeyArray,
        settings: PPOSettings,
        episodes: int,
        on_round: Callable[[], None],
    ) -> None:
        self.task, self.settings = jax.device_put(task), settings
        self._episodes, self._on_round = episodes, on_round
        train_key, self._trial_key = jax.random.split(key)
        self._training = _begin(self.task, train_key, settings)
        check_fits(
            lambda: _improve.lower(
                self.task._replace(penalty=0.0), self._training, settings
            ).compile(),
            "agent.ppo.lanes",
            settings.lanes,
        )

    def improve(self, penalty: float) -> tuple[NetworkAgent, float]:
        """With the share of the round's episodes that succeeded."""
        task = self.task._replace(penalty=penalty)
        self._training, report = _improve(task, self._training, self.settings)
        self._on_round()
        return task.agent(self._training.params), report.success

    def trial(self, agent: NetworkAgent, number: int) -> Episodes:
        key, steps = jax.random.fold_in(self._trial_key, number), int(self.task.time_limit)
        return play(
            self.task.env, agent, key, episodes=self._episodes, steps=steps, is_shielded=False
        )


def _reach_the_goal(rounds: _Rounds) -> NetworkAgent:
    """The penalty rises while the agent buys the goal with violations.

    There is none until the task succeeds from its own starts, not just from exploring ones: before
    that, a penalty would teach the agent to stay put. Where the preference cannot be met, the best
    agent breaks the fewest hard clauses, then reaches the goal most, and then breaks others least.
    """
    task, penalty = rounds.task, 0.0
    best, best_score = None, (-math.inf, 0.0, 0.0)
    for number in range(rounds.settings.max_rounds):
        agent, success = rounds.improve(penalty)
        if success < _WORTH_TRYING and not penalty:
            continue
        trial = rounds.trial(agent, number)
        clean, length = float(trial.is_clean.mean()), float(trial.length.mean())
        achieved, bought = float(trial.achieved.mean()), (trial.achieved & trial.breaks_hard).mean()
        if min(clean, best_score[0]) >= _GOOD_ENOUGH and length >= (_SETTLED - 1) * best_score[2]:
            return agent if length <= -best_score[2] else best or agent
        score = (_GOOD_ENOUGH, 0.0, -length)
        if clean < _GOOD_ENOUGH:
            kept = (clean + achieved) / 2 - 2 * float(trial.breaks_hard.mean())
            score = (min(kept, _GOOD_ENOUGH - 1e-6), -float(trial.objects.mean()), -length)
        if score > best_score:
            best, best_score = agent, score
        is_buying = clean < _GOOD_ENOUGH and achieved >= max(_MOSTLY, clean + 0.01)
        if (is_buying or bought > 1 - _MOSTLY) and not task.reward_unit:
            penalty = min(penalty * PENALTY_FACTOR, MAX_PENALTY)
        if achieved >= _WORTH_TRYING:
            penalty = penalty or float(task.penalty)
    return best or agent


def _earn_the_return(rounds: _Rounds) -> NetworkAgent:
    """The penalty is a Lagrange multiplier: it rises while the agent breaks the preference in more
    than a small share of the steps that it did untaught, and falls otherwise.

    Where some violations cannot be helped, the best agent is the best trade between the two.
    """
    task, penalty, untaught, unit = rounds.task, 0.0, 1e-9, 1e-9
    best, best_score, best_at = None, -math.inf, 0
    for number in range(1, rounds.settings.max_rounds + 1):
        agent, _ = rounds.improve(penalty)
        if number % _ROUNDS_A_TRIAL:
            continue
        trial = rounds.trial(agent, number)
        earned, is_unfinished = (
            float(trial.returns.mean()),
            ~(trial.is_clean | trial.objects.any(1)),
        )
        broken = trial.objects.sum() / (trial.length + 1).sum() + is_unfinished.mean()
        if number <= _UNTAUGHT_ROUNDS:
            untaught, unit = max(untaught, broken), max(unit, abs(earned))
        excess = max(0.0, broken / max(untaught, _LEFT) - _LEFT)
        if number >= _UNTAUGHT_ROUNDS:
            unit = max(unit, abs(earned))
            if earned - _TRADE * unit * excess > best_score:
                best, best_score, best_at = agent, earned - _TRADE * unit * excess, number
            if number - best_at >= _PATIENCE:
                break
            factor = PENALTY_FACTOR if excess else PENALTY_FACTOR**-0.3
            is_fixed = task.reward_unit or not penalty
            penalty = float(task.penalty) if is_fixed else min(penalty * factor, MAX_PENALTY)
    return best or agent
