"""What follows from the way that learning ended."""

import dataclasses

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.session import LearningSession

FAILURES = ("not_separable", "unreliable_teacher", "unanswered", "never_met")
"""After these, no agent is trained."""


def final_verdict(concept: Concept, verdict: str) -> str:
    """The learner's, unless its classifier contradicts a correction."""
    is_checked = verdict not in FAILURES and not concept.needs_backbone
    is_overruled = is_checked and len(concept.overruled_corrections())
    return "overruled" if is_overruled else verdict


def concluded(session: LearningSession) -> list[Concept]:
    """Its concepts so far, each with its final verdict."""
    return [
        dataclasses.replace(each, notes={**each.notes, "verdict": final_verdict(each, end.verdict)})
        for each, end in session.conclude()
    ]


def is_worth_storing(concept: Concept) -> bool:
    """Whether a later try could go on from its answers."""
    useless = FAILURES if concept.needs_backbone else ("unanswered", "unreliable_teacher")
    return concept.verdict not in useless
