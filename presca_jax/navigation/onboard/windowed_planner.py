"""The subgoals on a real grid and what the estimator believes of them, from compiled programs.

A program serves one size of square window. The next size compiles in the background, and until it
is ready the robot decides on the part of the map around it that the present one holds.
"""

import functools
import sys
import threading
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, Bool, Int

from presca_jax.navigation.maps.world import FLOOR, WALL
from presca_jax.navigation.onboard.occupancy import SeenGrid
from presca_jax.navigation.planning import decision, map_view
from presca_jax.navigation.planning.estimator import Estimator, Inputs, View, observe
from presca_jax.navigation.planning.ordering import MAX_SUBGOALS, Distances
from presca_jax.navigation.planning.subgoals import (
    Subgoals,
    capacities,
    distances_among,
    robot_field,
    survey,
)
from presca_jax.navigation.sim import fields
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.nn.accelerator import QUICK_TO_COMPILE

SIDES = (512, 768, 1152, 1536, 2048, 3072, 4096)
_MARGIN, _ROUTE_CELLS = 16, 4096
_GOAL_WITHIN = 300  # cells beyond what is known, past which a goal does not enlarge the window
_TURN_S = 0.0005  # a tenth of Python's own
_NEARLY_FULL = 0.7  # of a window's side, from where the next is compiled


class SubgoalEstimates(NamedTuple):
    """Cells are the grid's, and lengths are in cells. Only valid subgoals are listed."""

    subgoals: Subgoals
    properties: np.ndarray
    frontiers: list[np.ndarray]  # each subgoal's cells
    trust: float
    goal: np.ndarray  # or, for one beyond the window, a cell on the way to it
    goal_in_reach: bool
    corner: np.ndarray  # of the window
    from_robot: Int[Array, "side side"]
    known_space: Bool[Array, "side/2 side/2"]

    def distances(self, which: np.ndarray) -> Distances:
        """Among up to twelve subgoals, in twelve slots."""
        slots = np.pad(which, (0, MAX_SUBGOALS - len(which)), mode="edge")
        some = Subgoals._make(part[slots] for part in self.subgoals)
        gates, valid = np.int32(some.gate - self.corner), np.arange(MAX_SUBGOALS) < len(which)
        return jax.device_get(_distances(some._replace(gate=gates, valid=valid), self.known_space))  # type: ignore[arg-type]

    def holds(self, grid: SeenGrid) -> bool:
        """Whether the window had room for all of the grid."""
        spare = self.corner + len(self.from_robot) - grid.wall.shape
        return bool((self.corner <= 0).all() and (spare >= 0).all())

    def gate(self, subgoal: Any) -> np.ndarray:
        return np.asarray(self.subgoals.gate[subgoal])

    def route(self, end: np.ndarray) -> np.ndarray:
        """The cells from the robot to a cell that it can reach; of a vast route, the first."""
        cells, count = jax.device_get(_route(self.from_robot, np.int32(end - self.corner)))
        return cells[:count] + self.corner

    def reaches(self, cells: np.ndarray) -> np.ndarray:
        inside = np.clip(cells - self.corner, 0, len(self.from_robot) - 1)
        return np.asarray(self.from_robot)[*inside.T] < fields.far()


