"""A contrast in words, and as figures."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from presca_jax.explanations.contrast import AgentPlan, Contrast, Difference, Flags, Sampled
from presca_jax.preferences.language import Preference

Outline = Callable[[AgentPlan], list[str]]


def outline(believed: Mapping[str, Flags]) -> list[str]:
    """The concepts in the order in which they first turn true along a plan."""
    rises = {name: np.flatnonzero(f[1:] & ~f[:-1]) for name, f in believed.items()}
    return sorted((name for name in rises if len(rises[name])), key=lambda name: rises[name][0])


def figures(found: Contrast, preference: Preference) -> dict[str, Any]:
    """The clause most at fault, how often doing as asked breaks it, and the return lost."""
    at, sampled = next(iter(found.faults), None), found.sampled
    loss = found.own.reward - found.asked.reward
    rate, rest = float(at is not None), {}
    if sampled:
        loss = sampled.returns.own - sampled.returns.asked
        rate = 0.0 if at is None else sampled.breaks[at].asked
        breaks = zip(map(str, preference.clauses), sampled.breaks, strict=True)
        rest["rollouts"] = {
            "count": sampled.rollouts,
            "forced_actions": sampled.forced,
            "breaks": {clause: each._asdict() for clause, each in breaks},
            "goal": sampled.goal and sampled.goal._asdict(),
            "return": sampled.returns._asdict(),
        }
    is_distinct = not sampled or any(each.sign for each in _measures(sampled))
    return rest | {
        "clause": None if at is None else str(preference.clauses[at]),
        "break_rate": rate,
        "return_loss": round(loss, 6) if found.is_possible else None,
        "is_distinct": is_distinct,
        "would_without_preference": found.is_due_to_preference,
    }


def sentence(found: Contrast, deed: str, preference: Preference, passed: Outline) -> str:
    """`deed` completes "I would"."""
    if found.sampled:
        return _of_rollouts(found, found.sampled, deed, preference)

    def about(plan: AgentPlan) -> str:
        if plan.gives_up:
            return "is to give up, since every way to the goal risks breaking your preference"
        if not plan.reaches_goal:
            return "does not reach the goal"
        way = f" ({', then '.join(passed(plan))})" if passed(plan) else ""
        return f"takes {_steps(len(plan.actions))}{way} and earns {plan.reward:.2f}"

    own, asked = found.own, found.asked
    if found.holds_now:
        return f"I need not {deed}: it holds already. My plan {about(own)}."
    if found.is_own:
        return f"I do {deed}: my plan {about(own)}."
    if not found.is_possible:
        return f"From here I cannot {deed} and still reach the goal. My plan {about(own)}."
    faults = []
    if (count := int(asked.objects.sum())) > own.objects.sum():
        faults.append(f"breaks it for {_steps(count)}")
    if found.faults and (not faults or asked.costs.sum() > count):
        faults.append(f"does not {preference.clauses[found.faults[-1]]}")
    plans = f"That plan {about(asked)}; mine {about(own)}."
    fault = f"the best such plan {' and '.join(faults)}, as I see it"
    if faults and found.is_due_to_preference:
        return f"I would {deed} if you had not asked me to {preference}: {fault}. {plans}"
    if faults:
        return f"You asked me to {preference}, and {fault}. I would not {deed} anyway. {plans}"
    return f"I could {deed} and keep to your preference as well as I do now. {plans}"


def _of_rollouts(found: Contrast, sampled: Sampled, deed: str, preference: Preference) -> str:
    rollouts, returns, does_it = f"{sampled.rollouts} rollouts", sampled.returns, sampled.does_it
    if found.holds_now:
        return f"I need not {deed}: it holds already."
    if found.is_own:
        return f"I do {deed}, in {does_it.own:.0%} of {rollouts} from here."
    if not found.is_possible:
        return f"I searched, and found no way to {deed} from here."
    way = ""
    if sampled.forced > 1 or does_it.asked < 1:
        way = f" The best way that I found takes {_steps(sampled.forced)}"
        way += "." if does_it.asked == 1 else f", and gets there in {does_it.asked:.0%} of them."
    if not any(each.sign for each in _measures(sampled)):
        return (
            f"In {rollouts} of each, I cannot tell my own choice apart from the choice to {deed}. "
            f"They earn {returns.own:.3g} and {returns.asked:.3g}.{way}"
        )
    effects = []
    lesser = [
        at for at, each in enumerate(sampled.costs) if each.sign < 0 and at not in found.faults
    ]
    for at in (*found.faults, *lesser):
        breaks, costs, clause = sampled.breaks[at], sampled.costs[at], preference.clauses[at]
        effects.append(
            f"break `{clause}` in {breaks.asked:.0%} of them, against {breaks.own:.0%} now"
            if breaks.sign
            else f"break `{clause}` {costs.asked:.3g} times in each, against {costs.own:.3g} now"
        )
    if not effects and preference.clauses:
        effects.append("keep to your preference about as well")
    if (goal := sampled.goal) and goal.sign:
        effects.append(f"reach the goal in {goal.asked:.0%}, against {goal.own:.0%}")
    gap = f"{abs(returns.asked - returns.own):.3g} {'more' if returns.sign > 0 else 'less'}"
    earnings = f"earn {gap} ({returns.asked:.3g} against {returns.own:.3g})"
    effects.append(earnings if returns.sign else "earn about the same")
    said = "; ".join(effects[:-1]) + "; and " * (len(effects) > 1) + effects[-1]
    return f"I tried both choices in {rollouts} each. To {deed} would {said}.{way}"


def _measures(sampled: Sampled) -> list[Difference]:
    return [*sampled.breaks, *sampled.costs, sampled.returns, *filter(None, [sampled.goal])]


def _steps(count: int) -> str:
    return f"{count} step{'s' * (count != 1)}"
