"""Ground that a camera shows is marked and kept off, and a robot that cannot see waits."""

import re

import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.navigation import Camera, Navigator
from presca_jax.navigation.onboard.camera import on_a_level_floor
from presca_jax.navigation.onboard.mapper import Grid
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from presca_jax.robot.controller import Controller, Orders
from tests.robot.driving import (
    ALONG_X,
    CAMERA,
    FLOORS,
    SHUNS_RED,
    WIDE,
    IsRed,
    driven,
    eye_at,
    floor_frame,
    save_zone,
    update,
    view_of,
)
from tests.support import grids

EYE, RUG = (4, 6, 1, *ALONG_X), floor_frame(slice(100, 150))  # from 2 to 3 m ahead
NOISE = np.random.default_rng(0).normal(size=RUG.shape)
BLANK = {
    "black": 0 * NOISE,
    "covered": 12 + 6 * NOISE,
    "white": 255 + 0 * NOISE,
    "grey": 128 + 2 * NOISE,
    "red": (255, 0, 0) + 0 * NOISE,
    "black, with a clock": np.pad(np.full((12, 90, 3), 255), ((0, 228), (0, 230), (0, 0))),
}


def decide(robot, **more):
    return update(robot, grids.room(), (4, 6, 0), (10, 6), **more)


def marks(robot):
    return np.count_nonzero(robot.keep_out()[0])


@pytest.mark.slow
def test_a_checkpoint_s_floor_is_seen_by_a_camera_remembered_and_kept_off():
    robot, grid = (
        Navigator(SHUNS_RED, tilt_deg=0),
        grids.fill(grids.room(), (5, 5.1), (6.3, 10), 100),
    )
    update(robot, grid, (4, 6, 0), (10, 6))
    robot.see(RUG, Camera(640, 480, [600, 0, 319.5, 0, 600, -0.5, 0, 0, 1]), EYE)
    values, _, origin = robot.keep_out()
    assert origin == pytest.approx((6, 4.4), abs=0.21) and abs(values.shape[1] - 10) <= 2
    assert origin[1] + 0.1 * len(values) < 7.0  # the wall hides what lies to the left

    def look_around(x, y):
        for yaw in np.arange(0, 6.2, 0.7):
            robot.see(view_of((x, y, yaw), ((6, 7), (4.5, 7))), WIDE, eye_at(x, y, yaw))

    found, (x, y) = driven(robot, grid, (4, 6, 0), (10, 6), look_around)
    assert found.status == "arrived" and not ((abs(x - 6.5) < 0.4) & (y > 5) & (y < 6.6)).any()


def test_marks_end_at_the_floor_s_own_edges():
    """Ground from 2.1 to 2.9 m ahead is red, so both edges cut a pixel of the taught view."""
    robot = Navigator(SHUNS_RED, tilt_deg=0)
    robot.see(floor_frame(slice(103, 143)), CAMERA, EYE)
    values, _, origin = robot.keep_out()
    assert origin[0] == pytest.approx(6.1) and values.shape[1] == 8


@pytest.mark.parametrize(("if_possible", "status"), [((), "no_way"), (("on_rug",), "moving")])
def test_a_checkpoint_s_floor_is_hard_unless_it_says_otherwise(if_possible, status):
    robot = Navigator(FLOORS._replace(avoid=AvoidedTerrain((IsRed(),), ("on_rug",), if_possible)))
    robot.see(RUG, CAMERA, EYE)
    closed = grids.fill(
        grids.fill(grids.corridor(), (3, 3.1), (5, 7), 100), (11, 11.1), (5, 7), 100
    )
    assert update(robot, closed, (4, 6, 0), (10, 6)).status == status


def test_it_waits_for_a_frame_and_again_when_frames_stop():
    robot = Navigator(SHUNS_RED)
    found = decide(robot, time_s=0)
    assert found.status == "waiting" and "cannot see rug" in found.reason
    robot.see(RUG, CAMERA, EYE)
    assert decide(robot, time_s=1).status == "moving"
    found = decide(robot, time_s=3600)
    assert found.status == "waiting" and "No camera frame has come for over 5 s" in found.reason
    for stamp, status in [(10, "waiting"), (1e9, "waiting"), (3600, "moving")]:
        robot.see(RUG, CAMERA, EYE, time_s=stamp)
        assert decide(robot, time_s=3601).status == status


