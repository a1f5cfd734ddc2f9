"""Trains with PPO, round by round, until the agent does well by its own beliefs."""

from collections.abc import Callable

import jax
from jaxtyping import PRNGKeyArray

from presca_jax.envs.compiling import jit_keeping
from presca_jax.nn.accelerator import check_fits
from presca_jax.preferences.agent import play
from presca_jax.preferences.ppo import update
from presca_jax.preferences.ppo.policy import NetworkAgent
from presca_jax.preferences.ppo.settings import PPOSettings
from presca_jax.preferences.ppo.update import Task

_GOOD_ENOUGH, _MOSTLY, _WORTH_TRYING = 0.99, 0.9, 0.5
_SETTLED = 0.01
"""Training goes on while a round shortens the episodes by more than this share."""
FIRST_PENALTY, _PENALTY_FACTOR, _MAX_PENALTY = 0.1, 1.5, 8.0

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
    """The best agent of any round. The penalty rises while it buys the goal with violations.

    There is none until the task succeeds from its own starts, not just from exploring ones: before
    that, a penalty would teach the agent to stay put.
    """
    train_key, trial_key = jax.random.split(key)
    task = jax.device_put(task)
    training, penalty = _begin(task, train_key, settings), 0.0
    check_fits(
        lambda: _improve.lower(task._replace(penalty=0.0), training, settings).compile(),
        "agent.ppo.lanes",
        settings.lanes,
    )
    best, best_score = None, (-1.0, 0.0)
    for number in range(settings.max_rounds):
        training, success = _improve(task._replace(penalty=penalty), training, settings)
        on_round()
        agent = NetworkAgent(task.senses, training.params["actor"])
        if success < _WORTH_TRYING:
            continue
        key, steps = jax.random.fold_in(trial_key, number), int(task.time_limit)
        trial = play(task.env, agent, key, episodes=trial_episodes, steps=steps)
        clean, length = float(trial.is_clean.mean()), float(trial.length.mean())
        if min(clean, best_score[0]) >= _GOOD_ENOUGH and length >= (_SETTLED - 1) * best_score[1]:
            return agent if length <= -best_score[1] else best or agent
        if (min(clean, _GOOD_ENOUGH), -length) > best_score:
            best, best_score = agent, (min(clean, _GOOD_ENOUGH), -length)
        is_buying = clean < _GOOD_ENOUGH and trial.achieved.mean() >= max(_MOSTLY, clean + 0.01)
        if is_buying and not task.reward_unit:
            penalty = min(penalty * _PENALTY_FACTOR, _MAX_PENALTY)
        if trial.achieved.mean() >= _WORTH_TRYING:
            penalty = penalty or float(task.penalty)
    return best or agent
