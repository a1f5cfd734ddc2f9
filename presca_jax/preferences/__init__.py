"""Preferences over concepts, and agents that follow them."""

from presca_jax.preferences.language import Preference

__all__ = ["Preference"]
