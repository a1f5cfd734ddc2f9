"""Which beliefs to descend through, and what to do when they are not enough."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from presca_jax.explanations import descent, search
from presca_jax.explanations.batching import each
from presca_jax.explanations.descent import Descent
from presca_jax.explanations.question import WhyNotQuestion, as_stated, flips, pose_question
from presca_jax.navigation.planning.estimator import Estimator, Inputs
from presca_jax.navigation.planning.ordering import Distances
from presca_jax.nn.cores import check_still_wanted

T = TypeVar("T")

# How far past the flip a descent goes, to leave room for rounding.
_MARGIN_M = 0.15
# The paper stops at the first step that flips the choice.
_PAPER_MARGIN_M = 0.01
# The most steps of one descent: where other beliefs can be tried next, and where they cannot.
_QUICK, _PATIENT = 80, 300


class Counterfactual(NamedTuple):
    """Stated beliefs that flip the choice (None if none were found), and how they were found."""

    values: np.ndarray | None
    importance: np.ndarray
    found_by: str


def gradient_flips(
    estimator: Estimator,
    inputs: Sequence[Inputs],
    questions: Sequence[WhyNotQuestion],
    counts: Sequence[int],
    lanes: int = 1,
) -> list[Counterfactual]:
    """Descends through each question's `count` most important beliefs; chooses again on a stall.

    The second choice weighs in what matters at the stall. The third takes the beliefs that direct
    search needs, which may be more than `count`. At each stage, the open questions go together.
    """
    found: dict[int, Counterfactual] = {}
    descend = descent.descend.least if len(questions) == 1 else descent.descend  # a few steps

    def together(step: Callable[..., T], arguments: dict[int, tuple[Any, ...]]) -> dict[int, T]:
        calls = [(inputs[n], questions[n], *rest) for n, rest in arguments.items()]
        return dict(zip(arguments, each(step, estimator, calls, lanes), strict=True))

    def weigh_importance(at: dict[int, Descent]) -> dict[int, np.ndarray]:
        return jax.device_get(together(descent.importance, {n: (at[n],) for n in at}))

    def attempt(masks: dict[int, np.ndarray], found_by: str) -> dict[int, Descent]:
        """Returns the descents that stalled."""
        limits = {n: (start[n], mask, mask, _MARGIN_M, _QUICK) for n, mask in masks.items()}
        stalled = {}
        for n, (end, _) in together(descend, limits).items():
            question = questions[n]
            stated = as_stated(question, np.where(masks[n], end.beliefs, question.beliefs))
            if flips(question, stated := search.drop_unhelpful(question, stated)):
                values = search.scale_back(question, stated)
                found[n] = Counterfactual(values, importance[n], found_by)
            else:
                stalled[n] = end
        return stalled

    start = together(descent.begin, dict.fromkeys(range(len(questions)), ()))
    importance = weigh_importance(start)
    first = {n: _most_important(questions[n], importance[n], counts[n]) for n in start}
    stalled = attempt(first, "descent")

    later = weigh_importance(
        {
            n: stall._replace(outputs=jnp.where(first[n], stall.outputs, start[n].outputs))
            for n, stall in stalled.items()
        }
    )
    second = {
        n: _most_important(questions[n], _shares(importance[n]) + _shares(later[n]), counts[n])
        for n in stalled
    }
    attempt({n: m for n, m in second.items() if (m != first[n]).any()}, "descent, chosen again")

    searched = {n: search.minimal_flip(questions[n]) for n in stalled if n not in found}
    third = {n: new != questions[n].beliefs for n, new in searched.items() if new is not None}
    attempt(third, "descent, chosen by search")
    return [found.get(n) or Counterfactual(searched[n], importance[n], "search") for n in start]


def prepare(estimator: Estimator, inputs: Inputs) -> None:
    """Compiles what one question needs, with one that it takes no step for."""
    two = Distances(*np.ones((2, 2)), np.ones((2, 2)), np.ones(2, bool))  # type: ignore[call-arg]
    question = pose_question(np.ones((2, 3)), two)
    start, mask = descent.begin(estimator, inputs, question), _all(question)
    check_still_wanted()
    descent.importance(estimator, inputs, question, start)
    check_still_wanted()
    descent.descend.least(estimator, inputs, question, start, mask, mask, _MARGIN_M, 0)


def unchecked_flip(
    estimator: Estimator, inputs: Inputs, question: WhyNotQuestion, count: int
) -> tuple[np.ndarray, bool]:
    """The paper's procedure: its stated beliefs, and whether the network's own choice flipped.

    Beliefs that the sentence omits move too, so the stated ones alone may not flip the choice.
    """
    start, importance = _begin(estimator, inputs, question)
    mask = _most_important(question, importance, count)
    end, _ = descent.descend(
        estimator, inputs, question, start, mask, _all(question), _PAPER_MARGIN_M, _PATIENT
    )
    return as_stated(question, np.where(mask, end.beliefs, question.beliefs)), bool(end.gap < 0)


def unrestricted_descents(
    estimator: Estimator, inputs: Inputs, question: WhyNotQuestion, count: int, margin_m: float
) -> Iterator[Estimator]:
    """Networks ever nearer to preferring the queried subgoal, with every belief free to move."""
    at, importance = _begin(estimator, inputs, question)
    for allowed in (count, count, *[question.beliefs.size] * 10):
        mask = _most_important(question, importance, allowed)
        at, _ = descent.descend(
            estimator, inputs, question, at, mask, _all(question), margin_m, _PATIENT
        )
        yield estimator.with_params(at.params)
        importance = np.asarray(descent.importance(estimator, inputs, question, at))


def _begin(
    estimator: Estimator, inputs: Inputs, question: WhyNotQuestion
) -> tuple[Descent, np.ndarray]:
    start = descent.begin(estimator, inputs, question)
    return start, jax.device_get(descent.importance(estimator, inputs, question, start))


def _all(question: WhyNotQuestion) -> np.ndarray:
    return np.repeat(question.distances.valid[:, None], 3, axis=1)


def _shares(importance: np.ndarray) -> np.ndarray:
    return importance / max(importance.sum(), 1e-30)


def _most_important(question: WhyNotQuestion, importance: np.ndarray, count: int) -> np.ndarray:
    order = np.argsort(np.where(_all(question), -importance, np.inf), axis=None, kind="stable")
    return (np.argsort(order) < count).reshape(importance.shape) & _all(question)
