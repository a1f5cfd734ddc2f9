"""A hall with two corridors to the goal's room. The one that points at it has a door at its end."""

import numpy as np

START, GOAL = (30, 70), (222, 40)


def two_ways(is_shut=True):
    """True on walls, in 0.1 m cells."""
    walls = np.ones((250, 190), bool)
    walls[12:50, 20:170] = walls[205:238, 20:170] = False
    walls[50:205, 30:50] = walls[50:205, 130:150] = False
    walls[50:53, 130:135] = walls[50:53, 146:150] = True
    walls[196:199, 30:50] = is_shut
    return walls
