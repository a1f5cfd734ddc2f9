"""A robot keeps off zones and visits them, with a local planner that knows of none."""

import math

import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.navigation import Navigator
from presca_jax.navigation.onboard import windowed_planner
from presca_jax.navigation.onboard.mapper import Grid
from presca_jax.robot.controller import Controller, Orders
from presca_jax.runs.navigation.on_board import OnBoardConfig
from tests.robot.driving import FLOORS, driven, save_zone, update, zone
from tests.support import grids
from tests.support.blind_planner import Raster, Scene, sampled, shortest_way

ACROSS = (7, 9), (0, 12)


@pytest.fixture
def among(tmp_path):
    def navigator(prefer=None, **zones):
        files = {name: each.save(tmp_path / f"{name}.yaml") for name, each in zones.items()}
        return Navigator(FLOORS, prefer=prefer, zones=files)

    return navigator


def two_doors():
    """In a wall at x = 8: one at y = 4, and one at y = 8."""
    grid = grids.fill(grids.room(), (8, 8.1), (2, 10), 100)
    return grids.fill(grids.fill(grid, (8, 8.1), (3.4, 4.6), 0), (8, 8.1), (7.4, 8.6), 0)


def metres_on(area, path):
    points = sampled(path.T)
    return np.linalg.norm(np.diff(points, axis=0), axis=1) @ area.at(points[1:])


@pytest.mark.parametrize(
    "seed", [*range(4), *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 40))]
)
def test_among_random_zones_it_enters_none_and_arrives_if_it_can(tmp_path, seed):
    Scene(seed).check(FLOORS, tmp_path)


@pytest.mark.parametrize("prefer", [None, "avoid lawn", "avoid lawn and avoid sand if possible"])
def test_a_zone_across_the_only_way_leaves_none_and_is_named(among, prefer):
    robot = among(prefer, lawn=zone(ACROSS), sand=zone(((3, 4), (8, 9))))
    found = update(robot, grids.room(), (4, 4, 0), (12, 4))
    assert (found.status, found.waypoint) == ("no_way", None)
    assert "keeps off lawn." in found.reason and "sand" not in found.reason


def test_zones_in_a_row_or_side_by_side_are_named(among):
    row = among(lawn=zone(ACROSS), sand=zone(((10, 11), (0, 12))))
    assert "lawn" in update(row, grids.room(), (4, 4, 0), (12, 4)).reason
    doors = among(lawn=zone(((7, 9), (3, 5))), sand=zone(((7, 9), (7, 9))))
    assert "lawn and sand" in update(doors, two_doors(), (4, 4, 0), (12, 4)).reason


@pytest.mark.parametrize("start", [(4, 6), (7.97, 8), (7.93, 8.0)])
def test_a_diagonal_line_of_a_centimetre_holds(among, start):
    line = Raster(np.eye(1200, dtype=bool), 0.01)
    assert update(among(tape=line), grids.room(), (*start, 0), (12, 4)).status == "no_way"


def test_if_possible_it_crosses_as_little_as_can_be_and_says_so(among):
    lawn, sand = zone(((6, 10), (0, 7)), ((7.5, 8.5), (7, 12))), zone(((11, 12), (2, 9)))
    robot = among("avoid lawn if possible and avoid sand if possible", lawn=lawn, sand=sand)
    assert "No way keeps off" in update(robot, grids.room(), (4, 4, 0), (13, 4)).reason
    found, path = driven(robot, grids.room(), (4, 4, 0), (13, 4))
    assert found.status == "arrived" and metres_on(lawn, path) < 1.1 and not metres_on(sand, path)


def test_it_crosses_a_soft_zone_to_keep_off_a_hard_one(among):
    lawn, pond = zone(((6, 10), (6, 10))), zone(((7.9, 8.2), (3, 5)))
    robot = among("avoid lawn if possible", lawn=lawn, pond=pond)
    update(robot, two_doors(), (4, 4, 0), (12, 4))
    assert robot.keep_out()[0].shape == (20, 3)  # nav2 must not be told to keep off the lawn
    found, path = driven(robot, two_doors(), (4, 4, 0), (12, 4))
    assert found.status == "arrived" and metres_on(lawn, path) and not metres_on(pond, path)


@pytest.mark.parametrize("moves", ["octile", "king", "rook"])
@pytest.mark.parametrize("inflation_m", [0, 0.45])
def test_the_shortest_way_to_each_waypoint_shuns_the_forbidden_door(among, moves, inflation_m):
    door, known = zone(((7.5, 8.6), (3.4, 4.6))), Raster(two_doors(), grids.RESOLUTION)
    robot, here = among(door=door), np.array([6.0, 4.0])
    for _ in range(40):
        if (found := update(robot, known.values, (*here, 0), (10, 4))).status != "moving":
            break
        way = shortest_way(known, here, found.waypoint, inflation_m, moves)
        assert not door.at(sampled(way)).any()
        here = way[-1]
    assert found.status == "arrived"


