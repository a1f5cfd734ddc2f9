"""An append-only file of JSON lines, each on disk before `append` returns."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from presca_jax.storage.files import Format, damaged, write_text


def append(path: Path, form: Format, *entries: Mapping[str, Any]) -> None:
    if not path.exists():
        write_text(path, json.dumps(form.stamp()) + "\n")
    with path.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        if file.read(1) != b"\n":  # a writer was killed in mid-line
            file.seek(0)
            file.seek(file.read().rfind(b"\n") + 1)
            file.truncate()
        file.writelines(json.dumps(entry).encode() + b"\n" for entry in entries)
        file.flush()
        os.fsync(file.fileno())


def read(path: Path, form: Format) -> list[dict[str, Any]]:
    """Every whole line after the header; nothing if the file does not exist yet."""
    if not path.exists():
        return []
    try:
        header, *entries = map(json.loads, path.read_bytes().split(b"\n")[:-1])
    except ValueError as error:
        raise damaged(path, "a line is not JSON") from error
    form.check(path, header)
    return entries
