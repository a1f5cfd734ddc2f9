"""An append-only file of JSON lines, each on disk before `append` returns."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from presca_jax.errors import PrescaError
from presca_jax.storage.files import DamagedError, Format, damaged, reading, write_text, writing

OnDamage = Callable[[PrescaError], None]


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
    return [line for line in salvage(path, form, refuse) if line is not None]


def refuse(damage: PrescaError) -> None:
    raise damage


def salvage(
    path: Path,
    form: Format,
    on_damage: OnDamage,
    is_entry: Callable[[dict[str, Any]], bool] = lambda _: True,
) -> list[dict[str, Any] | None]:
    """As `read`, with `None` in place of each line that is no entry."""
    if not path.exists():
        return []
    with reading(path, form):
        header, *lines = path.read_bytes().split(b"\n")[:-1] or [b""]
    try:
        form.check(path, _parsed(header))
    except DamagedError as error:
        on_damage(error)
    entries = [each if each is None or is_entry(each) else None for each in map(_parsed, lines)]
    for number, entry in enumerate(entries, 2):
        if entry is None:
            on_damage(damaged(path, f"line {number} is not JSON of this format", form))
    return entries


def _parsed(line: bytes) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError):
        if isinstance(entry := json.loads(line), dict):
            return entry
    return None
