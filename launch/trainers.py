"""PPO by each library, behind one interface: two towers of 64 and 64 with tanh, and given batches.

A trainer yields after each stretch of steps: its greedy policy, as a pytree from observations to
actions. The JAX libraries step gymnax's or navix's task, and SBX steps EnvPool's.
"""

import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial

from presca_jax import envs
from presca_jax.agents.ppo import actions, training
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.agents.ppo.task import plain_task
from presca_jax.envs.protocol import action_bounds
from presca_jax.nn.towers import apply_tower

TIME_LIMITS = {"Pendulum-v1": 200}
_USUAL_LIMIT = 500


class Recipe(NamedTuple):
    lanes: int = 64
    unroll: int = 32
    epochs: int = 3
    minibatches: int = 8
    learning_rate: float = 1e-3
    discount: float = 0.99
    gae_lambda: float = 0.9
    entropy_weight: float = 0.02

    def updates_in(self, steps: int) -> int:
        return steps // (self.lanes * self.unroll)


Trainer = Callable[[str, Recipe, int, int], Iterator[Any]]
"""From a task's name, a recipe, the steps of a stretch, and a seed."""


def _flat(state: Any) -> Any:
    import navix

    return jnp.ravel(navix.observations.symbolic(state))


def _navix_task(name: str) -> Any:
    import navix

    env = navix.make(name, observation_fn=navix.observations.symbolic)
    space = env.observation_space.replace(shape=(int(np.prod(env.observation_space.shape)),))
    return env.replace(observation_fn=_flat, observation_space=space)


def presca_jax(name: str, recipe: Recipe, steps: int, seed: int) -> Iterator[Any]:
    """With its random play, from which it standardises observations and draws starts."""
    if name.startswith("Navix"):
        env = envs.from_navix(_navix_task(name), lambda state: {}, observation=_flat)
    else:
        env = envs.from_gymnax(name)
    chosen: Any = recipe._asdict() | {"updates_a_round": recipe.updates_in(steps)}
    discount, settings = chosen.pop("discount"), PPOSettings(**chosen, max_rounds=65_536)
    task = plain_task(env, "", {}, settings, discount, TIME_LIMITS.get(name, _USUAL_LIMIT))

    def act(actor: Any, observation: Any) -> Any:
        shown: Any = types.SimpleNamespace(observation=lambda state: state)
        inputs = task.perception.inputs(task.perception.view(shown, observation, None), 0)  # type: ignore[arg-type]
        drawn = actions.draw(jnp.float32(0), apply_tower(actor, inputs), action_bounds(env))
        return actions.acted(drawn, action_bounds(env))

    for state, _ in training.rounds(task, jax.random.key(seed), settings):
        yield Partial(act, state.params["actor"])


class _WithOneEnding:
    """rejax expects gymnax 0.0.9, whose `step` did not tell a time limit from an ending."""

    def __init__(self, env: Any) -> None:
        self._env = env

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def __deepcopy__(self, memo: Any) -> "_WithOneEnding":
        return self

    def step(self, *arguments: Any) -> Any:
        observation, state, reward, ended, cut, _ = self._env.step(*arguments)
        return observation, state, reward, ended | cut, {}


def rejax(name: str, recipe: Recipe, steps: int, seed: int) -> Iterator[Any]:
    import gymnax
    from rejax import PPO

    env, params = gymnax.make(name)
    peer = PPO.create(
        env=_WithOneEnding(env),
        env_params=params,
        agent_kwargs={"activation": "tanh"},
        num_envs=recipe.lanes,
        num_steps=recipe.unroll,
        num_epochs=recipe.epochs,
        num_minibatches=recipe.minibatches,
        learning_rate=recipe.learning_rate,
        gamma=recipe.discount,
        gae_lambda=recipe.gae_lambda,
        ent_coef=recipe.entropy_weight,
        max_grad_norm=0.5,
        normalize_observations=True,
        normalize_rewards=name != "CartPole-v1",
    )

    @jax.jit
    def stretch(state: Any) -> Any:
        count = recipe.updates_in(steps)
        return jax.lax.fori_loop(0, count, lambda _, each: peer.train_iteration(each), state)

    def act(weights: Any, moments: Any, observation: Any) -> Any:
        seen = peer.normalize_obs(moments, observation)[None]
        return peer.actor.apply(weights, seen, method="_action_dist").mode()[0]

    def begin(key: Any) -> Any:  # with weak types, the second stretch would be compiled anew
        state = peer.init_state(key)
        state = state.replace(rew_rms_state=jax.tree.map(jnp.float32, state.rew_rms_state))
        return jax.tree.map(lambda x: jnp.asarray(x, jnp.result_type(x)), state)

    state = jax.jit(begin)(jax.random.PRNGKey(seed))
    while True:
        state = stretch(state)
        yield Partial(act, state.actor_ts.params, state.obs_rms_state)


