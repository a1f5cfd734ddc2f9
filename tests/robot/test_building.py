"""A `Navigator` with a plan, and over several trips."""

import jax
import numpy as np
import pytest
from PIL import Image

from presca_jax import PrescaError
from presca_jax.navigation import Navigator
from presca_jax.navigation.maps.world import WALL
from presca_jax.navigation.sim.laser import scan
from presca_jax.robot.autosave import Autosave
from presca_jax.robot.controller import Controller
from tests.robot.driving import save_zone
from tests.support.two_ways import GOAL, START, two_ways

ORIGIN, RANGE = (-7.0, 3.0), 60
_scan = jax.jit(scan, static_argnums=2)


def metres(cell):
    return np.add(ORIGIN, [(cell[1] + 0.5) / 10, (len(two_ways()) - cell[0] - 0.5) / 10])


def save_plan(path, walls, off=(0.3, -0.2)):
    """At another resolution than the robot's map."""
    Image.fromarray(np.uint8(254) * ~walls.repeat(2, 0).repeat(2, 1)).save(path.with_suffix(".pgm"))
    x, y = np.add(ORIGIN, off)
    path.write_text(f"image: {path.stem}.pgm\nresolution: 0.05\norigin: [{x}, {y}, 0.01]\n")
    return path


def drive(robot, walls, updates=200, off=(0, 0)):
    """With a fresh map whose frame is so far `off`, facing down the page. Returns metres."""
    known, here, driven = np.full(np.add(walls.shape, 2 * RANGE), -1, np.int8), metres(START), 0.0
    for _ in range(updates):
        right, up = np.floor((here - ORIGIN) * 10).astype(int)
        row = len(walls) - 1 - up
        free, struck = map(np.asarray, _scan(np.uint8(WALL) * walls, np.array([row, right]), RANGE))
        around = known[row : row + 2 * RANGE + 1, right : right + 2 * RANGE + 1]
        around[free], around[struck] = 0, 100
        grid = known[RANGE:-RANGE, RANGE:-RANGE][::-1]
        told = {"goal": metres(GOAL) + off, "resolution": 0.1, "origin": np.add(ORIGIN, off)}
        if (found := robot.update(grid, pose=(*here + off, -np.pi / 2), **told)).status != "moving":
            assert found.status == "arrived", found.reason
            break
        route = np.array([here + off, *found.route, found.waypoint]) - off
        along = np.append(0, np.linalg.norm(np.diff(route, axis=0), axis=1).cumsum())
        here = np.array([np.interp(1.5, along, each) for each in route.T])
        driven += min(along[-1], 1.5)
    return driven


@pytest.fixture(scope="module")
def unaided_m():
    return drive(Navigator(experience=False), two_ways())


def test_a_plan_spares_the_dead_end_and_is_saved(tmp_path, unaided_m):
    Navigator(plan=save_plan(tmp_path / "plan.yaml", two_ways())).save(tmp_path / "saved")
    (tmp_path / "plan.pgm").unlink()
    robot = Navigator.load(tmp_path / "saved")
    assert drive(robot, two_ways()) < 0.8 * unaided_m
    assert robot.plan_trust == 1 and "plan" not in robot.decision.reason


def test_an_answer_names_places_and_zones_and_cites_the_plan(tmp_path):
    zones = {"the_lab": save_zone(tmp_path / "lab.yaml", (3.6, 4.0), (11, 11.9))}
    robot = Navigator(plan=save_plan(tmp_path / "plan.yaml", two_ways()))
    drive(robot, two_ways(), updates=1)
    answer = robot.why_not()
    assert "to the left" in answer.account.places[0] and "on the right" in answer.account.places[1]
    assert answer.account.apart_m >= 5 and "the plan shows a dead end there" in answer.text
    assert robot.why_not(form="full").text.startswith("I would have preferred Subgoal")
    with pytest.raises(PrescaError, match="operator"):
        robot.why_not(form="short")
    at = Navigator(zones=zones)._preference.zone_at
    assert [at(np.array([x, 11.5])) for x in (3.8, 5, 9)] == ["in the lab", "by the lab", ""]


def test_the_plan_of_another_building_is_ignored_and_it_says_so(tmp_path, unaided_m):
    robot = Navigator(plan=save_plan(tmp_path / "plan.yaml", np.rot90(two_ways())))
    assert drive(robot, two_ways()) <= 1.03 * unaided_m
    assert robot.plan_trust == 0 and "It ignores the plan" in robot.decision.reason


def test_a_plan_that_cannot_be_used_is_named_at_once(tmp_path):
    with pytest.raises(PrescaError, match=r"plan.*nowhere\.yaml does not exist"):
        Navigator(plan=tmp_path / "nowhere.yaml")
    plan = save_plan(tmp_path / "plan.yaml", two_ways())
    with pytest.raises(PrescaError, match="YAML"):
        Navigator(plan=plan.with_suffix(".pgm"))
    with pytest.raises(PrescaError, match="weigh a plan"):
        Navigator(plan=plan, planner="optimistic")


@pytest.mark.slow
def test_experience_outlives_a_restart_until_it_is_forgotten(tmp_path, unaided_m):
    robot = Navigator()
    assert drive(robot, two_ways()) == pytest.approx(unaided_m)
    robot.save(tmp_path)
    robot = Navigator.load(tmp_path)
    totals = robot.review()
    assert set(totals) == {"learned", "weighted", "optimistic"} and min(totals.values()) > 30
    robot.save(tmp_path)
    Autosave(Controller(robot := Navigator()), tmp_path, every_s=10, resume_s=0).keep(at_once=True)
    assert Navigator.load(tmp_path).review() == totals
    drive(robot, two_ways(), updates=1)
    assert "I have found a dead end there before" in robot.why_not().text
    assert drive(robot, two_ways(), off=(1, 0.5)) < 0.8 * unaided_m
    assert robot.review()["learned"] > totals["learned"]
    robot.forget()
    assert drive(robot, two_ways()) == pytest.approx(unaided_m, rel=0.03)


def test_a_save_in_the_middle_of_a_trip_keeps_what_it_saw(tmp_path, unaided_m):
    robot = Navigator()
    drive(robot, two_ways(), updates=20)
    robot.save(tmp_path)
    assert drive(Navigator.load(tmp_path), two_ways()) < 0.8 * unaided_m


def test_of_a_map_that_the_mapper_kept_it_records_only_what_it_passed():
    robot, grid = Navigator(), np.int8(100) * two_ways()[::-1]
    for col in (*range(30, 160, 10), 160):
        told = {"goal": metres((222, 160)), "resolution": 0.1, "origin": ORIGIN}
        found = robot.update(grid, pose=(*metres((222, col)), 0), **told)
    (known,) = robot._building.knowledge.maps
    hall, room = (
        np.linalg.solve(known.to_metres, [*metres(at), 1])[:2] for at in ((150, 40), GOAL)
    )
    assert found.status == "arrived" and known.times_shut(room) == (0, 1)
    assert known.times_shut(hall)[1] == 0


def test_it_ranks_by_distance_where_replays_favour_that(tmp_path):
    robot = Navigator()
    drive(robot, two_ways(is_shut=False))
    robot._building.knowledge.maps[-1].replayed_m.update(learned=90, weighted=60, optimistic=70)
    drive(robot, two_ways(is_shut=False), updates=1)
    assert robot._trip.moment.task.acts_as == "weighted"
    assert "looks" not in "".join(each.text for each in robot.why_not().account.reasons)
