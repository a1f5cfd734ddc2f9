"""The `presca` command: parse, call, print. Nothing here imports JAX."""

__all__: list[str] = []
