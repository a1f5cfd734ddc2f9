"""The minimal mode, on beliefs that come from no network."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from presca_jax import PrescaError
from presca_jax.explanations import explain_minimally, pose_question
from presca_jax.explanations.question import PROPERTIES, UNIT, as_stated, size_of
from presca_jax.navigation import Distances
from tests.navigation import twins

seeds = st.integers(0, 2**32 - 1)


def scattered(seed, count, **limits):
    random = np.random.default_rng(seed)
    robot, goal, *places = random.uniform(0, 200, (count + 2, 2))
    robot, goal, *pair = np.linalg.norm(np.array([robot, goal, *places])[:, None] - places, axis=-1)
    distances = Distances(robot, goal, np.array(pair), np.ones(count, bool))
    properties = random.uniform(0, [1, 100, 100], (count, 3))
    chosen = pose_question(properties, distances).chosen
    why_not = int(random.choice(np.delete(np.arange(count), chosen)))
    return pose_question(properties, distances, why_not, **limits)


@settings(max_examples=60)
@given(seeds, st.integers(2, 8))
def test_every_stated_change_is_needed_and_together_they_flip(seed, count):
    result = explain_minimally(scattered(seed, count)).as_dict()
    changes = result["changes"]
    assert twins.replayed_choice(result | {"changes": []}) == result["chosen"]
    assert twins.replayed_choice(result) == result["queried"]
    for change in changes:
        fewer = [other for other in changes if other is not change]
        assert twins.replayed_choice(result | {"changes": fewer}) != result["queried"]
        printed = (
            f"{change['after']:.0%}"
            if change["property"] == "p_success"
            else f"{change['after']} m"
        )
        assert f"({printed}, " in result["text"]


@settings(max_examples=15)
@given(seeds)
def test_no_single_printed_value_does_better(seed):
    question = scattered(seed, 3, max_cost_m=40)
    explanation = explain_minimally(question)
    result, best = explanation.as_dict(), np.inf
    for subgoal, column in np.ndindex(3, 3):
        for value in np.arange(101) / 100 if column == 0 else np.arange(401) / 10:
            change = {"subgoal": subgoal, "property": PROPERTIES[column], "after": value}
            allowed = value >= question.lower[subgoal, column]
            if (
                allowed
                and twins.replayed_choice(result | {"changes": [change]}) == question.queried
            ):
                best = min(best, abs(value - question.beliefs[subgoal, column]) / UNIT[column])
    assert (len(explanation.changes) == 1) == np.isfinite(best)
    assert size_of(question, explanation.after) <= best + 0.11


@given(seeds)
def test_stated_values_are_round_and_within_bounds(seed):
    question = scattered(seed, 5, least_p=0.3)
    values = as_stated(
        question, question.beliefs + np.random.default_rng(seed).normal(size=(12, 3)) * 9 * UNIT
    )
    assert ((question.lower <= values) & (values <= question.upper)).all()
    changed = values != question.beliefs
    assert changed[:5].any()
    assert not changed[5:].any()
    np.testing.assert_allclose((values / UNIT * 10)[changed], np.round(values / UNIT * 10)[changed])


def far_behind(**limits):
    """Three sure and near subgoals, and one that is 50 m away."""
    robot = np.array([10.0, 10, 10, 500])
    distances = Distances(robot, robot, robot[:, None] + robot, np.ones(4, bool))
    return pose_question(np.array([[1.0, 0, 0]] * 4), distances, 3, **limits)


def test_it_says_so_when_it_needs_more_changes_than_allowed():
    explanation = explain_minimally(far_behind(), properties=1)
    assert f"only one belief, so this changes {len(explanation.changes)}." in explanation.text
    assert twins.replayed_choice(explanation.as_dict()) == 3


def test_it_says_why_when_nothing_flips():
    properties, robot = np.array([[1.0, 0, 0]] * 2), np.array([10.0, 500])
    on_the_way = Distances(robot, robot, np.array([[0, 490.0], [490, 0]]), np.ones(2, bool))
    explanation = explain_minimally(pose_question(properties, on_the_way, max_cost_m=0))
    assert explanation.changes == ()
    assert "would take 100.0 m" in explanation.text
    assert "beginning with Subgoal 0 would take 2.0 m" in explanation.text


@pytest.mark.parametrize(
    ("why_not", "message"),
    [
        (0, "Subgoal 0 is the one that the robot chose. Ask about: 1."),
        (7, "no Subgoal 7.*about: 1"),
    ],
)
def test_bad_subgoals_list_the_real_ones(why_not, message):
    distances = Distances(np.array([1.0, 9]), np.ones(2), np.full((2, 2), 10.0), np.ones(2, bool))
    with pytest.raises(PrescaError, match=message):
        pose_question(np.array([[0.9, 0, 0]] * 2), distances, why_not)
