"""The robot and the simulator take the forms that need no memory, and refuse the rest by name."""

import jax
import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.navigation import Navigator, run_episode
from presca_jax.navigation.episodes.outcome import account_for, outcome_of
from presca_jax.navigation.maps.floor_view import SIDE_PX
from presca_jax.navigation.maps.world import BARE_FLOOR, CARPET, COLOURS, WALL, WET_FLOOR
from presca_jax.navigation.terrain.avoidance import widened
from presca_jax.navigation.terrain.floor_env import KnownFloor
from presca_jax.navigation.terrain.grounds import terrain_of
from presca_jax.preferences import Preference
from tests.navigation.test_hard_floors import RUG, WET, hall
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


@pytest.mark.slow
@pytest.mark.parametrize(("price", "crosses"), [(0.1, True), (4, False)])
def test_it_crosses_where_the_way_round_costs_more(robot_for, price, crosses):
    robot = robot_for(f"avoid pond at cost {price}", "pond")
    found, path = driven(robot, grids.room(), (4, 4, 0), (12, 4))
    assert found.status == "arrived" and zone(ZONES["pond"]).at(path.T).any() == crosses
    assert not robot.keep_out()[0].any()


@pytest.mark.slow
def test_the_simulated_robot_weighs_a_price_and_keeps_a_distance():
    prefer = "avoid on_carpet at cost 10 and avoid on_wet_floor by 1.5 m"
    avoid = terrain_of(Preference.parse(prefer), KNOWN)

    def drive(*patches, goal=(8, 90)):
        world = hall(*patches, start=(8, 10), goal=goal)
        end = run_episode(world, planner="optimistic", avoid=avoid)
        figures, path = outcome_of(end, world, avoid)
        return figures["outcome"], account_for(end, world, avoid)["crossed_m"]["on_carpet"], path.T

    assert drive((2, 32, 50, 54, RUG))[:2] == ("reached", 0)
    assert drive((2, 40, 50, 54, RUG))[:2] == ("reached", pytest.approx(0.4, abs=0.2))
    # The goal is in sight along a corridor of carpet. The other way must first be explored.
    corridor = (2, 14, 24, 44, RUG), (14, 28, 20, 48, WALL)
    assert drive(*corridor, goal=(8, 56))[:2] == ("reached", 0)
    # Round a long wall is farther than the 2 m that this strip adds.
    assert drive((2, 14, 30, 32, RUG), (14, 32, 20, 48, WALL), goal=(8, 56))[1] > 0

    outcome, _, (rows, cols) = drive((2, 12, 50, 54, WET))
    gaps = np.hypot((rows - 11.5).clip(0), (np.abs(cols - 51.5) - 2).clip(0)) / 10
    assert outcome == "reached" and 1.5 <= gaps.min() < 2.2
    assert drive((2, 26, 50, 54, WET))[0] == "no way around on_wet_floor by 1.5 m"


@pytest.mark.parametrize("gap", [0.5, 1, 2.5, 7.5, 30])
def test_a_margin_is_every_square_within_the_gap(gap):
    mask = np.random.default_rng(0).random((20, 24)) < 0.01
    offsets = np.abs(np.indices(mask.shape)[..., None] - np.array(mask.nonzero())[:, None, None])
    expected = np.hypot(*(offsets - 1).clip(0)).min(axis=-1) < gap
    assert (jax.jit(widened, static_argnums=1)(mask, gap) == expected).all()


@pytest.mark.parametrize(
    ("prefer", "cause"),
    [
        ("avoid lawn after pond", "`avoid X after Y`"),
        ("visit lawn within 5 steps", "`visit X within N steps`"),
        ("visit (lawn or pond)", r"`visit \(lawn or pond\)`"),
        ("visit lawn at cost 3", "`visit X`, as in `visit lawn at cost 3`"),
        ("avoid lawn at cost 500", "up to 100"),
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
