"""What follows from the way that learning ended."""

from presca_jax.concepts.concept import Concept

FAILURES = ("not_separable", "unreliable_teacher", "unanswered", "never_met")
"""After these, no agent is trained."""


def final_verdict(concept: Concept, verdict: str) -> str:
    """The learner's, unless its classifier contradicts a correction."""
    is_overruled = verdict not in FAILURES and len(concept.overruled_corrections())
    return "overruled" if is_overruled else verdict
