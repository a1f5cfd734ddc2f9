"""What the photographs' page shows of a session, and keeps on disk beside the answers."""

import threading
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Bool

from presca_jax.concepts.learners.photos import audit
from presca_jax.concepts.learners.photos.classifier import cover_of
from presca_jax.concepts.learners.photos.detection import enlarged
from presca_jax.concepts.learners.photos.learner import PhotoState, zone_notes
from presca_jax.concepts.learners.photos.strategy import Query
from presca_jax.concepts.photos.images import Picture, within
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.queries.answers import asked
from presca_jax.concepts.queries.teachers import PointQuestion
from presca_jax.concepts.session import LearningSession
from presca_jax.storage.files import Format, read_json, write_json

_DRAFT = Format("presca photo page", cure="Delete it: no answer is lost with it.")
_SHOWN_PX, _TINTED_PX = 1600, 800
_ANSWERS_A_PROGRAM = 96
"""Answers are padded to a multiple of this, so that no new one waits for the compiler."""
_noting = threading.Lock()


def read_draft(folder: Path) -> dict[str, Any]:
    """The `open` question, whether it `is_stopped`, the count of answers at which the person asked
    for `more`, the zone and picture of the `review`, and the `concept` that they have turned to.
    """
    return read_json(folder / "page.json", _DRAFT) if (folder / "page.json").exists() else {}


def note(folder: Path, **fields: Any) -> None:
    with _noting:
        write_json(folder / "page.json", _DRAFT, read_draft(folder) | fields)


def ask_for_more(folder: Path) -> None:
    note(folder, is_stopped=False, more=len(asked(AnswerLog(folder).standing)))


def resume(session: LearningSession, folder: Path) -> None:
    """A question depends on how many frames had been read, so the one that was open is kept."""
    believed(session, 0)  # it compiles now, and not under the first answer
    opened = read_draft(folder).get("open")
    if opened and opened["after"] == [each.number for each in asked(session.log.standing)]:
        session.reopen(session.present[1].question(Query(*opened["query"])))


def next_screen(session: LearningSession, folder: Path, is_bounded: bool) -> dict[str, Any] | None:
    """None if the questions have ended with no example. `is_bounded` is by --max_questions."""
    state: PhotoState = session.present[1]
    strategy, answers, draft = state.strategy, session.log.standing, read_draft(folder)
    has_example, earlier = bool(strategy.evidence(answers).said.any()), state.problem.earlier
    if "more" in draft and not is_bounded:
        strategy.extend(draft["more"])
    is_stopped = has_example and draft.get("is_stopped", False)
    if isinstance(question := None if is_stopped else session.ask(), PointQuestion):
        shown = _question_screen(session, folder, question)
    elif has_example:
        is_unsure = not is_stopped and strategy.conclusion(answers)["verdict"] != "learned"
        position = strategy.pool.position_of[answers[-1].source] if answers else 0
        shown = {"stage": "review", "ticket": "review", "position": position}
        shown |= zone_notes(state.zone) | draft.get("review", {})
        shown["can_ask_more"] = is_stopped or (is_unsure and not is_bounded)
    else:
        return None
    strategy.pool.wait_for(shown["position"] + 1)
    return shown | {
        "concept": state.problem.name,
        "expected": strategy.first_round,
        "frames": len(strategy.pool),
        "has_example": has_example,
        "unfamiliar": len(state.problem.unfamiliar),
        "stored_answers": len(earlier.examples.labels) if earlier else 0,
    }


def _question_screen(
    session: LearningSession, folder: Path, question: PointQuestion
) -> dict[str, Any]:
    position = session.present[1].problem.pool.position_of[question.source]
    (height, width, _), point = question.image.shape, question.point
    place = point and ((point[0] + 0.5) / height, (point[1] + 0.5) / width)
    after = [each.number for each in asked(session.log.standing)]
    opened = {"after": after, "query": Query(position, place, question.purpose)}
    note(folder, is_stopped=False, open=opened)
    return {
        "stage": question.kind,
        "ticket": f"{question.kind}-{question.number}-{question.frame_id}-{point}",
        "position": position,
        "place": place,
        "height": height,
        "width": width,
        "is_audit": question.purpose in audit.TESTS,
    }


def picture(session: LearningSession, position: int, side_px: int = _SHOWN_PX) -> Picture:
    pool = session.present[1].problem.pool
    return within(pool.photos.read(pool.numbers[position], side_px), side_px)


def believed(session: LearningSession, position: int) -> Bool[np.ndarray, "h w"]:
    strategy, shown = session.present[1].strategy, picture(session, position, _TINTED_PX)
    evidence, weights, _ = strategy.posterior(session.log.standing)
    spare = -len(weights) % _ANSWERS_A_PROGRAM if len(weights) else _ANSWERS_A_PROGRAM
    padded = np.pad(evidence.points, ((0, spare), (0, 0))), np.pad(weights, (0, spare))
    return enlarged(cover_of(strategy.pool.surface(position), *padded), shown) > 0.5
