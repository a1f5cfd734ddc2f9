"""Answers that today's learner would not ask for again are given to it as a start."""

import tomllib
from pathlib import Path
from typing import Any

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.queries.answer_log import give, read_answers
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.runs.teaching.answers import participant_of
from presca_jax.runs.teaching.config import LearnConfig, TeachConfig
from presca_jax.runs.workdir import command_of, read_config
from presca_jax.storage import migrations
from presca_jax.storage.files import read_text

_DECIDE_QUESTIONS = ("seed", "env", "known", "causes", "method", "exploration", "frugal")


def carry_over(config: TeachConfig, workdir: Path, limit: int | None) -> dict[str, Concept]:
    """Marks such answers in the run's log, and copies in those of the run that it replays.

    Returns the concepts that the replayed run settled on from such answers alone: the learner that
    asked for them is gone, so only its outcome can be repeated.
    """
    own = read_answers(workdir)
    if _are_outdated(workdir, own):
        give(workdir, workdir, own)
    if not config.replay or not (answers := read_answers(source := Path(config.replay))):
        return {}
    standing = [entry for entry in answers if not entry["undone"]]
    given = standing if _are_outdated(source, answers) else [e for e in standing if "given" in e]
    if not given or len(given) > (limit or len(given)) or not _asks_as(config, source):
        return {}
    if len(own) < len(given):
        give(workdir, source, [{"participant": participant_of(source)} | each for each in given])
    if len(given) < len(standing) or any(entry["undone"] for entry in own):
        return {}
    stored = Vocabulary(source / "concepts")
    return {each.name: each for each in map(stored.load, stored.names()) if each.is_settled}


def _are_outdated(workdir: Path, answers: list[dict[str, Any]]) -> bool:
    if not answers or any("given" in entry for entry in answers):
        return False
    paths = (folder / "config.toml" for folder in (workdir, workdir / "world"))
    return any(migrations.asked_otherwise(tomllib.loads(read_text(p))) for p in paths if p.exists())


def _asks_as(config: TeachConfig, source: Path) -> bool:
    """Whether the replay keeps the settings that its answers belong to."""
    if command_of(source) == "learn":
        recorded, home = read_config(source, LearnConfig).as_teaching(), Path()
    else:
        recorded, home = read_config(source / "world", TeachConfig), source / "world"
    art = ((getattr(config, field), getattr(recorded, field)) for field in ("maps", "sprites"))
    return all(now in (then, str(home / str(then))) for now, then in art) and all(
        getattr(config, field) == getattr(recorded, field) for field in _DECIDE_QUESTIONS
    )
