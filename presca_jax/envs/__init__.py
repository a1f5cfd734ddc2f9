"""The Environment protocol, batched rollouts, and the built-in worlds."""

from presca_jax.envs.adapters.gymnasium import from_gymnasium
from presca_jax.envs.adapters.gymnax import from_gymnax
from presca_jax.envs.adapters.navix import from_navix
from presca_jax.envs.protocol import Environment
from presca_jax.envs.registry import make
from presca_jax.envs.rollouts import random_rollouts

__all__ = ["Environment", "from_gymnasium", "from_gymnax", "from_navix", "make", "random_rollouts"]
