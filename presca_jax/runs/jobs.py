"""Finds the job for a command. Jobs are imported on demand, since they load JAX."""

import importlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from presca_jax.errors import PrescaError, unknown
from presca_jax.runs.config import build, flatten, read_settings
from presca_jax.runs.workdir import Job, Result, command_of, execute

_TEACHING = ("teach", "correct")
_NAVIGATION = ("train", "navigate", "explain", "intervene", "map")


class Run(NamedTuple):
    workdir: Path
    result: Result
    summary: str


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
    cache_compilations()
    job = find_job(command, merged)
    place, result = execute(job, build(job.config, merged), workdir or in_file)
    return Run(place, result, job.summarise(result))


def merge_settings(
    command: str, config: str | Path | None, settings: Mapping[str, Any]
) -> dict[str, Any]:
    merged = read_settings(Path(config)) if config else {}
    if (named := merged.pop("command", command)) != command:
        raise PrescaError(f"{config} is a config for `presca {named}`, not `presca {command}`.")
    merged |= flatten(settings)
    if command == "teach" and merged.get("replay"):
        return _module("teaching", "world").recorded_settings(Path(merged["replay"])) | merged
    return merged


def report(workdir: str | Path) -> list[Path]:
    """Draws a finished run into `report/` inside its workdir, and returns the files."""
    path = Path(workdir)
    is_teaching = command_of(path) in _TEACHING or (path / "behaviour.npz").exists()
    return _module("teaching" if is_teaching else "navigation", "report").report(path)


def find_job(command: str, settings: Mapping[str, Any]) -> Job[Any]:
    if command == "evaluate":
        checkpoint = Path(str(settings.get("checkpoint", "")))
        taught = (checkpoint / "run.json").is_file() and command_of(checkpoint) in _TEACHING
        if "maps" in settings and not taught:
            raise PrescaError(
                f"--maps needs the workdir of a teach run, and --checkpoint={checkpoint} is none."
            )
        return _module("teaching" if taught else "navigation", command).JOB
    families = dict.fromkeys((*_TEACHING, "causes", "check"), "teaching") | dict.fromkeys(
        _NAVIGATION, "navigation"
    )
    if command not in families:
        raise unknown("command", command, (*families, "evaluate"))
    return _module(families[command], command).JOB


def cache_compilations() -> None:
    """Keeps compiled programs between runs, unless JAX has been given a cache of its own."""
    import jax

    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(home / "presca_jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def _module(family: str, name: str) -> Any:
    return importlib.import_module(f"presca_jax.runs.{family}.{name}")
