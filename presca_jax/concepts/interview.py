"""Puts questions to a teacher, and writes each answer down before the learner hears it."""

import collections
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from presca_jax.concepts.explorer import Explorer
from presca_jax.concepts.teachers import Box, Question, Teacher
from presca_jax.storage import journal
from presca_jax.storage.files import Format, digest_array, replacing

ANSWERS = Format("presca answers")


def read_answers(folder: Path) -> list[dict[str, Any]]:
    return journal.read(folder / "answers.jsonl", ANSWERS)


def image_path(folder: Path, entry: Mapping[str, Any]) -> Path:
    return folder / "questions" / f"{entry['image']}.png"


class Interview:
    """A learner that is run again on the same folder gets the recorded answers, unasked."""

    def __init__(
        self,
        teacher: Teacher,
        explorer: Explorer,
        folder: Path,
        on_answer: Callable[[], None] = lambda: None,
    ) -> None:
        self._teacher, self._explorer, self._folder = teacher, explorer, folder
        self._on_answer = on_answer
        self._entries = read_answers(folder)
        self._recorded: dict[Any, collections.deque[Any]] = collections.defaultdict(
            collections.deque
        )
        for entry in self._entries:
            self._recorded[entry["kind"], entry["concept"], entry["image"]].append(entry["answer"])
        self._answered_at = time.monotonic()

    def __len__(self) -> int:
        return len(self._entries)

    def label(self, concept: str, frame_id: int, purpose: str) -> bool | None:
        def ask(question: Question) -> bool | None:
            answer = self._teacher.label(question)
            return None if answer is None else bool(answer)

        return self._answer("label", self._question(concept, frame_id), purpose, ask)

    def box(self, concept: str, frame_id: int) -> Box | None:
        def ask(question: Question) -> list[int] | None:
            answer = self._teacher.box(question)
            return None if answer is None else [int(side) for side in answer]

        sides = self._answer("box", self._question(concept, frame_id), "patch", ask)
        return None if sides is None else Box(*sides)

    def volunteer(self, concept: str, image: np.ndarray, label: bool) -> None:
        """Records an answer that nobody asked for."""
        question = Question(concept, image, -1, len(self._entries))
        self._answer("label", question, "correction", lambda _: label)

    def _question(self, concept: str, frame_id: int) -> Question:
        image = self._explorer.frames(np.array([frame_id]))[0]
        return Question(concept, image, int(frame_id), len(self._entries))

    def _answer(
        self, kind: str, question: Question, purpose: str, ask: Callable[[Question], Any]
    ) -> Any:
        key = {"kind": kind, "concept": question.concept, "image": digest_array(question.image)}
        if recorded := self._recorded[tuple(key.values())]:
            answer = recorded.popleft()
        else:
            with replacing(image_path(self._folder, key)) as scratch:
                Image.fromarray(question.image).save(scratch)
            asked_at = time.monotonic()
            answer = ask(question)
            entry = key | {
                "purpose": purpose,
                "answer": answer,
                "learner_s": round(asked_at - self._answered_at, 3),
                "response_s": round(time.monotonic() - asked_at, 3),
            }
            journal.append(self._folder / "answers.jsonl", ANSWERS, entry)
            self._entries.append(entry)
        self._answered_at = time.monotonic()
        self._on_answer()
        return answer
