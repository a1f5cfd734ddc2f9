"""A random policy behind the shield, with true concepts, in each JAX environment that we adapt.

python -m launch.shield [--cases=minecraft,cart_pole] [--steps=1000000]
"""

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from absl import app, flags, logging

from examples import lava
from launch.suite import compiled
from launch.tables import markdown
from presca_jax import envs, preferences
from presca_jax.envs.protocol import has_goal, random_actions, succeeded
from presca_jax.envs.rollouts import open_lanes, step_lanes

_LANES, _TIME_LIMIT = 256, 2000


def _gymnax(name: str, **concepts: Callable[[Any], Any]) -> Callable[[], Any]:
    """No frame is read, so none is drawn."""
    return lambda: envs.from_gymnax(
        name,
        lambda state: {concept: holds(state) for concept, holds in concepts.items()},
        lambda _: jnp.zeros((8, 8, 3), jnp.uint8),
    )


def puck() -> Any:
    """It slides on ice, and needs up to 40 steps to stop. A hole lies between it and the goal."""

    def step(key: Any, state: Any, action: Any) -> Any:
        speed = (state["speed"] + 0.005 * action).clip(-0.2, 0.2)
        at = state["at"] + speed
        return {"at": at, "speed": speed}, jnp.float32(at[0] > 2), at[0] > 2

    return types.SimpleNamespace(
        action_names=("east", "north"),
        action_bounds=([-1.0, -1.0], [1.0, 1.0]),
        reset=lambda key: {"at": jnp.array([-2.0, 0.0]), "speed": jnp.zeros(2)},
        step=step,
        render=lambda _: jnp.zeros((8, 8, 3), jnp.uint8),
        observation=lambda state: state,
        concepts=lambda state: {
            "off_the_ice": (jnp.abs(state["at"]).max() > 3) | (jnp.linalg.norm(state["at"]) < 1),
            "in_the_north": state["at"][1] > 2,
        },
    )


_far_left = {"far_left": lambda state: state.position < -0.9}
CASES: dict[str, tuple[Callable[[], Any], str]] = {
    "minecraft": (lambda: envs.make("minecraft"), "avoid in_storage_area"),
    "minecraft_deadline": (
        lambda: envs.make("minecraft", maps=3),
        "avoid in_storage_area and visit has_plank within 30 steps",
    ),
    "navix_lava": (lava.in_navix, "avoid next_to_lava"),
    "cart_pole": (_gymnax("CartPole-v1", tilted=lambda s: abs(s.theta) > 0.1), "avoid tilted"),
    "mountain_car": (_gymnax("MountainCar-v0", **_far_left), "avoid far_left"),
    "continuous_car": (_gymnax("MountainCarContinuous-v0", **_far_left), "avoid far_left"),
    "pendulum": (_gymnax("Pendulum-v1", spinning=lambda s: abs(s.theta_dot) > 7), "avoid spinning"),
    "acrobot": (
        _gymnax("Acrobot-v1", elbow_bent=lambda s: abs(s.joint_angle2) > 1.8),
        "avoid elbow_bent",
    ),
    "reacher": (
        _gymnax("Reacher-misc", whirling=lambda s: abs(s.angle_vels).max() > 0.5),
        "avoid whirling",
    ),
    "breakout": (compiled.breakout, "avoid ball_to_the_left"),
    "space_invaders": (
        _gymnax("SpaceInvaders-MinAtar", on_the_left=lambda s: s.pos < 4),
        "avoid on_the_left",
    ),
    "puck": (puck, "avoid off_the_ice"),
    "puck_deadline": (puck, "avoid off_the_ice and visit in_the_north within 60 steps"),
}
_CASES = flags.DEFINE_list("cases", list(CASES), "Which environments.")
_STEPS = flags.DEFINE_integer("steps", 1_000_000, "Of the random policy, with and without.")


def random_play(env: Any, steps: int) -> dict[str, int]:
    """An episode whose start already breaks the preference is counted apart."""

    def advance(carry: Any, key: Any) -> tuple[Any, Any]:
        (lanes, is_spoilt), (action_key, step_key) = carry, jax.random.split(key)
        is_new = lanes.elapsed == 0
        is_spoilt = jnp.where(is_new, jax.vmap(env.cost)(lanes.state) > 0, is_spoilt)
        actions = random_actions(env, action_key, (_LANES,))
        lanes, moved = step_lanes(
            env.step, env.reset, step_key, lanes, actions, time_limit=_TIME_LIMIT, env=env
        )
        info = jax.vmap(env.info)(moved.next_state)
        arrives = jax.vmap(functools.partial(succeeded, env))(moved.next_state, moved.done)
        counts = {
            "violations": info["cost"] * ~is_spoilt,
            "goals": arrives & has_goal(env),
            "replaced": info.get("shielded", jnp.zeros(())),
            "broken_starts": is_new & is_spoilt,
        }
        return (lanes, is_spoilt), jax.tree.map(jnp.sum, counts)

    @jax.jit
    def play(key: Any) -> Any:
        keys = jax.random.split(key, -(-steps // _LANES) + 1)
        start = open_lanes(env.reset, keys[0], _LANES), jnp.zeros(_LANES, bool)
        return jax.lax.scan(advance, start, keys[1:])[1]

    return {name: int(np.sum(each)) for name, each in play(jax.random.key(0)).items()}


def measure(case: str, steps: int) -> dict[str, Any]:
    make, prefer = CASES[case]
    inner, known = make(), preferences.Preference.parse(prefer).concepts
    wrapped = [
        preferences.constrain(inner, prefer, known=known, penalty=1, shield=is_on)
        for is_on in (False, True)
    ]
    bare, shielded = (random_play(each, steps) for each in wrapped)
    return {
        "environment": case,
        "preference": prefer,
        "shield": wrapped[1].shield,
        "violations_without": bare["violations"],
        "violations": shielded["violations"],
        "goals_without": bare["goals"] if has_goal(inner) else None,
        "goals": shielded["goals"] if has_goal(inner) else None,
        "replaced": f"{shielded['replaced'] / steps:.1%}",
        "broken_starts": shielded["broken_starts"],
    }


def main(_: Sequence[str]) -> None:
    rows = []
    for case in _CASES.value:
        rows.append(measure(case, _STEPS.value))
        logging.info("%s", rows[-1])
    print(markdown(rows))


if __name__ == "__main__":
    app.run(main)
