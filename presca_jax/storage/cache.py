"""The folder of what can be computed again: compiled programs, and features of photographs."""

import contextlib
import os
import shutil
from pathlib import Path

MAX_BYTES = 512 << 20


def home() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "presca_jax"


def trim(folder: Path, max_bytes: int = MAX_BYTES) -> None:
    """Deletes the entries that were used longest ago.

    JAX's own limit reads the whole folder at every write, under one lock for all processes.
    """
    shutil.rmtree(folder / "traced", ignore_errors=True)  # pickles of an earlier release
    # Another process may be trimming too.
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        files = [(entry.stat(), entry.path) for entry in entries if entry.name.endswith("-cache")]
        files.sort(key=lambda file: -max(file[0].st_atime, file[0].st_mtime))
        for status, path in files:
            if (max_bytes := max_bytes - status.st_size) < 0:
                Path(path).unlink()
