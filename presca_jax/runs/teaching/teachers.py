"""Who answers: the teacher that `--teacher` names, or a person at a page."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

from presca_jax.concepts.queries.query_log import QueryLog
from presca_jax.concepts.queries.teachers import SimulatedTeacher, Teacher, Truth
from presca_jax.concepts.sources.protocol import FrameSource
from presca_jax.envs.registry import call_factory
from presca_jax.errors import PrescaError, unknown
from presca_jax.runs.teaching.answers import ReplayTeacher
from presca_jax.runs.teaching.config import LearningConfig


class Person(Teacher, Protocol):
    """A teacher at a page."""

    def answered(self) -> None:
        """Called once an answer is on disk."""

    def review(self) -> None:
        """Called after the last answer, and before anything is stored."""


def open_query_log(
    config: LearningConfig,
    source: FrameSource,
    truth: tuple[Truth, Mapping[str, str]],
    workdir: Path,
    on_answer: Callable[[], None],
    person: Person | None,
    limit: int | None = None,
) -> QueryLog:
    """`truth` is for the simulated teacher, with its spelling of each concept."""
    slips = (config.teacher_error, config.teacher_unsure, config.teacher_box_slop_px)
    teacher: Any = person or make_teacher(
        config, lambda: SimulatedTeacher(truth[0], truth[1], config.seed, *slips)
    )
    if config.replay and not isinstance(teacher, ReplayTeacher):
        teacher = ReplayTeacher(Path(config.replay), teacher)
    return QueryLog(teacher, source, workdir, person.answered if person else on_answer, limit)


def make_teacher(config: LearningConfig, simulated: Callable[[], Any]) -> Any:
    if config.teacher.lower() == "simulated":
        return simulated()
    if config.teacher.lower() == "replay":
        if not config.replay:
            raise PrescaError("--teacher=replay needs --replay=WORKDIR: the run to repeat.")
        return ReplayTeacher(Path(config.replay), None)
    if config.teacher.lower() == "web":
        raise PrescaError("This needs a person at the page: run `presca teach --teacher=web`.")
    if ":" not in config.teacher:
        options = ["simulated", "web", "replay", "package.module:factory"]
        raise unknown("teacher", config.teacher, options)
    return call_factory("teacher", config.teacher, required=("label", "box"))
