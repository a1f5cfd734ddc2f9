"""The pages for teaching and for asking "why not?". They need the `web` extra."""

__all__: list[str] = []
