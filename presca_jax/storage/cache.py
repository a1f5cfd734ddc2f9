"""The folder of what can be computed again: programs, and features of photographs."""

import contextlib
import os
import shutil
import time
from pathlib import Path

MAX_BYTES = 512 << 20
COMPILED, TRACED = "-cache", "-traced"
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
