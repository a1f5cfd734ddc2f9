"""Registries of learners, agent back ends and estimators, and the modules that add to them."""

import os
from importlib import metadata
from pathlib import Path
from typing import Generic, TypeVar

from presca_jax import user_code
from presca_jax.errors import PrescaError, unknown

T = TypeVar("T")
VARIABLE, ENTRY_POINTS = "PRESCA_PLUGINS", "presca_jax.plugins"


class Registry(Generic[T]):
    """Things by name, in any letter case. A name that it lacks is looked for in the plugins."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._entries: dict[str, T] = {}
        self._reserved: set[str] = set()

    def add(self, name: str, entry: T, *, is_built_in: bool = False) -> None:
        """A user's entry may be replaced, as when a notebook's cell runs again."""
        if name.lower() in self._reserved:
            raise PrescaError(f"{name} is a built-in {self._what}. Choose another name.")
        self._entries[name.lower()] = entry
        self._reserved |= {name.lower()} if is_built_in else set()

    def __getitem__(self, name: str) -> T:
        if name.lower() not in self._reserved:
            _load()
        if name.lower() not in self._entries:
            raise PrescaError(
                f"{unknown(self._what, name, self._entries)} If it is your own, name the module "
                f"that registers it in {VARIABLE}."
            )
        return self._entries[name.lower()]


def require(plugin: object, protocol: type | None, *names: str) -> None:
    """Refuses, as it is registered, what would fail only after a person has answered."""
    kind = plugin if isinstance(plugin, type) else type(plugin)
    if protocol and protocol not in kind.__mro__:
        raise PrescaError(f"{kind.__name__} must be a subclass of {protocol.__name__}.")
    for name in names:
        if getattr(kind, name, None) is getattr(protocol, name, None) and name not in vars(plugin):
            raise PrescaError(f"{kind.__name__} must define `{name}`.")


def require_pytree(kind: type) -> None:
    import jax

    if not jax.tree_util.is_tree_node(kind):
        raise PrescaError(
            f"{kind.__name__} must be a pytree, to run inside compiled code. Make it a dataclass, "
            "and decorate it with jax.tree_util.register_dataclass."
        )


def sources() -> dict[str, Path]:
    """The files of the modules that the environment variable names."""
    found = (user_code.sources(f"{module}:") for module in _named())
    return {module: path for each in found for module, path in each.items()}


def _named() -> list[str]:
    return os.environ.get(VARIABLE, "").replace(",", " ").split()


def _load() -> None:
    installed = [point.module for point in metadata.entry_points(group=ENTRY_POINTS)]
    for module in (*installed, *_named()):
        try:
            user_code.load(f"{module}:__name__")
        except Exception as error:  # the user's own code may raise anything
            cause = f"{type(error).__name__}: {error}".rstrip(".")
            raise PrescaError(f"Cannot load the plugin {module}: {cause}.") from error
