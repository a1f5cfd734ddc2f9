"""Steer and question an agent in your own terms."""

import importlib
from typing import TYPE_CHECKING, Any

from presca_jax.errors import PrescaError

if TYPE_CHECKING:
    from presca_jax.api.agent import TaughtAgent, load_agent
    from presca_jax.api.session import Session, learn
    from presca_jax.api.teaching import teach
    from presca_jax.runs.api import report, run

__version__ = "0.1.0"
__all__ = ["PrescaError", "Session", "TaughtAgent", "learn", "load_agent", "report", "run", "teach"]

_HOMES = {
    "Session": "api.session",
    "learn": "api.session",
    "TaughtAgent": "api.agent",
    "load_agent": "api.agent",
    "teach": "api.teaching",
    "report": "runs.api",
    "run": "runs.api",
}
_SUBPACKAGES = ("concepts", "envs", "explanations", "navigation", "preferences", "teaching")


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `presca --help` does not wait for JAX."""
    if name in _SUBPACKAGES:
        return importlib.import_module(f"presca_jax.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"presca_jax.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'presca_jax' has no attribute {name!r}")
