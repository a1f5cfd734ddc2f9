"""Whether a vocabulary has changed for a finished run, which may itself have added to it."""

import dataclasses
import functools
from collections.abc import Callable, Collection
from pathlib import Path

from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.runs.config import C
from presca_jax.runs.teaching.config import LearningConfig
from presca_jax.runs.workdir import RUN, Job, Result
from presca_jax.storage.files import read_json, write_json

Use = tuple[str | None, bool]
"""A run's vocabulary, and whether it starts from that for what it learns. If it does not, others
may add versions of those concepts."""
_BORROWED = ("borrowed", "world/borrowed")


def of_learning(config: LearningConfig) -> Use:
    return config.vocabulary, not (config.relearn or config.replay)


def with_vocabulary(job: Job[C], use: Callable[[C], Use], *, is_visit: bool = False) -> Job[C]:
    """A person's visit opens again as they left it, whatever others have stored since."""

    def run(config: C, workdir: Path) -> Result | None:
        return _noting(*use(config), workdir, lambda: job.run(config, workdir))

    return dataclasses.replace(job, run=run, outdated=job.outdated if is_visit else _outdated)


def _noting(
    folder: str | None, starts_from_it: bool, workdir: Path, run: Callable[[], Result | None]
) -> Result | None:
    """Runs, and records in `run.json` the versions that the vocabulary held, with the run's own."""
    if not folder:
        return run()
    record = read_json(workdir / "run.json", RUN)
    has_begun = any((workdir / name).exists() for name in ("answers.jsonl", "world/config.toml"))
    seen = record.get("vocabulary", {}).get("versions") if has_begun else None
    if seen is None:
        seen = {name: sorted(each) for name, each in Vocabulary(folder).fingerprints().items()}
        write_json(workdir / "run.json", RUN, record | {"vocabulary": {"versions": seen}})
    if (result := run()) is None:
        return None
    concepts = result.get("concepts") or {result["concept"]: {"source": "taught"}}
    learned = {name for name, about in concepts.items() if about["source"] == "taught"}
    names = {*concepts, *(n for each in _BORROWED for n in Vocabulary(workdir / each).names())}
    read = names if starts_from_it else names - learned
    now, own = Vocabulary(folder).fingerprints(), _stored_by(workdir)
    versions = {
        name: sorted({*(seen.get(name, ()) if name in read else ()), *(own & now.get(name, set()))})
        for name in sorted(names)
    }
    noted = {"folder": folder, "read": sorted(read), "used": versions, "versions": seen}
    write_json(workdir / "run.json", RUN, record | {"vocabulary": noted})
    return result


def _outdated(workdir: Path, family: Path) -> list[str]:
    record = read_json(workdir / "run.json", RUN)
    noted = record.get("vocabulary", {})
    if "used" not in noted or not (workdir / "result.json").exists():
        return []
    vocabulary, changed = Vocabulary(noted["folder"]), []
    now = vocabulary.fingerprints()
    usable = vocabulary.fingerprints(with_distilled=False) if record["command"] == "learn" else now
    for name, then in noted["used"].items():
        added = usable.get(name, set()).difference(then) if name in noted["read"] else set()
        if added:
            added -= _stored_within(family.absolute(), frozenset(now[name]))
        if added or not now.get(name, set()).issuperset(then):
            changed.append(f"{name} has changed in the vocabulary")
    return changed


@functools.lru_cache(64)
def _stored_within(family: Path, as_of: Collection[str]) -> set[str]:
    return {each for record in family.rglob("run.json") for each in _stored_by(record.parent)}


def _stored_by(workdir: Path) -> set[str]:
    """What it learned, as against what it borrowed."""
    held, *borrowed = (
        set().union(*Vocabulary(workdir / name).fingerprints().values())
        for name in ("concepts", *_BORROWED)
    )
    return held.difference(*borrowed)
