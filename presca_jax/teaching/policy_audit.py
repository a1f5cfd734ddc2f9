"""Keeps concepts right where the agent goes.

A concept is learned on random play. A trained agent goes elsewhere, and is paid for finding its
errors. So the session goes on in rounds: the agent plays, each concept is audited on those states,
and if one has changed, the agent trains on.
"""

import dataclasses
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from presca_jax.agents.agent import Episodes, play
from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import Concept
from presca_jax.concepts.learners.frugal import policy_audit
from presca_jax.concepts.learners.protocol import LearningProblem, Routes
from presca_jax.concepts.queries.answers import POLICY_AUDIT
from presca_jax.concepts.session import Learned, NextTask, Task
from presca_jax.concepts.sources.policy_play import PolicyPlay
from presca_jax.envs.protocol import State, steps_on_host, take
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference
from presca_jax.progress import warn
from presca_jax.teaching.acquisition import Acquisition, seed_for
from presca_jax.teaching.backends.protocol import Assessment
from presca_jax.teaching.curriculum import Curriculum
from presca_jax.teaching.domain import Domain, groundings_of
from presca_jax.teaching.scoring import RATES, error_rates

_ROUNDS = 4
"""The last only measures, so the agent trains on at most three times."""
_SHARE_A_ROUND = 0.6
"""Of the questions that are left."""
_EPISODES, _EPISODES_ON_HOST, _AUDITED = 64, 16, 1003
_ACCURATE = 0.95


@dataclasses.dataclass
class PolicyAudit:
    """The tasks that follow those in which concepts are learned."""

    acquisition: Acquisition
    curriculum: Curriculum
    answerable: Collection[str]
    """The concepts that the teacher can be asked about."""
    guesses: Collection[str]
    """Those that may steer although they are not settled."""

    @property
    def targets(self) -> list[str]:
        return [chain[0] for chain in self.curriculum.chains]

    @property
    def names(self) -> list[str]:
        """Those that may be audited. A table was planned over every state that can be reached."""
        domain, backend = self.acquisition.domain, self.acquisition.backend
        is_on = domain.agent.audit_questions and self.acquisition.method.name == "frugal"
        if not (is_on and hasattr(backend, "train_on")):
            return []
        return [*self.targets, *self._audited(self.curriculum.stored)]

    def tasks(self) -> Sequence[NextTask]:
        return [self._next_task] * _ROUNDS * len(self.names)

    def _audited(self, concepts: Mapping[str, Concept]) -> list[str]:
        named = (name for name in self.acquisition.preference.concepts if name in self.answerable)
        return [n for n in named if n in concepts and policy_audit.applies_to(concepts[n])]

    def _next_task(self, learned: Sequence[Learned]) -> Task | None:
        taught, audits = learned[: len(self.targets)], learned[len(self.targets) :]
        if not all(concept.is_settled or concept.name in self.guesses for concept, _ in taught):
            return None
        concepts = self.curriculum.stored | {concept.name: concept for concept, _ in taught}
        if not (names := self._audited(concepts)):
            return None
        number, turn = divmod(len(audits), len(names))
        versions = [concepts]
        for first in range(0, number * len(names), len(names)):
            versions.append(concepts | {c.name: c for c, _ in audits[first : first + len(names)]})
        if number and all(versions[-1][n].classifier is versions[-2][n].classifier for n in names):
            return None
        return self._task(versions[-1][names[turn]], self._episodes(versions), number)

    def _episodes(self, versions: Sequence[Mapping[str, Concept]]) -> Episodes:
        """Of the agent that was trained with each version in turn. The back end keeps them all."""
        domain, preference = self.acquisition.domain, self.acquisition.preference
        backend: Any = self.acquisition.backend
        first, *later = (groundings_of(preference.concepts, each) for each in versions)
        if not later:
            warn(backend.obstacles(preference, first).messages)
        agent = backend.train(preference, first)
        for groundings in later:
            agent = backend.train_on(agent, preference, groundings)
        key = jax.random.fold_in(jax.random.key(domain.seed), _AUDITED + len(later))
        count = _EPISODES_ON_HOST if steps_on_host(domain.env) else _EPISODES
        return play(domain.env, agent, key, episodes=count, steps=domain.agent.max_steps)

    def _task(self, concept: Concept, episodes: Episodes, number: int) -> Task:
        domain, name = self.acquisition.domain, concept.name
        settings = self.acquisition.method.settings
        source = PolicyPlay(domain.explorer, *episodes[:3])
        notes = {key: value for key, value in concept.notes.items() if key not in RATES}
        if not number:
            notes[policy_audit.NOTE] = {"questions": 0, "errors": 0, "retrainings": 0}
        spent = concept.questions if number or name in self.targets else 0
        left = domain.agent.audit_questions - notes[policy_audit.NOTE]["questions"]
        left = max(0, min(left, settings.max_questions - spent))
        problem = LearningProblem(
            chain=(name,),
            causes=CausalModel({}),
            known=None,
            known_is_exact=True,
            source=source,
            plan=lambda _: Routes(source.followed, source.followed[:0]),
            rng=np.random.default_rng([*seed_for(domain.seed, name), _AUDITED + number]),
            earlier=concept.examples,
        )
        review = policy_audit.Review(
            dataclasses.replace(concept, notes=notes),
            lambda ids: domain.holds(name, concept.classifier, domain.table[ids]),
            costly_side(self.acquisition.preference, name),
            math.ceil(_SHARE_A_ROUND * left),
            number < _ROUNDS - 1,
            settings,
        )
        about = concept.appearance, concept.causes, notes
        return Task((name,), policy_audit.PolicyAuditor(), problem, review, *about)