class WindowedPlanner:
    """Only its first call waits for the compiler."""

    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self._ready: set[int] = set()
        self._compiling: threading.Thread | None = None

    def look(
        self, grid: SeenGrid, blocked: np.ndarray, here: np.ndarray, goal: np.ndarray
    ) -> SubgoalEstimates:
        """A goal beyond the window is drawn in to its edge, and the rest of the way is added."""
        held = goal.clip(-_GOAL_WITHIN, np.add(blocked.shape, _GOAL_WITHIN))
        first, last = np.minimum(held - _MARGIN, 0), np.maximum(held + _MARGIN, blocked.shape)
        side = self._side_for(int((last - first).max()) + 2)
        lowest, highest = np.minimum(first, last - side), np.maximum(first, last - side)
        corner = np.where(last - first < side, first, np.clip(here - side // 2, lowest, highest))
        corner = corner // 2 * 2
        room = np.where(goal > here, corner + side - _MARGIN - here, here - corner - _MARGIN)
        share = min(
            1.0, *np.maximum(room, 0) / np.maximum(np.abs(goal - here), 1e-9) + (goal == here)
        )
        near_goal = np.round(here + share * (goal - here)).astype(int)

        seen, blocked, walls = (
            _window(m, corner, side) for m in (grid.free | grid.wall, blocked, grid.wall)
        )
        ends = np.int32(here - corner), np.int32(near_goal - corner)
        found = _look(self._estimator, RevealedMap(seen, blocked), walls, *ends)  # type: ignore[arg-type]
        subgoals, properties, trust, cells, slot, in_reach = jax.device_get(found[:6])
        valid, rest = subgoals.valid & ~in_reach, np.float32(np.linalg.norm(goal - near_goal))
        subgoals = Subgoals._make(part[valid] for part in subgoals)
        subgoals = subgoals._replace(
            centre=subgoals.centre + corner,
            gate=subgoals.gate + corner,
            goal_distance=subgoals.goal_distance + rest,
        )
        frontiers = [cells[slot == number] + corner for number in np.flatnonzero(valid)]
        beliefs = subgoals, properties[valid], frontiers, float(trust)
        return SubgoalEstimates(*beliefs, near_goal, bool(in_reach), corner, *found[6:])

    def prepare(self, side: int = SIDES[0]) -> None:
        """Compiles all that a decision in such a window needs."""
        nothing, at = np.zeros((side, side), bool), np.full(2, _MARGIN, np.int32)
        found = _look(self._estimator, RevealedMap(nothing, nothing), nothing, at, at + 1)  # type: ignore[arg-type]
        _distances(Subgoals._make(np.asarray(x[:MAX_SUBGOALS]) for x in found[0]), found[7])
        _route(found[6], at)
        self._ready = self._ready | {side}

    def _prepare_meanwhile(self, side: int) -> None:
        """Tracing holds Python's lock, which an update waits for after each numpy call."""
        usual = sys.getswitchinterval()
        sys.setswitchinterval(min(usual, _TURN_S))
        try:
            self.prepare(side)
        finally:
            sys.setswitchinterval(usual)

    def _side_for(self, needed: int) -> int:
        def holding(cells: float) -> int:
            return next((side for side in SIDES if side >= cells), SIDES[-1])

        if not self._ready:
            self.prepare(holding(needed))
        side = min((each for each in self._ready if each >= needed), default=max(self._ready))
        wanted = holding(needed if needed > side else needed / _NEARLY_FULL)
        if wanted > max(self._ready) and not (self._compiling and self._compiling.is_alive()):
            self._compiling = threading.Thread(target=self._prepare_meanwhile, args=(wanted,))
            self._compiling.start()
        return side


def _window(mask: np.ndarray, corner: np.ndarray, side: int) -> np.ndarray:
    first, last = np.maximum(corner, 0), np.minimum(corner + side, mask.shape)
    window = np.zeros((side, side), bool)
    window[*map(slice, first - corner, last - corner)] = mask[*map(slice, first, last)]
    return window


@functools.partial(jax.jit, compiler_options=QUICK_TO_COMPILE)
def _look(
    estimator: Estimator,
    revealed: RevealedMap,
    walls: Bool[Array, "side side"],
    here: Int[Array, "2"],
    goal: Int[Array, "2"],
) -> tuple[Any, ...]:
    """An estimator that wants a panorama sees one drawn from the walls."""
    from_robot, position = robot_field(revealed, here), here.astype(jnp.float32)

    def camera(view: View) -> Inputs:
        cells = jnp.where(walls, WALL, FLOOR).astype(jnp.uint8)
        return observe(estimator.config, cells, goal, view)

    in_reach = fields.read(from_robot, goal) < fields.far()
    blank = decision.no_beliefs(capacities(walls.shape)[0], estimator.config)
    found = survey(revealed, from_robot, goal)
    beliefs = decision.carry_over(blank, found.subgoals, position, revealed, goal)
    beliefs = decision.estimate(estimator, Partial(camera), beliefs, ~in_reach)
    trust = 1.0 if estimator.config.has_camera else beliefs.views.context[0, map_view.TRUST]
    listed = found.frontiers.cells, found.slot
    return (
        found.subgoals,
        beliefs.properties,
        trust,
        *listed,
        in_reach,
        from_robot,
        found.known_space,
    )


@jax.jit
def _distances(subgoals: Subgoals, known_space: Bool[Array, "side/2 side/2"]) -> Distances:
    return distances_among(subgoals, jnp.arange(MAX_SUBGOALS), known_space)


_route = jax.jit(functools.partial(fields.trace_route, capacity=_ROUTE_CELLS))
