"""The simulated robot stops before a floor that it must avoid, unless told `if possible`."""

import numpy as np
import pytest

from presca_jax import navigation
from presca_jax.explanations.detour import detour
from presca_jax.navigation.episodes.episode_batch import Driver, run_episodes
from presca_jax.navigation.episodes.outcome import account_for, outcome_of
from presca_jax.navigation.episodes.scores import score
from presca_jax.navigation.maps import flooring
from presca_jax.navigation.maps.world import BARE_FLOOR, CARPET, WALL, WET_FLOOR, make_world
from presca_jax.navigation.situation import decision_in_force
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain, metres_on
from presca_jax.navigation.terrain.floor_env import KnownFloor

NAMES = ("on_carpet", "on_wet_floor")
RUG, WET = CARPET[17], WET_FLOOR[9]
ROBOT = navigation.RobotConfig()


def avoiding(*if_possible):
    return AvoidedTerrain(tuple(map(KnownFloor.named, NAMES)), NAMES, if_possible)


def hall(*patches, start=(20, 10), goal=(20, 90)):
    """4 m by 10 m. A patch is its first and last rows and columns, and its material."""
    cells = np.full((144, 144), WALL, np.uint8)
    cells[2:40, 2:100] = BARE_FLOOR[3]
    for top, bottom, left, right, material in patches:
        cells[top:bottom, left:right] = material
    return make_world(cells, start, goal)


def drive(world, *if_possible):
    avoid = avoiding(*if_possible)
    end = navigation.run_episode(world, planner="optimistic", avoid=avoid)
    figures, path = outcome_of(end, world, avoid)
    on_them = [metres_on(flooring.true_floor(world, [name]), path) for name in NAMES]
    return figures | account_for(end, world, avoid), on_them, path


STAIRS = [(row, row + 2, row + 40, row + 42, RUG) for row in range(2, 40, 2)]


@pytest.mark.parametrize(
    ("patches", "floors"),
    [
        ([(2, 40, 50, 54, RUG)], ["on_carpet"]),
        (STAIRS, ["on_carpet"]),  # squares that touch only at their corners
        ([(10, 30, 80, 96, WET)], ["on_wet_floor"]),  # under the goal
        ([(2, 40, 50, 54, WET), (10, 14, 20, 24, RUG)], ["on_wet_floor"]),
        ([(2, 40, 30, 34, RUG), (2, 40, 50, 54, WET)], list(NAMES)),
        ([(2, 20, 50, 54, RUG), (20, 40, 50, 54, WET)], list(NAMES)),
    ],
)
def test_it_stops_and_names_the_floor(patches, floors):
    trip, on_them, _ = drive(hall(*patches))
    assert on_them == [0, 0]
    assert trip["outcome"] == "no way around " + " and ".join(floors)
    assert trip["stopped_for"] == floors and "It stopped" in trip["notes"][-1]


def test_walls_are_not_blamed_on_a_floor():
    trip, _, _ = drive(hall((2, 40, 50, 54, WALL), (10, 14, 20, 24, RUG)))
    assert (trip["outcome"], trip["stopped_for"]) == ("no route", [])


def test_it_crosses_much_of_a_soft_floor_before_any_of_a_hard_one():
    world = hall((2, 20, 50, 52, RUG), (20, 40, 36, 66, WET))
    trip, (on_carpet, on_wet_floor), _ = drive(world, "on_wet_floor")
    assert trip["outcome"] == "reached" and on_carpet == 0 and on_wet_floor > 0
    trip, on_them, _ = drive(hall((2, 40, 50, 54, RUG)), "on_wet_floor")
    assert trip["outcome"] == "no way around on_carpet" and on_them == [0, 0]


def test_from_a_floor_it_takes_the_way_off():
    band = (2, 40, 30, 60, RUG)
    trip, (on_carpet, _), path = drive(hall(band, start=(20, 31)))
    assert trip["outcome"] == "no way around on_carpet"
    assert on_carpet < 0.25 and path[-1, 1] < 29.5
    for start, most_m in (((20, 58), 0.25), ((20, 44), 1.7)):
        trip, (on_carpet, _), _ = drive(hall(band, start=start))
        assert trip["outcome"] == "reached" and 0 < on_carpet < most_m
    trip, (on_carpet, _), _ = drive(hall((10, 40, 8, 80, RUG), start=(20, 9)))
    assert trip["outcome"] == "reached" and on_carpet < 0.25


def cluttered(seed):
    random = np.random.default_rng(seed)
    patches = []
    for material in (RUG, WET, RUG, WET, RUG, WALL, WALL):
        top, left = 2 * random.integers((1, 10), (16, 40))
        rows, cols = 2 * random.integers(1, (14, 4))
        patches.append((top, top + rows, left, left + cols, material))
    return hall(*patches)


def test_among_random_floors_it_enters_none_and_arrives_whenever_it_can():
    possible = []
    for world in map(cluttered, range(30)):
        trip, on_them, _ = drive(world)
        assert on_them == [0, 0]
        assert (trip["outcome"] == "reached") == trip["could_keep_off"]
        possible.append(trip["could_keep_off"])
    assert 3 <= sum(possible) <= 27


@pytest.mark.slow
def test_a_batch_stops_where_single_episodes_do():
    worlds = [*map(cluttered, range(5)), hall((2, 40, 30, 60, RUG), start=(20, 31))]
    ends = run_episodes(worlds, Driver.of("optimistic", None, ROBOT, avoiding()), 2000, 3)
    for number, end, _ in ends:
        figures, path = outcome_of(end, worlds[number], avoiding())
        alone, _, its_path = drive(worlds[number])
        assert figures["outcome"] == alone["outcome"]
        np.testing.assert_allclose(path, its_path, atol=1e-3)


def test_stopped_trips_are_left_out_of_every_planner_s_costs():
    def row(learned, optimistic):
        trips = {"learned": learned, "optimistic": optimistic}
        others = {"clearance_m": 0.3, "overflowed": False, "aligned": None, "crossed_m": 0}
        return {
            f"{name}_{key}": value
            for name, (cost_m, outcome) in trips.items()
            for key, value in ({"cost_m": cost_m, "outcome": outcome} | others).items()
        }

    stopped = row((1.0, "no way around on_carpet"), (90.0, "reached"))
    arrived, planners = row((8.0, "reached"), (10.0, "reached")), ["learned", "optimistic"]
    learned = score([arrived, stopped], planners, 0)["learned"]
    assert (learned["mean_cost_m"], learned["reached"], learned["stopped"]) == (8, 0.5, 1)
    assert learned["saving"] == pytest.approx(0.2)
    assert score([stopped], planners, 0)["learned"]["mean_cost_m"] is None
    broken = row((0.0, "bad estimate"), (10.0, "reached"))
    assert score([arrived, broken], planners, 0)["learned"]["saving"] is None


@pytest.mark.slow
def test_it_says_why_it_stops():
    robot = navigation.load_checkpoint("maze")._replace(avoid=avoiding())
    for start, step, ending in (((20, 10), 999, "I stop."), ((20, 31), 0, "way off, and stop.")):
        world = hall((2, 40, 30, 60, RUG), start=start, goal=(20, 66))
        found = detour(decision_in_force(world, robot, step), world, robot)
        assert found.stopped_for == ("on_carpet",) and found.crosses_m["on_carpet"] > 2.5
        assert "if you had not asked me to avoid carpet: no way" in found.text
        assert found.text.endswith(ending)
