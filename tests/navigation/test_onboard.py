"""A decision from a ROS-style grid must be the one that the simulator makes in the same place."""

import numpy as np
import pytest

from presca_jax.navigation import Navigator, load_checkpoint
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.world import WALL
from presca_jax.navigation.situation import decisions, inspect

SIDE = 120  # of the part of a maze that is handed over
RADIUS_M = 0.22  # with it, the same cells have room as in the simulator


@pytest.mark.slow
def test_it_decides_as_the_simulator_does():
    robot, compared = load_checkpoint("floors"), 0
    for world in (numbered_maze("test", index) for index in range(60)):
        if max(*world.start.tolist(), *world.goal.tolist()) > SIDE - 10:
            continue
        situation = inspect(next(decisions(world, robot)), world)
        seen = situation.revealed.seen
        if situation.subgoal_count < 2 or seen[SIDE:].any() or seen[:, SIDE:].any():
            continue
        occupancy = np.where(seen, 100 * (np.asarray(world.cells) >= WALL), -1)[:SIDE, :SIDE]

        def metres(cell):
            return 0.1 * (cell[1] + 0.5) - 3, 0.1 * (SIDE - 0.5 - cell[0]) + 1

        found = Navigator(robot, radius_m=RADIUS_M).update(
            occupancy[::-1].repeat(2, axis=0).repeat(2, axis=1),
            pose=(*metres(world.start.tolist()), 0.8),
            goal=metres(world.goal.tolist()),
            resolution=0.05,
            origin=(-3.0, 1.0, 0.0),
        )
        chosen = found.subgoals[found.chosen]
        assert chosen[:2] == pytest.approx(metres(situation.views.subgoal[situation.chosen]))
        assert chosen.p_success == pytest.approx(situation.properties[situation.chosen, 0], abs=0.2)
        compared += 1
    assert compared >= 3
