"""Questions to the shipped robot, at moments of its own runs."""

import collections
import os

import jax
import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.explanations import (
    attribution,
    explain,
    explain_many,
    intervene,
    intervention,
    situation_at,
    situations_at,
)
from presca_jax.explanations.answer import inputs_of
from presca_jax.explanations.question import PROPERTIES, question_about, replay
from presca_jax.explanations.reference_set import gather_reference_set
from presca_jax.navigation import load_checkpoint
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.world import make_world
from presca_jax.navigation.planning.estimator import raw_properties
from presca_jax.navigation.situation import decisions, inspect
from presca_jax.nn import accelerator
from tests.navigation import twins
from tests.support.gpu import on_a_gpu

QUESTIONS = int(os.environ.get("PRESCA_QUESTIONS", "60"))


@pytest.fixture(scope="module")
def robot():
    return load_checkpoint("maze")


@pytest.fixture(scope="module")
def situations(robot):
    found, index = [], 0
    while 2 * len(found) < QUESTIONS:
        world, index = numbered_maze("test", index), index + 1
        states = [s for s in decisions(world, robot) if np.sum(s.beliefs.subgoals.valid) > 1]
        found += [inspect(state, world) for state in states[::3]]
    return found[: QUESTIONS // 2]


@pytest.mark.slow
def test_every_explanation_flips_the_choice_when_replayed(robot, situations):
    random, found_by = np.random.default_rng(0), collections.Counter()
    for situation in situations:
        others = np.delete(np.arange(situation.subgoal_count), situation.chosen)
        for why_not in (None, int(random.choice(others))):
            for mode in ("minimal", "gradient"):
                result = explain(situation, robot.estimator, why_not, mode=mode).as_dict()
                assert twins.replayed_choice(result | {"changes": []}) == situation.chosen
                assert twins.replayed_choice(result) == result["queried"] != situation.chosen
                assert len(result["changes"]) <= 4 or "so this changes" in result["text"]
            found_by[result["found_by"]] += 1
    assert found_by["descent"] > 0.6 * QUESTIONS
    assert found_by["search"] < 0.1 * QUESTIONS


@pytest.mark.slow
def test_many_explanations_at_once_are_those_of_one_at_a_time(robot, situations):
    some = situations[:14]
    hardest = [replay(q, q.beliefs).argmax() for q in map(question_about, some)]
    # One belief is often too few, so the later stages run too.
    alone = explain_many(some, robot.estimator, hardest, properties=1, lanes=1)
    with on_a_gpu():
        together = explain_many(some, robot.estimator, hardest, properties=1, lanes=8)
    assert len({each.found_by for each in alone}) > 1
    for each, queried in zip(together, hardest, strict=True):
        assert twins.replayed_choice(each.as_dict()) == queried
    # Rounding can move a descent, and so a stated number.
    assert sum(a.text == b.text for a, b in zip(alone, together, strict=True)) >= 11


@pytest.mark.slow
def test_an_interventions_anchors_are_the_same_on_both_paths(robot):
    def gathered(is_accelerated):
        with accelerator.selected(is_accelerated):
            return gather_reference_set(robot, [numbered_maze("test", index) for index in range(5)])

    batched, per_core = gathered(True), gathered(False)
    np.testing.assert_allclose(batched.features, per_core.features, atol=1e-3)
    np.testing.assert_array_equal(batched.choices, per_core.choices)


@pytest.mark.parametrize("lanes", [1, pytest.param(4, marks=pytest.mark.slow)])
def test_many_situations_are_those_of_one_at_a_time(robot, situations, lanes):
    asked = [(each.world, each.step + extra) for each in situations[:4] for extra in (0, 1)]
    worlds, steps = zip(*asked, (asked[0][0], 9999), strict=True)
    *found, over = situations_at(worlds, robot, steps, lanes=lanes)
    assert over is None
    for ours, (world, step) in zip(found, asked, strict=True):
        wanted = situation_at(world, robot, step)
        jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-3), ours, wanted)


