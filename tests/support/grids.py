"""Small OccupancyGrids at 0.05 m, with their origin at 0, 0."""

import numpy as np

RESOLUTION = 0.05


def blank(width_m=16, height_m=12):
    return np.full((round(height_m / RESOLUTION), round(width_m / RESOLUTION)), -1, np.int8)


def fill(grid, x, y, value):
    rows, cols = (slice(*(round(end / RESOLUTION) for end in span)) for span in (y, x))
    grid[rows, cols] = value
    return grid


def corridor(free=0, wall=100):
    """2 m wide along y = 6, and open at x = 3 and x = 11."""
    return fill(fill(blank(), (3, 11), (4.9, 7.1), wall), (3, 11), (5, 7), free)


def room(free=0):
    """Closed, from 2 to 14 by 2 to 10."""
    return fill(fill(blank(), (1.9, 14.1), (1.9, 10.1), 100), (2, 14), (2, 10), free)


def places(grid):
    """The x and y of each cell's middle."""
    return (np.indices(grid.shape)[::-1] + 0.5) * RESOLUTION
