"""A concept over observations: the wait for each question, and what it adds to a step of PPO."""

import time
from typing import Any

import jax
import numpy as np

import presca_jax
from launch.timing import race
from launch.workloads import cartpole, tilted
from presca_jax import envs
from presca_jax.preferences import make_ppo

_WAITED_FOR = {
    "CartPole-v1": lambda seen: abs(seen[2]) > 0.11,
    "Hopper-v5": lambda seen: seen[1] < -0.08,
    "Ant-v5": lambda seen: np.hypot(seen[2], seen[3]) > 0.22,
}
_LANES, _UNROLL, _UPDATES = 64, 32, 16


def _waits(name: str) -> dict[str, Any]:
    """From the name of the environment, with all its random play. Nothing is rendered."""
    began, waits = time.perf_counter(), []
    session = presca_jax.Session("it", envs.from_gymnasium(name), max_questions=40)
    while question := session.ask():
        waits.append(time.perf_counter() - began)
        began = time.perf_counter()
        session.tell(bool(_WAITED_FOR[name](question.observation)))
    return {
        "work": f"questions about {name}",
        "first_s": round(waits[0], 1),
        "later_median_s": round(float(np.median(waits[1:])), 3),
        "later_worst_s": round(max(waits[1:]), 3),
    }


def _cost_in_ppo(prefer: str) -> list[dict[str, Any]]:
    """In the cheapest of environments, where it shows most, beside the true concept."""
    env, concept = cartpole(), tilted()

    def runner(classifiers: dict[str, Any]) -> Any:
        sizes = {"lanes": _LANES, "unroll": _UNROLL, "updates_a_round": _UPDATES}
        train = make_ppo(env, prefer, classifiers, rounds=1, **sizes)
        return lambda: train(jax.random.key(0))[1]

    timings = race({"true": runner({}), "learned": runner({"tilted": concept})}, rounds=9)
    return [
        {
            "work": f"PPO on gymnax's CartPole: {prefer}",
            "concept": name,
            "steps_per_s": round(_LANES * _UNROLL * _UPDATES / timing.best_s),
            "added": f"{timing.best_s / timings['true'].best_s - 1:.1%}",
        }
        for name, timing in timings.items()
    ]


def measure() -> list[dict[str, Any]]:
    """Behind a shield, which a hard clause brings, each step also reads the states ahead."""
    costs = (*_cost_in_ppo("avoid tilted"), *_cost_in_ppo("avoid tilted if possible"))
    return [*map(_waits, _WAITED_FOR), *costs]
