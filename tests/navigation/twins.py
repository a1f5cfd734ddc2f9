"""Plain, slow versions of the tuned kernels, written from their definitions."""

import functools
import heapq
import math

import numpy as np
from scipy import ndimage


def dijkstra(passable, source):
    """Distances in twelfths of a cell, infinite where nothing arrives."""
    distance = np.full(passable.shape, np.inf)
    queue = [(0, *source)]
    while queue:
        length, row, col = heapq.heappop(queue)
        if distance[row, col] < np.inf:
            continue
        distance[row, col] = length
        for r in range(max(row - 1, 0), min(row + 2, passable.shape[0])):
            for c in range(max(col - 1, 0), min(col + 2, passable.shape[1])):
                if passable[r, c] and distance[r, c] == np.inf:
                    heapq.heappush(queue, (length + (17 if r != row and c != col else 12), r, c))
    return distance


def frontier_groups(reachable, unknown):
    touching = ndimage.binary_dilation(reachable, np.ones((3, 3))) & unknown
    left, groups = set(map(tuple, np.argwhere(touching).tolist())), set()
    while left:
        group = [left.pop()]
        for cell in group:
            near = {other for other in left if math.dist(cell, other) <= 2.5}
            left -= near
            group += near
        groups.add(frozenset(group))
    return groups


def walk(start, angle):
    """The cells that a ray from `start` enters, each with the distance at which it does."""
    cell, direction = [round(x) for x in start], (math.cos(angle), math.sin(angle))
    distance = 0.0
    while True:
        yield tuple(cell), distance
        exits = [
            (cell[a] + math.copysign(0.5, direction[a]) - start[a]) / direction[a] for a in (0, 1)
        ]
        axis = int(exits[1] < exits[0])
        distance = exits[axis]
        cell[axis] += 1 if direction[axis] > 0 else -1


def is_solid(occupied, cell):
    inside = 0 <= cell[0] < occupied.shape[0] and 0 <= cell[1] < occupied.shape[1]
    return not inside or occupied[cell]


def laser(occupied, at, range_cells, rays=1024):
    """Cells that their nearest ray passes through, and the walls that any ray strikes."""
    free, walls = {tuple(at)}, set()
    for ray in range(rays):
        for cell, _ in walk(at, 2 * math.pi * (ray + 0.5) / rays):
            if math.dist(cell, at) > range_cells:
                break
            if is_solid(occupied, cell):
                walls.add(cell)
                break
            bearing = math.atan2(cell[1] - at[1], cell[0] - at[0])
            if math.floor(bearing / (2 * math.pi) * rays) % rays == ray:
                free.add(cell)
    return free, walls


def expected_costs(p, success, exploration, robot, pair):
    """Q by its recursive definition. `success` is the whole cost from a subgoal to the goal."""

    @functools.cache
    def on_arrival(here, untried):
        onward = min((pair[here][j] + on_arrival(j, untried - {j}) for j in untried), default=0)
        return p[here] * success[here] + (1 - p[here]) * (exploration[here] + onward)

    everyone = frozenset(range(len(p)))
    return np.array([robot[i] + on_arrival(i, everyone - {i}) for i in range(len(p))])


def replayed_choice(result):
    """The best subgoal of an explanation's result, once its stated changes are made."""
    subgoals = [dict(subgoal) for subgoal in result["subgoals"]]
    for change in result["changes"]:
        subgoals[change["subgoal"]][change["property"]] = change["after"]
    names = ("p_success", "success_cost_m", "exploration_cost_m", "robot_distance_m")
    columns = [[subgoal[name] for subgoal in subgoals] for name in names]
    assert all(0 <= p <= 1 for p in columns[0])
    assert min(columns[1] + columns[2]) >= 0
    return int(expected_costs(*columns, result["pair_distance_m"]).argmin())
