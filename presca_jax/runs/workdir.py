"""A job's folder: claimed by one process, tied to one config, finished by `result.json`."""

import contextlib
import dataclasses
import hashlib
import itertools
import json
import shutil
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple

import tomli_w

from presca_jax import plugins
from presca_jax.errors import PrescaError
from presca_jax.runs.config import (
    C,
    ComputeConfig,
    Config,
    as_tree,
    build,
    changes,
    flatten,
    read_settings,
)
from presca_jax.runs.provenance import provenance
from presca_jax.runs.references import References, by_kind, digests_of, edited, written
from presca_jax.storage import files, locks, migrations
from presca_jax.storage.files import Format, digest_path, read_json, write_json

RUN = Format("presca run", cure="Restore it from a copy, or choose a new --workdir.")
RESULT = Format("presca result")
Result = dict[str, Any]


class Run(NamedTuple):
    workdir: Path
    result: Result
    summary: str


@dataclasses.dataclass(frozen=True)
class Batching(Generic[C]):
    """Runs whose configs have the same `shape` can go through `run` together."""

    shape: Callable[[C], Hashable]
    run: Callable[[Sequence[C], Sequence[Path]], list[Result | PrescaError]]


@dataclasses.dataclass(frozen=True)
class Job(Generic[C]):
    """What a command does.

    `run` fills the workdir, picking up whatever an interrupted run left there, and returns the
    result, or `None` if a person left it. `inputs` names the files and folders, by field, whose
    content the result depends on.
    """

    command: str
    config: type[C]
    run: Callable[[C, Path], Result | None]
    summarise: Callable[[Result], str]
    inputs: Callable[[C], Mapping[str, str | Path | None]] = lambda config: {}
    is_repeated: bool = False
    """Set where the result depends on code that no digest covers."""
    batching: Batching[C] | None = None
    is_joint: bool = False
    """Set where several processes can share one run."""
    referenced: Callable[[C], Mapping[str, str | Path | None]] = lambda config: {}
    """Files that the config names at one remove: a user's code, or an input's own inputs."""
    former_defaults: Callable[[Mapping[str, Any]], Mapping[str, Any]] = lambda stored: {}
    """From a stored config, the settings that it got from defaults that have since changed."""
    outdated: Callable[[Path, Path], list[str]] = lambda workdir, family: []
    """What has changed since a run finished, in a folder that runs also write to. What was written
    by the runs within `family` is no change."""


def execute(job: Job[C], config: C, workdir: str | Path | None = None) -> tuple[Path, Result]:
    """Runs or resumes the job. A finished workdir gives its result back at once."""
    workdir, result = attend(job, config, workdir)
    assert result is not None
    return workdir, result


def attend(job: Job[C], config: C, workdir: str | Path | None = None) -> tuple[Path, Result | None]:
    """The same for a job that a person may leave unfinished."""
    with _started(job, config, workdir) as workdir:
        if job.is_repeated or not (workdir / "result.json").exists():
            if (result := job.run(config, workdir)) is None:
                return workdir, None
            _finish(job, config, workdir, result)
        else:
            refuse(workdir, job.outdated(workdir, workdir))
        return workdir, read_result(workdir)


def execute_together(
    job: Job[C], configs: Sequence[C], workdirs: Sequence[Path]
) -> list[Result | PrescaError]:
    """Unfinished runs of one shape, as one computation."""
    assert job.batching is not None
    with contextlib.ExitStack() as held:
        for config, workdir in zip(configs, workdirs, strict=True):
            held.enter_context(_started(job, config, workdir))
        outcomes = job.batching.run(configs, workdirs)
        for config, outcome, workdir in zip(configs, outcomes, workdirs, strict=True):
            if isinstance(outcome, dict):
                _finish(job, config, workdir, outcome)
    return outcomes


def _finish(job: Job[C], config: C, workdir: Path, result: Result) -> None:
    record = read_json(workdir / "run.json", RUN)
    with contextlib.suppress(PrescaError, OSError):  # an input that has gone must cost no result
        if fields := written(record, references(job, config, lambda _: "")):
            write_json(workdir / "run.json", RUN, record | {"written": fields})
    write_json(workdir / "result.json", RESULT, result)


@contextlib.contextmanager
def _started(job: Job[C], config: C, workdir: str | Path | None) -> Iterator[Path]:
    with reserved(job, config, workdir) as (workdir, inputs):
        if not (workdir / "config.toml").exists():
            record = {"command": job.command, "config": as_tree(config), "inputs": inputs}
            write_json(workdir / "run.json", RUN, record | references(job, config) | provenance())
            settings = {"command": job.command} | as_tree(config)
            files.write_text(workdir / "config.toml", tomli_w.dumps(settings))
        try:
            with on_its_path(config):
                yield workdir
        except PrescaError:
            # A run refused for bad input must not tie its workdir to the mistaken config.
            if _contents(workdir) == {"run.json", "config.toml"}:
                (workdir / "config.toml").unlink()
                (workdir / "run.json").unlink()
            raise


