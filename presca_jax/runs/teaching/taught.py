"""Opens the workdir of a finished teaching, for the commands that build on it."""

from pathlib import Path
from typing import NamedTuple

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.preferences.language import Preference
from presca_jax.runs.jobs import TEACHING
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import referenced_files, saved_config
from presca_jax.runs.workdir import command_of, read_result


class Taught(NamedTuple):
    config: TeachConfig
    preference: Preference
    concepts: dict[str, Concept]


def open_taught(workdir: Path) -> Taught:
    if (command := command_of(workdir)) not in TEACHING:
        raise PrescaError(f"{workdir} was made by `presca {command}`. Give a workdir of teach.")
    result = read_result(workdir)
    if "failure" in result:
        raise PrescaError(f"The run in {workdir} learned no concept. {result['failure']}")
    vocabulary = Vocabulary(workdir / "concepts")
    names = [name for name, about in result["concepts"].items() if about["source"] != "known"]
    concepts = {name: vocabulary.load(name) for name in names}
    return Taught(saved_config(workdir), Preference.parse(result["preference"]), concepts)


def identity(checkpoint: str | Path) -> dict[str, Path]:
    """What a result that builds on this workdir depends on."""
    return {"checkpoint": Path(checkpoint) / "concepts", "world": Path(checkpoint) / "world"}


def referenced(workdir: Path) -> dict[str, Path]:
    is_taught = (workdir / "world" / "config.toml").is_file()
    return referenced_files(saved_config(workdir)) if is_taught else {}
