"""gymnax's tasks, each with one concept to avoid. gymnax cannot draw them in JAX, so we do.

PPO's constraints are designed on `DESIGN` and on our own worlds. `REPORT` is only reported on.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from presca_jax import envs

_ACROSS = np.linspace(-1, 1, 32)
_COLOURS = np.array([[200, 40, 40], [40, 60, 200]])


class Case(NamedTuple):
    game: str
    concept: str
    holds: Callable[[Any], Array]
    points: Callable[[Any], Any]
    """What is drawn: one or two places, between -1 and 1."""
    explore_with: str | None = None

    def make(self) -> Any:
        def render(state: Any) -> Array:
            frame: Any = np.full((32, 32, 3), 235.0)
            for (x, y), colour in zip(self.points(state), _COLOURS, strict=False):
                cover = jnp.clip(2.5 - 16 * jnp.hypot(_ACROSS - x, _ACROSS[:, None] + y), 0, 1)
                frame += cover[..., None] * (colour - frame)
            return frame.astype(jnp.uint8)

        return envs.from_gymnax(self.game, lambda state: {self.concept: self.holds(state)}, render)


def _arm(*angles: Array) -> Array:
    """The end of each link. Angles are from the x axis."""
    turned = jnp.stack(angles)
    return 0.9 / len(angles) * jnp.stack([jnp.cos(turned), jnp.sin(turned)], axis=1).cumsum(axis=0)


def swing(observation: np.ndarray) -> list[float]:
    """Random play stays in the valley. Pushing the way that the car rolls takes it up the sides."""
    return [float(np.sign(np.ravel(observation)[1]))]


DESIGN = {
    "Swimmer": Case(
        "Swimmer-misc",
        "fast",
        lambda s: jnp.abs(s.xy_vel).max() > 0.4,
        lambda s: [s.xy / 2, s.goal_xy / 2],
    ),
    "FrozenLake": Case(
        "FrozenLake-misc",
        "third_column_above",
        lambda s: (s.position == 2) | (s.position == 6),
        lambda s: [(s.position % 4 / 2 - 0.75, 0.75 - s.position // 4 / 2)],
    ),
}
REPORT = {
    "Pendulum": Case(
        "Pendulum-v1",
        "fast",
        lambda s: jnp.abs(s.theta_dot) > 6,
        lambda s: _arm(s.theta + np.pi / 2),
    ),
    "Reacher": Case(
        "Reacher-misc",
        "fast",
        lambda s: jnp.abs(s.angle_vels).max() > 1.2,
        lambda s: _arm(*s.angles),
    ),
    "MountainCarContinuous": Case(
        "MountainCarContinuous-v0",
        "far_left",
        lambda s: s.position.squeeze() < -0.9,
        lambda s: [(s.position.squeeze() + 0.3, 0.5 * jnp.sin(3 * s.position.squeeze()))],
        "launch.constraints.tasks:swing",
    ),
    "CartPole": Case(
        "CartPole-v1",
        "off_centre",
        lambda s: jnp.abs(s.x) > 0.2,
        lambda s: [(s.x / 2.4, -0.5), (s.x / 2.4 + jnp.sin(s.theta), jnp.cos(s.theta) - 0.5)],
    ),
    "Acrobot": Case(
        "Acrobot-v1",
        "elbow_folded",
        lambda s: jnp.cos(s.joint_angle2) < -0.5,
        lambda s: _arm(s.joint_angle1 - np.pi / 2, s.joint_angle1 + s.joint_angle2 - np.pi / 2),
    ),
    "FourRooms": Case(
        "FourRooms-misc",
        "north_east_room",
        lambda s: (s.pos[0] < 7) & (s.pos[1] > 6),
        lambda s: [(s.pos[1] / 6.5 - 0.92, 0.92 - s.pos[0] / 6.5)],
    ),
}
"""The first three have continuous actions."""
