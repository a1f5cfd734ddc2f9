"""Whether a vocabulary has changed for a finished run, which may itself have added to it."""

import functools
from collections.abc import Callable, Collection
from pathlib import Path

from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.runs.workdir import RUN, Result
from presca_jax.storage.files import read_json, write_json

_BORROWED = ("borrowed", "world/borrowed")


def noting(
    folder: str | None, workdir: Path, run: Callable[[], Result | None], *, starts_from_it: bool
) -> Result | None:
    """Runs, and records in `run.json` the versions that the vocabulary held, with the run's own.

    Unless the run `starts_from_it` for what it learns, others may add versions of that.
    """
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


def outdated_for(person: object) -> Callable[[Path, Path], list[str]]:
    """A person's visit opens again as they left it, whatever others have stored since."""
    return (lambda workdir, family: []) if person else outdated


def outdated(workdir: Path, family: Path) -> list[str]:
    record = read_json(workdir / "run.json", RUN)
    if (
        "used" not in (noted := record.get("vocabulary", {}))
        or not (workdir / "result.json").exists()
    ):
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
