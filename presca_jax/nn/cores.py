"""One piece of work a core: compiled programs release the interpreter's lock."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import jax

T = TypeVar("T")
R = TypeVar("R")


@contextlib.contextmanager
def other_cores(*, spare: int = 1) -> Iterator[Callable[..., Future[Any]]]:
    """Gives a `submit`. Leaving waits for the work that has begun, and drops the rest."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(max(1, (cores or 1) - spare))
    device = jax.config.values["jax_default_device"]  # which a new thread does not inherit

    def there(work: Callable[..., R], *arguments: Any, **options: Any) -> R:
        with jax.default_device(device):
            return work(*arguments, **options)

    try:
        yield lambda *arguments, **options: pool.submit(there, *arguments, **options)
    finally:
        pool.shutdown(cancel_futures=True)


def on_all_cores(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map`, in order. Leaving the loop early drops the work that has not begun."""
    with other_cores(spare=0) as submit:
        pending = [submit(work, item) for item in items][::-1]
        while pending:
            yield pending.pop().result()
