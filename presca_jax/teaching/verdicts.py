"""What follows from the way that learning ended."""

import dataclasses

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.session import Learned, LearningSession

FAILURES = ("not_separable", "unreliable_teacher", "unanswered", "never_met")
"""After these, no agent is trained."""


def with_final_verdict(learned: Learned) -> Concept:
    """That is the learner's, unless its classifier contradicts a correction."""
    concept, verdict = learned.concept, str(learned.outcome.verdict)
    is_checked = verdict not in FAILURES and not concept.is_of_photos
    if is_checked and len(concept.overruled_corrections()):
        verdict = "overruled"
    return dataclasses.replace(concept, notes={**concept.notes, "verdict": verdict})


def concluded(session: LearningSession) -> list[Concept]:
    return list(map(with_final_verdict, session.conclude()))


def is_worth_storing(concept: Concept) -> bool:
    """Whether a later try could go on from its answers."""
    useless = FAILURES if concept.is_of_photos else ("unanswered", "unreliable_teacher")
    return concept.verdict not in useless
