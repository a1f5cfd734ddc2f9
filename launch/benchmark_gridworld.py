"""Gridworld steps a second, beside navix and gymnax.

Every runner gets the same treatment: random actions drawn beforehand, its own automatic resets,
and its state, summed reward and observation in the scan's carry. An optimisation barrier on the
observation makes each step write it.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from launch.timing import race
from presca_jax import envs
from presca_jax.envs.rollouts import open_lanes, step_lanes

BATCH = 4096
TIME_LIMIT = 100
_KEY = jax.random.key(0)

Step = Callable[[Any, Any, Any], tuple[Any, Any, Any]]
"""From a key, the state and the actions to the state, the observations and the rewards."""


def _runner(step: Step, state: Any, num_actions: int, steps: int) -> Callable[[], Any]:
    actions = jax.random.randint(_KEY, (steps, BATCH), 0, num_actions)
    state, observation, _ = jax.jit(step)(_KEY, state, actions[0])
    carry = jax.tree.map(jnp.copy, (state, observation, jnp.zeros(BATCH)))

    def advance(carry: Any, inputs: Any) -> tuple[Any, None]:
        state, observation, reward = step(inputs[0], carry[0], inputs[1])
        return (state, jax.lax.optimization_barrier(observation), carry[2] + reward), None

    scan = jax.jit(lambda carry, inputs: jax.lax.scan(advance, carry, inputs)[0], donate_argnums=0)
    inputs = (jax.random.split(_KEY, steps), actions)

    def run() -> Any:
        nonlocal carry
        carry = scan(carry, inputs)
        return carry

    return run


def _ours(steps: int, observe: str) -> Callable[[], Any]:
    env = envs.make("minecraft")

    def step(key: Any, lanes: Any, actions: Any) -> tuple[Any, Any, Any]:
        lanes, moved = step_lanes(env.step, env.reset, key, lanes, actions, time_limit=TIME_LIMIT)
        return lanes, jax.vmap(getattr(env, observe))(lanes.state), moved.reward

    return _runner(step, open_lanes(env.reset, _KEY, BATCH), len(env.action_names), steps)


def _navix(steps: int, observe: str) -> Callable[[], Any]:
    import navix

    env = navix.make("Navix-DoorKey-8x8-v0", observation_fn=getattr(navix.observations, observe))

    def step(key: Any, timestep: Any, actions: Any) -> tuple[Any, Any, Any]:
        timestep = jax.vmap(env.step)(timestep, actions)  # it carries its own observation
        return jax.lax.optimization_barrier(timestep), (), timestep.reward

    state = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.PRNGKey(0), BATCH))
    return _runner(step, state, len(env.action_set), steps)


def _gymnax(steps: int) -> Callable[[], Any]:
    import gymnax

    env, params = gymnax.make("FourRooms-misc")

    def step(key: Any, state: Any, actions: Any) -> tuple[Any, Any, Any]:
        batched = jax.vmap(env.step, in_axes=(0, 0, 0, None))
        observation, state, reward, *_ = batched(
            jax.random.split(key, BATCH), state, actions, params
        )
        return state, observation, reward

    _, state = jax.vmap(env.reset, in_axes=(0, None))(jax.random.split(_KEY, BATCH), params)
    return _runner(step, state, env.num_actions, steps)


def _fill(steps: int) -> Callable[[], Any]:
    def step(key: Any, state: Any, actions: Any) -> tuple[Any, Any, Any]:
        value = actions.astype(jnp.uint8)[:, None, None, None]
        return state, jnp.broadcast_to(value, (BATCH, 56, 56, 3)), jnp.zeros(BATCH)

    return _runner(step, (), 7, steps)


def measure() -> list[dict[str, Any]]:
    runners = {
        ("symbolic", "presca_jax"): (1000, lambda n: _ours(n, "state_index")),
        ("symbolic", "navix DoorKey-8x8"): (100, lambda n: _navix(n, "symbolic")),
        ("symbolic", "gymnax FourRooms"): (500, _gymnax),
        ("RGB", "presca_jax"): (100, lambda n: _ours(n, "render")),
        ("RGB", "navix DoorKey-8x8"): (25, lambda n: _navix(n, "rgb")),
        ("RGB", "a plain fill of the frames"): (100, _fill),
    }
    timings = race({str(name): build(steps) for name, (steps, build) in runners.items()})
    rates = {
        name: steps * BATCH / timings[str(name)].best_s for name, (steps, _) in runners.items()
    }
    return [
        {
            "work": f"Gridworld, {work} steps",
            "runner": runner,
            "steps_per_s": round(rate),
            "ours_over_this": round(rates[work, "presca_jax"] / rate, 2),
            "first_call_s": round(timings[str((work, runner))].first_s, 2),
        }
        for (work, runner), rate in rates.items()
    ]