@pytest.mark.parametrize(
    ("pose", "cause"),
    [
        ((10, 6, 1, *ALONG_X), "6.0 m from the robot"),
        ((4, 6, 100, *ALONG_X), "height of 100"),
        ((4, 6, 1, 0, 0, 0, 1), "shows no floor"),
    ],
)
def test_a_frame_that_cannot_be_the_robot_s_is_refused(pose, cause):
    robot = Navigator(SHUNS_RED)
    robot.see(floor_frame(), CAMERA, EYE)
    assert decide(robot).status == "moving"
    with pytest.raises(PrescaError, match=cause):
        robot.see(RUG, CAMERA, pose)
    assert decide(robot).status == "waiting" and cause in robot.decision.reason and not marks(robot)
    robot.see(RUG, CAMERA, EYE)
    assert decide(robot).status == "moving"


def test_a_far_frame_that_came_before_any_pose_is_taken_back():
    robot = Navigator(SHUNS_RED)
    robot.see(RUG, CAMERA, (10, 6, 1, *ALONG_X))
    assert decide(robot).status == "waiting" and "6.0 m from" in robot.decision.reason
    assert not marks(robot)


@pytest.mark.parametrize("kind", BLANK)
def test_a_blank_frame_is_no_evidence_and_no_sight(kind):
    robot, blank = Navigator(SHUNS_RED), np.uint8(BLANK[kind].round().clip(0, 255))
    robot.see(RUG, CAMERA, EYE)
    before = marks(robot)
    for time_s in range(0, 8, 2):
        robot.see(blank, CAMERA, EYE)
        found = decide(robot, time_s=time_s)
    assert marks(robot) == before > 0 and found.status == "waiting" and "blank" in found.reason


def test_a_lens_that_is_half_covered_wipes_no_mark_but_a_clear_view_does():
    robot, half = Navigator(SHUNS_RED), floor_frame()
    half[:160] = 0
    robot.see(RUG, CAMERA, EYE)
    before = marks(robot)
    for frame, left in [(half, before), (floor_frame(), 0)]:
        robot.see(frame, CAMERA, EYE)
        robot.see(frame, CAMERA, EYE)
        assert marks(robot) == left


def test_a_zone_and_a_concept_of_one_name_both_hold(tmp_path):
    robot = Navigator(
        SHUNS_RED, tilt_deg=0, zones={"on_rug": save_zone(tmp_path / "a.yaml", (9, 10), (2, 3))}
    )
    robot.see(floor_frame(), CAMERA, EYE)
    assert marks(robot) == 100
    for _ in range(2):
        robot.see(RUG, CAMERA, EYE)
    assert marks(robot) > 200


def test_the_local_planner_is_stopped_when_the_camera_is():
    controller = Controller(Navigator(SHUNS_RED))
    controller.grid, controller.goal = Grid(grids.room(), grids.RESOLUTION, (0, 0)), (10, 6)
    controller.see(RUG, CAMERA, np.array(EYE), 0.0)
    assert controller.tick((4, 6, 0), 0.0) == Orders(send=True)
    assert controller.tick((4, 6, 0), 6.0) == Orders(cancel=True)


def test_it_turns_to_look_before_it_drives_and_goes_no_farther_than_it_has_seen():
    robot = Navigator(SHUNS_RED)
    robot.see(view_of((4, 6, 0)), WIDE, eye_at(4, 6, 0))
    assert 5.5 < decide(robot).waypoint[0] < 6.2  # a tilt of 3° would spoil what lies beyond
    aside = update(robot, grids.room(), (4, 6, 0), (4, 9.5))
    assert aside.waypoint == (4, 6) and "turning to look" in aside.reason
    assert aside.heading == pytest.approx(np.pi / 2, abs=0.6)
    robot.see(view_of((4, 6, aside.heading)), WIDE, eye_at(4, 6, aside.heading))
    assert update(robot, grids.room(), (4, 6, aside.heading), (4, 9.5)).waypoint[1] > 7.5


def test_ground_that_no_turn_can_show_stops_it_with_a_reason():
    robot = Navigator(SHUNS_RED, update_s=2.0, frame_s=1000)
    robot.see(view_of((4, 6, np.pi)), WIDE, eye_at(4, 6, np.pi))
    closed = grids.fill(grids.corridor(), (3, 3.1), (5, 7), 100)
    found = [update(robot, closed, (4, 6, 0), (10, 6))]
    while found[-1].status == "moving" and len(found) < 100:
        found.append(update(robot, closed, (4, 6, found[-1].heading), (10, 6)))
    assert all(each.waypoint[0] < 4.2 for each in found if each.waypoint)
    assert found[-1].status == "no_way" and "cannot show the ground" in found[-1].reason


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("equidistant", [0.05, 0.01, 0, 0]),
        ("plumb_bob", [0.0] * 14),
        ("rational_polynomial", [-0.2, 0.03, 0.002, 0.001, 0, 0.01, 0, 0]),
    ],
)
def test_each_lens_puts_the_ground_where_its_formula_does(model, d):
    pose, camera = eye_at(0, 0, 0), Camera(640, 480, [250, 0, 320, 0, 250, 240, 0, 0, 1], d, model)
    view = on_a_level_floor(camera, pose, (480, 640), 0)
    x, y = -1.55 / 2.05, 1 / 2.05  # the square at 2.05, 1.55, as the camera has it
    r = np.hypot(x, y)
    if model == "equidistant":
        angle = np.arctan(r)
        x, y = np.array([x, y]) * angle * (1 + d[0] * angle**2 + d[1] * angle**4) / r
    else:
        radial = (1 + d[0] * r**2 + d[1] * r**4) / (1 + d[5] * r**2)
        x, y = (
            x * radial + 2 * d[2] * x * y + d[3] * (r**2 + 2 * x * x),
            y * radial + 2 * d[3] * x * y + d[2] * (r**2 + 2 * y * y),
        )
    (pixel,) = view.pixels[(view.squares == (20, 15)).all(axis=1)]
    assert pixel == pytest.approx((240 + 250 * y, 320 + 250 * x), abs=0.6)


