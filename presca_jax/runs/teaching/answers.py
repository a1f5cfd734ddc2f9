"""A run's recorded answers: as a table for analysis, and as a teacher to run again with."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from presca_jax.concepts.queries.query_log import Recording, read_answers
from presca_jax.concepts.queries.teachers import Box, Question, Teacher
from presca_jax.errors import PrescaError
from presca_jax.runs.config import read_settings
from presca_jax.runs.workdir import Result, read_result
from presca_jax.storage import journal
from presca_jax.storage.files import Format, csv_text, read_json

_COLUMNS = (
    *("participant", "round", "number", "kind", "concept", "purpose", "answer", "undone"),
    *("response_s", "learner_s", "answered_at", "image"),
)
_WHERE_GIVEN = ("source", "point", "condition", "said", "prefer")
CHOICE, CORRECTIONS = Format("presca choice"), Format("presca corrections")


def answers_csv(workdir: Path) -> str:
    return table_of(answer_rows(workdir))


def answer_rows(workdir: Path) -> list[dict[str, Any]]:
    """Round 0 is the teaching, and each later round a correction made on its page.

    A correction that was cancelled, undone or left behind by going back has all its rows undone.
    """
    configs = (folder / "config.toml" for folder in (workdir / "world", workdir))
    participant = next((read_settings(c).get("participant", "") for c in configs if c.exists()), "")
    corrections = sorted((workdir / "corrections").glob("[0-9]*"), key=lambda path: int(path.name))
    left = sorted(workdir.glob("earlier/*/corrections/[0-9]*"))
    dropped = {*left, *filter(is_cancelled, corrections), *_retracted(workdir)}
    about = {"participant": participant}
    if (path := workdir / "choice.json").exists() and (choice := read_json(path, CHOICE)).get(
        "said"
    ):
        about |= {"said": choice["said"], "prefer": choice["prefer"]}
    return [
        entry
        | about
        | {"round": number, "answer": _worded(entry["answer"])}
        | ({"undone": True} if folder in dropped else {})
        | ({"point": _worded(entry["point"])} if entry.get("point") else {})
        for number, folder in enumerate((workdir, *corrections, *left))
        for entry in read_answers(folder)
    ]


def is_cancelled(correction: Path) -> bool:
    return any(entry["undone"] for entry in read_answers(correction)[:1])


def was_learned(result: Result, concept: str) -> bool:
    """Whether a correction changed anything."""
    return "failure" not in result and result["concepts"][concept]["verdict"] != "overruled"


def _retracted(workdir: Path) -> Iterator[Path]:
    standing: list[Path] = []
    for number, request in enumerate(journal.read(workdir / "corrections.jsonl", CORRECTIONS), 1):
        folder = workdir / "corrections" / str(number)
        if "undo" in request:
            yield from standing[-1:]
            standing = standing[:-1]
        elif (folder / "result.json").exists():
            standing += [folder] * was_learned(read_result(folder), request["concept"])


def table_of(rows: list[dict[str, Any]]) -> str:
    return csv_text(rows, [*_COLUMNS, *(c for c in _WHERE_GIVEN if any(c in row for row in rows))])


def _worded(answer: Any) -> str:
    if isinstance(answer, list):
        return " ".join(map(str, answer))
    return {True: "yes", False: "no", None: "not sure"}[answer]


class ReplayTeacher:
    """Gives the answers that stand in another run's log, and leaves the rest to `live`."""

    def __init__(self, workdir: Path, live: Teacher | None) -> None:
        self._live = live
        self._workdir, self._recording = workdir, Recording(read_answers(workdir))

    def label(self, question: Question) -> bool | None:
        return self._recorded("label", question)

    def box(self, question: Question) -> Box | None:
        return self._recorded("box", question)

    def _recorded(self, kind: str, question: Question) -> Any:
        if answers := self._recording.answers_to(kind, question)[question.repeat :]:
            return answers[0]
        if self._live:
            return getattr(self._live, kind)(question)
        raise PrescaError(
            f"Question {question.number + 1}, about {question.concept}, is not in the log of "
            f"{self._workdir}. Keep the recorded settings, or name a --teacher for new questions."
        )
