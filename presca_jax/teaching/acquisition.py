"""Brings a learner, a teacher and the agent's planner together, one concept at a time."""

import dataclasses
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import Concept, Examples
from presca_jax.concepts.learners.paper.acquisition import Grounding, single_seeds
from presca_jax.concepts.learners.protocol import LearningProblem, Outcome
from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.concepts.queries.query_log import QueryLog
from presca_jax.errors import PrescaError
from presca_jax.preferences.agent import Guide
from presca_jax.preferences.language import Preference
from presca_jax.teaching.backends.protocol import Backend
from presca_jax.teaching.domain import Domain, Groundings


class Method(NamedTuple):
    """A registered learner, and its settings."""

    name: str
    settings: Any


def seed_for(seed: int, name: str) -> list[int]:
    return [seed, zlib.crc32(name.encode())]


def rng_for(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng(seed_for(seed, name))


def learn_concept(
    problem: LearningProblem, method: Method, appearance: str
) -> tuple[Concept, Outcome]:
    outcome = LEARNERS[method.name].learn(problem, method.settings)
    if problem.query_log.was_cut_short and len(outcome.examples.labels):
        outcome = outcome._replace(verdict="undecided")
    notes = {"method": method.name, "chain": list(problem.chain), "verdict": outcome.verdict}
    parts = (outcome.classifier, outcome.examples, appearance, str(problem.causes))
    return Concept(problem.chain[0], *parts, notes | outcome.notes), outcome


@dataclasses.dataclass
class Acquisition:
    domain: Domain
    backend: Backend
    causes: CausalModel
    preference: Preference
    query_log: QueryLog
    method: Method
    may_train: bool = True
    """Whether an agent may yet be trained, to explore where random play does not get."""
    concluded: Mapping[str, Concept] = dataclasses.field(default_factory=dict)
    """What is already known to follow from the logged answers, with no further question."""

    def check_met(self, chain: tuple[str, ...], groundings: Groundings) -> None:
        """Refuses a chain whose known end never turns true."""
        if not self._meet(chain, groundings):
            raise PrescaError(
                f"{chain[-1]} never turned true in {len(self.domain.explorer.history.before):,} "
                f"steps of play, so it gives no examples of "
                f"{chain[0]}. Choose another --known, or explore longer with "
                "--set=exploration.steps and --set=exploration.time_limit."
            )

    def learn(
        self, chain: tuple[str, ...], groundings: Groundings, earlier: Examples | None = None
    ) -> tuple[Concept, Outcome]:
        domain, name = self.domain, chain[0]
        self._meet(chain, groundings)
        if (concept := self.concluded.get(name)) and domain.could_show(concept):
            return concept, Outcome(
                concept.classifier, concept.examples, concept.notes["verdict"], {}
            )
        problem = LearningProblem(
            chain=chain,
            causes=self.causes.along(chain),
            known=self._grounding(chain[-1], groundings) if len(chain) > 1 else None,
            known_is_exact=groundings.get(chain[-1]) is None,
            source=domain.explorer,
            query_log=self.query_log,
            plan=self.backend.planner(self.preference, name, groundings),
            rng=rng_for(domain.seed, name),
            earlier=earlier,
        )
        concept, outcome = learn_concept(problem, self.method, domain.appearance)
        if getattr(domain.env, "has_smooth_frames", False):
            concept = dataclasses.replace(concept, notes={**concept.notes, "smooth_frames": True})
        return concept, outcome

    def is_met(self, chain: tuple[str, ...], groundings: Groundings) -> bool:
        """Whether the known end of the chain turns true in the play so far."""
        known = self._grounding(chain[-1], groundings)
        return len(chain) == 1 or bool(single_seeds(self.domain.explorer, known, 1))

    def _meet(self, chain: tuple[str, ...], groundings: Groundings) -> bool:
        """Where random actions do not lead to the known concept, the task's own policy may."""
        if (is_met := self.is_met(chain, groundings)) or not self.may_train:
            return is_met
        self.may_train = False
        self.domain.explorer.follow(Guide(self.backend.train(Preference(), {})))
        return self.is_met(chain, groundings)

    def _grounding(self, name: str, groundings: Groundings) -> Grounding:
        return lambda ids: self.domain.holds(name, groundings.get(name), self.domain.table[ids])
