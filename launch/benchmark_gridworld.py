"""Gridworld steps a second, beside navix, gymnax, xminigrid and EnvPool.

The first rows give both libraries equal work, in the loop that a user would write. The last rows
run each library's own resets and observations, which are not equal work.
"""

import types
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from launch.timing import race
from presca_jax import envs
from presca_jax.envs.draws import random_index
from presca_jax.envs.protocol import choose, take
from presca_jax.envs.rollouts import open_lanes, step_lanes

BATCH, LEVELS, SIDE, TIME_LIMIT = 4096, 10, 7, 100
_FRAME = (8 * SIDE, 8 * SIDE, 3)
_KEPT_STEPS = 8  # 300 MB of frames

Step = Callable[[Any, Any, Any], tuple[Any, Any]]
"""From a key, the state and the actions to the next state and the observations."""
Runner = tuple[int, Callable[[], Any]]
"""How many steps a call takes, and the call."""


def _loop(step: Step, state: Any, num_actions: int, steps: int, *, keeps: bool = False) -> Runner:
    """A scan that draws random actions. It carries the latest observations, or `keeps` them all.

    The barrier stands for a policy that reads each observation: XLA could skip writing it.
    """

    def advance(carry: Any, key: Any) -> tuple[Any, Any]:
        action_key, step_key = jax.random.split(key)
        actions = jax.random.randint(action_key, (BATCH,), 0, num_actions)
        state, seen = step(step_key, carry[0], actions)
        return (
            ((state, None), seen) if keeps else ((state, jax.lax.optimization_barrier(seen)), None)
        )

    @jax.jit
    def scan(state: Any, key: Any) -> Any:
        _, seen = jax.eval_shape(step, key, state, jnp.zeros(BATCH, jnp.int32))
        blank = None if keeps else jax.tree.map(jnp.zeros_like, seen)
        return jax.lax.scan(advance, (state, blank), jax.random.split(key, steps))

    key = jax.random.key(0)
    return steps, lambda: scan(state, key)


def _plain(env: Any, observe: str, steps: int, **options: bool) -> Runner:
    """Vmapped `step`, `reset` and the observation, at every step."""

    def step(key: Any, state: Any, actions: Any) -> tuple[Any, Any]:
        step_keys, reset_keys = (jax.random.split(k, BATCH) for k in jax.random.split(key))
        state, _, done = jax.vmap(env.step)(step_keys, state, actions)
        state = choose(done, jax.vmap(env.reset)(reset_keys), state)
        return state, jax.vmap(getattr(env, observe))(state)

    state = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.key(0), BATCH))
    return _loop(step, state, len(env.action_names), steps, **options)


def _navix_on_equal_terms() -> Any:
    """DoorKey on ten prebuilt 7×7 levels, whose backgrounds are drawn once, as ours are."""
    import navix
    from navix.environments import DoorKey

    env = DoorKey.create(height=SIDE, width=SIDE)
    built = jax.vmap(env.reset)(jax.random.split(jax.random.PRNGKey(0), LEVELS)).state
    levels = jnp.arange(LEVELS), built.replace(cache=None)

    def step(key: Any, state: Any, action: Any) -> Any:
        level, before = state
        after = env.transitions_fn(take(before, ...), action, env.action_set)
        outcome = (judge(before, action, after) for judge in (env.reward_fn, env.termination_fn))
        return (level, after), *outcome

    def state_index(state: Any) -> Any:
        player = state[1].get_player()
        return (player.position[0] * SIDE + player.position[1]) * 4 + player.direction

    return types.SimpleNamespace(
        action_names=env.action_set,
        reset=lambda key: take(levels, random_index(key, LEVELS)),
        step=step,
        state_index=state_index,
        render=lambda state: navix.observations.rgb(
            state[1].replace(cache=take(built.cache, state[0]))
        ),
    )


def _fill(steps: int, **options: bool) -> Runner:
    def step(key: Any, state: Any, actions: Any) -> tuple[Any, Any]:
        return state, jnp.broadcast_to(
            actions.astype(jnp.uint8)[:, None, None, None], (BATCH, *_FRAME)
        )

    return _loop(step, (), 7, steps, **options)


def _copy(steps: int) -> Runner:
    """No renderer can do less than to copy each frame from a small table."""
    table = jax.random.bits(jax.random.key(0), (LEVELS, _FRAME[0] * _FRAME[1] * 3), jnp.uint8)
    return _loop(lambda key, state, actions: (state, table[actions]), (), LEVELS, steps)


