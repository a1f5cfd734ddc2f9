"""A user's `package.module:function` as a job: its parameters are the config."""

import inspect
import os
import typing
from pathlib import Path
from typing import Any

import msgspec

from presca_jax import user_code
from presca_jax.errors import PrescaError
from presca_jax.runs import references
from presca_jax.runs.config import Config
from presca_jax.runs.workdir import RESULT, Job, Result


def job_of_function(name: str) -> Job[Any]:
    """A parameter annotated as a `Path` is an input, whose content is part of the run's name."""
    try:
        function = user_code.load(name)
        signature = inspect.signature(function)
        types = typing.get_type_hints(function, include_extras=True)
    except Exception as error:  # the user's own code may raise anything
        raise PrescaError(f"Cannot load {name}: {type(error).__name__}: {error}.") from error
    defaults = {
        key: msgspec.NODEFAULT if one.default is one.empty else one.default
        for key, one in signature.parameters.items()
        if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    }
    own = [key for key in defaults if key not in ("seed", "workdir")]
    paths = [key for key in own if types.get(key) in (Path, Path | None)]
    types |= {key: str if types[key] is Path else str | None for key in paths}
    fields: list[Any] = [
        (key, types.get(key, Any), os.fspath(d) if isinstance(d := defaults[key], Path) else d)
        for key in own
    ]
    attribute = name.partition(":")[2]
    kind: Any = msgspec.defstruct(attribute, fields, bases=(Config,), frozen=True, kw_only=True)

    def inputs(config: Config) -> dict[str, Path]:
        return {key: Path(path) for key in paths if (path := getattr(config, key)) is not None}

    def run(config: Config, workdir: Path) -> Result:
        offered = msgspec.structs.asdict(config) | inputs(config) | {"workdir": workdir}
        result = function(**{key: offered[key] for key in defaults})
        if not isinstance(result, dict):
            raise PrescaError(f"{name} must return a dict, not a {type(result).__name__}.")
        if taken := result.keys() & RESULT.stamp():
            raise PrescaError(f"{name} returns the key {min(taken)!r}, which result.json uses.")
        return msgspec.json.decode(msgspec.json.encode(result, enc_hook=_plain))

    return Job(name, kind, run, str, inputs, referenced=lambda config: references.of_code(name))


def _plain(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, Path) else value.tolist()
