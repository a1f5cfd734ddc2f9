"""How a command is described to the parser."""

from typing import NamedTuple


class Flag(NamedTuple):
    """A shortcut for a config field: the one of the same name, unless `field` gives a path."""

    name: str
    help: str
    field: str | None = None
    is_switch: bool = False


class Command(NamedTuple):
    name: str
    summary: str
    flags: tuple[Flag, ...] = ()
    words: str = ""
    """How to show the words that follow the command's name, if it takes any."""
