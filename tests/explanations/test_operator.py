"""Answers for an operator: places, the way that is asked about, and reasons that are checked."""

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest

from presca_jax.explanations import explain_minimally, operator, pose_question, reasons
from presca_jax.explanations.places import Viewpoint
from presca_jax.navigation import Distances

OPEN_FLOOR = np.zeros((400, 400), bool)
HERE, GOAL = np.array([200.0, 200.0]), np.array([0.0, 200.0])


def decision(centres, properties, bonus=0.0):
    """On open floor, facing up the page, toward the goal."""
    centres = np.array(centres, float)
    bonuses = np.eye(len(centres))[0] * bonus
    robot, goal = (np.linalg.norm(centres - end, axis=1) for end in (HERE, GOAL))
    pair = np.linalg.norm(centres - centres[:, None], axis=2)
    distances = Distances(robot - bonuses, goal, pair, np.ones(len(centres), bool))
    viewpoint = Viewpoint(HERE, GOAL - HERE, centres, OPEN_FLOOR)
    grounds = reasons.Grounds(viewpoint, bonuses / 10, knows_depth=True)
    return pose_question(np.array(properties, float), distances), grounds


def answer(question, grounds):
    return explain_minimally(
        operator.about_another_way(question, grounds), form="operator", grounds=grounds
    )


@pytest.mark.parametrize(
    ("centre", "name"),
    [
        ((140, 200), "6 m ahead"),
        ((170, 160), "5 m ahead on the left"),
        ((200, 290), "9 m to the right"),
        ((240, 230), "5 m behind on the right"),
        ((203, 200), "1 m behind"),
    ],
)
def test_a_place_is_named_from_where_the_robot_faces(centre, name):
    assert (
        Viewpoint(HERE, GOAL - HERE, np.array([centre]), OPEN_FLOOR).name(0)
        == f"the opening {name}"
    )


def test_a_gap_in_a_wall_is_a_doorway_and_a_corridor_is_not():
    wall, corridor = OPEN_FLOOR.copy(), OPEN_FLOOR.copy()
    wall[148:155, :197] = wall[148:155, 204:] = corridor[:, :197] = corridor[:, 204:] = True
    kinds = [
        Viewpoint(HERE, GOAL - HERE, np.array([(147, 200)]), b).is_doorway(0)
        for b in (wall, corridor)
    ]
    assert kinds == [True, False]


def test_it_skips_the_same_way_twice_and_says_so_when_there_is_no_other():
    beliefs = [(0.9, 0, 30), (0.9, 5, 30), (0.9, 0, 30)]
    found = answer(*decision([(150, 200), (150, 215), (200, 300)], beliefs))
    assert found.question.queried == 2 and "same way" not in found.text
    assert [reason.kind for reason in found.account.reasons] == ["distance"]
    assert "it is 12.4 m longer even if" in found.text
    twice = answer(*decision([(150, 200), (150, 204)], [beliefs[0]] * 2)).text
    assert "only 0.4 m apart" in twice and "no other lies 5 m" in twice and "all but tied" in twice


def test_looks_and_commitment_are_cited_where_they_decide():
    nook = answer(*decision([(200, 300), (150, 200)], [(0.95, 0, 30), (0.01, 0, 20)]))
    assert "it looks like a nook" in nook.text and nook.question.chosen == 0
    kept = answer(*decision([(150, 238), (150, 170)], [(1, 0, 30)] * 2, bonus=10))
    assert [reason.text for reason in kept.account.reasons] == ["I am already heading for mine"]


@hypothesis.given(st.integers(2, 5), st.integers(0, 10**6))
def test_each_cited_reason_is_needed_and_together_they_decide(count, seed):
    random = np.random.default_rng(seed)
    properties = random.uniform(0.01, (1, 100, 150), (count, 3))
    question, grounds = decision(random.uniform(60, 340, (count, 2)), properties, 10 * (seed % 2))
    kinds = {reason.kind for reason in reasons.reasons_for(question, grounds)}
    assert bool(kinds) == (reasons.lead_m(question) > reasons.GONE_M)
    assert reasons.lead_m(reasons.without(question, grounds, kinds)) <= reasons.GONE_M
    for kept in kinds:
        assert reasons.lead_m(reasons.without(question, grounds, kinds - {kept})) > reasons.GONE_M
