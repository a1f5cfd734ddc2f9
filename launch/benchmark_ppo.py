"""Steps a second of each library's PPO, with the same task, networks, batches and steps."""

import functools
from typing import Any

from launch.timing import race
from launch.trainers import TRAINERS, Recipe

STEPS = 65_536
_RUNNERS = {
    "CartPole-v1": ("presca_jax", "rejax", "SBX on EnvPool"),
    "Acrobot-v1": ("presca_jax", "rejax", "SBX on EnvPool"),
    "Pendulum-v1": ("presca_jax", "rejax", "SBX on EnvPool"),
    "Navix-DoorKey-8x8-v0": ("presca_jax", "navix"),
}


def measure() -> list[dict[str, Any]]:
    rows = []
    for task, names in _RUNNERS.items():
        stretches = {name: TRAINERS[name](task, Recipe(), STEPS, 0) for name in names}
        timings = race({name: functools.partial(next, each) for name, each in stretches.items()})
        rows += [
            {
                "work": f"PPO on {task}",
                "runner": name,
                "steps_per_s": round(STEPS / timing.best_s),
                "ours_over_this": round(timing.best_s / timings["presca_jax"].best_s, 2),
                "first_call_s": round(timing.first_s, 2),
            }
            for name, timing in timings.items()
        ]
    return rows
