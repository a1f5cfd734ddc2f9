"""This process's part in a run under `jax.distributed`. Alone, it does everything."""

from collections.abc import Sequence
from typing import TypeVar

import jax

T = TypeVar("T")


def is_leader() -> bool:
    """The leader holds the workdir, and writes whatever is written once."""
    return jax.process_index() == 0


def my_share(items: Sequence[T]) -> Sequence[T]:
    return items[jax.process_index() :: jax.process_count()]
