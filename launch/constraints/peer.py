"""FSRL's PPO with a PID Lagrangian, at its default settings, on one of our environments.

It pins old packages, so give it an environment of its own, which also holds presca_jax and gymnax:

    pip install torch numba h5py tensorboard wandb prettytable pyrallis pettingzoo
    pip install --no-deps fast-safe-rl==0.1.0 tianshou==0.5.1
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from fsrl.agent import OnpolicyAgent
from fsrl.policy import PPOLagrangian
from fsrl.utils import DummyLogger
from gymnasium import spaces
from tianshou.utils.net import continuous, discrete
from tianshou.utils.net.common import ActorCritic, Net
from torch import distributions

from presca_jax.envs.protocol import action_bounds, choose, is_cut_off

_LANES, _HIDDEN = 20, (64, 64)


class _Lanes:
    """As much of Tianshou's vector environment as FSRL uses. The cost is the true concept."""

    is_async = False

    def __init__(self, env: Any, view: Callable[..., Any], seed: int, time_limit: int) -> None:
        bounds, self.rng = action_bounds(env), np.random.default_rng(seed)
        count = len(env.action_names)
        space: Any = spaces.Box(*jax.device_get(bounds)) if bounds else spaces.Discrete(count)
        self.action_space, self.actions = [space] * _LANES, np.array([space.sample()] * _LANES)

        def start(key: Any, lane: Any, action: Any) -> Any:
            return (state := env.reset(key), jnp.int32(0)), (view(env, state, None),)

        def step(key: Any, lane: Any, action: Any) -> Any:
            state, reward, done = env.step(key, lane[0], action)
            is_cut = is_cut_off(env, state, done, lane[1] + 1 >= time_limit)
            (cost,) = env.concepts(state).values()
            return (state, lane[1] + 1), (view(env, state, None), reward, done, is_cut, cost)

        def batched(function: Callable[..., Any], seed: Any, lanes: Any, *chosen: Any) -> Any:
            keys = jax.random.split(jax.random.key(seed), _LANES)
            after, outputs = jax.vmap(function)(keys, lanes, chosen[0])
            return after if lanes is None else choose(chosen[1], after, lanes), outputs

        self._start, self._step, self._batched = start, step, jax.jit(batched, static_argnums=0)
        self.lanes = None

    def __len__(self) -> int:
        return _LANES

    def _apply(self, function: Any, ids: Any) -> list[np.ndarray]:
        seed, is_chosen = self.rng.integers(2**31), np.bincount(ids, minlength=_LANES) > 0
        self.lanes, outputs = self._batched(function, seed, self.lanes, self.actions, is_chosen)
        return [np.asarray(each)[ids] for each in outputs]

    def reset(self, ids: Any = None) -> np.ndarray:
        return self._apply(self._start, np.arange(_LANES) if ids is None else ids)[0]

    def step(self, actions: np.ndarray, ids: np.ndarray) -> tuple[Any, ...]:
        self.actions[ids] = actions
        *outputs, cost = self._apply(self._step, ids)
        return *outputs, {"cost": np.float64(cost)}


def fsrl(env: Any, view: Any, seed: int, steps: int, time_limit: int) -> dict[str, float]:
    """Its own agent has no discrete actions, so the networks are put together as that does."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    np.random.seed(seed)
    lanes = _Lanes(env, view, seed, time_limit)
    space, width = lanes.action_space[0], lanes.reset().shape[1]
    trunks = [Net(width, hidden_sizes=_HIDDEN) for _ in range(3)]
    is_continuous = isinstance(space, spaces.Box)
    if is_continuous:
        actor = continuous.ActorProb(trunks[0], space.shape)
        torch.nn.init.constant_(actor.sigma_param, -0.5)
    else:
        actor = discrete.Actor(trunks[0], int(space.n))
    critics = torch.nn.ModuleList(map(continuous.Critic, trunks[1:]))
    networks = ActorCritic(actor, critics)
    for layer in networks.modules():
        if isinstance(layer, torch.nn.Linear):
            torch.nn.init.orthogonal_(layer.weight)
            torch.nn.init.zeros_(layer.bias)

    def gaussian(*parts: Any) -> Any:
        return distributions.Independent(distributions.Normal(*parts), 1)

    agent = OnpolicyAgent()
    agent.logger, agent.cost_limit = DummyLogger(), 0
    agent.policy = PPOLagrangian(
        actor,
        list(critics),
        torch.optim.Adam(networks.parameters(), lr=5e-4),
        gaussian if is_continuous else distributions.Categorical,
        logger=agent.logger,
        cost_limit=0,
        action_space=space,
        action_scaling=is_continuous,
        action_bound_method="clip" if is_continuous else "",
    )
    quietly = {"save_ckpt": False, "verbose": False, "show_progress": False}
    agent.learn(lanes, epoch=1, step_per_epoch=steps, **quietly)
    earned, _, violations = agent.evaluate(lanes, eval_episodes=100)
    return {"return": float(earned), "violations": float(violations)}
