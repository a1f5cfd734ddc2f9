"""Preferences over concepts, and agents that follow them."""

from presca_jax.preferences.agent import Agent
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference
from presca_jax.preferences.ppo.task import make_ppo
from presca_jax.preferences.wrappers.constrain import constrain

__all__ = ["Agent", "Preference", "compile_preference", "constrain", "make_ppo"]
