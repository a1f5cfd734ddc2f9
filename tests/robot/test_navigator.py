"""The grids and poses that real robots bring, and what `Navigator` remembers between them."""

import math

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from presca_jax import PrescaError
from presca_jax.navigation import Navigator
from presca_jax.navigation.onboard import windowed_planner
from presca_jax.navigation.onboard.mapper import Mapper, Scan
from tests.robot.driving import FLOORS, update
from tests.support import grids


def fresh(grid, *task, **more):
    return update(Navigator(FLOORS), grid, *task, **more)


@pytest.mark.parametrize("origin", [(0, 0), (0, 0, math.nan)])
def test_a_laser_ahead_of_the_base_and_a_short_origin(origin):
    x, y = grids.places(grid := grids.blank())
    grid[(x - 6.2 > abs(y - 6)) & (np.hypot(x - 6.2, y - 6) < 4)] = 0
    there = fresh(grid, origin=origin).waypoint
    assert grid[int(there[1] / 0.05), int(there[0] / 0.05)] == 0 and there[0] > 6.3


def test_slivers_between_beams_are_no_subgoals():
    mapper, angles = Mapper(range_m=10), np.radians(np.arange(360))
    mapper.add(Scan(0, np.zeros(3), np.zeros(2), angles, np.full(360, np.inf)))
    found = fresh(mapper.grid.values, (0, 0, 0), (20, 0), origin=mapper.grid.origin)
    assert len(found.subgoals) == 1 and math.dist(found.waypoint, (10, 0)) < 1


def test_a_young_wall_of_a_graded_map_is_a_wall():
    grid = grids.fill(grids.corridor(free=35, wall=90), (8, 8.05), (5, 7), 58)
    assert fresh(grid, (6, 6, 0), (10, 6)).waypoint[0] < 3.5


def test_a_door_in_a_costmap_is_open():
    grid = grids.fill(grids.fill(grids.room(), (8, 8.1), (2, 10), 100), (8, 8.1), (5.4, 6.6), 0)
    gap_m = ndimage.distance_transform_edt(grid != 100) * grids.RESOLUTION
    costs = np.select([gap_m <= 0.22, gap_m <= 0.7], [99, 98 * np.exp(0.22 - gap_m)], 0)
    assert (
        math.dist(
            fresh(np.where(grid == 0, costs, grid).astype(int), goal=(12, 6)).waypoint, (12, 6)
        )
        < 0.1
    )


def test_a_goal_beside_a_wall_is_reached_but_not_through_it():
    grid, goal = grids.fill(grids.room(), (8, 8.05), (2, 8), 100), (7.85, 4)
    near = fresh(grid, (6, 6, 0), goal).waypoint
    assert math.dist(near, goal) < 0.2 and fresh(grid, (*near, 0), goal).status == "arrived"
    behind = fresh(grid, (8.3, 4, 0), goal)
    assert behind.status == "moving" and max(y for _, y in behind.route) > 8


def test_a_speck_under_the_goal_is_approached_and_a_wall_is_not():
    grid, goal = grids.fill(grids.room(), (9, 9.1), (4, 4.1), 100), (9.05, 4.05)
    near = fresh(grid, (6, 6, 0), goal).waypoint
    assert 0.15 < math.dist(near, goal) < 0.5 and fresh(grid, (*near, 0), goal).status == "arrived"
    assert fresh(grids.fill(grid, (9, 9.1), (2, 8), 100), (6, 6, 0), goal).status == "no_way"


