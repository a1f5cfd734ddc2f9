"""What a run depends on at one remove, and whether that has changed since it ran."""

import functools
import hashlib
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from presca_jax import user_code
from presca_jax.storage.files import Digest, digest_path, files_in

References = dict[str, dict[str, str]]
"""Digests by field, for each of three kinds. `referenced` must stay as it was from the start.
`code` and `data` may be mended until the run has given a result or an agent."""
_MOST_READ = 1 << 30


class Data(Digest):
    """Marks a digest as being of the kind `data`."""


def digests_of(
    paths: Mapping[str, str | Path | None], digest: Callable[[Path], str]
) -> dict[str, str]:
    return {
        field: str(path) if isinstance(path, Digest) else digest(Path(path))
        for field, path in paths.items()
        if isinstance(path, Digest) or (path and os.path.exists(path))  # noqa: PTH110 (long text)
    }


def by_kind(paths: Mapping[str, str | Path | None], digest: Callable[[Path], str]) -> References:
    kinds: dict[str, dict[str, Any]] = {"code": {}, "referenced": {}, "data": {}}
    for field, path in paths.items():
        kind = "code" if str(path).endswith(".py") else "referenced"
        kinds["data" if isinstance(path, Data) else kind][field] = path
    return {kind: digests_of(own, digest) for kind, own in kinds.items()}


def edited(workdir: Path, record: Mapping[str, Any], now: References) -> list[str]:
    """The fields that no longer are as `record` has them. Answers check their own frames.

    A record with no `data` is of a release that followed fewer files, so what it lacks is not new.
    """
    has_output = (workdir / "result.json").exists() or (workdir / "agents").exists()
    return [
        field
        for kind, digests in now.items()
        if kind in record and (has_output or kind == "referenced")
        for field in {**digests, **(record[kind] if kind == "data" else {})}
        if record[kind].get(field) != digests.get(field)
        and (field in record[kind] or "data" in record)
        and field not in record.get("written", ())
    ]


def written(record: Mapping[str, Any], now: References) -> list[str]:
    """At a run's end: the data that changed while it ran, such as a teacher's own log."""
    before, after = record.get("data", {}), now["data"]
    changed = {field for field in {*before, *after} if before.get(field) != after.get(field)}
    return sorted(changed.union(record.get("written", ())))


def of_code(name: str | None) -> dict[str, Path | Data]:
    """The sources of a user's `package.module:attribute`, and the data that they name."""
    data = user_code.data_of(name or "").items()
    named = {f"the data {field}": Data(digest_files(files_in(path), path)) for field, path in data}
    return {**user_code.sources(name or ""), **named}


def of_folder(field: str, name: str | None) -> dict[str, Data]:
    """For a model, which may instead be named as on the hub."""
    folder = Path(name or "")
    return {field: Data(digest_files(files_in(folder), folder))} if name and folder.is_dir() else {}


def digest_files(files: Iterable[Path], home: Path) -> Digest:
    """Of their names and all their bytes. Past a gigabyte, a time of change stands for those."""
    digest, budget = hashlib.sha256(), _MOST_READ
    for file in files:
        try:
            status = file.stat()
            stamp = status.st_size, status.st_mtime_ns
            budget -= status.st_size
            content = _content(file.absolute(), stamp, status.st_ctime_ns) if budget >= 0 else stamp
        except OSError:  # it is named when it is read
            continue
        digest.update(repr((file.relative_to(home).as_posix(), content)).encode())
    return Digest(digest.hexdigest()[:16])


@functools.lru_cache(1 << 16)
def _content(file: Path, *stamps: object) -> str:
    return digest_path(file)
