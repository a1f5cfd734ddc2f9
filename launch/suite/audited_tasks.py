"""Continuous tasks in which the best behaviour lies against the edge of what is to be avoided.

The split was fixed before the audit on a policy's states was designed.

presca teach --env=launch.suite.audited_tasks:pendulum --prefer="avoid upright if possible"
"""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from presca_jax import envs

HALVES = {"design": ("acrobot", "cart_pole"), "report": ("pendulum", "reacher", "swimmer")}
_SIDE_PX = 96


def pendulum() -> Any:
    def joints(state: Any) -> Array:
        return _chain(jnp.pi / 2 + state.theta.reshape(1), 0.8)

    return _task("Pendulum-v1", "upright", lambda s: jnp.cos(s.theta) > np.cos(0.3), joints)


def reacher() -> Any:
    def is_folded(state: Any) -> Array:
        return jnp.cos(state.angles[1] - state.angles[0]) < 0

    return _task("Reacher-misc", "elbow_folded", is_folded, lambda s: _chain(s.angles, 0.45))


def swimmer() -> Any:
    def is_speeding(state: Any) -> Array:
        return jnp.linalg.norm(state.xy_vel) > 0.4

    return _task("Swimmer-misc", "speeding", is_speeding, lambda s: jnp.stack([s.xy, s.xy]) / 3)


def acrobot() -> Any:
    def joints(state: Any) -> Array:
        angles = jnp.cumsum(jnp.stack([state.joint_angle1, state.joint_angle2]))
        return _chain(angles - jnp.pi / 2, 0.45)

    return _task("Acrobot-v1", "elbow_whipping", lambda s: abs(s.velocity_2) > 4, joints)


def cart_pole() -> Any:
    def joints(state: Any) -> Array:
        return _chain(jnp.pi / 2 - state.theta.reshape(1), 0.7) + jnp.array([state.x / 2.4, -0.3])

    return _task("CartPole-v1", "near_the_middle", lambda s: abs(s.x) < 0.15, joints)


def _task(name: str, concept: str, holds: Callable[[Any], Array], joints: Any) -> Any:
    return envs.from_gymnax(
        name, lambda state: {concept: holds(state).reshape(())}, lambda s: _drawn(joints(s))
    )


def _chain(angles: Float[Array, " links"], length: float) -> Float[Array, "links+1 2"]:
    links = length * jnp.stack([jnp.cos(angles), jnp.sin(angles)], axis=1)
    return jnp.cumulative_sum(links, axis=0, include_initial=True)


def _drawn(joints: Float[Array, "joints 2"]) -> Array:
    """gymnax draws with matplotlib, which cannot be compiled, so these are rods on white."""
    axis = np.linspace(-1, 1, _SIDE_PX)
    offset = np.stack(np.meshgrid(axis, -axis), axis=-1)[:, :, None] - joints[None, None, :-1]
    rods = jnp.diff(joints, axis=0)[None, None]
    along = ((offset * rods).sum(axis=-1) / ((rods**2).sum(axis=-1) + 1e-9)).clip(0, 1)
    gap = jnp.linalg.norm(offset - along[..., None] * rods, axis=-1).min(axis=-1)
    cover = jnp.clip(3 - gap * _SIDE_PX / 2, 0, 1)[..., None]
    return (255 - cover * np.array([[[55, 215, 215]]])).astype(jnp.uint8)
