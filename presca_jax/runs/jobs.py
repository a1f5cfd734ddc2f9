"""Finds the job for a command. Jobs are imported on demand, since they load JAX."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from presca_jax.errors import PrescaError, unknown
from presca_jax.runs.functions import job_of_function
from presca_jax.runs.workdir import Job, command_of
from presca_jax.storage import cache

TEACHING = ("teach", "correct")
_OF_BOTH = ("evaluate", "explain")
_FAMILIES = dict.fromkeys(
    (*TEACHING, "learn", "detect", "distil", "export", "causes", "check", "interpret"), "teaching"
) | dict.fromkeys(("train", "navigate", "intervene", "map", "replay"), "navigation")


def find_job(command: str, settings: Mapping[str, Any]) -> Job[Any]:
    if ":" in command:
        return job_of_function(command)
    if command in _OF_BOTH:
        checkpoint = Path(str(settings.get("checkpoint", "")))
        taught = (checkpoint / "run.json").is_file() and command_of(checkpoint) in TEACHING
        if "maps" in settings and not taught:
            raise PrescaError(
                f"--maps needs the workdir of a teach run, and --checkpoint={checkpoint} is none."
            )
        if "count" in settings and taught:
            raise PrescaError("--count is for the robot. For a taught agent, give --maps.")
        return module("teaching" if taught else "navigation", command).JOB
    if command == "train" and (settings.get("checkpoint") or settings.get("estimator")):
        return module("navigation", "train").FLOORS_JOB
    if command not in _FAMILIES:
        raise unknown("command", command, (*_FAMILIES, *_OF_BOTH))
    return module(_FAMILIES[command], command).JOB


def cache_compilations() -> None:
    """Keeps compiled programs between runs, unless JAX has been given a cache of its own."""
    import jax

    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        cache.trim(cache.home())
        jax.config.update("jax_compilation_cache_dir", str(cache.home()))
    cache.mend_quietly(Path(jax.config.values["jax_compilation_cache_dir"]))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def module(family: str, name: str) -> Any:
    return importlib.import_module(f"presca_jax.runs.{family}.{name}")
