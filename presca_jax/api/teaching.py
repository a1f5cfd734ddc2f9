"""`teach`: from a preference to an agent that follows it."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from msgspec.structs import replace

from presca_jax.api.agent import TaughtAgent
from presca_jax.api.session import keeping_answers, offered_to
from presca_jax.api.sources import as_environment
from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import FRAMES, OBSERVATIONS, Concept, Examples, Function
from presca_jax.concepts.learners.paper.learner import PaperLearner
from presca_jax.concepts.learners.photos.settings import DistillationSettings
from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.concepts.names import canonical
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.queries.teachers import SimulatedTeacher, as_teacher
from presca_jax.concepts.session import LearningSession
from presca_jax.concepts.vocabulary import Vocabulary, steering
from presca_jax.errors import PrescaError, validated
from presca_jax.preferences.language import Preference
from presca_jax.storage.files import digest_array
from presca_jax.teaching.acquisition import Acquisition, Method
from presca_jax.teaching.agent_files import Teaching, with_own_observation
from presca_jax.teaching.backends.protocol import Assessment, Backend
from presca_jax.teaching.backends.registry import choose_backend
from presca_jax.teaching.curriculum import Curriculum, Request, plan_curriculum, unknown_concept
from presca_jax.teaching.domain import Domain, declared_known, groundings_of
from presca_jax.teaching.findings import question_counts
from presca_jax.teaching.policy_audit import PolicyAudit, with_policy_accuracy
from presca_jax.teaching.regions import distilled_for
from presca_jax.teaching.settings import AgentSettings, ExplorationSettings, Limits
from presca_jax.teaching.verdicts import FAILURES, concluded, is_worth_storing


def teach(
    env: Any,
    prefer: str,
    concepts: Any = (),
    teacher: Any = None,
    *,
    vocabulary: str | Path | Vocabulary | None = None,
    workdir: str | Path | None = None,
    allow_unsettled: Collection[str] = (),
    seed: int = 0,
    agent: Mapping[str, Any] | None = None,
    max_questions: int | None = None,
    method: str = "frugal",
    settings: Any = None,
    known: str | None = None,
    causes: str | None = None,
    exploration: Mapping[str, Any] | None = None,
    distillation: Mapping[str, Any] | None = None,
    backbone: str | None = None,
) -> TaughtAgent:
    """Trains an agent that does the task of `env` and follows the preference, and scores it.

    `env` is as for `learn`. In Gymnasium's, the agent acts on the environment's own observation.

    `concepts` lists concepts, or sessions that learned some. It may also be a dict by name, whose
    values may be plain functions from a frame, or else from an observation, to a bool. Any other
    concept that the preference names comes from the `vocabulary`, or else is learned from the
    `teacher`, as in `learn`, and is stored there. One that is only a guess is refused, unless
    `allow_unsettled` names it.
    Give others too, and `agent.following` can use them.

    Once a network is trained, the `teacher` is asked up to 20 more questions about each concept, on
    the agent's own states. If that changes a concept, the agent trains on. `agent.concepts` has the
    result, and `agent.scores["on_policy"]` its accuracy. Without a `teacher`, a concept that is
    given or stored is used as it is.

    A `workdir` keeps each answer and each trained network, and a later call goes on from them. It
    cannot see a change to the rules or rewards of `env`, so give a new one after that.

    `agent` is a dict of the agent's settings, such as `kind`, `max_steps` and `ppo`. The other
    options are a `Session`'s. If anything fails after an answer, the error has a `session`: finish
    it with `answer_with(teacher)`, and give it in `concepts`.
    """
    limits = validated(Limits, {"max_questions": max_questions, "seed": seed})
    preference = Preference.parse(str(prefer))
    chosen = Method.of(method, settings, limits.max_questions, shows_sheets=teacher is None)
    teacher = None if teacher is None else as_teacher(teacher)
    distilling = validated(DistillationSettings, distillation or {})
    if vocabulary is not None and not isinstance(vocabulary, Vocabulary):
        vocabulary = Vocabulary(vocabulary)
    domain = Domain(
        with_own_observation(as_environment(env)),
        limits.seed,
        validated(ExplorationSettings, exploration or {}),
        validated(AgentSettings, agent or {}),
    )
    domain.is_as_in_the_paper = isinstance(LEARNERS[method], PaperLearner)
    backend, given = choose_backend(domain), {c.name: c for c in _given(concepts, domain)}
    model = domain.causes if causes is None else CausalModel.parse(causes)
    needs_cause = LEARNERS[method].needs_cause
    request = Request(preference, model, known, False, False, needs_cause, False, allow_unsettled)
    log = AnswerLog(workdir)
    offered = offered_to(log.folder, vocabulary)
    curriculum = plan_curriculum(request, domain, backend, offered, given)
    targets = [chain[0] for chain in curriculum.chains]
    if teacher is None and (untold := [name for name in targets if name not in domain.names]):
        at_hand = {*domain.names, *given, *(vocabulary.names() if vocabulary else ())}
        remedy = "Give it in `concepts`, or give a `teacher`."
        raise unknown_concept(preference, untold[0], at_hand, remedy)
    unused = sorted(given.keys() - {*preference.concepts, *model.concepts})
    if teacher is None and targets and unused:
        raise PrescaError(
            f"The preference names {targets[0]}, and `concepts` has {unused[0]} but not that. "
            "Check the spelling, or give only the concepts that the preference needs."
        )
    if targets and vocabulary:
        vocabulary.check_writable()
    if others := {each.concept for each in log.standing} - {*preference.concepts, *model.concepts}:
        raise PrescaError(f"{log.folder} holds answers about {min(others)}. Give a new workdir.")
    borrowed = Vocabulary(log.folder / "borrowed") if log.folder else None
    if log.folder and not any(isinstance(each.classifier, Function) for each in given.values()):
        domain.workdirs = [log.folder / "trained" / _digest_settings(domain)]
    acquisition = Acquisition(domain, backend, model, preference, chosen)
    answerable = preference.concepts if teacher else targets
    audit = PolicyAudit(acquisition, curriculum, answerable, allow_unsettled)
    limit = limits.max_questions and limits.max_questions * len({*targets, *audit.names})
    stored, session = begin(
        acquisition, curriculum, audit, log, borrowed, distilling, backbone, limit
    )
    with keeping_answers(session):
        session.answer_with(teacher or SimulatedTeacher(domain.table, domain.names, domain.seed))
        learned = {concept.name: concept for concept in concluded(session)}
        for name, concept in learned.items():
            if vocabulary and name in targets and is_worth_storing(concept):
                vocabulary.add(concept)
        for name in targets:
            if (verdict := getattr(learned.get(name), "verdict", "unanswered")) in FAILURES:
                raise PrescaError(f"{name} was not learned: its verdict is `{verdict}`.")
            steering([learned[name]], allow_unsettled)
        teaching, assessment = assess(
            domain, backend, preference, stored | learned, log.entries, known
        )
        policy = assessment.agent or backend.train(preference, teaching.groundings)
        taught = TaughtAgent._of(teaching, policy)
        taught._prepare_to_predict()
        return taught


def begin(
    acquisition: Acquisition,
    curriculum: Curriculum,
    audit: PolicyAudit,
    log: AnswerLog,
    borrowed: Vocabulary | None,
    distillation: DistillationSettings,
    backbone: str | None,
    limit: int | None = None,
) -> tuple[dict[str, Concept], LearningSession]:
    """The concepts at hand, ready to steer; and the session that learns the others, and audits.

    All that it starts from is added to `borrowed`, so that a run can resume with the same.
    """
    preference, stored, chains, unsettled = curriculum
    for name, concept in stored.items():
        if concept.is_of_photos:
            stored[name] = distilled_for(acquisition.domain, concept, distillation, backbone)
    targets = {chain[0] for chain in chains}
    at_hand = (*stored, *(name for name in preference.concepts if name not in targets))
    groundings = groundings_of(at_hand, stored)
    for chain in chains:
        acquisition.check_met(chain, groundings)
    for concept in (*stored.values(), *unsettled.values()):
        if borrowed and not isinstance(concept.classifier, Function):
            borrowed.add(concept)
    earlier = {name: concept.examples for name, concept in unsettled.items()}
    return stored, acquisition.session(chains, groundings, log, earlier, limit, audit.tasks())


def assess(
    domain: Domain,
    backend: Backend,
    preference: Preference,
    concepts: Mapping[str, Concept],
    answers: Sequence[Mapping[str, Any]],
    known: str | None,
) -> tuple[Teaching, Assessment]:
    """Trains the agent and scores it, once its concepts are learned."""
    teaching = Teaching(
        domain, backend, preference, concepts, {}, known=declared_known(known, domain)
    )
    assessment = backend.compare(preference, teaching.groundings)
    assessment = with_policy_accuracy(assessment, domain, concepts, answers)
    teaching.scores = assessment.scores() | question_counts(answers)
    return teaching, assessment


def _digest_settings(domain: Domain) -> str:
    """Of all that a network depends on, beside its preference and its learned classifiers."""
    seen = domain.layout.parts if domain.layout else domain.frame_shape
    art = domain.appearance if domain.has_frames else ""
    settings = (domain.seed, replace(domain.agent, audit_questions=0), domain.exploration)
    return digest_array(repr((settings, art, domain.env.action_names, seen)))


def _given(concepts: Any, domain: Domain) -> Iterator[Concept]:
    if isinstance(concepts, Mapping):
        yield from (_named(canonical(name), each, domain) for name, each in concepts.items())
        return
    for each in concepts if isinstance(concepts, list | tuple) else [concepts]:
        if not isinstance(each, Concept | LearningSession):
            raise PrescaError(
                f"A {type(each).__name__} is no concept. Give what `learn` returns, or a function "
                'of a frame by its name: concepts={"name": function}.'
            )
        yield from [each] if isinstance(each, Concept) else concluded(each)


def _named(name: str, concept: Any, domain: Domain) -> Concept:
    if isinstance(concept, Concept):
        return dataclasses.replace(concept, name=name)
    env: Any = domain.env
    start, layout, refusals = env.reset(jax.random.key(0)), domain.layout, []
    for reads in [FRAMES] * domain.has_frames + [OBSERVATIONS] * bool(layout):
        try:
            if layout and reads == OBSERVATIONS:
                sample, art = np.asarray(layout.flatten(env.observation(start))), OBSERVATIONS
                function = Function.of(name, concept, sample, None, layout)
            else:
                sample, art = np.asarray(env.render(start)), domain.appearance
                shape = env.own_frame_shape() if hasattr(env, "own_frame_shape") else None
                function = Function.of(name, concept, sample, shape)
        except PrescaError as error:
            refusals.append(str(error))
            continue
        examples = Examples(sample[None][:0], np.zeros(0, bool), np.zeros(0, bool))
        return Concept(name, function, examples, art, "", {})
    raise PrescaError(" ".join(dict.fromkeys(refusals)))
