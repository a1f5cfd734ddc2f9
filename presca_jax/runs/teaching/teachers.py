"""Who answers: the teacher that `--teacher` names, or a person at a page."""

from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from presca_jax.concepts.queries.answer_log import AnswerLog, read_answers
from presca_jax.concepts.queries.teachers import Question, Teacher, as_teacher
from presca_jax.concepts.session import LearningSession
from presca_jax.envs.registry import call_factory
from presca_jax.errors import PrescaError, unknown
from presca_jax.runs.teaching.answers import participant_of
from presca_jax.runs.teaching.config import LearningConfig

Respondent = Callable[[LearningSession], bool]
"""Drives a session to its end. A person may leave it first, and then it returns False."""


def open_log(config: LearningConfig, workdir: Path) -> AnswerLog:
    """With the answers of the run that it replays, each under the name of whoever gave it."""
    source = Path(config.replay) if config.replay else None
    name = {"participant": participant_of(source)} if source else {}
    return AnswerLog(workdir, [name | entry for entry in (read_answers(source) if source else ())])


def respondent_for(config: LearningConfig, simulated: Callable[[], Teacher]) -> Respondent:
    """Any other teacher is made now, so that a mistake in it is named before any work."""
    teacher = None if config.teacher.lower() == "simulated" else _teacher(config)

    def answer(session: LearningSession) -> bool:
        session.answer_with(simulated() if teacher is None else teacher)
        return True

    return answer


def _teacher(config: LearningConfig) -> Teacher:
    def refuse(question: Question) -> NoReturn:
        raise PrescaError(
            f"Question {question.number + 1}, about {question.concept}, is not in the log of "
            f"{config.replay}. Keep the recorded settings, or name a --teacher for new questions."
        )

    if config.teacher.lower() == "replay":
        if not config.replay:
            raise PrescaError("--teacher=replay needs --replay=WORKDIR: the run to repeat.")
        return as_teacher(refuse)
    if config.teacher.lower() == "web":
        raise PrescaError("This needs a person at the page: run `presca teach --teacher=web`.")
    if ":" not in config.teacher:
        options = ["simulated", "web", "replay", "package.module:factory"]
        raise unknown("teacher", config.teacher, options)
    return call_factory("teacher", config.teacher, required=("label", "box"))