def test_it_sends_no_planner_to_a_gap_that_is_too_narrow_while_a_forbidden_door_is_wide(among):
    grid = grids.fill(two_doors(), (8, 8.1), (7.8, 8.6), 100)
    robot = among(door=zone(((7.5, 8.6), (3.4, 4.6))))
    assert "keeps off door" in update(robot, grid, (6, 4, 0), (10, 4)).reason
    grids.fill(grid, (8, 8.1), (3.4, 4.6), 100)
    assert update(robot, grid, (6, 4, 0), (10, 4)).status == "moving"


@pytest.mark.slow
def test_a_long_lawn_is_gone_round(among):
    grid = grids.fill(
        grids.fill(grids.blank(48), (0, 48), (0, 12), 100), (0.1, 47.9), (0.1, 11.9), 0
    )
    lawn = zone(((0, 45), (5, 7)), size=(48, 12))
    robot, path = among(lawn=lawn), [(2.0, 3.0)]
    while (found := update(robot, grid, (*path[-1], 0), (2, 9))).status == "moving":
        path.append(found.waypoint)
        assert len(path) < 250
    assert found.status == "arrived" and not metres_on(lawn, np.array(path).T)


def test_a_zone_that_runs_on_beyond_the_known_map_is_not_taken_for_endless(among):
    grid = grids.fill(grids.blank(), (2, 8), (3, 9), 0)
    lawn = Raster(np.ones((90, 2), bool), 1.0, (7, -40, 0))
    found = update(among(lawn=lawn), grid, (4, 6, 0), (12, 6))
    assert found.status == "moving" and found.waypoint[0] < 7


def test_a_way_round_that_the_window_cannot_hold_yet_is_waited_for(among, monkeypatch):
    grid = grids.fill(
        grids.fill(grids.blank(70), (0, 70), (0, 12), 100), (0.1, 69.9), (0.1, 11.9), 0
    )
    robot = among("avoid lawn if possible", lawn=zone(((0, 66), (5, 7)), size=(70, 12)))
    update(robot, grids.room(), (4, 4, 0), (12, 4))
    monkeypatch.setattr(windowed_planner.WindowedPlanner, "prepare", lambda *_: None)
    found = update(robot, grid, (2, 3, 0), (2, 9))
    assert found.status == "waiting" or (found.status == "moving" and "No way" not in found.reason)
    assert max((y for _, y in found.route), default=0) < 5


@pytest.mark.parametrize("ending", ["", " if possible"])
@pytest.mark.parametrize("depth_m", [0.02, 0.9])
def test_from_inside_a_zone_it_takes_the_way_off_and_then_goes_round(among, ending, depth_m):
    lawn = zone(((7, 11), (2, 8)))
    found, path = driven(
        among("avoid lawn" + ending, lawn=lawn), grids.room(), (7 + depth_m, 4), (12, 4)
    )
    assert found.status == "arrived" and metres_on(lawn, path) < 1.5 * depth_m + 0.05


def test_from_just_inside_a_zone_across_the_way_it_backs_off_and_stops(among):
    found, (x, _) = driven(among(lawn=zone(ACROSS)), grids.room(), (7.02, 4), (12, 4))
    assert found.status == "no_way" and x.max() == 7.02 and x[-1] < 7


def test_a_goal_in_a_zone_is_refused_and_one_beside_it_reached(among):
    lawn = zone(((7.05, 13), (2, 8)))
    for start, goal in [((4, 4), (10, 4)), ((6.8, 4), (7.07, 4))]:
        found = update(among(lawn=lawn), grids.room(), (*start, 0), goal)
        assert found.status == "no_way" and "goal lies on lawn" in found.reason
    found, path = driven(among(lawn=lawn), grids.room(), (4, 4), (7.03, 4))
    assert found.status == "arrived" and not metres_on(lawn, path)
    soft = among("avoid lawn if possible", lawn=lawn)
    assert "goal lies on" in update(soft, grids.room(), (4, 4, 0), (10, 7)).reason
    found, path = driven(soft, grids.room(), (4, 4), (10, 7))
    assert found.status == "arrived" and metres_on(lawn, path) < 1.1


def test_a_goal_just_across_a_thin_zone_is_not_arrived_at(among):
    robot = among(tape=zone(((8, 8.05), (0, 12))))
    assert update(robot, grids.room(), (7.8, 4, 0), (8.25, 4)).status == "no_way"


