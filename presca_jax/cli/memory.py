"""Keeps the memory that a training step frees, for the next one."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """glibc returns large blocks to the system, and a step of the paper's network then spends two
    fifths of its time on getting fresh pages. This must come before JAX starts its threads."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in {_TRIM_THRESHOLD: 2**31 - 1, _MMAP_MAX: 0, _ARENA_MAX: 1}.items():
            ctypes.CDLL(None).mallopt(option, value)
