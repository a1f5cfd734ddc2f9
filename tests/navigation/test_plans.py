"""A plan or experience: how it is registered and judged, and what the robot makes of it."""

import cv2
import hypothesis
import hypothesis.strategies as st
import jax
import msgspec
import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.explanations import attribution, explain, intervene, reasons, situation_at
from presca_jax.explanations.answer import inputs_of
from presca_jax.navigation import load_checkpoint, read_map, run_episode
from presca_jax.navigation.episodes import selection
from presca_jax.navigation.episodes.outcome import outcome_of
from presca_jax.navigation.episodes.trips import trip_with_a_choice
from presca_jax.navigation.maps.affine import moved, shift
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.office import generate_office
from presca_jax.navigation.maps.world import UNMAPPED, WALL
from presca_jax.navigation.priors.briefing import Briefing
from presca_jax.navigation.priors.knowledge import Knowledge
from presca_jax.navigation.priors.known_map import TRIPS_KEPT, KnownMap, Sighting, grown
from tests.support.two_ways import GOAL, START, two_ways

FLOORS = load_checkpoint("floors")
ROBOT = msgspec.structs.replace(FLOORS.robot, laser_range_m=6.0)


def as_map(walls):
    return GridMap("walls", np.uint8(WALL) * walls)


def office(seed):
    return generate_office(np.random.default_rng(seed)) >= WALL


def sighting(walls, box=np.s_[40:260, 40:260]):
    seen = np.zeros_like(walls)
    seen[box] = True
    return Sighting(
        seen & walls & grown(~walls, 1), seen & ~walls, as_map(walls).simulated_to_metres
    )


def judged(plan, seen):
    return Knowledge.of([KnownMap.of_plan(as_map(plan))]).after(seen)


def trip(walls, briefing=None, planner="learned"):
    world = as_map(walls).world(START, GOAL)._replace(briefing=briefing)
    return run_episode(world, FLOORS.estimator, planner=planner, robot=ROBOT), world


def given(plan):
    return Briefing.on(as_map(plan), as_map(plan))


@hypothesis.settings(max_examples=20)
@hypothesis.given(
    st.integers(0, 5),
    st.floats(-4, 4),
    st.floats(0.96, 1.04),
    st.floats(-15, 15),
    st.floats(-15, 15),
)
def test_a_plan_that_lies_off_is_registered_to_within_two_cells(seed, degrees, scale, right, down):
    walls, motion = office(seed), cv2.getRotationMatrix2D((150, 150), degrees, scale)
    motion[:, 2] += right, down
    plan = cv2.warpAffine(np.float32(walls), motion, walls.shape[::-1], borderValue=1) > 0.4
    seen = sighting(walls)
    ((known, fit),) = judged(plan, seen).trusted()
    places = np.argwhere(seen.wall)
    found = moved(fit.to_known(known, seen.to_metres), places)
    assert fit.trust == 1
    assert np.abs(found - moved(motion, places[:, ::-1])[:, ::-1]).mean() < 2


@pytest.mark.parametrize(
    ("plan", "words"),
    [
        (office(1).T, "does not fit"),
        (office(0)[::2, ::2], "does not fit"),
        (np.roll(office(0), (77, 63), (0, 1)), "does not fit"),
        (np.zeros((300, 300), bool), "no wall"),
        (np.ones((300, 300), bool), "no wall"),
    ],
    ids=["another building", "another resolution", "ten metres off", "white", "black"],
)
def test_a_wrong_plan_is_ignored_and_named(plan, words):
    knowledge = judged(plan, sighting(office(0)))
    assert not knowledge.trusted() and words in knowledge.notes()[0]


def test_a_map_that_nothing_bears_out_is_believed_only_nearby():
    walls, here = office(0), np.s_[20:120, 20:200]
    partial = as_map(walls).cells
    partial[:150] = UNMAPPED
    plan = Knowledge.of([KnownMap.of_plan(GridMap("the far half", partial))])
    seen = sighting(walls, here)
    elsewhere = seen._replace(to_metres=shift((100, 0)) @ seen.to_metres)
    assert plan.after(seen).trusted() and not plan.after(elsewhere).trusted()
    assert len(Knowledge().with_trip(seen)[0].with_trip(elsewhere)[0].maps) == 2


@pytest.mark.slow
def test_a_long_way_round_is_not_called_a_dead_end():
    walls = np.pad(two_ways(is_shut=False), ((0, 0), (0, 190)), constant_values=True)
    walls[100:103, 130:150] = True
    walls[80:100, 150:370] = walls[103:123, 150:370] = walls[80:123, 350:370] = False
    world = as_map(walls).world(START, GOAL)._replace(briefing=given(walls))
    situation = situation_at(world, FLOORS._replace(robot=ROBOT), 0)
    east = int(np.argmax(situation.views.subgoal[: situation.subgoal_count, 1]))
    advice, slots = situation.advice, situation.slots
    assert advice.again((), slots)[2].barriers[east] > 1.5
    assert advice.again((), slots, round_walls=True)[2].barriers[east] < 0.5


@pytest.mark.slow
def test_floors_doubts_itself_beside_open_ground_and_ranks_as_weighted():
    yard = np.pad(np.zeros((300, 300), bool), 4, constant_values=True)
    yard[170:173, 100:200] = True
    situation = situation_at(as_map(yard).world((140, 150), (290, 150)), FLOORS, 30)
    p, success, _ = situation.properties[: situation.subgoal_count].T
    onward = situation.distances.goal[: situation.subgoal_count]
    assert situation.trust < 0.05 and p.min() > 0.95
    np.testing.assert_allclose(success, onward, rtol=0.1)
    assert situation_at(as_map(two_ways()).world(START, GOAL), FLOORS, 0).trust > 0.5


