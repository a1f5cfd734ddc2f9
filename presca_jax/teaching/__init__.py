"""From a preference to an agent that follows it: what to learn, learning it, and scoring."""

from typing import TYPE_CHECKING

from presca_jax.lazy import on_first_use

if TYPE_CHECKING:
    from presca_jax.teaching.backends.policy import PolicyBackend
    from presca_jax.teaching.backends.protocol import Assessment, Backend
    from presca_jax.teaching.backends.registry import register_backend
    from presca_jax.teaching.domain import Domain

__all__ = ["Assessment", "Backend", "Domain", "PolicyBackend", "register_backend"]

__getattr__, __dir__ = on_first_use(
    __name__,
    {
        "teaching.backends.policy": "PolicyBackend",
        "teaching.backends.protocol": "Assessment Backend",
        "teaching.backends.registry": "register_backend",
        "teaching.domain": "Domain",
    },
)