@pytest.mark.parametrize(
    ("grid", "pose", "goal", "status", "reason"),
    [
        (None, (6, 6, 0), (9, 6), "waiting", "No map has come"),
        (np.zeros((0, 0)), (6, 6, 0), (9, 6), "waiting", "is empty"),
        (grids.blank(), (6, 6, 0), (9, 6), "waiting", "no free space"),
        (np.full((9, 9), 254), (0, 0, 0), (9, 6), "waiting", "must hold"),
        (grids.room(), None, (9, 6), "waiting", "No pose"),
        (grids.room(), (math.nan, 6, 0), (9, 6), "waiting", "finite"),
        (grids.room(), (1.95, 6, 0), (9, 6), "waiting", "lies in a wall"),
        (grids.room(), (60, 6, 0), (9, 6), "waiting", "not in observed free space"),
        (grids.room(), (6, 6, 0), (15, 6), "no_way", "leave no way"),
        (grids.corridor(), (6, 6, math.nan), (9e4, 6), "moving", "an opening"),
    ],
)
def test_bad_input_gives_a_status_and_a_reason(grid, pose, goal, status, reason):
    found = fresh(grid, pose, goal)
    assert found.status == status and reason in found.reason
    assert (found.waypoint is None) == (status != "moving")


@settings(max_examples=25)
@given(st.integers(0, 2**31), st.sampled_from([0.03, 0.05, 0.1, 0.17]), st.floats(-3, 3))
def test_no_route_touches_a_wall_and_no_waypoint_is_unknown(seed, resolution, yaw):
    random = np.random.default_rng(seed)
    noise = ndimage.gaussian_filter(random.normal(size=(2, 120, 120)), (0, 5, 5))
    grid = np.select([noise[0] > 0.07, noise[1] > 0.05], [100, -1], 0)
    turn = np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])
    here, goal = random.uniform(0, 120 * resolution, (2, 2)) @ turn.T + (3, -2)
    found = fresh(grid, (*here, 0), tuple(goal), resolution=resolution, origin=(3, -2, yaw))
    if found.status == "moving":
        cols, rows = np.int32(
            np.subtract([*found.route, found.waypoint], (3, -2)) @ turn / resolution
        ).T
        values = np.pad(grid, 20, constant_values=-1)[rows + 20, cols + 20]
        assert values.max() < 100 and values[-1] == 0 and math.dist(here, found.waypoint) >= 0.35


def ids_by_end(decision):
    return [each.id for each in sorted(decision.subgoals, key=lambda each: each.x)]


def test_subgoals_keep_their_ids_as_the_map_grows_and_jumps():
    robot, grid = Navigator(FLOORS), grids.corridor()
    first = ids_by_end(update(robot, grid))
    grids.fill(grids.fill(grid, (11, 12), (4.9, 7.1), 100), (11, 12), (5, 7), 0)
    grown = update(robot, np.pad(grid, 40, constant_values=-1), (6.5, 6, 0), origin=(-2, -2))
    jumped = update(robot, grid, (9.5, 8, 0), origin=(3, 2))
    assert len(set(first)) == 2 and first == ids_by_end(grown) == ids_by_end(jumped)


def test_it_keeps_to_a_choice_that_is_nearly_the_best():
    def chosen_ends(switch_m):
        robot = Navigator(FLOORS, switch_m=switch_m)
        decisions = [update(robot, grids.corridor(), (x, 6, 0), (7, 30)) for x in (4.5, 9.5)]
        return [each.waypoint[0] > 7 for each in decisions]

    assert chosen_ends(0.0) == [False, True] and chosen_ends(20.0) == [False, False]


@pytest.mark.parametrize("is_stuck", [False, True])
def test_it_gives_up_on_what_it_cannot_see_past_or_reach(is_stuck):
    robot, pose, ends = Navigator(FLOORS, update_s=3.0, unmapped_m=0), (6, 6, 0), set()
    for _ in range(60):
        if (found := update(robot, grids.corridor(), pose)).status != "moving":
            break
        pose = pose if is_stuck else (*found.waypoint, 0)
        ends.add(found.waypoint[0] > 7)
    assert found.status == "no_way" and "given up" in found.reason and ends == {False, True}
    assert update(robot, grids.corridor(), (8, 6, 0)).status == ("moving" if is_stuck else "no_way")


