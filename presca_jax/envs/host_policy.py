"""A user's policy, which is any Python function from an observation to an action."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from presca_jax import user_code
from presca_jax.envs.protocol import Environment, State, action_bounds
from presca_jax.errors import PrescaError

_STRAYING = 0.15
"""Random actions vary its episodes, and show which object the actions move."""


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class HostPolicy:
    """For rollouts. It is given the environment's `observation` or, without one, the frame."""

    choose: Callable[[Any], Any]

    def __call__(self, env: Environment, key: PRNGKeyArray, state: State, random: Array) -> Array:
        def on_host(observation: Any) -> np.ndarray:
            action = self.choose(jax.tree.map(np.asarray, observation))
            return np.asarray(action, random.dtype).reshape(random.shape)

        like = jax.ShapeDtypeStruct(random.shape, random.dtype)
        own = jax.pure_callback(on_host, like, _observed(env, state), vmap_method="sequential")
        return jnp.where(jax.random.uniform(key) < _STRAYING, random, own)


def load_policy(name: str, env: Environment) -> HostPolicy:
    """Tries it once, since a fault inside compiled code would be hard to read."""
    if ":" not in name:
        raise PrescaError(f"--explore_with takes package.module:function, not {name!r}.")
    observation = jax.device_get(_observed(env, env.reset(jax.random.key(0))))
    shapes = jax.tree.map(np.shape, observation)
    try:
        choose = user_code.load(name)
        action = np.asarray(choose(observation), float)
    except Exception as error:  # the user's own code may raise anything
        raise PrescaError(
            f"The policy {name} failed: {type(error).__name__}: {error}. It must take one "
            f"observation, here of shape {shapes}, and return an action."
        ) from error
    count = len(env.action_names)
    if action_bounds(env):
        is_valid, wanted = action.size == count, f"{count} numbers"
    else:
        is_valid, wanted = action.size == 1 and action.item() in range(count), f"0 to {count - 1}"
    if not is_valid:
        raise PrescaError(f"The policy {name} returned {action.tolist()}. An action is {wanted}.")
    return HostPolicy(choose)


def _observed(env: Any, state: State) -> Any:
    return env.observation(state) if hasattr(env, "observation") else env.render(state)
