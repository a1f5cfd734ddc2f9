"""Brings a learner, a teacher and the agent's planner together, one concept at a time."""

import dataclasses
import zlib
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


@dataclasses.dataclass
class Acquisition:
    domain: Domain
    backend: Backend
    causes: CausalModel
    preference: Preference
    query_log: QueryLog
    method: Method
    _is_guided: bool = False

    def check_met(self, chain: tuple[str, ...], groundings: Groundings) -> None:
        """Refuses a chain whose known end never turns true."""
        if not self._meet(chain, groundings):
            raise PrescaError(
                f"{chain[-1]} never turned true in {len(self.domain.explorer.history.before):,} "
                f"steps of random play and of the task's own policy, so it gives no examples of "
                f"{chain[0]}. Choose another --known, or explore longer with "
                "--set=exploration.steps and --set=exploration.time_limit."
            )

    def learn(
        self, chain: tuple[str, ...], groundings: Groundings, earlier: Examples | None = None
    ) -> tuple[Concept, Outcome]:
        domain, name = self.domain, chain[0]
        self._meet(chain, groundings)
        problem = LearningProblem(
            chain=chain,
            causes=self.causes.along(chain),
            known=self._grounding(chain[-1], groundings) if len(chain) > 1 else None,
            known_is_exact=groundings.get(chain[-1]) is None,
            source=domain.explorer,
            query_log=self.query_log,
            plan=self.backend.planner(self.preference, name, groundings),
            rng=np.random.default_rng([domain.seed, zlib.crc32(name.encode())]),
            earlier=earlier,
        )
        outcome = LEARNERS[self.method.name].learn(problem, self.method.settings)
        notes = {"method": self.method.name, "chain": list(chain), "verdict": outcome.verdict}
        parts = (outcome.classifier, outcome.examples, domain.appearance, str(problem.causes))
        return Concept(name, *parts, notes | outcome.notes), outcome

    def _meet(self, chain: tuple[str, ...], groundings: Groundings) -> bool:
        """Where random actions do not lead to the known concept, the task's own policy may."""
        explorer, known = self.domain.explorer, self._grounding(chain[-1], groundings)
        if len(chain) == 1 or single_seeds(explorer, known, 1):
            return True
        if not self._is_guided:
            self._is_guided = True
            explorer.follow(Guide(self.backend.train(Preference(), {})))
        return bool(single_seeds(explorer, known, 1))

    def _grounding(self, name: str, groundings: Groundings) -> Grounding:
        return lambda ids: self.domain.holds(name, groundings.get(name), self.domain.table[ids])
