"""A job's folder: claimed by one process, tied to one config, finished by `result.json`."""

import contextlib
import dataclasses
import hashlib
import importlib.metadata
import json
import os
import platform
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Generic

import filelock
import tomli_w

from presca_jax.errors import PrescaError
from presca_jax.runs.config import C, as_tree, build, flatten, read_settings
from presca_jax.storage.files import Format, digest_path, read_json, write_json, write_text

RUN = Format("presca run")
RESULT = Format("presca result")
Result = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Job(Generic[C]):
    """What a command does.

    `run` fills the workdir, picking up whatever an interrupted run left there, and returns the
    result. `inputs` names the files and folders, by field, whose content the result depends on.
    """

    command: str
    config: type[C]
    run: Callable[[C, Path], Result]
    summarise: Callable[[Result], str]
    inputs: Callable[[C], Mapping[str, str | Path | None]] = lambda config: {}
    is_repeated: bool = False
    """Set where the result depends on the user's code, which no digest covers."""


def execute(job: Job[C], config: C, workdir: str | Path | None = None) -> tuple[Path, Result]:
    """Runs or resumes the job. A finished workdir gives its result back at once."""
    with reserved(job, config, workdir) as (workdir, inputs):
        if not (workdir / "config.toml").exists():
            _start(job, config, inputs, workdir)
        if job.is_repeated or not (workdir / "result.json").exists():
            try:
                result = job.run(config, workdir)
            except PrescaError:
                _forget_if_empty(workdir)
                raise
            write_json(workdir / "result.json", RESULT, result)
        return workdir, read_result(workdir)


@contextlib.contextmanager
def reserved(
    job: Job[C], config: C, workdir: str | Path | None
) -> Iterator[tuple[Path, dict[str, str]]]:
    """Holds the run's workdir, and yields it with the inputs' digests. It nests."""
    inputs = _digests(job, config)
    workdir = Path(workdir) if workdir else _default_workdir(job, config, inputs)
    is_new = not workdir.exists()
    try:
        with _claimed(workdir):
            _check_free_or_same(job, config, inputs, workdir)
            yield workdir, inputs
    except PrescaError:
        if is_new and not _contents(workdir):
            shutil.rmtree(workdir, ignore_errors=True)
        raise


def command_of(workdir: Path) -> str:
    """The command that made this workdir."""
    if not (workdir / "run.json").is_file():
        raise PrescaError(f"{workdir} is not a workdir of presca: it has no run.json.")
    return read_json(workdir / "run.json", RUN)["command"]


def read_config(workdir: Path, kind: type[C]) -> C:
    settings = read_settings(workdir / "config.toml")
    settings.pop("command", None)
    return build(kind, settings)


def read_result(workdir: Path) -> Result:
    if not (workdir / "result.json").exists():
        raise PrescaError(f"The run in {workdir} has not finished. Repeat its command to resume.")
    return read_json(workdir / "result.json", RESULT)


@contextlib.contextmanager
def _claimed(workdir: Path) -> Iterator[None]:
    """The operating system frees the lock when its process dies."""
    workdir.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(workdir.resolve() / ".lock", is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise PrescaError(
            f"Another process is using {workdir}. Wait for it, or choose another --workdir."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _digests(job: Job[C], config: C) -> dict[str, str]:
    return {
        field: digest_path(Path(path))
        for field, path in job.inputs(config).items()
        if path and os.path.exists(path)  # noqa: PTH110 (Path.exists raises on long text)
    }


def _default_workdir(job: Job[C], config: C, inputs: dict[str, str]) -> Path:
    identity = json.dumps([as_tree(config), inputs], sort_keys=True).encode()
    return Path("runs") / f"{job.command}-{hashlib.sha256(identity).hexdigest()[:10]}"


def _contents(workdir: Path) -> set[str]:
    return {path.name for path in workdir.iterdir() if not path.name.startswith(".")}


def _start(job: Job[C], config: C, inputs: dict[str, str], workdir: Path) -> None:
    packages = ("presca_jax", "jax", "flax", "numpy")
    record = {
        "command": job.command,
        "config": as_tree(config),
        "inputs": inputs,
        "versions": {name: importlib.metadata.version(name) for name in packages},
        "python": platform.python_version(),
        "machine": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
    }
    write_json(workdir / "run.json", RUN, record)
    write_text(workdir / "config.toml", tomli_w.dumps({"command": job.command} | as_tree(config)))


def _check_free_or_same(job: Job[C], config: C, inputs: dict[str, str], workdir: Path) -> None:
    if not (workdir / "run.json").exists():
        if _contents(workdir):
            raise PrescaError(
                f"{workdir} holds files that are not from a presca run. Choose an empty --workdir."
            )
        return
    record = read_json(workdir / "run.json", RUN)
    if record["command"] != job.command:
        differences = [f"it was made by `presca {record['command']}`"]
    else:
        old = flatten(as_tree(build(job.config, flatten(record["config"]))))
        new = flatten(as_tree(config))
        differences = [
            f"{field} is {old.get(field)!r} there and {new.get(field)!r} here"
            for field in sorted(old | new)
            if old.get(field) != new.get(field)
        ] or [
            f"the content of {field} has changed"
            for field in inputs
            if record["inputs"].get(field) != inputs[field]
        ]
    if differences:
        raise PrescaError(
            f"{workdir} holds another run: {'; '.join(differences)}. Choose another --workdir."
        )


def _forget_if_empty(workdir: Path) -> None:
    """A run refused for bad input must not tie its workdir to the mistaken config."""
    if _contents(workdir) == {"run.json", "config.toml"}:
        (workdir / "config.toml").unlink()
        (workdir / "run.json").unlink()
