"""What follows from the way that learning ended."""

from presca_jax.concepts.concept import Concept

FAILURES = ("not_separable", "unreliable_teacher", "unanswered")
"""After these, no agent is trained and nothing is stored."""


def final_verdict(concept: Concept, verdict: str) -> str:
    """The learner's, unless its classifier contradicts a correction."""
    is_overruled = verdict not in FAILURES and len(concept.overruled_corrections())
    return "overruled" if is_overruled else verdict


def is_shareable(concept: Concept, verdict: str) -> bool:
    """Others reuse a shared concept unasked, so a guess stays with its own run."""
    is_guess = verdict == "undecided" and not concept.examples.is_correction.any()
    return not (is_guess or verdict in (*FAILURES, "overruled"))