def test_it_slips_between_a_zone_and_a_wall(among):
    robot = among(lawn=zone(((7, 9), (0, 9.6))))
    assert "No way" not in update(robot, grids.room(), (6, 9, 0), (12, 9)).reason
    found, (x, y) = driven(robot, grids.room(), (6, 9, 0), (12, 9))
    assert found.status == "arrived" and y[(x > 7) & (x < 9)].min() > 9.6


def test_in_a_narrow_place_a_planner_that_ignores_a_near_waypoint_gets_a_farther_one(among):
    robot, here = among(lawn=zone(((7, 9), (0, 9.6)))), (8.05, 9.75)
    steps = [update(robot, grids.room(), (*here, 0), (12, 9)).waypoint for _ in range(2)]
    assert math.dist(here, steps[0]) < 0.35 <= math.dist(here, steps[1])


def test_the_way_out_of_the_margin_leads_no_nearer_to_the_zone(among):
    found = update(among(lawn=zone(((7, 9), (2, 8)))), grids.room(), (6.85, 5.05, 0), (12, 4))
    assert max(x for x, _ in found.route) < 6.86


def test_an_opening_behind_a_zone_is_no_subgoal_to_choose_or_be_sent_to(among):
    robot = among(lawn=zone(((8, 9), (4, 8))))
    assert [each.x < 6 for each in update(robot, grids.corridor()).subgoals] == [True]
    answer = robot.why_not()
    assert "avoid lawn" in answer.text and answer.queried is None


def test_zones_are_avoided_visited_cited_and_published(among):
    dock = zone(((12, 13), (8, 9)))
    robot = among("avoid lawn and visit dock", Lawn=zone(((7, 9), (2, 8))), dock=dock)
    update(robot, grids.room(), (4, 4, 0), (12, 4))
    assert "to dock if you had not asked me to avoid lawn: that way crosses" in robot.why_not().text
    found, path = driven(robot, grids.room(), (4, 4, 0), (12, 4))
    x, y = path
    assert found.reason == "It is at the goal." and y[(x > 7) & (x < 9)].min() > 8
    assert metres_on(dock, path)
    values, resolution, origin = robot.keep_out()
    assert (values.shape, resolution, origin, values.min()) == ((60, 20), 0.1, (7.0, 2.0), 100)


@pytest.mark.parametrize("x", [(14.15, 15), (12, 13)], ids=["behind a wall", "behind a zone"])
def test_a_visit_that_cannot_be_made_leaves_no_way_unless_it_is_soft(among, x):
    zones = {"dock": zone((x, (3, 5))), "lawn": zone(((11, 11.5), (0, 12)))}
    start = (13.75, 4) if x[0] > 14 else (4, 4)
    goal = start[0] - 1, 8
    found, _ = driven(among("visit dock", **zones), grids.room(), start, goal)
    assert found.status == "no_way" and "dock" in found.reason
    found, _ = driven(among("visit dock if possible", **zones), grids.room(), start, goal)
    assert found.status == "arrived" and "no way to dock" in found.reason


def test_it_visits_the_part_of_a_zone_that_it_can_reach(among):
    dock = zone(((0.5, 1.5), (3, 5)), ((10, 11), (8, 9)))
    found, path = driven(among("visit dock", dock=dock), grids.room(), (3, 4), (6, 4))
    assert found.status == "arrived" and metres_on(dock, path)


def test_a_contradiction_is_refused(among):
    with pytest.raises(PrescaError, match="both visit and avoid"):
        among("visit lawn and avoid lawn", lawn=zone(ACROSS))


def test_zones_that_share_a_name_all_hold(tmp_path):
    low = save_zone(tmp_path / "a/keepout.yaml", (7, 9), (0, 6))
    high = save_zone(tmp_path / "b/keepout.yaml", (7, 9), (6, 12))
    for robot in (
        Navigator(FLOORS, zones={"Lawn": low, "lawn": high}),
        OnBoardConfig(zones=(str(low), str(high)), prefer="avoid keepout").robot(),
    ):
        assert update(robot, grids.room(), (4, 4, 0), (12, 4)).status == "no_way"


def test_the_local_planner_is_stopped_once_no_way_is_left(among):
    controller = Controller(among(door=zone(((7.5, 8.6), (3.4, 4.6)))))
    controller.grid, controller.goal = Grid(two_doors(), grids.RESOLUTION, (0, 0)), (10, 4)
    assert controller.tick((6, 4, 0), 0.0) == Orders(send=True)
    grids.fill(controller.grid.values, (8, 8.1), (7, 9), 100)
    assert (
        controller.tick((6, 4, 0), 0.5) == Orders(cancel=True)
        and controller.decision.status == "no_way"
    )


def test_a_zone_with_no_file_is_refused():
    with pytest.raises(PrescaError, match="lawn has no file"):
        Navigator(zones={"lawn": []})