def _our_own(steps: int, observe: str) -> Runner:
    env = envs.make("minecraft")

    def step(key: Any, lanes: Any, actions: Any) -> tuple[Any, Any]:
        lanes, _ = step_lanes(env.step, env.reset, key, lanes, actions, time_limit=TIME_LIMIT)
        return lanes, jax.vmap(getattr(env, observe))(lanes.state)

    return _loop(
        step, open_lanes(env.reset, jax.random.key(0), BATCH), len(env.action_names), steps
    )


def _navix_own(steps: int, observe: str) -> Runner:
    import navix

    env = navix.make("Navix-DoorKey-8x8-v0", observation_fn=getattr(navix.observations, observe))

    def step(key: Any, timestep: Any, actions: Any) -> tuple[Any, Any]:
        timestep = jax.vmap(env.step)(timestep, actions)  # it carries its own observation
        return jax.lax.optimization_barrier(timestep), ()

    state = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.PRNGKey(0), BATCH))
    state, _ = jax.jit(step)(None, state, jnp.zeros(BATCH, jnp.int32))  # settles its dtypes
    return _loop(step, state, len(env.action_set), steps)


def _gymnax_own(steps: int) -> Runner:
    import gymnax

    env, params = gymnax.make("FourRooms-misc")

    def step(key: Any, state: Any, actions: Any) -> tuple[Any, Any]:
        batched = jax.vmap(env.step, in_axes=(0, 0, 0, None))
        observation, state, *_ = batched(jax.random.split(key, BATCH), state, actions, params)
        return state, observation

    keys = jax.random.split(jax.random.key(0), BATCH)
    return _loop(step, jax.vmap(env.reset, (0, None))(keys, params)[1], env.num_actions, steps)


def _xminigrid_own(steps: int) -> Runner:
    import xminigrid
    from xminigrid.wrappers import GymAutoResetWrapper

    env, params = xminigrid.make("MiniGrid-DoorKey-8x8")
    env = GymAutoResetWrapper(env)

    def step(key: Any, timestep: Any, actions: Any) -> tuple[Any, Any]:
        timestep = jax.vmap(env.step, (None, 0, 0))(params, timestep, actions)
        return jax.lax.optimization_barrier(timestep), ()

    keys = jax.random.split(jax.random.key(0), BATCH)
    state = jax.jit(jax.vmap(env.reset, (None, 0)))(params, keys)
    return _loop(step, state, env.num_actions(params), steps)


def _envpool_own(steps: int) -> Runner:
    """It steps on the host, on every core."""
    import envpool

    pool = envpool.make("MiniGrid-DoorKey-8x8-v0", env_type="gymnasium", num_envs=BATCH)
    actions = np.random.default_rng(0).integers(7, size=(steps, BATCH), dtype=np.int32)
    pool.reset()
    return steps, lambda: [pool.step(each)[1] for each in actions]


def measure(*, with_all_peers: bool = True) -> list[dict[str, Any]]:
    """The report on a card does without xminigrid and EnvPool, which need an environment apart."""
    ours, navix = envs.make("minecraft", maps=LEVELS), _navix_on_equal_terms()
    groups = {
        "Equal work, RGB": {
            "presca_jax": _plain(ours, "render", 100),
            "navix": _plain(navix, "render", 25),
            "a plain fill": _fill(100),
            "a plain copy": _copy(100),
        },
        "Equal work, RGB, every frame kept": {
            "presca_jax": _plain(ours, "render", _KEPT_STEPS, keeps=True),
            "navix": _plain(navix, "render", _KEPT_STEPS, keeps=True),
            "a plain fill": _fill(_KEPT_STEPS, keeps=True),
        },
        "Equal work, one integer": {
            "presca_jax": _plain(ours, "state_index", 500),
            "navix": _plain(navix, "state_index", 100),
        },
        "Each library's own, RGB": {
            "presca_jax": _our_own(100, "render"),
            "navix DoorKey-8x8": _navix_own(25, "rgb"),
        },
        "Each library's own, symbolic": {
            "presca_jax": _our_own(1000, "state_index"),
            "navix DoorKey-8x8": _navix_own(100, "symbolic"),
            "gymnax FourRooms": _gymnax_own(500),
        },
    }
    if with_all_peers:
        groups["Each library's own, symbolic"] |= {
            "xminigrid DoorKey-8x8": _xminigrid_own(50),
            "EnvPool DoorKey-8x8": _envpool_own(25),
        }
    rows = []
    for work, runners in groups.items():
        timings = race({name: call for name, (_, call) in runners.items()}, rounds=10)
        rates = {name: steps * BATCH / timings[name].best_s for name, (steps, _) in runners.items()}
        rows += [
            {
                "work": work,
                "runner": name,
                "steps_per_s": round(rate),
                "ours_over_this": round(rates["presca_jax"] / rate, 2),
                "first_call_s": round(timings[name].first_s, 2),
            }
            for name, rate in rates.items()
        ]
    return rows