@pytest.mark.slow
def test_an_attribution_is_shown_only_if_deleting_its_pixels_matters():
    maze, robot = read_map("maze:3"), load_checkpoint("maze")
    situation = situation_at(maze.world(*maze.task), robot, 20)
    inputs = inputs_of(robot.estimator.config, situation.world, situation.views)
    view = jax.tree.map(lambda leaf: np.asarray(leaf)[1], inputs)
    found = attribution.attribute(robot.estimator, view)
    shuffled = np.random.default_rng(0).permuted(found.pixels)
    given = robot.estimator, view, attribution.baseline_image(view.image, "grey"), np.eye(3)[0]
    assert found.shown is not None and not attribution.passes_deletion(*given, shuffled)


def test_trust_falls_only_where_the_plan_is_wrong():
    walls = office(0)
    plan = walls.copy()
    plan[60:120:12, 60:120] = True
    fit = judged(plan, sighting(walls, np.s_[:, :])).fits[0]
    assert fit.trust == 1 and fit.local[5, 5] < 0.5 and fit.local[14:, 14:].min() == 1


def test_a_plan_spares_the_dead_end_and_is_cited():
    plain, _ = trip(two_ways())
    informed, world = trip(two_ways(), given(np.roll(two_ways(), (3, -4), (0, 1))))
    oracle, _ = trip(two_ways(), planner="oracle")
    assert float(informed.cost) < 1.03 * float(oracle.cost) < 0.8 * float(plain.cost)
    assert outcome_of(informed, world)[0]["plan_trust"] == 1

    situation = situation_at(world, FLOORS._replace(robot=ROBOT), 0)
    answer = explain(situation, FLOORS.estimator, form="operator")
    (reason,) = answer.account.reasons
    assert "the plan shows a dead end there" in answer.text and reason.lead_without_m < 0
    unaided = situation_at(world.bare, FLOORS._replace(robot=ROBOT), 0)
    assert unaided.chosen == answer.question.queried
    assert reasons.lead_m(answer.question) == pytest.approx(answer.account.detour_m, abs=0.01)
    with pytest.raises(PrescaError, match="rest on the plan"):
        intervene(situation, FLOORS, answer)


@pytest.mark.parametrize("planner", ["learned", "trusting"])
def test_walls_that_are_only_in_the_plan_never_stop_it(planner):
    sealed = two_ways()
    sealed[150:153] = True
    end, world = trip(two_ways(), given(sealed), planner)
    assert outcome_of(end, world)[0]["outcome"] == "reached"


def test_with_an_ignored_plan_it_drives_as_with_none():
    (ignoring, _), (plain, _) = trip(two_ways(), given(office(0))), trip(two_ways())
    np.testing.assert_array_equal(ignoring.path, plain.path)


def test_it_learns_which_door_tends_to_be_shut():
    briefing, costs = Briefing.on(as_map(two_ways())), []
    for is_shut in (False, True, True, True, True):
        end, world = trip(two_ways(is_shut), briefing)
        briefing = briefing.after_trip(end.revealed.seen, world)
        costs.append(float(end.cost))
    assert costs[-1] < 0.8 * costs[1] and len(briefing.knowledge.maps) == 1
    situation = situation_at(world._replace(briefing=briefing), FLOORS._replace(robot=ROBOT), 0)
    down_there = int(np.argmax(situation.views.subgoal[: situation.subgoal_count, 0]))
    text = explain(situation, FLOORS.estimator, down_there, form="operator").text
    layers = briefing.knowledge.maps[0].layers
    assert len(layers) == 5 and "the way on was shut on " in text


def test_old_trips_are_merged_and_another_building_is_kept_apart():
    walls, knowledge = office(0), Knowledge()
    for number in range(TRIPS_KEPT + 3):
        box = np.s_[20:260, 20:260] if number == 0 else np.s_[20:150, 20:150]
        knowledge, _ = knowledge.with_trip(sighting(walls, box))
    (known,) = knowledge.maps
    assert len(known.layers) == TRIPS_KEPT + 1 and known.known.sum() >= 0.98 * 240**2
    knowledge, _ = knowledge.with_trip(sighting(office(1).T))
    assert [len(each.layers) for each in knowledge.maps] == [TRIPS_KEPT + 1, 1]


@pytest.mark.slow
def test_a_replay_on_a_whole_map_costs_what_the_trip_did():
    grid = as_map(two_ways())
    past = selection.PastTrip(KnownMap.of_plan(grid), grid.to_metres(np.array([START, GOAL])))
    costs = selection.replay(past, FLOORS.estimator, ROBOT)
    assert set(costs) == set(selection.CANDIDATES)
    assert costs["learned"] == pytest.approx(float(trip(two_ways())[0].cost) / 10, rel=0.1)


def test_another_planner_takes_over_only_on_a_clear_saving():
    assert selection.best_of({}) == "learned"
    assert selection.best_of({"learned": 100, "weighted": 95, "optimistic": 99}) == "learned"
    assert selection.best_of({"learned": 100, "weighted": 80, "optimistic": 85}) == "weighted"


def test_a_picked_trip_needs_a_detour_and_follows_the_seed():
    grid = as_map(two_ways())
    picked = trip_with_a_choice(grid, 0)
    assert picked == trip_with_a_choice(grid, 0) != trip_with_a_choice(grid, 1)
    end = run_episode(grid.world(*picked), planner="oracle", robot=ROBOT)
    assert float(end.cost) > 1.2 * np.linalg.norm(np.subtract(*picked))
