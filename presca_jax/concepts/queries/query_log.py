"""Puts questions to a teacher, and writes each answer down before the learner hears it."""

import collections
import datetime
import json
import shutil
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from presca_jax.concepts.queries.teachers import Box, Question, Teacher
from presca_jax.concepts.sources.protocol import FrameSource
from presca_jax.errors import PrescaError
from presca_jax.storage import journal
from presca_jax.storage.files import Format, digest_array, reading, replacing, write_text

ANSWERS = Format(
    "presca answers",
    cure="Mend that line, or delete it and all after it: only those questions are asked again.",
)
_LOG = "answers.jsonl"


def read_answers(
    folder: Path, on_damage: journal.OnDamage = journal.refuse
) -> list[dict[str, Any]]:
    """Every answer ever given, with its `number` and whether it was `undone`.

    If `on_damage` returns, a bad line is left out. It may or may not have been an answer, so the
    lines after it are numbered as they say themselves, where they do.
    """
    lines = journal.salvage(folder / _LOG, ANSWERS, on_damage, _is_entry)
    undone = {line["undo"] for line in lines if line and "undo" in line}
    answers, number, is_whole = [], 0, None not in lines
    for line in (line for line in lines if "undo" not in (line or {})):
        if line:
            number = number if is_whole else line.get("number", number)
            answers.append(line | {"number": number, "undone": number in undone})
        number += 1
    return answers


def _is_entry(line: Mapping[str, Any]) -> bool:
    is_answer = {"kind", "concept", "image", "answer"} <= line.keys()
    if is_answer and isinstance(line["answer"], bool | list | None):
        return isinstance(line.get("number", 0), int)
    return isinstance(line.get("undo"), int)


def adopt(folder: Path, source: Path, participant: str) -> None:
    """Starts the log of `folder` as a copy of another, whose answers stay that participant's."""
    shutil.copytree(source / "questions", folder / "questions", dirs_exist_ok=True)
    lines = journal.read(source / _LOG, ANSWERS)
    with replacing(folder / _LOG) as scratch:
        named = (line if "undo" in line else {"participant": participant} | line for line in lines)
        journal.append(scratch, ANSWERS, *named)


def retract(folder: Path, number: int) -> bool:
    """Takes an answer back, if it stands. A learner that runs again does not get it."""
    stands = any(e["number"] == number and not e["undone"] for e in read_answers(folder))
    if stands:
        journal.append(folder / _LOG, ANSWERS, {"undo": number})
    return stands


def give(folder: Path, source: Path, entries: Sequence[Mapping[str, Any]]) -> None:
    """Makes these answers, from the log in `source`, the whole log of `folder`, marked as `given`:
    the learner starts from them, where otherwise it would have to ask those very questions."""
    for entry in entries if source != folder else ():
        with replacing(image_path(folder, entry)) as scratch:
            shutil.copyfile(image_path(source, entry), scratch)
    lines = [
        {key: entry[key] for key in entry if key not in ("number", "undone")} | {"given": True}
        for entry in entries
    ]
    lines += [{"undo": number} for number, entry in enumerate(entries) if entry["undone"]]
    write_text(
        folder / _LOG, "".join(f"{json.dumps(each)}\n" for each in (ANSWERS.stamp(), *lines))
    )


def image_path(folder: Path, entry: Mapping[str, Any]) -> Path:
    return folder / "questions" / f"{entry['image']}.png"


def record(
    folder: Path, entry: Mapping[str, Any], last_answered_at: float, asked_at: float
) -> None:
    """Adds an answer that has just been given. The times are `time.monotonic`'s."""
    times = {
        "learner_s": round(asked_at - last_answered_at, 3),
        "response_s": round(time.monotonic() - asked_at, 3),
        "answered_at": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
    }
    journal.append(folder / _LOG, ANSWERS, {**entry, **times})


def checked_label(answer: Any) -> bool | None:
    if answer is not None and (np.shape(answer) or np.asarray(answer).dtype != bool):
        raise PrescaError(f"A teacher's label must be True, False or None, not {answer!r}.")
    return None if answer is None else bool(answer)


def checked_box(answer: Any, image: np.ndarray) -> list[int] | None:
    if answer is not None and (np.shape(answer) != (4,) or not Box(*answer).fits(*image.shape[:2])):
        raise PrescaError(
            "A teacher's box must be top, left, bottom and right, inside the image, "
            f"not {answer!r}."
        )
    return None if answer is None else [int(side) for side in answer]


