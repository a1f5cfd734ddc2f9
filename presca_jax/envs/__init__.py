"""The Environment protocol, batched rollouts, and the built-in worlds."""

from typing import TYPE_CHECKING

from presca_jax.lazy import on_first_use

if TYPE_CHECKING:
    from presca_jax.envs.adapters.gymnasium import from_gymnasium
    from presca_jax.envs.adapters.gymnax import from_gymnax
    from presca_jax.envs.adapters.navix import from_navix
    from presca_jax.envs.protocol import Environment
    from presca_jax.envs.registry import make
    from presca_jax.envs.rollouts import random_rollouts

__all__ = ["Environment", "from_gymnasium", "from_gymnax", "from_navix", "make", "random_rollouts"]

__getattr__, __dir__ = on_first_use(
    __name__,
    {
        "envs.adapters.gymnasium": "from_gymnasium",
        "envs.adapters.gymnax": "from_gymnax",
        "envs.adapters.navix": "from_navix",
        "envs.protocol": "Environment",
        "envs.registry": "make",
        "envs.rollouts": "random_rollouts",
    },
)
