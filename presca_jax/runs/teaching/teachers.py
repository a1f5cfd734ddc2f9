"""Who answers: the teacher that `--teacher` names, or a person at a page."""

from typing import Protocol

from presca_jax.concepts.queries.teachers import SimulatedTeacher, Teacher
from presca_jax.envs.registry import call_factory
from presca_jax.errors import PrescaError, unknown
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.teaching.domain import Domain


class Person(Teacher, Protocol):
    """A teacher at a page."""

    def answered(self) -> None:
        """Called once an answer is on disk."""

    def review(self) -> None:
        """Called after the last answer, and before anything is stored."""


def make_teacher(config: TeachConfig, domain: Domain) -> Teacher | None:
    if config.teacher.lower() == "simulated":
        slips = (config.teacher_error, config.teacher_unsure, config.teacher_box_slop_px)
        return SimulatedTeacher(domain.table, domain.names, config.seed, *slips)
    if config.teacher.lower() == "replay":
        return None
    if config.teacher.lower() == "web":
        raise PrescaError("This needs a person at the page: run `presca teach --teacher=web`.")
    if ":" not in config.teacher:
        options = ["simulated", "web", "replay", "package.module:factory"]
        raise unknown("teacher", config.teacher, options)
    return call_factory("teacher", config.teacher, required=("label", "box"))
