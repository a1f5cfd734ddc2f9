"""Layers and the optax update shared by all networks. Internal."""

__all__: list[str] = []
