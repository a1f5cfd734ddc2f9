import numpy as np
import pytest

from presca_jax.explanations import Change, explain_minimally, grammar, pose_question
from presca_jax.navigation import Distances


def corridor(why_not=None, **limits):
    """Subgoal 1 lies 2 m along the way to Subgoal 0, which is 5 m from the robot."""
    pair = np.array([[0.0, 30], [30, 0]])
    distances = Distances(np.array([50.0, 20]), np.array([40.0, 100]), pair, np.ones(2, bool))
    return pose_question(np.array([[0.9, 10, 30], [0.1, 0, 20]]), distances, why_not, **limits)


def test_the_appendix_example():
    assert grammar.counterfactual_sentence(0, 2, [Change(0, "p_success", 0.7, 0.2)]) == (
        "I would have preferred Subgoal 2 over Subgoal 0 if I instead believed Subgoal 0 were "
        "significantly less likely to lead to the goal (20%, down from 70%)."
    )


@pytest.mark.parametrize(
    ("name", "before", "after", "words"),
    [
        ("p_success", 0.7, 0.8, "were slightly more likely"),
        ("p_success", 0.7, 0.81, "were more likely"),
        ("p_success", 0.7, 0.31, "were less likely"),
        ("p_success", 0.7, 0.3, "were significantly less likely"),
        ("success_cost_m", 3.4, 4.4, "were slightly more costly as a route to the goal (4.4 m, up"),
        ("success_cost_m", 3.4, 8.3, "were more costly"),
        ("exploration_cost_m", 8.2, 7.1, "were less costly to explore (7.1 m, down from 8.2 m)"),
        ("exploration_cost_m", 8.2, 3.2, "were significantly less costly"),
    ],
)
def test_qualifiers_at_their_thresholds(name, before, after, words):
    assert words in grammar.counterfactual_sentence(0, 1, [Change(0, name, before, after)])


def test_changes_are_grouped_by_subgoal_in_order_of_importance():
    question = corridor()
    values, importance = question.beliefs.copy(), np.zeros((12, 3))
    values[0, 0], values[1] = 0.7, (0.3, 12.0, 0.5)
    importance[0, 0], importance[1] = 3, (2, 1, 4)
    changes = grammar.list_changes(question, values, importance)
    assert grammar.counterfactual_sentence(0, 1, changes).endswith(
        "believed that Subgoal 1 were less costly to explore (0.5 m, down from 2.0 m), more likely "
        "to lead to the goal (30%, up from 10%), and more costly as a route to the goal (12.0 m, "
        "up from 10.0 m), and that Subgoal 0 were less likely to lead to the goal (70%, down from "
        "90%)."
    )
    three = grammar.counterfactual_sentence(0, 1, [Change(i, "p_success", 0, 1) for i in range(3)])
    assert "0%); that Subgoal 1 were" in three
    assert "0%); and that Subgoal 2 were" in three


def test_the_relational_form_speaks_of_both_plans():
    # Q0 = 5 + .9·5 + .1 (3 + 3 + .1·10 + .9·2) = 10.38; Q1 = 2 + 1 + .9 (2 + 3 + 4.5 + .3) = 11.82
    assert explain_minimally(corridor(), form="relational").text.startswith(
        "By way of Subgoal 0, I expect to travel 10.4 m. That way also passes Subgoal 1, which I "
        "would come back to, so a dead end costs 9.0 m. By way of Subgoal 1, I expect 11.8 m. It "
        "lies on the way to Subgoal 0, which I would try next, so a dead end costs only 2.0 m. I "
        "would have preferred Subgoal 1 over Subgoal 0"
    )
