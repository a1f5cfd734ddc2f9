"""A run's recorded answers, as a table for analysis."""

import contextlib
import datetime
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.errors import PrescaError
from presca_jax.runs.config import read_settings
from presca_jax.runs.workdir import Result, read_result
from presca_jax.storage import journal
from presca_jax.storage.files import Format, csv_text, read_json
from presca_jax.storage.journal import OnDamage

EARLIER = "earlier"
"""Its numbered folders hold what was made before each going back on the page."""
OTHERS = "others"
"""It holds a run for each further concept that a person taught on the same photographs."""
_COLUMNS = (
    *("participant", "round", "number", "kind", "concept", "purpose", "answer", "undone"),
    *("response_s", "learner_s", "answered_at", "image"),
)
_WHERE_GIVEN = ("source", "point", "condition", "said", "prefer")
CHOICE, CORRECTIONS = Format("presca choice"), Format("presca corrections")


def answers_csv(workdir: Path) -> str:
    return table_of(answer_rows(workdir))


def answer_rows(workdir: Path, on_damage: OnDamage = journal.refuse) -> list[dict[str, Any]]:
    """Round 0 is the teaching, and each later round a correction made on its page, in time order.

    A correction that was cancelled, undone or left behind by going back has all its rows undone.
    Each further concept has a round too. If `on_damage` returns, all that can be read is given.
    """
    visits, person, dropped = [*_numbered(workdir / EARLIER), workdir], "", set[Path]()
    with _noting(on_damage):
        person = participant_of(workdir)
    with _noting(on_damage):
        dropped.update(_retracted(workdir, on_damage))
    answers = read_answers(workdir, on_damage)
    choices = _choices(visits, answers, on_damage)
    rounds = [[_choice_at(entry["number"], choices) | entry for entry in answers]]
    for at, visit in enumerate(visits):
        # A choice stays in the workdir until the going back that leaves it.
        choice = next((choices[each][1] for each in visits[at:] if each in choices), {})
        for folder in _numbered(visit / "corrections"):
            entries = read_answers(folder, on_damage)
            is_dropped = visit != workdir or folder in dropped or _is_cancelled(entries)
            rounds.append([choice | e | {"undone": e["undone"] or is_dropped} for e in entries])
    rounds += [read_answers(folder, on_damage) for folder in sorted(workdir.glob(f"{OTHERS}/*/"))]
    return [
        {"participant": person}
        | entry
        | {"round": number, "answer": _worded(entry["answer"])}
        | ({"point": _worded(entry["point"])} if entry.get("point") else {})
        for number, entries in enumerate(rounds)
        for entry in entries
    ]


def participant_of(workdir: Path) -> str:
    configs = (folder / "config.toml" for folder in (workdir / "world", workdir))
    return next((read_settings(c).get("participant", "") for c in configs if c.exists()), "")


def _numbered(folder: Path) -> list[Path]:
    found = (path for path in folder.glob("[0-9]*") if path.name.isdecimal())
    return sorted(found, key=lambda path: int(path.name))


@contextlib.contextmanager
def _noting(on_damage: OnDamage) -> Iterator[None]:
    try:
        yield
    except PrescaError as error:
        on_damage(error)


def _choices(
    visits: Sequence[Path], answers: Sequence[dict[str, Any]], on_damage: OnDamage
) -> dict[Path, tuple[int, dict[str, str]]]:
    """Each preference chosen on the page, with the number of the first answer given under it."""
    choices: dict[Path, tuple[int, dict[str, str]]] = {}
    for visit in (each for each in visits if (each / "choice.json").exists()):
        choices[visit] = 0, {}
        with _noting(on_damage):
            stored = read_json(visit / "choice.json", CHOICE)
            if (first := stored.get("first_answer")) is None:
                first = _answered_before(visit, [*choices][-2], answers) if len(choices) > 1 else 0
            choices[visit] = first, {k: stored[k] for k in ("said", "prefer") if stored.get(k)}
        if not choices[visit][1]:  # no answer is known to have been given under the one before
            choices[visit] = max(first for first, _ in choices.values()), {}
    return choices


def _answered_before(visit: Path, previous: Path, answers: Sequence[dict[str, Any]]) -> int:
    """For a choice that does not record it."""
    if (previous / "result.json").exists():
        result = read_result(previous)
        return result["label_queries"] + result["patch_queries"]
    chosen = datetime.datetime.fromtimestamp((visit / "choice.json").stat().st_mtime, datetime.UTC)
    return sum(entry["answered_at"] < chosen.isoformat(timespec="seconds") for entry in answers)


def _choice_at(number: int, choices: dict[Path, tuple[int, dict[str, str]]]) -> dict[str, str]:
    return next((each for first, each in reversed(choices.values()) if first <= number), {})


def is_cancelled(correction: Path) -> bool:
    return _is_cancelled(read_answers(correction))


def _is_cancelled(answers: Sequence[dict[str, Any]]) -> bool:
    return any(entry["undone"] and entry["number"] == 0 for entry in answers)


def was_learned(result: Result, concept: str) -> bool:
    """Whether a correction changed anything."""
    return "failure" not in result and result["concepts"][concept]["verdict"] != "overruled"


def _retracted(workdir: Path, on_damage: OnDamage) -> Iterator[Path]:
    standing: list[Path] = []
    requests = journal.salvage(workdir / "corrections.jsonl", CORRECTIONS, on_damage)
    for number, request in enumerate(requests, 1):
        folder = workdir / "corrections" / str(number)
        if "undo" in (request or ()):
            yield from standing[-1:]
            standing = standing[:-1]
        elif (folder / "result.json").exists():
            result = read_result(folder)
            concept = (request or {}).get("concept") or result["correction"]["concept"]
            standing += [folder] * was_learned(result, concept)


def table_of(rows: list[dict[str, Any]]) -> str:
    return csv_text(rows, [*_COLUMNS, *(c for c in _WHERE_GIVEN if any(c in row for row in rows))])


def _worded(answer: Any) -> str:
    if isinstance(answer, list):
        return " ".join(map(str, answer))
    return {True: "yes", False: "no", None: "not sure"}[answer]
