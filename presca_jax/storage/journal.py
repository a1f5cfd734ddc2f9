"""An append-only file of JSON lines, each on disk before `append` returns."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from presca_jax.storage.files import Format, damaged, reading, write_text, writing


def append(path: Path, form: Format, *entries: Mapping[str, Any]) -> None:
    if not path.exists():
        write_text(path, json.dumps(form.stamp()) + "\n")
    with writing(path), path.open("r+b") as file:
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
    with reading(path, form):
        lines = path.read_bytes().split(b"\n")[:-1]
    entries = []
    for number, line in enumerate(lines, 1):
        try:
            entries.append(json.loads(line))
        except ValueError as error:
            raise damaged(path, f"line {number} is not JSON", form) from error
    form.check(path, entries[0] if entries else None)
    return entries[1:]
