"""What every way of learning a concept is given, and gives back."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool

from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import Classifier, Examples
from presca_jax.concepts.queries.query_log import QueryLog
from presca_jax.concepts.sources.protocol import FrameSource, Ids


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
    query_log: QueryLog
    plan: Callable[[Classifier], Routes]
    rng: np.random.Generator
    earlier: Examples | None = None
    """What an earlier version of the concept was learned from, with any corrections."""

    def examples(self, ids: Ids, labels: Any) -> Examples:
        answered = Examples(
            self.source.frames(ids), np.asarray(labels, bool), np.zeros(len(ids), bool)
        )
        return answered | self.earlier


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
    """A value of `--method`. A subclass inherits the defaults given here."""

    settings: type[Any]
    """A msgspec struct or a dataclass, with a default for every field."""
    classifier: type[Any]
    """The class of what it learns, by whose `kind` a vocabulary opens it."""
    section: str = "learner"
    """The section of the config that holds its settings."""
    needs_cause: bool = False
    """Whether it must have a causal chain to a known concept."""

    def learn(self, problem: LearningProblem, settings: Any, /) -> Outcome:
        """Must be a function of its arguments alone: a run resumes by replaying the answers."""
        ...

    def expected_questions(self, settings: Any, /) -> int:
        """Roughly, for a progress bar."""
        return 10

    def limited(self, settings: Any, questions: int, /) -> Any:
        """The settings for a correction, after which at most so many questions may be asked."""
        return settings
