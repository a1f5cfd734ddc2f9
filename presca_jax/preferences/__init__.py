"""Preferences over concepts, and ways to make an agent follow them."""

import importlib
from typing import TYPE_CHECKING, Any

from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference

if TYPE_CHECKING:
    from presca_jax.agents.agent import Agent
    from presca_jax.agents.ppo.task import make_ppo
    from presca_jax.agents.wrappers.constrain import constrain

__all__ = ["Agent", "Preference", "compile_preference", "constrain", "make_ppo"]

_IN_AGENTS = {"Agent": "agent", "constrain": "wrappers.constrain", "make_ppo": "ppo.task"}


def __getattr__(name: str) -> Any:
    """The agents build on the language, so they live above it, and are found on first use."""
    if name not in _IN_AGENTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"presca_jax.agents.{_IN_AGENTS[name]}"), name)
