"""The folder of what can be computed again: programs, and features of photographs."""

import contextlib
import functools
import glob
import os
import re
import shutil
import time
import warnings
from pathlib import Path
from typing import Any

MAX_BYTES = 512 << 20
COMPILED, TRACED = "-cache", "-traced"
_FAULT = re.compile(r"Error (reading|writing) persistent compilation cache entry for '(.*?)'")
STARTED_AT = time.time()
"""Before a command imports any traced code. A source that has changed since may not be running."""
_traces: Path | None = None


def home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "presca_jax"


def keep_traces() -> None:
    """For a process that runs one command, where no caller can have patched this package.

    They lie beside JAX's compiled programs, if those are in a folder of this machine.
    """
    global _traces
    folder = os.environ.get("JAX_COMPILATION_CACHE_DIR", str(home()))
    is_off = os.environ.get("JAX_ENABLE_COMPILATION_CACHE", "").lower() in ("0", "false")
    if folder and "://" not in folder and not is_off:
        trim(_traces := Path(folder), suffixes=(TRACED,))


def traces() -> Path | None:
    return _traces


@functools.cache
def mend_quietly(folder: Path) -> None:
    """JAX warns of an entry that it cannot read or write, and compiles the program. It would never
    replace a damaged one, so those of that name are deleted, in time for it to write again."""
    show = warnings.showwarning

    def on_warning(message: Warning | str, *where: Any, **more: Any) -> None:
        if not (fault := _FAULT.match(str(message))):
            show(message, *where, **more)
        elif fault[1] == "reading":
            with contextlib.suppress(OSError):
                for path in folder.glob(f"{glob.escape(fault[2])}-*{COMPILED}"):
                    path.unlink()

    warnings.showwarning = on_warning


def trim(
    folder: Path, max_bytes: int = MAX_BYTES, suffixes: tuple[str, ...] = (COMPILED, TRACED)
) -> None:
    """Deletes the entries that were used longest ago.

    JAX's own limit reads the whole folder at every write, under one lock for all processes.
    """
    if COMPILED in suffixes:  # and so the folder is ours
        shutil.rmtree(folder / "traced", ignore_errors=True)  # pickles of an earlier release
    # Another process may be trimming too.
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        files = [(entry.stat(), entry.path) for entry in entries if entry.name.endswith(suffixes)]
        files.sort(key=lambda file: -max(file[0].st_atime, file[0].st_mtime))
        for status, path in files:
            if (max_bytes := max_bytes - status.st_size) < 0:
                Path(path).unlink()