def navix(name: str, recipe: Recipe, steps: int, seed: int) -> Iterator[Any]:
    """It trains only on its own tasks, and cannot go on from a stretch: each begins anew."""
    from navix.agents import PPO, ActorCritic, PPOHparams

    env = _navix_task(name)
    hyper = PPOHparams(
        budget=steps,
        num_envs=recipe.lanes,
        num_steps=recipe.unroll,
        num_minibatches=recipe.minibatches,
        num_epochs=recipe.epochs,
    )
    peer = PPO(hparams=hyper, network=ActorCritic(len(env.action_set)), env=env)
    train = jax.jit(lambda key: peer.train(key)[0].params)
    while True:
        yield train(jax.random.PRNGKey(seed))


def _envpool(name: str, lanes: int, seed: int) -> Any:
    import envpool
    from stable_baselines3.common.vec_env import VecEnv

    pool = envpool.make(name, env_type="gymnasium", num_envs=lanes, seed=seed, num_threads=1)

    class Pool(VecEnv):
        def reset(self) -> Any:
            return pool.reset()[0]

        def step_async(self, chosen: Any) -> None:
            self._chosen = chosen

        def step_wait(self) -> Any:
            seen, reward, ended, cut, _ = pool.step(self._chosen)
            infos: list[dict[str, Any]] = [{} for _ in range(lanes)]
            if len(over := np.flatnonzero(ended | cut)):
                for lane in over:
                    last = {"terminal_observation": seen[lane].copy()}
                    infos[lane] = last | {"TimeLimit.truncated": bool(cut[lane] & ~ended[lane])}
                seen[over] = pool.reset(over.astype(np.int32))[0]
            return seen, reward, ended | cut, infos

        def get_attr(self, *_: Any, **__: Any) -> list[None]:
            return [None] * lanes

        close = set_attr = env_method = env_is_wrapped = get_attr

    return Pool(lanes, pool.observation_space, pool.action_space)


def sbx(name: str, recipe: Recipe, steps: int, seed: int) -> Iterator[Any]:
    import flax.linen as nn
    from sbx import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    pool = _envpool(name, recipe.lanes, seed)
    env = VecNormalize(pool, norm_reward=name != "CartPole-v1", gamma=recipe.discount)
    peer = PPO(
        "MlpPolicy",
        env,
        learning_rate=recipe.learning_rate,
        n_steps=recipe.unroll,
        batch_size=recipe.lanes * recipe.unroll // recipe.minibatches,
        n_epochs=recipe.epochs,
        gamma=recipe.discount,
        gae_lambda=recipe.gae_lambda,
        ent_coef=recipe.entropy_weight,
        seed=seed,
        policy_kwargs={"net_arch": [64, 64], "activation_fn": nn.tanh},
    )

    def act(state: Any, mean: Any, variance: Any, observation: Any) -> Any:
        seen = jnp.clip((observation - mean) / jnp.sqrt(variance + 1e-8), -10, 10)
        return peer.policy.select_action(state, seen[None])[0]

    while True:
        peer.learn(steps, reset_num_timesteps=False)
        yield Partial(act, peer.policy.actor_state, env.obs_rms.mean, env.obs_rms.var)


TRAINERS: dict[str, Trainer] = {
    "presca_jax": presca_jax,
    "rejax": rejax,
    "navix": navix,
    "SBX on EnvPool": sbx,
}
