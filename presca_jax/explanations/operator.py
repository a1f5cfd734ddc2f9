"""An answer for an operator: two places that they can see, the detour, and checked reasons."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from presca_jax.explanations.question import WhyNotQuestion, replay
from presca_jax.explanations.reasons import Grounds, Reason, lead_m, reasons_for

APART_M = 5.0
"""Two openings that are nearer than this, through walls or round them, are much the same way."""
TIED_M, _WORTH_ASKING = 0.5, 0.1


class Account(NamedTuple):
    """What an answer says beside its counterfactual."""

    text: str
    places: tuple[str, str]  # of the chosen subgoal, and of the queried one
    apart_m: float
    detour_m: float  # how much farther it expects to travel by the queried one
    reasons: tuple[Reason, ...]

    def as_dict(self) -> dict[str, Any]:
        return {
            "places": dict(zip(("chosen", "queried"), self.places, strict=True)),
            "apart_m": self.apart_m,
            "detour_m": self.detour_m,
            "reasons": [reason._asdict() for reason in self.reasons],
        }


def apart_m(question: WhyNotQuestion, grounds: Grounds) -> np.ndarray:
    """Each subgoal's distance from the chosen one."""
    count, chosen = question.subgoal_count, question.chosen
    direct = grounds.viewpoint.apart_m(chosen)[:count]
    return np.minimum(direct, np.asarray(question.distances.pair)[chosen, :count])


def about_another_way(question: WhyNotQuestion, grounds: Grounds) -> WhyNotQuestion:
    """About the best way that really differs from the chosen one, if any does.

    A chink in a wall costs little to look into, and so ranks well, but nobody would ask about it.
    """
    if not (differs := apart_m(question, grounds) >= APART_M).any():
        return question
    p = np.where(differs, question.beliefs[: len(differs), 0], -1.0)
    costs = np.where(
        p >= min(_WORTH_ASKING, p.max() / 2), replay(question, question.beliefs), np.inf
    )
    return question._replace(queried=int(costs.argmin()))


def account_of(question: WhyNotQuestion, grounds: Grounds) -> Account:
    chosen, queried = question.chosen, question.queried
    ours, theirs = map(grounds.viewpoint.name, (chosen, queried))
    gaps, reasons = apart_m(question, grounds), reasons_for(question, grounds)
    detour_m = lead_m(question) - grounds.bonus_m[chosen] + grounds.bonus_m[queried]
    sentences = [f"I chose {ours} (Subgoal {chosen}) over {theirs} (Subgoal {queried})."]
    if gaps[queried] < APART_M:
        rest = f", and no other lies {APART_M:g} m from mine" * bool(gaps.max() < APART_M)
        near = np.floor(10 * gaps[queried]) / 10
        sentences.append(f"They are only {near:.1f} m apart, so they are much the same way{rest}.")
    sentences.append(_verdict(detour_m, [reason.text for reason in reasons]))
    figures = round(float(gaps[queried]), 2), round(float(detour_m), 2)
    return Account(" ".join(sentences), (ours, theirs), *figures, reasons)


def _verdict(detour_m: float, reasons: Sequence[str]) -> str:
    because = f": {', and '.join(reasons)}" if reasons else ""
    if detour_m <= -TIED_M:
        return f"I expect that way to be {-detour_m:.1f} m shorter, which is too little{because}."
    if detour_m < TIED_M:
        tied = f"The two are all but tied, within {max(abs(detour_m), 0.1):.1f} m."
        return tied + f" What counts against that way is only this{because}." * bool(reasons)
    return f"I expect that way to be {detour_m:.1f} m longer{because}."
