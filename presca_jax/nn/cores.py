"""One piece of work a core: compiled programs release the interpreter's lock."""

import collections
import contextlib
import contextvars
import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import jax

T = TypeVar("T")
R = TypeVar("R")
Submit = Callable[..., Future[Any]]

_abandoned: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("abandoned")


@contextlib.contextmanager
def other_cores(*, spare: int = 1, is_pure: bool = False) -> Iterator[Submit]:
    """Gives a `submit`. Leaving drops the work that has not begun, and waits for the rest.

    Work that `is_pure` writes nothing. It ends at its next `check_still_wanted` once the block has,
    and an error or a Ctrl-C does not wait for it.
    """
    pool, abandoned = ThreadPoolExecutor(max(1, _core_count() - spare)), threading.Event()
    device = jax.config.values["jax_default_device"]  # which a new thread does not inherit

    def there(work: Callable[..., R], *arguments: Any, **options: Any) -> R:
        if is_pure:
            _abandoned.set(abandoned)
        with jax.default_device(device):
            return work(*arguments, **options)

    def submit(*arguments: Any, **options: Any) -> Future[Any]:
        return pool.submit(contextvars.copy_context().run, there, *arguments, **options)

    has_ended_well = False
    try:
        yield submit
        has_ended_well = True
    finally:
        abandoned.set()
        pool.shutdown(wait=has_ended_well or not is_pure, cancel_futures=True)


@contextlib.contextmanager
def meanwhile(*steps: Iterable[Any]) -> Iterator[None]:
    """Takes steps on another core until the block ends. They may only save the block time, so an
    error in one is left for the block to meet."""

    def take_them() -> None:
        for _ in itertools.chain(*steps):
            check_still_wanted()

    with other_cores(is_pure=True) as submit:
        submit(take_them)
        yield


def on_all_cores(
    work: Callable[[T], R], items: Iterable[T], *, is_lazy: bool = False
) -> Iterator[R]:
    """`map`, in order. Leaving the loop early drops the work that has not begun.

    `is_lazy` suits large items: they are drawn only as needed, about one for each core.
    """
    pending: collections.deque[Future[R]] = collections.deque()
    with other_cores(spare=0) as submit:
        for item in items:
            pending.append(submit(work, item))
            while is_lazy and pending and (len(pending) > _core_count() or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def on_all_devices(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, in the order of ending, with one item at a time on each GPU or each core of a CPU.

    Items are drawn only as they are needed. Long work should call `check_still_wanted`.
    """
    free, running = places(), dict[Future[R], jax.Device]()
    abandoned = threading.Event()

    def there(device: jax.Device, item: T) -> R:
        _abandoned.set(abandoned)
        with jax.default_device(device):
            return work(item)

    def ended() -> Iterator[R]:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            free.append(running.pop(future))
            yield future.result()

    with ThreadPoolExecutor(len(free)) as pool, contextlib.ExitStack() as leaving:
        leaving.callback(abandoned.set)
        for item in items:
            if not free:
                yield from ended()
            device = free.pop(0)
            running[pool.submit(contextvars.copy_context().run, there, device, item)] = device
        while running:
            yield from ended()


def check_still_wanted() -> None:
    """Ends work on another core whose caller has left, as after Ctrl-C or another's error."""
    if (abandoned := _abandoned.get(None)) and abandoned.is_set():
        raise CancelledError


def places() -> list[jax.Device]:
    """A device for each piece of work that can run at once."""
    devices = jax.local_devices()
    count = max(_core_count(), len(devices)) if devices[0].platform == "cpu" else len(devices)
    return [devices[index % len(devices)] for index in range(count)]


def _core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
