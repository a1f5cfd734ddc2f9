"""Names that a package offers, imported on first use: a command loads only what it runs."""

import importlib
from collections.abc import Callable, Mapping
from typing import Any


def on_first_use(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A module's `__getattr__`. `homes` gives the names in each module below `presca_jax`."""
    home_of = {name: home for home, names in homes.items() for name in names.split()}

    def find(name: str) -> Any:
        if name not in home_of:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = importlib.import_module(f"presca_jax.{home_of[name]}")
        return module if name == home_of[name] else getattr(module, name)

    return find
