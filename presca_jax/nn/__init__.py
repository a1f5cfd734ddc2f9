"""What compiled code shares: layers, the optax update and devices. Internal."""

__all__: list[str] = []
