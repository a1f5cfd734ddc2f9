"""The wall time in which each library's PPO reaches a set return, compiling included.

Each run is a process with no compilation cache. Its clock starts after the imports, and stops while
one judge plays 64 episodes with the greedy policy. Every library got the same three recipes on
seeds 100 and 101, and keeps its quickest: `python -m launch.benchmark_returns` repeats that search.
"""

import functools
import importlib
import itertools
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from launch.tables import markdown
from launch.trainers import TRAINERS, Recipe

RETURNS = {"CartPole-v1": 475.0, "Acrobot-v1": -100.0, "Pendulum-v1": -250.0}
_MODULES = {"presca_jax": "gymnax.visualize", "rejax": "rejax", "SBX on EnvPool": "sbx envpool"}
_STRETCH, _EPISODES, _SEEDS, _MOST_S = 8192, 64, range(5), 30.0
_ZOO = {  # as RL Baselines3 Zoo tunes PPO, but for its schedules and its exploration noise
    "CartPole-v1": Recipe(8, 32, 20, 1, 1e-3, 0.98, 0.8, 0.0),
    "Acrobot-v1": Recipe(16, 256, 4, 64, 3e-4, 0.99, 0.94, 0.0),
    "Pendulum-v1": Recipe(4, 1024, 10, 64, 1e-3, 0.9, 0.95, 0.0),
}
_CHOSEN = {
    "presca_jax": ("zoo", "zoo", "zoo"),
    "rejax": ("eager", "eager", "eager"),
    "SBX on EnvPool": ("eager", "default", "eager"),
}


def _recipes(task: str) -> dict[str, Recipe]:
    discount = _ZOO[task].discount
    return {
        "default": Recipe(discount=discount),
        "eager": Recipe(32, 32, 8, 4, 3e-3, discount, 0.95, 0.0),
        "zoo": _ZOO[task],
    }


def _judge(task: str) -> Any:
    import gymnax

    env, params = gymnax.make(task)

    def episode(policy: Any, key: Any) -> Any:
        def step(carry: Any, _: None) -> tuple[Any, Any]:
            seen, state, is_over = carry
            action = policy(seen).reshape(env.action_space(params).shape)
            seen, state, reward, ended, *_ = env.step(key, state, action, params)
            return (seen, state, is_over | ended), jnp.where(is_over, 0, reward)

        begun = *env.reset(key, params), False
        return jax.lax.scan(step, begun, length=params.max_steps_in_episode)[1].sum()

    keys = jax.random.split(jax.random.key(2**20), _EPISODES)
    return jax.jit(lambda policy: jax.vmap(functools.partial(episode, policy))(keys).mean())


def _run(library: str, task: str, recipe: Recipe, seed: int) -> tuple[float, int]:
    """Its seconds and its steps. The seconds are infinite if it gives up."""
    jax.config.update("jax_enable_compilation_cache", False)
    for module in _MODULES[library].split():
        importlib.import_module(module)
    judge, spent = _judge(task), 0.0
    stretches = TRAINERS[library](task, recipe, _STRETCH, seed)
    for number in itertools.count(1):
        began = time.perf_counter()
        policy = jax.block_until_ready(next(stretches))
        if (spent := spent + time.perf_counter() - began) > _MOST_S:
            spent = np.inf
        if spent == np.inf or judge(policy) >= RETURNS[task]:
            return spent, number * _STRETCH
    raise AssertionError


def _alone(*arguments: Any) -> tuple[float, int]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_run, *arguments).result()


def measure() -> list[dict[str, Any]]:
    rows = []
    for number, task in enumerate(RETURNS):
        recipes = {library: _CHOSEN[library][number] for library in _MODULES}
        runs = np.array(  # the libraries take turns, so that a busy spell slows all of them
            [
                [_alone(each, task, _recipes(task)[name], seed) for each, name in recipes.items()]
                for seed in _SEEDS
            ]
        )
        medians = np.median(runs, axis=0)
        rows += [
            {
                "task": f"{task} to {RETURNS[task]:g}",
                "runner": library,
                "recipe": recipes[library],
                "median_s": round(medians[at, 0], 1),
                "range_s": f"{runs[:, at, 0].min():.1f} to {runs[:, at, 0].max():.1f}",
                "median_steps": int(medians[at, 1]),
                "over_ours": round(medians[at, 0] / medians[0, 0], 2),
            }
            for at, library in enumerate(recipes)
        ]
    return rows


def search() -> list[dict[str, Any]]:
    return [
        {"task": task, "runner": library}
        | {
            name: round(np.mean([_alone(library, task, each, seed)[0] for seed in (100, 101)]), 1)
            for name, each in _recipes(task).items()
        }
        for task, library in itertools.product(RETURNS, _MODULES)
    ]


if __name__ == "__main__":
    print(markdown(search()))
