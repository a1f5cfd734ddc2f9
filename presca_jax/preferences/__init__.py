"""Preferences over concepts, and agents that follow them."""

from presca_jax.preferences.ppo.task import make_ppo

__all__ = ["make_ppo"]
