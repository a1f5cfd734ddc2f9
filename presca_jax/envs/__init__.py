"""The Environment protocol, batched rollouts, and the built-in worlds."""

from presca_jax.envs.protocol import Environment
from presca_jax.envs.registry import make
from presca_jax.envs.rollouts import random_rollouts

__all__ = ["Environment", "make", "random_rollouts"]
