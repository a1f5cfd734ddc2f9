"""Atomic, versioned files and checkpoints. Internal: the formats are the interface."""

__all__: list[str] = []
