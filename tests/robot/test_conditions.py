"""The robot and the simulator take the forms that need no memory, and refuse the rest by name."""

import jax
import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.navigation import Navigator
from presca_jax.navigation.maps.floor_view import SIDE_PX
from presca_jax.navigation.maps.world import BARE_FLOOR, CARPET, COLOURS, WET_FLOOR
from presca_jax.navigation.terrain.floor_env import KnownFloor
from presca_jax.navigation.terrain.grounds import terrain_of
from presca_jax.preferences import Preference
from tests.robot.driving import FLOORS, driven, update, zone
from tests.support import grids

KNOWN = {name: KnownFloor.named(name) for name in ("on_carpet", "on_wet_floor")}
ZONES = {"lawn": ((7, 9), (0, 12)), "path": ((6, 10), (7, 8.5)), "pond": ((7.5, 8.5), (3, 5))}


@pytest.fixture
def robot_for(tmp_path):
    def navigator(prefer, *names):
        files = {name: zone(ZONES[name]).save(tmp_path / f"{name}.yaml") for name in names}
        return Navigator(FLOORS, prefer=prefer, zones=files)

    return navigator


@pytest.mark.slow
@pytest.mark.parametrize("prefer", ["avoid lawn unless path", "always (not lawn or path)"])
def test_it_crosses_the_lawn_only_on_the_path(robot_for, prefer):
    found, (x, y) = driven(robot_for(prefer, "lawn", "path"), grids.room(), (4, 4, 0), (12, 4))
    on_the_lawn = y[(x > 7) & (x < 9)]
    assert found.status == "arrived" and on_the_lawn.min() > 7 and on_the_lawn.max() < 8.5


def test_it_names_the_condition_that_stops_it(robot_for):
    robot = robot_for("avoid (lawn and not pond) and avoid pond", "lawn", "pond")
    found = update(robot, grids.room(), (4, 4, 0), (12, 4))
    assert found.status == "no_way" and "(lawn and not pond)" in found.reason


@pytest.mark.slow
def test_it_keeps_a_distance(robot_for):
    robot = robot_for("avoid pond by 1.5 m", "pond")
    found, (x, y) = driven(robot, grids.room(), (4, 4, 0), (12, 4))
    gaps = np.hypot((np.abs(x - 8) - 0.5).clip(0), (np.abs(y - 4) - 1).clip(0))
    assert found.status == "arrived" and 1.5 <= gaps.min() < 2.2


@pytest.mark.parametrize(
    ("prefer", "cause"),
    [
        ("avoid lawn after pond", "`avoid X after Y`"),
        ("visit lawn within 5 steps", "`visit X within N steps`"),
        ("visit (lawn or pond)", r"`visit \(lawn or pond\)`"),
        ("avoid lawn at cost 3", "`at cost W`"),
        ("always lawn", "all the ground that has no mark"),
        ("avoid lawn by 500 m", "at most 20 m"),
    ],
)
def test_other_forms_are_refused_by_name(robot_for, prefer, cause):
    with pytest.raises(PrescaError, match=cause):
        robot_for(prefer, "lawn", "pond")


@pytest.mark.parametrize(
    ("prefer", "hard", "marks"),
    [
        ("avoid (on_carpet or on_wet_floor)", ("on_carpet", "on_wet_floor"), [0, 1, 2]),
        ("always not on_carpet and avoid on_carpet if possible", ("on_carpet",), [0, 1, 0]),
        ("always on_carpet if possible", (), [1, 0, 1]),
        (
            "avoid not on_carpet unless on_wet_floor",
            ("(not on_carpet and not on_wet_floor)",),
            [1, 0, 0],
        ),
    ],
)
def test_the_simulator_marks_the_floors_of_a_condition(prefer, hard, marks):
    avoid = terrain_of(Preference.parse(prefer), KNOWN)
    colours = np.round(255 * COLOURS[[BARE_FLOOR[3], CARPET[17], WET_FLOOR[9]]]).astype(np.uint8)
    views = np.broadcast_to(colours[:, None, None], (3, SIDE_PX, SIDE_PX, 3))
    found = jax.jit(jax.vmap(lambda each, view: each(view), (None, 0)))(avoid, views)
    assert (avoid.hard, found.tolist()) == (hard, marks)
    with pytest.raises(PrescaError, match="`avoid X by N m`"):
        terrain_of(Preference.parse("avoid on_carpet by 1 m"), KNOWN)
