"""Environments by name, and other libraries' environments as they come."""

import importlib.util
import re
from typing import Any

from presca_jax import user_code
from presca_jax.envs import minecraft
from presca_jax.envs.adapters.gymnasium import from_gymnasium
from presca_jax.envs.adapters.gymnax import from_gymnax
from presca_jax.envs.adapters.navix import from_navix
from presca_jax.envs.adapters.parts import require
from presca_jax.envs.cats import Cats
from presca_jax.errors import PrescaError, unknown

_BUILT_IN: dict[str, Any] = {"minecraft": minecraft.make, "cats": Cats}
_REQUIRED = ("action_names", "reset", "step", "concepts")
_GYMNASIUM_ID = re.compile(r".+-v\d+")


def make(name: str, /, **options: Any) -> Any:
    """A built-in environment, one of Gymnasium's by its id, or what `package.module:factory`
    returns when given `options`. Another library's environment is adapted."""
    if name.lower() in _BUILT_IN:
        return _BUILT_IN[name.lower()](**options)
    if _GYMNASIUM_ID.fullmatch(name):
        return from_gymnasium(name, **options)
    if ":" not in name:
        raise unknown("environment", name, [*_BUILT_IN, "package.module:factory"])
    return call_factory("environment", name, required=_REQUIRED, **options)


def is_gymnasium_id(name: str) -> bool:
    """As against the id of a Minari data set, which has the same form."""
    may_be = _GYMNASIUM_ID.fullmatch(name) and importlib.util.find_spec("gymnasium")
    return bool(may_be and name in require("gymnasium").registry)


def adapted(env: Any) -> Any:
    """One of Gymnasium's, gymnax's or navix's through its adapter, and anything else as it is."""
    library = {kind.__module__.partition(".")[0] for kind in type(env).__mro__}
    if "gymnasium" in library:
        return from_gymnasium(env)
    if "navix" in library:
        return from_navix(env, lambda _: {})
    if "gymnax" in library:
        return from_gymnax(env)
    if isinstance(env, tuple) and len(env) == 2 and hasattr(env[0], "default_params"):
        return from_gymnax(env[0], params=env[1])
    return env


def call_factory(what: str, name: str, /, *, required: tuple[str, ...], **options: Any) -> Any:
    """Calls a user's `package.module:factory`, which may lie in the current folder."""
    try:
        made = adapted(user_code.load(name)(**options))
    except PrescaError:
        raise
    except Exception as error:  # the user's own code may raise anything
        raise PrescaError(
            f"Cannot make the {what} {name}: {type(error).__name__}: {error}."
        ) from error
    if missing := [part for part in required if not hasattr(made, part)]:
        raise PrescaError(f"The {what} {name} lacks {', '.join(missing)}.")
    return made