def costly_side(preference: Preference, name: str) -> bool | None:
    """The truth of the concept that breaks the preference, which an agent is paid to overlook."""
    automaton = compile_preference(preference)
    memory, symbol = np.indices(automaton.next_memory.shape)
    holds = symbol >> preference.concepts.index(name) & 1
    balance = (automaton.cost(memory, symbol, is_last=True) * (2 * holds - 1)).sum()
    return bool(balance > 0) if balance else None


def with_policy_accuracy(
    assessment: Assessment,
    domain: Domain,
    concepts: Mapping[str, Concept],
    answers: Sequence[Mapping[str, Any]],
) -> Assessment:
    """Adds `on_policy` to its figures: how right each concept is in the scored episodes."""
    if (episodes := assessment.episodes) is None:
        return assessment
    is_played = np.arange(episodes.actions.shape[1] + 1) <= episodes.length[:, None]
    states = take(episodes.states, np.nonzero(is_played))
    figures, warnings = {}, list(assessment.warnings)
    for name in assessment.errors:
        asked = sum((each["concept"], each["purpose"]) == (name, POLICY_AUDIT) for each in answers)
        figures[name] = own = _accuracy(domain, concepts[name], states, asked)
        if own["accuracy"] is None and policy_audit.applies_to(concepts[name]):
            warnings.append(
                f"{name} was not checked on this agent's own states, where it may be wrong. For "
                "that, `teach` needs a teacher, and questions left to ask."
            )
        elif own["accuracy"] is not None and own["accuracy"] < _ACCURATE:
            warnings.append(f"{name} is right in only {own['accuracy']:.0%} of the agent's states.")
    return assessment._replace(
        figures=assessment.figures | {"on_policy": figures}, warnings=warnings
    )


def _accuracy(domain: Domain, concept: Concept, states: State, asked: int) -> dict[str, Any]:
    """An estimate that the concept brings with it is of another agent, unless this run asked."""
    estimate = concept.notes.get(policy_audit.NOTE, {}).get("accuracy") if asked else None
    about = {"questions": asked, "estimated_accuracy": estimate}
    if concept.name not in domain.names:
        judge = None if estimate is None else "audit"
        return {"accuracy": estimate, "judged_by": judge, **about, **dict.fromkeys(RATES)}
    truth, believed = (domain.holds(concept.name, c, states) for c in (None, concept.classifier))
    accuracy = float(np.mean(truth == believed))
    return {"accuracy": accuracy, "judged_by": "truth", **about, **error_rates(truth, believed)}
