"""What compiled code shares: layers, the optax update, devices and stored programs. Internal."""

import time

__all__: list[str] = []

IMPORTED_AT = time.time()
"""A source file that changed later may not be the code that is running."""
