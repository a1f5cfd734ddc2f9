import chex
import numpy as np
import pytest

from presca_jax import explanations, navigation
from presca_jax.explanations.correction_outcome import correction_outcome
from presca_jax.navigation.episodes import corrections
from presca_jax.navigation.planning.correction import override_p_success, weigh_in
from presca_jax.navigation.situation import correction_toward, decisions, inspect


@pytest.fixture(scope="module")
def corrected():
    """At its first step in this maze, the robot is sent into a side corridor."""
    grid, robot = navigation.read_map("maze:1"), navigation.load_checkpoint("maze")
    world = grid.world(*grid.task)
    now = inspect(next(decisions(world, robot)), world)
    correction = correction_toward(now, int(now.chosen == 0))
    return world, robot, robot._replace(robot=corrections.with_correction(robot.robot, correction))


def test_it_keeps_to_the_opening_until_it_has_seen_it_closed_and_then_arrives(corrected):
    world, _, told = corrected
    states, (correction,) = list(decisions(world, told)), corrections.corrections_of(told.robot)
    found = correction_outcome(correction, world, states)
    assert found.kind == "closed" and found.step > 3 and "dead end" in found.text
    assert np.abs(states[-1].position - world.goal).max() < 6


def test_its_next_answer_shows_the_correction(corrected):
    world, robot, told = corrected
    before, after = (explanations.situation_at(world, each, 3) for each in (robot, told))
    assert after.properties[after.chosen, 0] > 0.98 and not before.is_corrected
    assert explanations.explain(after, told.estimator).text.endswith(explanations.grammar.AS_TOLD)


def test_it_is_saved_and_changes_no_other_trip(corrected, tmp_path):
    world, robot, told = corrected
    navigation.save_checkpoint(tmp_path, told)
    loaded = navigation.load_checkpoint(tmp_path)
    grid = navigation.read_map("maze:3")

    def cost(world, each):
        return float(navigation.run_episode(world, each.estimator, robot=each.robot).cost)

    assert cost(world, loaded) == cost(world, told) > cost(world, robot)
    assert cost(grid.world(*grid.task), loaded) == cost(grid.world(*grid.task), robot)


class CorrectedBeliefsTest(chex.TestCase):
    own, is_behind = np.array([0.5, 0.01, 0.5]), np.array([True, True, False])

    @chex.variants(with_jit=True, without_jit=True)
    def test_before_the_opening_the_likeliest_behind_it_is_all_but_sure(self):
        told = self.variant(override_p_success)(self.own, self.is_behind)
        np.testing.assert_allclose(told, [0.995, 0.0199, 0.005], rtol=1e-5)

    @chex.variants(with_jit=True, without_jit=True)
    def test_past_the_opening_a_plain_dead_end_is_still_unlikely(self):
        told = self.variant(weigh_in)(self.own, self.is_behind)
        np.testing.assert_allclose(told, [5 / 6, 5 / 104, 1 / 6], rtol=1e-5)
