"""Environments by name."""

from typing import Any

from presca_jax import user_code
from presca_jax.envs import minecraft
from presca_jax.envs.cats import Cats
from presca_jax.errors import PrescaError, unknown

_BUILT_IN: dict[str, Any] = {"minecraft": minecraft.make, "cats": Cats}
_REQUIRED = ("action_names", "reset", "step", "concepts")


def make(name: str, /, **options: Any) -> Any:
    """A built-in environment, or what `package.module:factory` returns when given `options`."""
    if name.lower() in _BUILT_IN:
        return _BUILT_IN[name.lower()](**options)
    if ":" not in name:
        raise unknown("environment", name, [*_BUILT_IN, "package.module:factory"])
    return call_factory("environment", name, required=_REQUIRED, **options)


def call_factory(what: str, name: str, /, *, required: tuple[str, ...], **options: Any) -> Any:
    """Calls a user's `package.module:factory`, which may lie in the current folder."""
    try:
        made = user_code.load(name)(**options)
    except PrescaError:
        raise
    except Exception as error:  # the user's own code may raise anything
        raise PrescaError(
            f"Cannot make the {what} {name}: {type(error).__name__}: {error}."
        ) from error
    if missing := [part for part in required if not hasattr(made, part)]:
        raise PrescaError(f"The {what} {name} lacks {', '.join(missing)}.")
    return made