def on_its_path(config: Config) -> contextlib.AbstractContextManager[None]:
    from presca_jax.nn import accelerator  # it loads JAX, which `status` does without

    return accelerator.selected(config.accelerator if isinstance(config, ComputeConfig) else None)


@contextlib.contextmanager
def reserved(
    job: Job[C], config: C, workdir: str | Path | None
) -> Iterator[tuple[Path, dict[str, str]]]:
    """Holds the run's workdir, and yields it with the inputs' digests. It nests."""
    inputs = digests(job, config)
    workdir = Path(workdir) if workdir else default_workdir(job, config)
    is_new = not workdir.exists()
    try:
        with locks.claimed(workdir) as is_outermost:
            _check_free_or_same(job, config, inputs, workdir)
            if is_outermost:
                files.remove_scratch(workdir)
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


def former_defaults(job: Job[C], workdir: str | Path | None) -> Mapping[str, Any]:
    """What the command that began this workdir meant, and would no longer mean today."""
    if not workdir or not (Path(workdir) / "run.json").is_file():
        return {}
    return job.former_defaults(read_json(Path(workdir) / "run.json", RUN).get("config", {}))


def read_config(workdir: Path, kind: type[C]) -> C:
    settings = read_settings(workdir / "config.toml")
    settings.pop("command", None)
    return build(kind, settings)


def read_result(workdir: Path) -> Result:
    if not (workdir / "result.json").exists():
        raise PrescaError(f"The run in {workdir} has not finished. Repeat its command to resume.")
    return read_json(workdir / "result.json", RESULT)


def digests(job: Job[C], config: C, digest: Callable[[Path], str] = digest_path) -> dict[str, str]:
    return digests_of(job.inputs(config), digest)


def references(job: Job[C], config: C, digest: Callable[[Path], str] = digest_path) -> References:
    return by_kind({**job.referenced(config), **plugins.sources()}, digest)


def default_workdir(job: Job[C], config: C) -> Path:
    folder, identity = Path("runs"), [changes(config), digests(job, config)]
    return folder / name_within(folder, job, identity, references(job, config))


def name_within(
    folder: Path, job: Job[C], identity: Any, referenced: References, *, is_one_family: bool = False
) -> str:
    """A run's name in `folder`: the first of its names that holds no run on other inputs."""

    def is_taken(name: str) -> bool:
        if not (path := folder / name / "run.json").exists():
            return False
        family = folder if is_one_family else path.parent
        is_edited = edited(path.parent, read_json(path, RUN), referenced)
        return bool(is_edited or job.outdated(path.parent, family))

    fixed = {kind: digests for kind, digests in referenced.items() if kind != "data"}
    first, second = name_for(job.command, identity), name_for(job.command, [identity, fixed])
    later = (name_for(job.command, [identity, number]) for number in itertools.count(3))
    usual = [second, first] if (folder / second).exists() else [first, second]
    return next(itertools.filterfalse(is_taken, itertools.chain(usual, later)))


def name_for(command: str, identity: Any) -> str:
    digest = hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()
    return f"{command.rpartition(':')[2]}-{digest[:12]}"


def _contents(workdir: Path) -> set[str]:
    return {path.name for path in workdir.iterdir() if not path.name.startswith(".")}


def _check_free_or_same(job: Job[C], config: C, inputs: dict[str, str], workdir: Path) -> None:
    if not (workdir / "run.json").exists():
        check_empty(workdir)
        return
    record, referenced = read_json(workdir / "run.json", RUN), references(job, config)
    if record["command"] != job.command:
        differences = [f"it was made by `presca {record['command']}`"]
    else:
        recorded = migrations.stored_settings(flatten(record["config"]))
        old = flatten(as_tree(build(job.config, recorded)))
        new = flatten(as_tree(config))
        changed = [field for field in inputs if record["inputs"].get(field) != inputs[field]]
        differences = differences_between(old, new) or [
            f"the content of {field} has changed"
            for field in changed or edited(workdir, record, referenced)
        ]
    refuse(workdir, differences)
    if any(record.get(kind, {}) != digests for kind, digests in referenced.items()):
        write_json(workdir / "run.json", RUN, record | referenced)


def check_empty(workdir: Path) -> None:
    if _contents(workdir):
        raise PrescaError(
            f"{workdir} holds files that are not from a presca run. Choose an empty --workdir."
        )


def differences_between(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return [
        f"{field} is {old.get(field)!r} there and {new.get(field)!r} here"
        for field in sorted({*old, *new})
        if old.get(field) != new.get(field)
    ]


def refuse(workdir: Path, differences: Sequence[str]) -> None:
    if differences:
        raise PrescaError(
            f"{workdir} holds another run: {'; '.join(differences)}. Choose another --workdir."
        )
