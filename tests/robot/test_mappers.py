"""Maps as mappers make them: open floor that stays unknown, and walls that move."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from launch.noisy_robot import RADIUS_M, NoisyRobot
from presca_jax.navigation import Navigator
from presca_jax.navigation.maps.affine import moved
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import FLOOR, WALL
from presca_jax.navigation.onboard import registration
from presca_jax.navigation.onboard.layers import Layer, squares_of
from presca_jax.navigation.onboard.occupancy import SeenGrid
from tests.robot.driving import FLOORS, SHUNS_RED, WIDE, eye_at, update, view_of
from tests.support import grids

RUG = (5.2, 5.8), (5.5, 6.5)


@pytest.mark.parametrize(("unmapped_m", "outcome"), [(15, "arrived"), (0, "no_way")])
def test_it_crosses_a_hall_that_slam_toolbox_leaves_unknown(unmapped_m, outcome):
    cells = np.pad(np.full((170, 170), FLOOR, np.uint8), 3, constant_values=WALL)
    world = GridMap("hall", cells).world((15, 15), (88, 88))
    body = NoisyRobot(world, np.random.default_rng(0), "slam_toolbox", 3.5, people=0, steps=500)
    trip = body.drive(Navigator(FLOORS, radius_m=RADIUS_M, unmapped_m=unmapped_m))
    assert (trip.outcome == "arrived") == (outcome == "arrived") and not trip.collided


def test_it_drives_only_so_far_while_the_map_stands_still():
    robot, pose = Navigator(FLOORS, update_s=1.0, unmapped_m=4), (10.5, 6, 0)
    for _ in range(40):
        found = update(robot, grids.corridor(), pose, (40, 6))
        pose = (*found.waypoint, found.heading) if found.waypoint else pose
        assert pose[0] < 16.5
    assert robot._surroundings.open_floor.is_usual


def marked(robot):
    values, _, origin = robot.keep_out()
    return (np.argwhere(values)[:, ::-1] + 0.5) * 0.1 + origin


@pytest.mark.parametrize("is_the_map_moved", [True, False])
def test_marks_move_with_the_walls_and_not_with_the_pose(is_the_map_moved):
    robot, shift = Navigator(SHUNS_RED), np.array([0.8, -0.5])
    update(robot, grids.room(), (4, 6, 0), (10, 6))
    robot.see(view_of((4, 6, 0), RUG), WIDE, eye_at(4, 6, 0))
    before = marked(robot)
    update(robot, grids.room(), (4.8, 5.5, 0), (10, 6), origin=shift * is_the_map_moved)
    np.testing.assert_allclose(marked(robot), before + shift * is_the_map_moved, atol=0.01)


@settings(max_examples=15)
@given(st.floats(-2, 2), st.floats(-2, 2), st.floats(-0.06, 0.06))
@example(1.75, 1.75, 0.0)  # half a cell, both ways
def test_only_the_part_of_a_map_that_moved_carries_its_marks(x, y, yaw):
    def drawn(motion):
        rng, values = np.random.default_rng(0), np.zeros((400, 1400), np.int8)
        for number, corner in enumerate(rng.uniform((3, 3), (12, 14), (24, 2))):
            line = corner + np.linspace(0, 2, 200)[:, None] * np.eye(2)[number % 2]
            for points in (line, moved(motion, line + np.array([48, 0]))):
                values[*(points / 0.05).astype(int).T[::-1]] = 100
        return SeenGrid(values, 0.05, (0, 0), 51, True)

    motion = registration.jump_between((55, 8, 0), (55 + x, 8 + y, yaw))
    layer, places = Layer(), np.array([[7.05, 7.05], [55.05, 7.05]])
    patches = squares_of(places)[:, None] + np.argwhere(np.ones((5, 5))) - 2
    layer.write(patches.reshape(-1, 2), np.ones(50))
    old, new = drawn(registration.STILL), drawn(motion)
    layer.move(registration.motions_between(old, new, layer.tiles, [registration.STILL]))
    places[1] = moved(motion, places[1])
    assert (
        layer.read(squares_of(places)).all()
        and 45 <= sum(t.sum() for t in layer.tiles.values()) <= 55
    )


def test_stuck_on_a_known_route_it_tries_other_ways_says_so_and_tries_again():
    robot = Navigator(FLOORS)
    found = [update(robot, grids.room(), (4, 6, 0), (10, 6), time_s=t) for t in range(0, 140, 4)]
    assert found[0].route != found[6].route and found[6].status == "moving"
    assert found[20].status == "no_way" and "It is stuck" in found[20].reason
    assert found[-1].status == "moving"


def test_a_pose_that_is_far_off_the_map_is_never_driven_from():
    robot, pose = Navigator(FLOORS, update_s=1.0), (10.5, 6, 0)
    for _ in range(8):
        pose = (*update(robot, grids.corridor(), pose, (40, 6)).waypoint, 0)
    for lost in ((3, 10.5, 0), (5e5, -5e5, 0)):
        assert {update(robot, grids.corridor(), lost).status for _ in range(10)} == {"waiting"}
