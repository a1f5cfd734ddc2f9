"""Asks a policy why it does not take an action, or go for a concept."""

from typing import Any, NamedTuple

import numpy as np

from presca_jax.concepts.names import canonical
from presca_jax.envs.protocol import Environment, State, action_bounds
from presca_jax.errors import PrescaError, unknown
from presca_jax.explanations import contrast_text
from presca_jax.explanations.contrast import AgentPlan, Contrast
from presca_jax.preferences.language import Preference
from presca_jax.teaching.domain import Domain, Groundings


class Asked(NamedTuple):
    name: str
    action: np.ndarray | None
    """`None` for a concept."""


class Moment(NamedTuple):
    state: State
    memory: int
    """It has not read the state."""
    steps_left: int


class Answer(NamedTuple):
    figures: dict[str, Any]
    shown: AgentPlan
    """The plan that was asked about, or else the agent's own."""
    is_own: bool


def read_question(env: Environment, groundings: Groundings, what: Any) -> Asked:
    """A concept; a discrete action, by its name or number; or a continuous one, by its numbers or
    by the name of the component that is to be at its upper bound."""
    names, bounds = [canonical(name) for name in env.action_names], action_bounds(env)
    numbers = _numbers_in(what)
    name = canonical(what) if isinstance(what, str) and any(map(str.isalpha, what)) else str(what)
    if name in groundings:
        return Asked(name, None)
    if not bounds:
        if name not in names and len(numbers) == 1 and numbers[0] in range(len(names)):
            name = names[int(numbers[0])]
        if name in names:
            return Asked(name, np.int32(names.index(name)))  # type: ignore[arg-type]
    else:
        low, high = np.array(bounds)
        if name in names:
            numbers = np.where(np.equal(names, name), high, (low + high) / 2)
        if len(numbers):
            if numbers.shape != low.shape or not ((low <= numbers) & (numbers <= high)).all():
                raise PrescaError(
                    f"An action here lies between {_written(low)} and {_written(high)}, and {what} "
                    "does not. Give a number for each component, with commas between them."
                )
            return Asked(_written(numbers), numbers)
    raise unknown("action or concept", str(what), (*groundings, *names))


def worded(
    found: Contrast, asked: Asked, domain: Domain, preference: Preference, groundings: Groundings
) -> Answer:
    def named(action: Any) -> Any:
        return action if isinstance(action, list) else domain.env.action_names[action]

    def passed(plan: AgentPlan) -> list[str]:
        believed = {
            name: domain.holds(name, each, plan.states) for name, each in groundings.items()
        }
        return contrast_text.outline(believed)

    def describe(plan: AgentPlan) -> dict[str, Any]:
        return {
            "actions": [named(action) for action in plan.actions],
            "concepts": passed(plan),
            "reward": round(plan.reward, 4),
            "reaches_goal": plan.reaches_goal,
        }

    deed = f"{'go for' if asked.action is None else 'choose'} {asked.name}"
    figures = {
        "text": contrast_text.sentence(found, deed, preference, passed),
        "chosen": named(found.own.actions[0]) if found.own.actions else "give up",
        "queried": asked.name,
        "plan": describe(found.own),
        "alternative": describe(found.asked) if found.is_possible else None,
    }
    is_own = found.is_own or not found.is_possible
    shown = found.own if is_own else found.asked
    return Answer(figures | contrast_text.figures(found, preference), shown, is_own)


def _numbers_in(what: Any) -> np.ndarray:
    parts = what.strip("[] ").split(",") if isinstance(what, str) else what
    try:
        return np.array(parts, np.float32).ravel()
    except (TypeError, ValueError):
        return np.zeros(0)


def _written(numbers: np.ndarray) -> str:
    return f"[{', '.join(f'{each:.3g}' for each in numbers)}]"
