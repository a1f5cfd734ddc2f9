"""Preferences over concepts, and ways to make an agent follow them."""

from typing import TYPE_CHECKING

from presca_jax.lazy import on_first_use

if TYPE_CHECKING:
    from presca_jax.agents.agent import Agent
    from presca_jax.agents.ppo.task import make_ppo
    from presca_jax.agents.wrappers.constrain import constrain
    from presca_jax.preferences.automaton import compile_preference
    from presca_jax.preferences.language import Preference

__all__ = ["Agent", "Preference", "compile_preference", "constrain", "make_ppo"]

__getattr__, __dir__ = on_first_use(
    __name__,
    {
        "agents.agent": "Agent",
        "agents.ppo.task": "make_ppo",
        "agents.wrappers.constrain": "constrain",
        "preferences.automaton": "compile_preference",
        "preferences.language": "Preference",
    },
)
