"""From a preference to an agent that follows it: what to learn, learning it, and scoring."""

from presca_jax.teaching.backends.policy import PolicyBackend
from presca_jax.teaching.backends.protocol import Assessment, Backend
from presca_jax.teaching.backends.registry import register_backend
from presca_jax.teaching.domain import Domain

__all__ = ["Assessment", "Backend", "Domain", "PolicyBackend", "register_backend"]