def test_an_answer_names_beliefs_and_a_correction_lasts_until_it_has_looked():
    robot, grid = Navigator(FLOORS), grids.corridor()
    first = update(robot, grid, (9, 6, 0))
    other = first.subgoals[1 - first.chosen]
    answer = robot.why_not(other)
    assert f"(Subgoal {1 - first.chosen}). I expect" in answer.text
    assert answer.changes and answer.route[-1, 0] < 3.5 < first.waypoint[0]
    robot.correct(other)
    for x in (9, 7, 5):
        found = update(robot, grid, (x, 6, 0))
        told = found.subgoals[found.chosen]
        assert told.id == other.id and told.p_success > other.p_success
    assert update(robot, grids.fill(grid, (2.9, 3), (4.9, 7.1), 100), (5, 6, 0)).waypoint[0] > 10
    with pytest.raises(PrescaError, match="has gone"):
        robot.correct(other)


def test_a_map_that_outgrows_the_window_is_served_while_the_next_compiles(monkeypatch):
    started = []
    robot, long = Navigator(FLOORS), grids.fill(grids.blank(70), (3, 68), (5, 7), 0)
    update(robot, grids.corridor())
    monkeypatch.setattr(
        windowed_planner.WindowedPlanner, "prepare", lambda _, side: started.append(side)
    )
    with jax.no_tracing():
        found = update(robot, long, (6, 6, 0), (69, 6))
    robot._planner._compiling.join()
    assert found.status == "moving" and found.waypoint[0] > 40 and started == [768]


def costmap_of(grid, inscribed_m):
    gap_m = ndimage.distance_transform_edt(grid != 100) * grids.RESOLUTION
    costs = np.select(
        [gap_m <= inscribed_m, gap_m <= 0.7], [99, 98 * np.exp(inscribed_m - gap_m)], 0
    )
    return np.where((grid == 0) | ((grid < 0) & (costs == 99)), costs, grid).astype(int)


def test_a_costmap_with_a_keep_out_patch_and_inflation_behind_its_walls():
    narrow = grids.fill(
        grids.fill(grids.corridor(), (3, 11), (5, 5.5), 100), (3, 11), (6.5, 7), 100
    )
    patched = grids.fill(
        grids.fill(costmap_of(narrow, 0.2), (3, 9), (8, 11.5), 0), (4, 8), (8.5, 11), 100
    )
    assert fresh(patched).status == "moving"
    assert 5.2 < fresh(costmap_of(grids.corridor(), 0.3), goal=(6, 9)).waypoint[1] < 6.8


@pytest.mark.parametrize(
    "wrong", [{"origin": None}, {"resolution": None}, {"pose": np.eye(4)}, {"pose": [None] * 3}]
)
def test_input_of_the_wrong_type_is_waited_out(wrong):
    assert fresh(grids.corridor(), **wrong).status == "waiting"


def test_probabilities_are_not_taken_for_percentages():
    assert "from 0 to 100" in fresh(grids.corridor().clip(0) / 100).reason


def test_a_wait_tries_no_patience_and_a_stop_forgets_what_was_given_up():
    robot, grid = Navigator(FLOORS), grids.corridor()
    first = update(robot, grid, time_s=0)
    update(robot, grid, None, time_s=29)
    assert update(robot, grid, time_s=30).waypoint == first.waypoint
    robot.give_up()
    assert update(robot, grid, time_s=31).waypoint[0] < 6 < first.waypoint[0]
    update(robot, grid, goal=None, time_s=32)
    assert update(robot, grid, time_s=33).waypoint == first.waypoint


def test_a_correction_holds_right_beside_its_opening():
    robot, grid = Navigator(FLOORS), grids.corridor()
    robot.correct(min(update(robot, grid, (3.8, 6, 0)).subgoals))
    assert update(robot, grid, (3.8, 6, 0)).waypoint[0] < 3.6