@pytest.mark.parametrize("has_depth", [True, False])
def test_on_a_ramp_marks_lie_near_their_ground_or_are_not_made(has_depth):
    rows, slope = np.indices((120, 160))[0], np.tan(np.radians(5))
    depth_m = 0.5 / ((rows + 0.5) / 60 + slope)  # from 0.5 m up, the ramp begins under the camera
    frame = np.random.default_rng(0).integers(80, 140, (120, 160, 3), np.uint8)
    frame[(depth_m > 1.9) & (depth_m < 2.3)] = 255, 0, 0
    robot, pose = Navigator(SHUNS_RED), (4, 6, 0.5, *ALONG_X)
    robot.see(frame, WIDE, pose, depth_m=depth_m if has_depth else None)
    values, _, (x, _) = robot.keep_out()
    assert values.any() == has_depth
    assert not has_depth or (x == pytest.approx(5.9, abs=0.11) and values.shape[1] <= 5)


def test_a_clock_that_jumps_back_does_not_blind_it():
    robot = Navigator(SHUNS_RED)
    robot.see(RUG, CAMERA, EYE, time_s=500)
    assert decide(robot, time_s=500).status == decide(robot, time_s=3).status == "moving"
    robot.see(RUG, CAMERA, EYE, time_s=7)
    assert (
        decide(robot, time_s=10).status == "moving" and decide(robot, time_s=13).status == "waiting"
    )


@pytest.mark.parametrize(("search_m", "status"), [(60, "moving"), (0, "no_way")])
def test_a_gap_that_is_too_narrow_is_named_at_once_and_the_search_is_bounded(search_m, status):
    robot = Navigator(SHUNS_RED, search_m=search_m, tilt_deg=0)
    for yaw in np.arange(0, 6.2, 0.7):
        robot.see(view_of((5, 6, yaw), ((6.5, 7), (5.4, 8))), WIDE, eye_at(5, 6, yaw))
    found = update(robot, grids.corridor(), (5, 6, 0), (20, 6))
    assert found.status == status and re.search(
        r"The gap at 6\.\d, 5\.\d is too narrow", found.reason
    )


def test_a_box_before_a_depth_camera_wipes_no_mark():
    robot = Navigator(SHUNS_RED)
    robot.see(view_of((4, 6, 0), ((5.2, 5.8), (5.5, 6.5))), WIDE, EYE)
    before = marks(robot)
    for _ in range(6):
        robot.see(view_of((4, 6, 0)), WIDE, EYE, depth_m=np.full((120, 160), 0.4))
    assert marks(robot) == before > 0


@pytest.mark.parametrize(
    "odd",
    [
        {"camera": None},
        {"pose": "x"},
        {"time_s": np.nan},
        {"time_s": "1"},
        {"depth_m": np.full((9, 9), 1500.0)},
    ],
)
def test_odd_arguments_are_refused_like_any_bad_frame(odd):
    robot = Navigator(SHUNS_RED)
    robot.see(RUG, CAMERA, EYE)
    with pytest.raises(PrescaError):
        robot.see(RUG, **{"camera": CAMERA, "pose": EYE} | odd)
    assert decide(robot).status == "waiting"


@pytest.mark.parametrize(
    "odd", [{"time_s": np.inf}, {"time_s": [1]}, {"pose": "66"}, {"grid": [[0, 0], [0]]}]
)
def test_an_odd_update_waits_and_does_no_lasting_harm(odd):
    robot = Navigator(SHUNS_RED)
    assert update(robot, **{"grid": grids.room(), "pose": (4, 6, 0)} | odd).status == "waiting"
    robot.see(RUG, CAMERA, EYE, time_s=1)
    assert decide(robot, time_s=1).status == "moving"
