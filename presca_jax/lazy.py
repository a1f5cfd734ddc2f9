"""Names that a package offers, imported on first use: a command loads only what it runs."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping
from typing import Any


def on_first_use(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `homes` gives the names that it offers from each
    module below `presca_jax`. Its own modules are found too."""
    home_of = {name: home for home, names in homes.items() for name in names.split()}

    def find(name: str) -> Any:
        if name in home_of:
            return getattr(importlib.import_module(f"presca_jax.{home_of[name]}"), name)
        if (
            name[:1].isalpha()
            and name.isidentifier()
            and importlib.util.find_spec(f"{package}.{name}")
        ):
            return importlib.import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find, lambda: sorted({*vars(sys.modules[package]), *home_of})
