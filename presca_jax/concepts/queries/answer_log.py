"""The one list of answers. Each is written down before the learner hears it."""

import datetime
import functools
import json
import shutil
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from presca_jax.concepts.queries.answers import Answer, answers_to
from presca_jax.concepts.queries.moments import Moment
from presca_jax.concepts.queries.teachers import PointQuestion, Question
from presca_jax.storage import journal
from presca_jax.storage.files import Format, digest_array, reading, replacing, write_text

ANSWERS = Format(
    "presca answers",
    version=2,
    cure="Mend that line, or delete it and all after it: only those questions are asked again.",
)
_LOG, _KEPT_SIDE_PX = "answers.jsonl", 640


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


def give(folder: Path, source: Path, entries: Sequence[Mapping[str, Any]]) -> None:
    """Makes these answers, from the log in `source`, the whole log of `folder`, marked as `given`:
    the learner starts from them, where otherwise it would have to ask those very questions."""
    for entry in (each for each in entries if each["image"] and source != folder):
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


class AnswerLog:
    """In memory and, given a `folder`, on disk too, where it goes on from what is there."""

    def __init__(
        self, folder: str | Path | None = None, replayed: Sequence[Mapping[str, Any]] = ()
    ) -> None:
        """An answer among those `replayed` is taken over when its question is asked."""
        self.folder = None if folder is None else Path(folder)
        self.entries = read_answers(self.folder) if self.folder else []
        """Those that were undone too."""
        self._replayed = [entry for entry in replayed if not entry["undone"]]
        self._pictures: dict[str, np.ndarray] = {}
        self._asked_at = self._answered_at = time.monotonic()

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def standing(self) -> list[Answer]:
        kept = (entry for entry in self.entries if not entry["undone"])
        return [Answer(entry, functools.partial(self.picture, entry)) for entry in kept]

    def picture(self, entry: Mapping[str, Any]) -> np.ndarray:
        if self.folder is None:
            return self._pictures[entry["image"]]
        with reading(path := image_path(self.folder, entry), ANSWERS), Image.open(path) as image:
            return np.asarray(image)

    def note_asking(self) -> None:
        """The learner's time ends here, and the teacher's begins."""
        self._asked_at = time.monotonic()

    def add(self, question: Question, answer: Any, **notes: Any) -> None:
        now = time.monotonic()
        entry: dict[str, Any] = {"kind": question.kind, "concept": question.concept}
        if isinstance(question, PointQuestion):
            size, point = list(question.image.shape[:2]), question.point and list(question.point)
            entry |= {"source": question.source, "size": size, "point": point}
        asked_at = max(self._asked_at, self._answered_at)
        entry |= {
            "image": self._keep_picture(question),
            "frame_id": int(question.frame_id),
            "purpose": question.purpose,
            "answer": answer,
            "number": len(self),
            **notes,
            "learner_s": round(asked_at - self._answered_at, 3),
            "response_s": round(now - asked_at, 3),
            "answered_at": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        }
        if question.observation is not None:
            entry["observation"] = question._numbers
        if self.folder:
            journal.append(self.folder / _LOG, ANSWERS, entry)
        self.entries.append(entry | {"undone": False})
        self._answered_at = time.monotonic()

    def _keep_picture(self, question: Question) -> str | None:
        """Returns its name. One that nobody looked at is not rendered for the log's sake."""
        is_unseen = isinstance(question.shown, Moment) and not question.shown.is_rendered
        if is_unseen and question.observation is not None:
            return None
        picture = Image.fromarray(question.image)
        if isinstance(question, PointQuestion):
            picture.thumbnail((_KEPT_SIDE_PX, _KEPT_SIDE_PX))
        name = digest_array(picture)
        if self.folder is None:
            self._pictures[name] = np.asarray(picture)
        else:
            with replacing(image_path(self.folder, {"image": name})) as scratch:
                picture.save(scratch, compress_level=1)
        return name

    def undo(self, number: int) -> None:
        if self.folder:
            journal.append(self.folder / _LOG, ANSWERS, {"undo": number})
        self.entries[number]["undone"] = True

    def recall(self, question: Question) -> bool:
        """Takes over the replayed answer to this question, unless it was undone here."""
        if not self._replayed or isinstance(question, PointQuestion):
            return False
        found = answers_to(question, self._replayed)[question.repeat :]
        if not found or any(entry["undone"] for entry in answers_to(question, self.entries)):
            return False
        self.note_asking()
        self.add(question, found[0]["answer"], participant=found[0].get("participant", ""))
        return True
