"""A step of our PPO's training, with the shield and without. The agent is new, so it errs often."""

import functools
from typing import Any

import jax

from launch.shield import CASES
from launch.timing import race
from presca_jax import preferences

TIMED = ("minecraft", "navix_lava", "cart_pole", "continuous_car", "puck")
LANES, UNROLL, UPDATES = 64, 32, 16


def measure(cases: tuple[str, ...] = TIMED) -> list[dict[str, Any]]:
    return [_measure(case) for case in cases]


def _measure(case: str) -> dict[str, Any]:
    """The environment is wrapped, as it would be for any learner."""
    make, prefer = CASES[case]
    inner, known = make(), preferences.Preference.parse(prefer).concepts
    runners = {}
    for name, is_on in (("without", False), ("with", True)):
        env = preferences.constrain(inner, prefer, known=known, penalty=0, shield=is_on)
        train = preferences.make_ppo(
            env, rounds=1, lanes=LANES, unroll=UNROLL, updates_a_round=UPDATES
        )
        runners[name] = functools.partial(train, jax.random.key(0))
    timings = race(runners, rounds=3)
    micros = {
        name: 1e6 * each.best_s / (LANES * UNROLL * UPDATES) for name, each in timings.items()
    }
    return {
        "environment": case,
        "shield": env.shield,
        "step_us_without": round(micros["without"], 1),
        "step_us": round(micros["with"], 1),
        "ratio": round(micros["with"] / micros["without"], 2),
    }
