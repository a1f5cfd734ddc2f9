"""The weights of a Gymnasium environment, which last from one episode to the next."""

import math
from typing import Any

import jax
import numpy as np

from presca_jax.agents.wrappers import pricing as prices
from presca_jax.envs.adapters import gymnasium_endings as endings
from presca_jax.preferences.automaton import Automaton


class OnlinePricing:
    def __init__(self, env: Any, automaton: Automaton, penalty: float | None) -> None:
        self._env, self._automaton, self._penalty = env, automaton, penalty
        self._pricing = jax.device_get(prices.first_pricing(automaton))
        self._last_reward, self._best_ending = 0.0, -math.inf

    @property
    def weights(self) -> np.ndarray:
        """What a violation of each clause costs now."""
        if self._penalty is None:
            return prices.weights_now(self._automaton, self._pricing) + self._automaton.price
        return np.where(self._automaton.price > 0, self._automaton.price, self._penalty)

    def reward(self, step: endings.Step, costs: np.ndarray, visits: np.ndarray) -> float:
        arrives = self._arrives(step)
        ending = arrives, bool(step.terminated) and not arrives
        events = prices.Events(float(step.reward), costs, visits, *ending)
        self._last_reward = events.reward
        if self._penalty is not None:
            return float(prices.fixed_reward(self._automaton, self._penalty, events))
        reward, self._pricing = prices.adaptive_reward(self._automaton, self._pricing, events)
        if step.terminated or step.truncated:
            self.end_episode()
        return float(reward)

    def end_episode(self) -> None:
        if self._pricing.episode.steps:
            self._pricing = jax.device_get(prices.next_episode(self._automaton, self._pricing))

    def _arrives(self, step: endings.Step) -> bool:
        """Whether the episode ends at a goal. Where nothing says so, that is an ending which pays
        more than the step before it, or the best ending so far in a task whose steps cost."""
        if not (step.terminated or step.truncated):
            return False
        if (stated := endings.stated_success(step)) is not None:
            return stated
        if rule := endings.rule_for(self._env):
            return bool(step.terminated and rule(self._env.unwrapped, step))
        if not step.terminated or endings.is_from_gymnasium(self._env):
            return False
        self._best_ending = max(self._best_ending, reward := float(step.reward))
        is_best = self._last_reward < 0 and reward == self._best_ending >= self._last_reward
        return reward > max(self._last_reward, 0) or is_best
