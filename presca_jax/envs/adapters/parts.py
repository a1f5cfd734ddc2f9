"""What the adapters share."""

import importlib
from types import ModuleType
from typing import Any

from presca_jax.errors import PrescaError


def require(package: str) -> ModuleType:
    """Imports a package that comes with the extra of the same name."""
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise PrescaError(
            f'This needs the {package} extra. In the repository: pip install ".[{package}]"'
        ) from error


def numbered_actions(space: Any) -> tuple[str, ...]:
    """Gymnasium and gymnax each have a class named Discrete. MultiBinary has an `n` too."""
    if "Discrete" not in {kind.__name__ for kind in type(space).__mro__}:
        raise PrescaError(f"The actions must be discrete, and these are {type(space).__name__}.")
    return tuple(f"action_{number}" for number in range(int(space.n)))


def given(**parts: Any) -> dict[str, Any]:
    """An optional part that is not given must be absent, since callers ask `hasattr`."""
    return {name: part for name, part in parts.items() if part is not None}
