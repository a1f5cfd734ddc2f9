"""What the command line and `presca_jax.run` share: from a command and its settings to a `Run`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from presca_jax.errors import PrescaError
from presca_jax.runs.config import build, flatten, read_settings
from presca_jax.runs.jobs import TEACHING, cache_compilations, find_job, module
from presca_jax.runs.sweeps import checkpoints
from presca_jax.runs.sweeps.plan import is_sweep
from presca_jax.runs.sweeps.spec import read_spec
from presca_jax.runs.sweeps.sweep import sweep
from presca_jax.runs.workdir import Run, command_of, execute, former_defaults

_DISTRIBUTED = ("coordinator", "processes", "process", "local_devices")
_HOMES = Path(__file__).parents[1], Path(__file__).parents[2]  # of configs/: a wheel, a checkout
_MAX_EXTENDS = 16
_REPORT_TITLES = (b"<title>presca: ", b"<title>A sweep of ")
_DRAWN_FIRST = {
    "questions.png",
    "rule.png",
    "region.png",
    "behaviour.gif",
    "training.png",
    "costs.png",
}
"""A report that has no page, or none yet, has one of these."""


def run(
    command: str,
    /,
    *,
    workdir: str | Path | None = None,
    config: str | Path | None = None,
    **settings: Any,
) -> Run:
    """Does what `presca COMMAND` does. A section of the config is given as a dict."""
    merged = merge_settings(command, config, settings)
    in_file = merged.pop("workdir", None)
    workdir = workdir or in_file
    if command == "sweep":
        return sweep(read_spec(merged), workdir)
    if command == "evaluate" and checkpoints.names_many(merged):
        return sweep(checkpoints.evaluations(merged), workdir)
    cache_compilations()
    joining = {field: merged.pop(field) for field in _DISTRIBUTED if field in merged}
    job = find_job(command, merged)
    merged = {**former_defaults(job, workdir), **merged}
    if joining:
        from presca_jax.runs import distributed

        distributed.join(job, build(distributed.DistributedConfig, joining))
        # Only now: to suit its defaults a config may generate a map, which starts JAX.
        place, result = distributed.execute_jointly(job, build(job.config, merged), workdir)
    else:
        place, result = execute(job, build(job.config, merged), workdir)
    return Run(place, result, job.summarise(result))


def merge_settings(
    command: str, config: str | Path | None, settings: Mapping[str, Any]
) -> dict[str, Any]:
    merged = read_extended(Path(config)) if config else {}
    if command != "sweep":
        if any(field.split(".")[0] in ("grid", "cases", "seeds") for field in merged):
            raise PrescaError(f"{config} holds a sweep. Run it with `presca sweep`.")
        if (named := merged.pop("command", command)) != command:
            raise PrescaError(f"{config} is a config for `presca {named}`, not `presca {command}`.")
    merged |= flatten(settings)
    if command in ("teach", "learn") and merged.get("replay"):
        recorded = module("teaching", command).replayed(Path(merged["replay"]))
        if str(merged.get("teacher", "replay")).lower() != "replay":  # someone else answers now
            recorded.pop("participant", None)
        return recorded | merged
    return merged


def read_extended(path: Path, depth: int = _MAX_EXTENDS) -> dict[str, Any]:
    if not path.exists() and path.parts[:1] == ("configs",):
        path = next((home / path for home in _HOMES if (home / path).is_file()), path)
    settings = read_settings(path)
    if "extends" not in settings:
        return settings
    if not depth:
        raise PrescaError(f"{path}: `extends` loops, or goes more than {_MAX_EXTENDS} files deep.")
    return read_extended(path.parent / str(settings.pop("extends")), depth - 1) | settings


def report(workdir: str | Path) -> list[Path]:
    """Draws a finished run, or a sweep, into `report/` inside its workdir. Returns the files."""
    path = Path(workdir)
    _check_report_folder(path / "report")
    if is_sweep(path):
        return module("sweeps", "report").report(path)
    if command_of(path) == "explain":
        raise PrescaError(f"`presca explain` has drawn its own picture, in {path}.")
    if command_of(path) in ("detect", "distil", "export", "replay", "interpret"):
        raise PrescaError(f"`presca {command_of(path)}` has no report: its results are in {path}.")
    is_teaching = command_of(path) in (*TEACHING, "learn") or (path / "behaviour.npz").exists()
    return module("teaching" if is_teaching else "navigation", "report").report(path)


def _check_report_folder(folder: Path) -> None:
    """Refuses one in which a report would overwrite a user's file."""
    page, names = folder / "index.html", {path.name for path in folder.glob("[!.]*")}
    if page.is_file():
        is_ours = any(title in page.read_bytes() for title in _REPORT_TITLES)
    else:
        is_ours = not names or bool(names & _DRAWN_FIRST)
    if not is_ours:
        raise PrescaError(f"{folder} holds files that are not from `presca report`. Rename it.")
