"""Brings a learner, a teacher and the agent's planner together, one concept at a time."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from presca_jax.concepts.concept import Classifier, Concept, Examples, Lesson, Outcome, Routes
from presca_jax.concepts.frugal import learner as frugal
from presca_jax.concepts.interview import Interview
from presca_jax.concepts.paper import acquisition as paper
from presca_jax.concepts.teachers import SimulatedTeacher, Teacher
from presca_jax.envs.registry import call_factory
from presca_jax.errors import PrescaError, unknown
from presca_jax.preferences.agent import Guide
from presca_jax.preferences.language import Preference
from presca_jax.runs.teaching import table_trainer
from presca_jax.runs.teaching.answers import ReplayTeacher
from presca_jax.runs.teaching.scoring import train_agent
from presca_jax.runs.teaching.world import Groundings, World


class Person(Teacher, Protocol):
    """A teacher at a page."""

    def answered(self) -> None:
        """Called once an answer is on disk."""

    def review(self) -> None:
        """Called after the last answer, and before anything is stored."""


class Classroom:
    def __init__(
        self,
        world: World,
        preference: Preference,
        workdir: Path,
        on_answer: Callable[[], None],
        person: Person | None = None,
    ) -> None:
        config = world.config
        self.world, self.preference = world, preference
        self._is_guided = False
        notify = person.answered if person else on_answer
        teacher: Any = person or self._teacher()
        if config.replay:
            teacher = ReplayTeacher(Path(config.replay), teacher)
        self.interview = Interview(teacher, world.explorer, workdir, notify)

    def check_met(self, chain: tuple[str, ...], groundings: Groundings) -> None:
        """Refuses a chain whose known end never turns true."""
        if not self._meet(chain, groundings):
            raise PrescaError(
                f"{chain[-1]} never turned true in {len(self.world.explorer.history.before):,} "
                f"steps of random play and of the task's own policy, so it gives no examples of "
                f"{chain[0]}. Choose another --known, or explore longer with "
                "--set=exploration.steps and --set=exploration.time_limit."
            )

    def _meet(self, chain: tuple[str, ...], groundings: Groundings) -> bool:
        """Where random actions do not lead to the known concept, the task's own policy may."""
        explorer, known = self.world.explorer, self._grounding(chain[-1], groundings)
        if len(chain) == 1 or paper.single_seeds(explorer, known, 1):
            return True
        if not self._is_guided:
            self._is_guided = True
            explorer.follow(Guide(train_agent(self.world, Preference(), {})))
        return bool(paper.single_seeds(explorer, known, 1))

    def learn(
        self, chain: tuple[str, ...], groundings: Groundings, earlier: Examples | None = None
    ) -> tuple[Concept, Outcome]:
        world, config, name = self.world, self.world.config, chain[0]
        self._meet(chain, groundings)
        lesson = Lesson(
            chain=chain,
            causes=world.causes.along(chain),
            known=self._grounding(chain[-1], groundings) if len(chain) > 1 else None,
            known_is_exact=groundings.get(chain[-1]) is None,
            explorer=world.explorer,
            interview=self.interview,
            plan=self._planner(name, groundings),
            rng=np.random.default_rng([config.seed, zlib.crc32(name.encode())]),
            earlier=earlier,
        )
        if config.method == "frugal":
            outcome = frugal.learn(lesson, config.frugal)
        else:
            outcome = paper.learn(lesson, config.paper, augment=config.method == "paper")
        notes = {"method": config.method, "chain": list(chain), "verdict": outcome.verdict}
        parts = (outcome.classifier, outcome.examples, world.appearance, str(lesson.causes))
        return Concept(name, *parts, notes | outcome.notes), outcome

    def _teacher(self) -> Teacher | None:
        config = self.world.config
        if config.teacher.lower() == "simulated":
            slips = (config.teacher_error, config.teacher_unsure, config.teacher_box_slop_px)
            return SimulatedTeacher(self.world.table, self.world.names, config.seed, *slips)
        if config.teacher.lower() == "replay":
            return None
        if config.teacher.lower() == "web":
            raise PrescaError("This needs a person at the page: run `presca teach --teacher=web`.")
        if ":" not in config.teacher:
            options = ["simulated", "web", "replay", "package.module:factory"]
            raise unknown("teacher", config.teacher, options)
        return call_factory("teacher", config.teacher, required=("label", "box"))

    def _grounding(self, name: str, groundings: Groundings) -> paper.Grounding:
        return lambda ids: self.world.holds(name, groundings.get(name), self.world.table[ids])

    def _planner(self, name: str, groundings: Groundings) -> Callable[[Classifier], Routes]:
        if self.world.is_tabular:
            return table_trainer.planner(self.world, self.preference, name, groundings)
        return lambda classifier: Routes(np.zeros(0, int), np.zeros(0, int))  # PPO is too slow
