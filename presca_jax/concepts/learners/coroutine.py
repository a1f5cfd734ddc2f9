"""A function that can pause at any depth of its calls.

It runs in a thread of its own, and never at the same time as its caller. greenlet would be lighter,
but jaxlib crashes when stacks are switched under it.
"""

import contextvars
import ctypes
import functools
import queue
import threading
import weakref
from collections.abc import Callable
from typing import Any

_Report = tuple[bool, Any, BaseException | None]
"""Whether it is done, its value, and what it raised."""


class Coroutine:
    """`value` is what it last passed to `pause` or, once it `is_done`, what it returned."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._orders, self._reports = queue.SimpleQueue[Any](), queue.SimpleQueue[_Report]()
        self.is_done = False
        self.value: Any = None
        # The thread holds no reference to this object, and so ends when this is dropped.
        self.pause = functools.partial(_pause, self._orders, self._reports)
        work = functools.partial(_run, function, self._orders, self._reports)
        self._thread = threading.Thread(
            target=contextvars.copy_context().run, args=(work,), daemon=True
        )
        self._thread.start()
        weakref.finalize(self, self._orders.put, SystemExit).atexit = False

    def resume(self, argument: Any) -> None:
        """Runs it to its next pause. The first `argument` is the function's own."""
        if self.is_done:
            return
        try:
            self._orders.put(argument)
            self.is_done, self.value, error = self._reports.get()
        except BaseException:  # Ctrl-C: Python must not exit while the thread is inside XLA
            ident = ctypes.c_ulong(self._thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(SystemExit))
            self._orders.put(SystemExit)
            self._thread.join()
            raise
        if error:
            raise error


def _run(function: Callable[[Any], Any], orders: Any, reports: Any) -> None:
    try:
        reports.put((True, function(_next_order(orders)), None))
    except BaseException as error:  # `resume` raises it
        reports.put((True, None, error))


def _pause(orders: Any, reports: Any, value: Any) -> None:
    reports.put((False, value, None))
    _next_order(orders)


def _next_order(orders: Any) -> Any:
    if (order := orders.get()) is SystemExit:
        raise SystemExit
    return order