def test_many_explanations_refuse_bad_lists(robot, situations):
    assert explain_many([], robot.estimator) == []
    with pytest.raises(PrescaError, match="why_not has 1 entries, for 2 situations"):
        explain_many(situations[:2], robot.estimator, [None])
    with pytest.raises(PrescaError, match="no choice to explain"):
        explain_many([None], robot.estimator)


@pytest.mark.slow
def test_the_abridged_form_keeps_only_what_the_flip_needs(robot, situations):
    dropped = 0
    for situation in situations:
        full, short = (explain(situation, robot.estimator, form=f) for f in ("full", "abridged"))
        assert set(short.changes) <= set(full.changes)
        assert twins.replayed_choice(short.as_dict()) == short.question.queried
        dropped += len(full.changes) - len(short.changes)
    assert dropped > 0


def test_no_answer_lets_a_thirteenth_subgoal_into_the_plan(situations):
    crowded = max(situations, key=lambda s: s.subgoal_count)
    crowded = crowded._replace(properties=np.full((12, 3), 0.5), p_left_out=0.2)
    assert question_about(crowded).lower[:4, 0].tolist() == [0, 0, 0.21, 0.21]


def test_moments_with_nothing_to_ask(robot):
    with pytest.raises(PrescaError, match=r"episode ends at step \d+.* these steps: \d+ to \d+"):
        situation_at(numbered_maze("test", 0), robot, 9999)
    cells = np.zeros((140, 180), np.uint8)
    with pytest.raises(PrescaError, match=r"goal is in sight.*never has a choice"):
        situation_at(make_world(cells, (20, 20), (40, 40)), robot, 0)
    with pytest.raises(PrescaError, match="only one subgoal"):
        situation_at(make_world(cells, (20, 20), (120, 160)), robot, 0)


@pytest.fixture(scope="module")
def view(robot, situations):
    situation = max(situations, key=lambda s: s.properties[s.chosen, 0])
    inputs = jax.device_get(inputs_of(robot.estimator.config, situation.world, situation.views))
    return jax.tree.map(lambda x: x[situation.chosen], inputs)


@pytest.mark.parametrize("baseline", ["grey", "black", "blurred"])
def test_attributions_add_up_to_the_change_in_each_property(robot, view, baseline):
    blank = view._replace(image=attribution.baseline_image(view.image, baseline))
    seen, unseen = (
        raw_properties(jax.jit(type(robot.estimator).one)(robot.estimator, x))
        for x in (view, blank)
    )
    for name, change in zip(
        PROPERTIES, np.asarray(seen - unseen) * np.array([1, 0.1, 0.1]), strict=True
    ):
        found = attribution.attribute(robot.estimator, view, name, baseline)
        assert found.pixels.sum() == pytest.approx(change, rel=0.01)
        assert found.completeness_error == pytest.approx(
            abs(found.pixels.sum() / change - 1), abs=1e-3
        )


def test_a_likely_subgoal_rests_on_the_green_path(robot, view):
    pixels = attribution.attribute(robot.estimator, view).pixels
    green = view.image[..., 1] - view.image[..., 0] > 0.1
    assert pixels[green].sum() > 0.8 * pixels.sum() > 0


def test_the_plain_intervention_flips_its_decision_or_says_that_it_stalled(robot, situations):
    """Unanchored descent can drive every belief to zero, where no gradient is left."""
    stalls = []
    for situation in situations[:6]:
        explanation = explain(situation, robot.estimator)
        try:
            corrected = intervene(situation, robot, explanation, method="plain").estimator
        except PrescaError as error:
            stalls.append(str(error))
            continue
        inputs = inputs_of(corrected.config, situation.world, situation.views)
        question = explanation.question
        for estimator, choice in (
            (robot.estimator, question.chosen),
            (corrected, question.queried),
        ):
            beliefs = intervention.believed(estimator, inputs, question)
            assert replay(question, beliefs).argmin() == choice
    assert len(stalls) <= 2 and all("--method=anchored" in message for message in stalls)
