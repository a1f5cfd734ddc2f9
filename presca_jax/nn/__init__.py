"""What compiled code shares: layers, the optax update, devices and stored programs. Internal."""

__all__: list[str] = []
