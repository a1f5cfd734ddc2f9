"""A decision from a ROS-style grid must be the one that the simulator makes in the same place."""

import numpy as np
import pytest

from presca_jax import PrescaError
from presca_jax.navigation import choose_subgoal, load_checkpoint, render_panorama
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.world import WALL
from presca_jax.navigation.situation import decisions, inspect

SIDE = 120  # of the part of a maze that is handed over


@pytest.mark.slow
def test_it_decides_as_the_simulator_does():
    robot, compared = load_checkpoint("maze"), 0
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

        yaw = 0.8
        image = render_panorama(world.cells, situation.path[0], np.float32(yaw + np.pi / 2))
        found = choose_subgoal(
            robot,
            occupancy[::-1].repeat(2, axis=0).repeat(2, axis=1),
            np.uint8(255 * np.asarray(image)[:, ::-1]),
            pose=(*metres(world.start.tolist()), yaw),
            goal=metres(world.goal.tolist()),
            resolution=0.05,
            origin=(-3.0, 1.0, 0.0),
        )
        chosen = found.subgoals[found.chosen]
        assert chosen[:2] == pytest.approx(metres(situation.views.subgoal[situation.chosen]))
        assert chosen.p_success == pytest.approx(situation.properties[situation.chosen, 0], abs=0.2)
        compared += 1
    assert compared >= 3


def test_a_goal_in_reach_and_a_pose_in_the_unknown():
    robot, image = load_checkpoint("maze"), np.zeros((8, 32, 3), np.uint8)
    task = {"goal": (9.0, 9.0), "resolution": 0.1}
    found = choose_subgoal(robot, np.zeros((SIDE, SIDE)), image, pose=(1, 1, 0), **task)
    assert found == ((), None, (9.0, 9.0))
    with pytest.raises(PrescaError, match="not in observed free space"):
        choose_subgoal(robot, np.zeros((SIDE, SIDE)), image, pose=(-1, 1, 0), **task)
