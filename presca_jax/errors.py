"""The one exception for mistakes that a user can put right."""

import difflib
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


class PrescaError(Exception):
    """Names a cause and its remedy. The command line prints it without a traceback."""


class PrescaWarning(UserWarning):
    """The work goes on, but its result will not be all that was asked for."""


def unknown(what: str, name: str, options: Iterable[str]) -> PrescaError:
    """The error for a name that is not among `options`, with the nearest one suggested."""
    choices = sorted(options)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listing = f" Choose from: {', '.join(choices)}." if choices else " There are none."
    return PrescaError(f"Unknown {what} {name!r}.{hint}{listing}")


def validated(kind: type[T], fields: Any, section: str | None = None) -> T:
    """Settings as a dict or as a `kind`. numpy's numbers count too.

    A plugin's own type may let a misspelt field pass, so the names are checked here.
    """
    if isinstance(fields, dict) and kind is not dict:
        what, prefix = ("config field", f"{section}.") if section else ("setting", "")
        known = [prefix + each.name for each in msgspec.inspect.type_info(kind).fields]  # type: ignore[attr-defined]
        if strange := {f"{prefix}{name}" for name in fields}.difference(known):
            raise unknown(what, min(strange), known)
    try:
        return msgspec.convert(msgspec.to_builtins(fields, enc_hook=lambda x: x.tolist()), kind)
    except (ValueError, AttributeError) as error:
        subject = f"Invalid settings in {section}" if section else "A setting is wrong"
        raise PrescaError(f"{subject}: {error}.") from error
