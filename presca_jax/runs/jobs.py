"""Finds the job for a command. Jobs are imported on demand, since they load JAX."""

import functools
import importlib
import inspect
import os
import sys
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from presca_jax.errors import PrescaError, unknown
from presca_jax.runs.config import Config
from presca_jax.runs.workdir import Job, Result, command_of

TEACHING = ("teach", "correct")
_OF_BOTH = ("evaluate", "explain")
_FAMILIES = dict.fromkeys((*TEACHING, "causes", "check"), "teaching") | dict.fromkeys(
    ("train", "navigate", "intervene", "map"), "navigation"
)


def find_job(command: str, settings: Mapping[str, Any]) -> Job[Any]:
    if ":" in command:
        return _job_of_function(command)
    if command in _OF_BOTH:
        checkpoint = Path(str(settings.get("checkpoint", "")))
        taught = (checkpoint / "run.json").is_file() and command_of(checkpoint) in TEACHING
        if "maps" in settings and not taught:
            raise PrescaError(
                f"--maps needs the workdir of a teach run, and --checkpoint={checkpoint} is none."
            )
        return module("teaching" if taught else "navigation", command).JOB
    if command not in _FAMILIES:
        raise unknown("command", command, (*_FAMILIES, *_OF_BOTH))
    return module(_FAMILIES[command], command).JOB


def cache_compilations() -> None:
    """Keeps compiled programs between runs, unless JAX has been given a cache of its own."""
    import jax

    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(home / "presca_jax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def module(family: str, name: str) -> Any:
    return importlib.import_module(f"presca_jax.runs.{family}.{name}")


@functools.cache
def _job_of_function(name: str) -> Job[Any]:
    """A user's `package.module:function`. Its parameters are the config, and it returns a dict."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    place, _, attribute = name.partition(":")
    try:
        function = getattr(importlib.import_module(place), attribute)
        parameters = inspect.signature(function).parameters
        types = typing.get_type_hints(function, include_extras=True)
    except Exception as error:  # the user's own code may raise anything
        raise PrescaError(f"Cannot load {name}: {type(error).__name__}: {error}.") from error
    fields: list[Any] = [
        (key, types.get(key, Any), msgspec.NODEFAULT if one.default is one.empty else one.default)
        for key, one in parameters.items()
        if key not in ("seed", "workdir")
    ]
    kind: Any = msgspec.defstruct(attribute, fields, bases=(Config,), frozen=True, kw_only=True)

    def run(config: Config, workdir: Path) -> Result:
        offered = msgspec.structs.asdict(config) | {"workdir": workdir}
        result = function(**{key: offered[key] for key in parameters})
        if not isinstance(result, dict):
            raise PrescaError(f"{name} must return a dict, not a {type(result).__name__}.")
        return msgspec.json.decode(msgspec.json.encode(result, enc_hook=lambda x: x.tolist()))

    return Job(name, kind, run, str)
