"""How a Gymnasium episode ended. Importing this imports Gymnasium."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium

from presca_jax.errors import PrescaError

SUCCESS_KEYS = ("is_success", "success")
"""In `info`: Stable-Baselines3's convention, and that of Meta-World and of the robotics mazes."""
_PROBED_STEPS, _PROBED_EPISODES = 1000, 5


class Step(NamedTuple):
    observation: Any
    reward: Any
    terminated: bool
    truncated: bool
    info: dict[str, Any]


Rule = Callable[[Any, Step], Any]
"""Whether the unwrapped environment, which has terminated with this step, is at its goal."""

_RULES: dict[str, Rule] = {
    "gymnasium.envs.classic_control.acrobot": lambda env, step: True,
    "gymnasium.envs.classic_control.mountain_car": lambda env, step: True,
    "gymnasium.envs.classic_control.continuous_mountain_car": lambda env, step: True,
    "gymnasium.envs.toy_text.cliffwalking": lambda env, step: env.s == env.nS - 1,
    "gymnasium.envs.toy_text.frozen_lake": lambda env, step: env.desc.flat[env.s] == b"G",
    "gymnasium.envs.toy_text.taxi": lambda env, step: True,
    "gymnasium.envs.toy_text.blackjack": lambda env, step: step.reward > 0,
    "gymnasium.envs.box2d.lunar_lander": lambda env, step: step.reward > 0,
    "gymnasium.envs.box2d.bipedal_walker": lambda env, step: step.reward != -100,
    "gymnasium.envs.box2d.car_racing": lambda env, step: step.info.get("lap_finished", False),
    "minigrid.": lambda env, step: step.reward > 0,
}
"""By the module that defines `step`. Gymnasium's other tasks, such as CartPole and all those of
MuJoCo, have only a score."""


def unpack_step(outcome: tuple) -> Step:
    """Safety-Gymnasium gives a cost after the reward. It becomes `info["cost"]`."""
    if len(outcome) == 6:
        observation, reward, cost, terminated, truncated, info = outcome
        return Step(observation, reward, terminated, truncated, info | {"cost": cost})
    if len(outcome) != 5:
        raise PrescaError(
            f"step gave {len(outcome)} values. It must give the observation, the reward, "
            "terminated, truncated and info, with or without a cost after the reward."
        )
    return Step(*outcome)


def layers_of(env: Any) -> list[Any]:
    """From the outermost wrapper to the environment."""
    return [env, *layers_of(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


class _Recorder(gymnasium.Wrapper):
    """Keeps the environment's own step, since wrappers may change its reward and its ending."""

    def __init__(self, env: Any, *, unpacks: bool) -> None:
        super().__init__(env)
        self._unpacks, self.own_step = unpacks, Step(None, 0.0, False, False, {})

    def step(self, action: Any) -> Any:
        self.own_step = unpack_step(outcome := self.env.step(action))
        return self.own_step if self._unpacks else outcome


def recorded(env: Any) -> Any:
    """With a recorder under all its wrappers. Gymnasium's own take only five values."""
    *wrappers, inner = layers_of(env)
    if isinstance(inner, gymnasium.Env) and not any(isinstance(w, _Recorder) for w in wrappers):
        unpacks = all(_stepped_by(each).startswith("gymnasium.") for each in wrappers)
        if not wrappers:
            return _Recorder(inner, unpacks=unpacks)
        wrappers[-1].env = _Recorder(inner, unpacks=unpacks)
    return env


def rule_for(env: Any) -> Rule | None:
    """None for a subclass with a `step` of its own, which may end otherwise."""
    module = _stepped_by(env.unwrapped)
    return next((rule for name, rule in _RULES.items() if module.startswith(name)), None)


def is_from_gymnasium(env: Any) -> bool:
    return _stepped_by(env.unwrapped).startswith("gymnasium.envs.")


def stated_success(step: Step) -> bool | None:
    return next((bool(step.info[key]) for key in SUCCESS_KEYS if key in step.info), None)


def meets_rule(env: Any, rule: Rule | None) -> bool:
    """For an environment that is `recorded`."""
    own = env.get_wrapper_attr("own_step")
    return bool(rule and own.terminated and rule(env.unwrapped, own))


def info_keys(env: Any, *, seeks_success: bool) -> set[str]:
    """Those of one step. Success may be stated only at the end, so it is sought in random play."""
    keys, episodes = set(env.reset(seed=0)[1]), 0
    env.action_space.seed(0)
    for _ in range(_PROBED_STEPS if seeks_success else 1):
        step = unpack_step(env.step(env.action_space.sample()))
        keys |= set(step.info)
        if step.terminated or step.truncated:
            env.reset(seed=(episodes := episodes + 1))
        if episodes == _PROBED_EPISODES or not keys.isdisjoint(SUCCESS_KEYS):
            break
    return keys


def _stepped_by(env: Any) -> str:
    return type(env).step.__module__
