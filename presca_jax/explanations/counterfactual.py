"""Which beliefs to descend through, and what to do when they are not enough."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from presca_jax.explanations import descent, search
from presca_jax.explanations.descent import Descent
from presca_jax.explanations.question import Question, as_stated, flips
from presca_jax.navigation.estimator import Estimator
from presca_jax.navigation.network import Inputs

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


def gradient_flip(
    estimator: Estimator, inputs: Inputs, question: Question, count: int
) -> Counterfactual:
    """Descends through the `count` most important beliefs, and chooses again on a stall.

    The second choice weighs in what matters at the stall. The third takes the beliefs that direct
    search needs, which may be more than `count`.
    """
    start, importance = _begin(estimator, inputs, question)

    def attempt(mask: np.ndarray) -> tuple[Descent, np.ndarray | None]:
        end, _ = descent.descend(estimator, inputs, question, start, mask, mask, _MARGIN_M, _QUICK)
        stated = as_stated(question, np.where(mask, end.beliefs, question.beliefs))
        stated = search.drop_unhelpful(question, stated)
        return end, search.scale_back(question, stated) if flips(question, stated) else None

    first = _most_important(question, importance, count)
    stall, values = attempt(first)
    if values is not None:
        return Counterfactual(values, importance, "descent")

    outputs = jnp.where(first, stall.outputs, start.outputs)
    later = descent.importance(estimator, inputs, question, stall._replace(outputs=outputs))
    second = _most_important(question, _shares(importance) + _shares(np.asarray(later)), count)
    if (second != first).any() and (values := attempt(second)[1]) is not None:
        return Counterfactual(values, importance, "descent, chosen again")

    searched = search.minimal_flip(question)
    if searched is not None and (values := attempt(searched != question.beliefs)[1]) is not None:
        return Counterfactual(values, importance, "descent, chosen by search")
    return Counterfactual(searched, importance, "search")


def unchecked_flip(
    estimator: Estimator, inputs: Inputs, question: Question, count: int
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


def descents_in_earnest(
    estimator: Estimator, inputs: Inputs, question: Question, count: int, margin_m: float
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


def _begin(estimator: Estimator, inputs: Inputs, question: Question) -> tuple[Descent, np.ndarray]:
    start = descent.weigh(estimator, inputs, question, estimator.params, _all(question))
    return start, jax.device_get(descent.importance(estimator, inputs, question, start))


def _all(question: Question) -> np.ndarray:
    return np.repeat(question.distances.valid[:, None], 3, axis=1)


def _shares(importance: np.ndarray) -> np.ndarray:
    return importance / max(importance.sum(), 1e-30)


def _most_important(question: Question, importance: np.ndarray, count: int) -> np.ndarray:
    order = np.argsort(np.where(_all(question), -importance, np.inf), axis=None, kind="stable")
    return (np.argsort(order) < count).reshape(importance.shape) & _all(question)
