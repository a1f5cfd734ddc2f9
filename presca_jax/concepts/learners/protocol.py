"""What every way of learning a concept is given, and gives back."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool

from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import FRAMES, OBSERVATIONS, Classifier, Examples
from presca_jax.concepts.learners.sequential import QueryLog, Sequential
from presca_jax.concepts.queries.answers import CORRECTION, Answer, asked
from presca_jax.concepts.queries.moments import Moment
from presca_jax.concepts.queries.teachers import Question
from presca_jax.concepts.sources.protocol import FrameSource, Ids
from presca_jax.errors import PrescaError


class Routes(NamedTuple):
    """What the agent would do under a classifier."""

    followed: Ids
    blocking: Ids
    """Frames that break the preference on the best route to a goal that has no clean route."""


def no_routes(classifier: Classifier) -> Routes:
    """The `plan` where there is no agent, or no quick way to tell what it would do."""
    return Routes(np.zeros(0, int), np.zeros(0, int))


class LearningProblem(NamedTuple):
    """All that a learner may use."""

    chain: tuple[str, ...]
    """From the target to the known concept; the target alone if there is no causal hint."""
    causes: CausalModel
    known: Callable[[Ids], Bool[np.ndarray, " frames"]] | None
    known_is_exact: bool
    """False if the known concept is itself a learned classifier."""
    source: FrameSource
    plan: Callable[[Classifier], Routes]
    rng: np.random.Generator
    earlier: Examples | None = None
    """What an earlier version of the concept was learned from, with any corrections."""
    query_log: QueryLog = None  # type: ignore[assignment]
    """Through which `Learner.learn` asks."""
    shows_sheets: bool = False
    """Whether the teacher can point at one frame among many."""

    def question(self, frame_id: int, purpose: str = "") -> Question:
        """Whether the concept holds in a frame, for `Learner.ask` to return."""
        moment = Moment(self.source, frame_id)
        return Question(self.chain[0], moment, int(frame_id), purpose=purpose)

    def inputs(self, ids: Ids, reads: str) -> np.ndarray:
        return self.source.observations(ids) if reads == OBSERVATIONS else self.source.frames(ids)

    def examples(self, ids: Ids, labels: Any, reads: str = FRAMES) -> Examples:
        """These answers, and the `earlier` ones."""
        if np.any(np.asarray(ids) < 0):
            raise PrescaError("A correction may be of no frame of the source. Use `examples_from`.")
        answered = Examples(
            self.inputs(ids, reads), np.asarray(labels, bool), np.zeros(len(ids), bool)
        )
        return answered | self.corrected([], reads).earlier

    def examples_from(self, answers: Sequence[Answer], reads: str = FRAMES) -> Examples:
        """Every yes and no, with the corrections and the `earlier` examples, for `conclude`."""
        own = (each for each in asked(answers) if each.concept == self.chain[0])
        sure = [each for each in own if each.kind == "label" and each.said is not None]
        ids = np.array([each.frame_id for each in sure], int)
        return self.corrected(answers, reads).examples(ids, [each.said for each in sure], reads)

    def corrected(self, answers: Sequence[Answer], reads: str) -> "LearningProblem":
        """Its `earlier` examples are those of this kind, and the corrections among the answers."""
        earlier = self.earlier if self.earlier and self.earlier.reads == reads else None
        for each in answers:
            if (each.purpose, each.concept) != (CORRECTION, self.chain[0]):
                continue
            shown = each.observation if reads == OBSERVATIONS else None
            if reads == FRAMES and each.entry["image"]:
                shown = each.picture()
            inputs = self.inputs(np.array([each.frame_id]), reads) if shown is None else shown[None]
            said = Examples(inputs, np.array([each.said]), np.array([True]))
            earlier = earlier.corrected_by(said) if earlier else said
        return self._replace(earlier=earlier)


Verdict = Literal[
    "learned",
    "undecided",
    "wrong_cause",
    "not_separable",
    "unreliable_teacher",
    "unanswered",
    "never_met",
]


class Outcome(NamedTuple):
    """What a learner gives back. `notes` go into `result.json` and the stored concept."""

    classifier: Classifier
    examples: Examples
    verdict: Verdict
    notes: dict[str, Any]
    doubts: Ids = np.zeros(0, int)
    """The frames behind a verdict other than `learned`."""


class Learner(Protocol):
    """A value of `--method`: the three steps `begin`, `ask` and `conclude` over a list of answers.

    A subclass writes those or, to read as one algorithm, just `learn`, from which they are made.
    What it asks and concludes must follow from its arguments alone, whatever was called before.
    """

    settings: type[Any]
    """A msgspec struct or a dataclass, with a default for every field."""
    classifier: type[Any]
    """The class of what it learns, by whose `kind` a vocabulary opens it."""
    section: str = "learner"
    """The section of the config that holds its settings."""
    needs_cause: bool = False
    """Whether it must have a causal chain to a known concept."""

    def begin(self, problem: Any, settings: Any, /) -> Any:
        """All the work that needs no answer. It returns the state that the other steps get."""

        def learn(log: QueryLog) -> Outcome:
            fresh = problem._replace(query_log=log, rng=copy.deepcopy(problem.rng))
            fresh = fresh.corrected(log.answers, self.reads(fresh, settings))
            return self.learn(fresh, settings)

        return Sequential(learn, problem.source)

    def ask(self, state: Any, answers: Sequence[Answer], /) -> Question | None:
        """The next question after these answers, or `None` if it needs no more."""
        return state.ask(answers)

    def conclude(self, state: Any, answers: Sequence[Answer], /) -> Outcome:
        """What follows from these answers. If it would ask on, that is at best `undecided`."""
        outcome, is_early = state.conclude(answers)
        is_a_guess = is_early and len(outcome.examples.labels)
        return outcome._replace(verdict="undecided") if is_a_guess else outcome

    def learn(self, problem: LearningProblem, settings: Any, /) -> Outcome:
        """The whole method as one function, which asks through `problem.query_log`."""
        raise PrescaError(f"{type(self).__name__} defines neither `learn` nor the three steps.")

    def reads(self, problem: LearningProblem, settings: Any, /) -> str:
        """Whether `learn` is given its earlier examples as `frames` or as `observations`."""
        return FRAMES

    def hurry(self, state: Any, answers: Sequence[Answer], /) -> None:
        """A person asks it to come to a verdict soon."""
        return

    def expected_questions(self, settings: Any, /) -> int:
        """Roughly, for a progress bar."""
        return 10

    def limited(self, settings: Any, questions: int, /) -> Any:
        """The settings for a correction, after which at most so many questions may be asked."""
        return settings
