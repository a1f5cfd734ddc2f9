"""Makes the task of learning a concept in an environment, or from recorded episodes."""

import dataclasses
import itertools
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from presca_jax.agents.agent import Guide
from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import RECORDED, Concept, Examples
from presca_jax.concepts.learners.paper.acquisition import Grounding, single_seeds
from presca_jax.concepts.learners.protocol import Learner, LearningProblem, Outcome, no_routes
from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.session import Learned, LearningSession, NextTask, Task
from presca_jax.concepts.sources.protocol import FrameSource
from presca_jax.errors import PrescaError, validated
from presca_jax.preferences.language import Preference
from presca_jax.teaching.backends.protocol import Backend
from presca_jax.teaching.domain import Domain, Groundings
from presca_jax.teaching.verdicts import FAILURES


class Method(NamedTuple):
    """A registered learner, and its settings."""

    name: str
    settings: Any
    shows_sheets: bool = False

    @classmethod
    def of(cls, name: str, settings: Any, questions: int | None, *, shows_sheets: bool) -> "Method":
        """From settings that were given in Python."""
        learner, own = LEARNERS[name], validated(LEARNERS[name].settings, settings or {})
        return cls(
            name.lower(), learner.limited(own, questions) if questions else own, shows_sheets
        )

    def task(self, problem: LearningProblem, appearance: Any, **notes: Any) -> Task:
        notes = {"method": self.name, "chain": list(problem.chain), **notes}
        problem = problem._replace(shows_sheets=self.shows_sheets)
        about = (appearance, str(problem.causes), notes)
        learner, links = LEARNERS[self.name], itertools.pairwise(problem.chain)
        # PRESCA also asks whether another cause explains an effect.
        rivals = (name for link in links for name in problem.causes.rivals(*link))
        concepts = (*problem.chain, *rivals) if learner.needs_cause else problem.chain
        return Task(concepts, learner, problem, self.settings, *about)


def seed_for(seed: int, name: str) -> list[int]:
    return [seed, zlib.crc32(name.encode())]


def rng_for(seed: int, name: str) -> np.random.Generator:
    return np.random.default_rng(seed_for(seed, name))


def recorded_task(
    name: str, source: FrameSource, method: Method, seed: int, earlier: Examples | None = None
) -> Task:
    if LEARNERS[method.name].needs_cause:
        raise PrescaError(f"--method={method.name} needs an environment. Use frugal, or --env.")
    problem = LearningProblem(
        (name,), CausalModel({}), None, True, source, no_routes, rng_for(seed, name), earlier
    )
    return method.task(problem, RECORDED)


@dataclasses.dataclass
class Acquisition:
    """Brings a learner and the agent's planner together, in a domain."""

    domain: Domain
    backend: Backend
    causes: CausalModel
    preference: Preference
    method: Method
    may_train: bool = True
    """Whether an agent may yet be trained, to explore where random play does not get."""

    def check_met(self, chain: tuple[str, ...], groundings: Groundings) -> None:
        """Refuses a chain whose known end never turns true."""
        if not self._meet(chain, groundings):
            raise PrescaError(
                f"{chain[-1]} never turned true in {len(self.domain.explorer.history.before):,} "
                f"steps of play, so it gives no examples of "
                f"{chain[0]}. Choose another --known, or explore longer with "
                "--set=exploration.steps and --set=exploration.time_limit."
            )

    def session(
        self,
        chains: Sequence[tuple[str, ...]],
        groundings: Groundings,
        log: AnswerLog,
        earlier: Mapping[str, Examples] | None = None,
        limit: int | None = None,
        then: Sequence[NextTask] = (),
    ) -> LearningSession:
        """Each concept is learned with the help of those before it, and `then` come any other
        tasks. It ends at a concept that fails."""

        def next_task(learned: Sequence[Learned]) -> Task | None:
            if learned and learned[-1].outcome.verdict in FAILURES:
                return None
            if len(learned) >= len(chains):
                return then[len(learned) - len(chains)](learned)
            chain = chains[len(learned)]
            at_hand = {**groundings, **{each.name: each.classifier for each, _ in learned}}
            return self.task(chain, at_hand, (earlier or {}).get(chain[0]))

        return LearningSession([next_task] * (len(chains) + len(then)), log, limit)

    def task(
        self, chain: tuple[str, ...], groundings: Groundings, earlier: Examples | None = None
    ) -> Task:
        domain, name = self.domain, chain[0]
        self._meet(chain, groundings)
        problem = LearningProblem(
            chain=chain,
            causes=self.causes.along(chain),
            known=self._grounding(chain[-1], groundings) if len(chain) > 1 else None,
            known_is_exact=groundings.get(chain[-1]) is None,
            source=domain.explorer,
            plan=self.backend.planner(self.preference, name, groundings),
            rng=rng_for(domain.seed, name),
            earlier=earlier,
        )
        notes = {"smooth_frames": True} if getattr(domain.env, "has_smooth_frames", False) else {}
        task = self.method.task(problem, lambda: domain.appearance, **notes)
        if (concept := domain.concluded.get(name)) and domain.could_show(concept):
            return task._replace(learner=_Concluded(), settings=concept)
        return task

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


class _Concluded(Learner):
    """Asks nothing, and gives a concept back as it is."""

    settings, classifier = Concept, object

    def learn(self, problem: LearningProblem, concept: Concept) -> Outcome:
        notes = dict(concept.notes)
        return Outcome(concept.classifier, concept.examples, notes["verdict"], notes)
