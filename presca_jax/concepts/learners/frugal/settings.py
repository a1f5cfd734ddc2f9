"""The frugal learner's settings. Each switch turns one idea off, to measure what it is worth."""

from typing import Annotated, Literal

import msgspec


class FrugalSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    max_questions: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 80
    """For each concept, control questions included."""
    risk: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.003
    """Ask until rival rules leave less balanced error than this to be expected."""
    confidence: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.97
    """Audit until the chance of 95% balanced accuracy is at least this."""
    reads: Literal["auto", "frames", "observations"] = "auto"
    """What the concept reads. With `auto`, the other is tried if the first does not show it."""
    rules: bool = True
    """Off: only the model over learned features, which is then plain uncertainty sampling."""
    active: bool = True
    """Off: ask about frames at random."""
    clustering: bool = True
    """Off: keep one reading of each intermediate concept, and so one set of seeds."""
    transitions: bool = True
    """Off: do not find the agent, nor favour concepts that last through transitions."""
