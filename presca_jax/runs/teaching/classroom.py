"""Brings a learner, a teacher and the agent's planner together, one concept at a time."""

import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from presca_jax.concepts.concept import Classifier, Concept, Examples, Lesson, Outcome, Routes
from presca_jax.concepts.explorer import Explorer, StateTable
from presca_jax.concepts.frugal import learner as frugal
from presca_jax.concepts.interview import Interview
from presca_jax.concepts.paper import acquisition as paper
from presca_jax.concepts.teachers import SimulatedTeacher, Teacher
from presca_jax.envs.protocol import take
from presca_jax.envs.registry import call_factory
from presca_jax.errors import PrescaError, unknown
from presca_jax.preferences.language import Preference
from presca_jax.preferences.planning import best_routes, cleanest_routes
from presca_jax.runs.teaching.answers import ReplayTeacher
from presca_jax.runs.teaching.scoring import shape_rewards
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
        self.table = StateTable(world.env)
        self.explorer = Explorer(
            self.table,
            config.seed,
            steps=config.exploration.steps,
            time_limit=config.exploration.time_limit,
        )
        notify = person.answered if person else on_answer
        teacher: Any = person or self._teacher()
        if config.replay:
            teacher = ReplayTeacher(Path(config.replay), teacher)
        self.interview = Interview(teacher, self.explorer, workdir, notify)

    def check_met(self, chain: tuple[str, ...], groundings: Groundings) -> None:
        """Refuses a chain whose known end never turns true in random play."""
        if len(chain) > 1 and not paper.single_seeds(
            self.explorer, self._grounding(chain[-1], groundings), 1
        ):
            raise PrescaError(
                f"{chain[-1]} never turned true in {self.world.config.exploration.steps:,} random "
                f"steps, so it gives no examples of {chain[0]}. Choose another --known, or "
                "explore longer with --set=exploration.steps and --set=exploration.time_limit."
            )

    def learn(
        self, chain: tuple[str, ...], groundings: Groundings, earlier: Examples | None = None
    ) -> tuple[Concept, Outcome]:
        world, config, name = self.world, self.world.config, chain[0]
        lesson = Lesson(
            chain=chain,
            causes=world.causes.along(chain),
            known=self._grounding(chain[-1], groundings) if len(chain) > 1 else None,
            known_is_exact=groundings.get(chain[-1]) is None,
            explorer=self.explorer,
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
            return SimulatedTeacher(self.table, self.world.names, config.seed, *slips)
        if config.teacher.lower() == "replay":
            return None
        if config.teacher.lower() == "web":
            raise PrescaError("This needs a person at the page: run `presca teach --teacher=web`.")
        if ":" not in config.teacher:
            options = ["simulated", "web", "replay", "package.module:factory"]
            raise unknown("teacher", config.teacher, options)
        return call_factory("teacher", config.teacher, required=("label", "box"))

    def _grounding(self, name: str, groundings: Groundings) -> paper.Grounding:
        return lambda ids: self.world.holds(name, groundings.get(name), self.table[ids])

    def _planner(self, name: str, groundings: Groundings) -> Callable[[Classifier], Routes]:
        world, agent = self.world, self.world.config.agent
        preference = self.preference.within({name, *groundings})

        @functools.cache
        def others() -> dict[str, np.ndarray]:
            rest = set(preference.concepts) - {name}
            return {other: world.holds_everywhere(other, groundings[other]) for other in rest}

        def plan(classifier: Classifier) -> Routes:
            believed = others() | {name: world.holds_everywhere(name, classifier)}
            graph, shaping = world.graph, shape_rewards(world, preference, believed)
            best = best_routes(graph, shaping, discount=agent.discount, steps=agent.max_steps)
            blocking = np.zeros(0, int)
            if not best.is_clean.all():
                cleanest = cleanest_routes(graph, shaping, steps=agent.max_steps)
                blocking = np.unique(cleanest.states[cleanest.violates])
            followed = np.unique(best.states)
            ids = self.table.number(take(graph.states, np.append(followed, blocking)))
            return Routes(*np.split(ids, [len(followed)]))

        return plan