class Recording:
    """The answers that stand, found by what was asked and not by when."""

    def __init__(self, entries: Iterable[Mapping[str, Any]]) -> None:
        self._answers: dict[Any, list[Any]] = collections.defaultdict(list)
        for entry in entries:
            if not entry["undone"]:
                self._answers[entry["kind"], entry["concept"], entry["image"]].append(
                    entry["answer"]
                )

    def answers_to(self, kind: str, question: Question) -> list[Any]:
        return self._answers[kind, question.concept, digest_array(question.image)]


class QueryLog:
    """A learner that is run again on the same folder gets the recorded answers, unasked."""

    def __init__(
        self,
        teacher: Teacher,
        source: FrameSource,
        folder: Path,
        on_answer: Callable[[], None] = lambda: None,
        limit: int | None = None,
    ) -> None:
        """Questions past the `limit` are put to nobody, and get "not sure"."""
        self._limit, self.was_cut_short = limit, False
        self._teacher, self._source, self._folder = teacher, source, folder
        self._on_answer = on_answer
        entries = read_answers(folder)
        self._recording, self._count = Recording(entries), len(entries)
        self._given = [entry for entry in entries if entry.get("given") and not entry["undone"]]
        self._times_asked: collections.Counter[Any] = collections.Counter()
        self._answered_at = time.monotonic()

    def __len__(self) -> int:
        return self._count

    def given(self, chain: Sequence[str]) -> tuple[list[np.ndarray], list[bool], int]:
        """The frames and labels that a learner of `chain[0]` starts from, and the questions that
        they took. A correction is not among them, since it is volunteered again."""
        asked = [e for e in self._given if e["concept"] in chain and e["purpose"] != "correction"]
        own = [e for e in asked if e["concept"] == chain[0] and e["answer"] is not None]
        return list(map(self._image, own)), [entry["answer"] for entry in own], len(asked)

    def _image(self, entry: Mapping[str, Any]) -> np.ndarray:
        with reading(path := image_path(self._folder, entry), ANSWERS), Image.open(path) as image:
            return np.asarray(image)

    def label(self, concept: str, frame_id: int, purpose: str) -> bool | None:
        def ask(question: Question) -> bool | None:
            return checked_label(self._teacher.label(question))

        return self._answer("label", self._question(concept, frame_id), purpose, ask)

    def box(self, concept: str, frame_id: int) -> Box | None:
        def ask(question: Question) -> list[int] | None:
            return checked_box(self._teacher.box(question), question.image)

        sides = self._answer("box", self._question(concept, frame_id), "patch", ask)
        return None if sides is None else Box(*sides)

    def volunteer(self, concept: str, image: np.ndarray, label: bool) -> None:
        """Records an answer that nobody asked for."""
        self._answer(
            "label", Question(concept, image, -1, len(self)), "correction", lambda _: label
        )

    def _question(self, concept: str, frame_id: int) -> Question:
        image = self._source.frames(np.array([frame_id]))[0]
        return Question(concept, image, int(frame_id), len(self))

    def _answer(
        self, kind: str, question: Question, purpose: str, ask: Callable[[Question], Any]
    ) -> Any:
        if self._limit is not None and self._times_asked.total() >= self._limit:
            self.was_cut_short = True
            return None
        key = {"kind": kind, "concept": question.concept, "image": digest_array(question.image)}
        repeat = self._times_asked[tuple(key.values())]
        self._times_asked[tuple(key.values())] += 1
        if recorded := self._recording.answers_to(kind, question)[repeat:]:
            answer = recorded[0]
        else:
            with replacing(image_path(self._folder, key)) as scratch:
                Image.fromarray(question.image).save(scratch)
            asked_at = time.monotonic()
            answer = ask(question._replace(repeat=repeat))
            entry = key | {"purpose": purpose, "answer": answer, "number": self._count}
            if purpose != "correction":  # a teacher that repeats another's answer says whose
                entry |= getattr(self._teacher, "origin_of_answer", {})
            record(self._folder, entry, self._answered_at, asked_at)
            self._count += 1
        self._answered_at = time.monotonic()
        self._on_answer()
        return answer
