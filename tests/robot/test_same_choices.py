"""With an ideal laser and the same settings, `Navigator` and `run_episode` choose alike.

The simulated robot also knows where its map ends, so these maps lie in solid rock.
"""

import msgspec
import numpy as np
import pytest

from presca_jax.navigation import Navigator, read_map, run_episode
from presca_jax.navigation.episodes.corrections import with_correction
from presca_jax.navigation.episodes.episode import Status
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import CELL_M, WALL
from presca_jax.navigation.situation import correction_toward, decisions, inspect
from tests.robot.driving import FLOORS

ROCK, SIDE = 32, 448
ORIGIN = (-3.0, 1.0)
RADIUS_M = (
    FLOORS.robot.radius_m - CELL_M / 2
)  # to a wall's face, where the simulator's is to its middle


def in_rock(name):
    grid = read_map(name)
    task = np.array(grid.task or grid.sample_crossing(np.random.default_rng(0)))
    padding = [(ROCK, SIDE - ROCK - side) for side in grid.cells.shape]
    return GridMap(name, np.pad(grid.cells, padding, constant_values=WALL)).world(*(task + ROCK))


def drive_both(world, planner, switch_m=0.0, corrected_at=None):
    """Hands the navigator each scan of the simulated trip. Returns how many choices there were."""
    robot = FLOORS._replace(robot=msgspec.structs.replace(FLOORS.robot, switch_m=switch_m))
    navigator = Navigator(
        FLOORS, planner=planner, radius_m=RADIUS_M, switch_m=switch_m, fill_gaps=False
    )
    values = np.int8(100) * (np.asarray(world.cells) >= WALL)

    def metres(cells):
        rows, cols = np.moveaxis(np.asarray(cells, float), -1, 0)
        return np.stack([cols + 0.5, len(values) - 0.5 - rows], axis=-1) * CELL_M + ORIGIN

    def update(state):
        return navigator.update(
            np.where(state.revealed.seen, values, -1)[::-1],
            pose=(*metres(state.position), 0.0),
            goal=metres(world.goal),
            resolution=CELL_M,
            origin=ORIGIN,
        )

    told_step = None
    if corrected_at is not None:
        offers = (s for s in decisions(world, robot) if np.sum(s.beliefs.subgoals.valid) > 1)
        now = inspect(next(s for s in offers if s.step >= corrected_at), world)
        other, told_step = int(now.chosen == 0), now.step
        robot = robot._replace(robot=with_correction(robot.robot, correction_toward(now, other)))

    choices, (*states, end) = 0, decisions(world, robot, planner)
    for state in states:
        found, beliefs = update(state), state.beliefs
        if state.step == told_step:
            navigator.correct(other)
            found = update(state)
        assert (found.chosen is None) == (beliefs.chosen < 0), f"at step {state.step}"
        if found.chosen is not None:
            chosen, place = found.subgoals[found.chosen], beliefs.subgoals.centre[beliefs.chosen]
            assert chosen[:2] == pytest.approx(metres(place)), f"at step {state.step}"
            if planner == "learned":
                wanted = float(beliefs.properties[beliefs.chosen, 0])
                assert chosen.p_success == pytest.approx(wanted, abs=1e-3)
            choices += len(found.subgoals) > 1
    alone = run_episode(world, robot.estimator, planner=planner, robot=robot.robot)
    assert alone.status == Status.REACHED
    np.testing.assert_array_equal(end.path, alone.path)
    return choices


def test_they_choose_alike_in_a_maze():
    assert drive_both(in_rock("maze:1"), "learned", switch_m=1.0) > 5


@pytest.mark.slow
@pytest.mark.parametrize("planner", ["learned", "optimistic"])
def test_they_choose_alike_on_whole_trips(planner):
    trips = ("maze:2", 0.0), ("maze:3", 1.0), ("office:1", 0.0), ("office:2", 1.0)
    assert sum(drive_both(in_rock(name), planner, switch_m) for name, switch_m in trips) > 40


@pytest.mark.slow
@pytest.mark.parametrize("name", ["maze:1", "office:1"])
def test_they_choose_alike_after_a_correction(name):
    assert drive_both(in_rock(name), "learned", switch_m=1.0, corrected_at=5) > 5
