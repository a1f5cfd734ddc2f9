"""Files that are either whole or absent, and that say which format they are in."""

import contextlib
import csv
import hashlib
import io
import json
import os
import re
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from presca_jax.errors import PrescaError

AFTER_RESULT = "Delete it and result.json, and repeat the command: other finished work is kept."
_SCRATCH = re.compile(r"\.presca-[0-9a-f]{32}(\.\w+)?")


class Format(NamedTuple):
    """A stored format. Raise `version` when an older release could not read the new files.

    `cure` is the cheapest way to go on once such a file is damaged.
    """

    name: str
    version: int = 1
    cure: str = "Delete it and repeat the command that made it: other finished work is kept."

    def stamp(self) -> dict[str, Any]:
        return {"format": self.name, "format_version": self.version}

    def check(self, path: Path, stored: Any) -> dict[str, Any]:
        """Returns `stored` less its stamp, or refuses a file of another kind or a newer version."""
        if not isinstance(stored, dict) or not isinstance(stored.get("format_version"), int):
            raise damaged(path, "it has no format version", self)
        if stored.get("format") != self.name:
            raise PrescaError(f"{path} holds a {stored.get('format')}, not a {self.name}.")
        if stored["format_version"] > self.version:
            raise PrescaError(
                f"{path} is in version {stored['format_version']} of the {self.name} format, and "
                f"this release reads up to version {self.version}. Upgrade presca_jax."
            )
        return {key: value for key, value in stored.items() if key not in self.stamp()}


class Digest(str):
    """Stands for an input that is too large to be read whole."""


class DamagedError(PrescaError):
    """A stored file cannot be read, though it is of no other kind and of no newer version."""


class UnreadableError(PrescaError):
    """The system refused to read a stored file, which may well be whole."""


def damaged(path: Path, cause: object, form: Format) -> DamagedError:
    return DamagedError(f"{path} is missing or damaged ({cause}). {form.cure}")


@contextlib.contextmanager
def reading(path: Path, form: Format) -> Iterator[None]:
    """Tells a file that is damaged from one that the system cannot read just now."""
    try:
        yield
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError) as error:
        raise damaged(path, error.strerror, form) from error
    except OSError as error:
        raise UnreadableError(
            f"Cannot read {path}: {error.strerror}. Nothing was changed. Repeat the command once "
            "the file can be read."
        ) from error
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise damaged(path, error, form) from error


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Puts `path` into an `OSError`, which names no file, or a scratch one, when a disk is full."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


def remove_scratch(folder: Path) -> None:
    """Removes what killed writers left. The caller holds the folder's lock."""
    for parent, folders, names in os.walk(folder):
        for name in filter(_SCRATCH.fullmatch, names):
            Path(parent, name).unlink(missing_ok=True)
        for name in filter(_SCRATCH.fullmatch, folders):
            shutil.rmtree(Path(parent, name), ignore_errors=True)
        # A folder with a lock of its own may have a writer at work.
        folders[:] = [name for name in folders if not any(Path(parent, name).glob(".*lock"))]


def scratch_beside(path: Path) -> Path:
    """An unused hidden name in the same folder, from which a rename to `path` is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".presca-{uuid.uuid4().hex}{path.suffix}")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch file with the same suffix, which becomes `path` if the block succeeds."""
    scratch = scratch_beside(path)
    try:
        with writing(path):
            yield scratch
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def read_text(path: Path, *, max_bytes: int = 64 << 20) -> str:
    """A user's text file, with any line ending: UTF-8, UTF-16 with its mark, or else cp1252."""
    from bs4 import UnicodeDammit

    try:
        if path.stat().st_size > max_bytes:
            raise PrescaError(f"{path} is larger than the limit of {max_bytes >> 20} MiB.")
        text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    except OSError as error:
        raise PrescaError(f"Cannot read {path}: {error.strerror}.") from error
    return io.StringIO(text, newline=None).read()


def write_json(path: Path, form: Format, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({**form.stamp(), **content}, indent=2, allow_nan=False) + "\n")


def read_json(path: Path, form: Format) -> dict[str, Any]:
    with reading(path, form):
        stored = json.loads(path.read_bytes())
    return form.check(path, stored)


def write_npz(path: Path, form: Format, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **form.stamp(), **arrays)


def read_npz(path: Path, form: Format) -> dict[str, np.ndarray]:
    with reading(path, form), np.load(io.BytesIO(path.read_bytes())) as file:
        stored = {k: file[k].item() if k in form.stamp() else file[k] for k in file}
    return form.check(path, stored)


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    write_text(path, csv_text(rows, columns))


def csv_text(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    if not (isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))):
        return cell
    try:
        float(cell)
    except ValueError:
        return "'" + cell
    return cell


def digest_path(*paths: Path) -> str:
    """Identifies files, or folders' visible files, by content."""
    digest = hashlib.sha256()
    for file in (file for path in paths for file in files_in(path)):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]


def files_in(path: Path) -> list[Path]:
    """A folder's visible files, in order, or else the file itself."""
    if not path.is_dir():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(part[0] == "." for part in file.relative_to(path).parts)
    )


def digest_array(array: Any) -> str:
    array = np.ascontiguousarray(array)
    return hashlib.sha256(repr(array.shape).encode() + array.tobytes()).hexdigest()[:16]
