"""`decide` on a real grid, without waiting for the compiler.

A program serves one size of square window. The next size compiles in the background, and until it
is ready the robot decides on the part of the map around it that the present one holds.
"""

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from presca_jax.navigation.maps.world import WALL
from presca_jax.navigation.onboard.occupancy import SeenGrid
from presca_jax.navigation.planning.beliefs import Beliefs, no_beliefs, planned_slots
from presca_jax.navigation.planning.correction import Opening
from presca_jax.navigation.planning.decision import Commitment, Decision
from presca_jax.navigation.planning.estimator import Estimator
from presca_jax.navigation.planning.ordering import Distances
from presca_jax.navigation.planning.planners import PlannerName, as_if, make_planner
from presca_jax.navigation.planning.prior import Prior, unused_prior
from presca_jax.navigation.planning.subgoals import MARGIN_CELLS, capacities
from presca_jax.navigation.planning.windows import (
    Window,
    decide_in_window,
    distances_in_window,
    known_box,
    window_around,
)
from presca_jax.navigation.priors.advice import Advice
from presca_jax.navigation.priors.knowledge import Knowledge
from presca_jax.navigation.sim import fields
from presca_jax.navigation.sim.laser import GroundCosts, RevealedMap

SIDES = (512, 768, 1152, 1536, 2048, 3072, 4096)
_ROUTE_CELLS = 4096
_GOAL_WITHIN = 300  # cells beyond what is known, past which a goal does not enlarge the window
_TURN_S = 0.0005  # a tenth of Python's own
_NEARLY_FULL = 0.7  # of a window's side, from where the next is compiled


class GridDecision(NamedTuple):
    """A decision and what it was made from. Places are the grid's cells."""

    decision: Decision
    grid: SeenGrid
    revealed: RevealedMap
    goal: np.ndarray  # or, for one beyond the window, a cell on the way to it
    window: Window
    holds_all: bool  # whether the window had room for all that is known
    planned: np.ndarray  # the slots of the twelve or fewer subgoals that it planned over
    slots: np.ndarray  # those, and empty ones up to twelve
    advice: Advice | None  # where a plan or experience had a say

    @property
    def beliefs(self) -> Beliefs:
        return self.decision.beliefs

    @property
    def end(self) -> np.ndarray:
        """The cell that it is heading for."""
        return self.goal if self.decision.goal_in_reach else self.gate(int(self.beliefs.chosen))

    def gate(self, slot: int) -> np.ndarray:
        return np.asarray(self.beliefs.subgoals.gate[slot])

    def frontier(self, slot: int) -> np.ndarray:
        return np.asarray(self.decision.frontier_cells[self.decision.frontier_slot == slot])

    def distances(self) -> Distances:
        """Among the planned subgoals."""
        given = self.beliefs, self.slots, self.decision.from_robot, self.window.corner
        found = distances_in_window(*given)
        return jax.device_get(found).first(len(self.planned))

    def route(self, end: np.ndarray) -> np.ndarray:
        """The cells from the robot to a cell that it can reach; of a vast route, the first."""
        local = np.int32(end - self.window.corner)
        cells, count = jax.device_get(_route(self.decision.from_robot, local))
        return cells[:count] + self.window.corner

    def reaches(self, cells: np.ndarray) -> np.ndarray:
        inside = np.clip(cells - self.window.corner, 0, np.subtract(self.window.shape, 1))
        return np.asarray(self.decision.from_robot)[*inside.T] < fields.far()

    def costs_at(self, cells: np.ndarray) -> np.ndarray:
        ground = self.revealed.ground
        return self.grid.read(np.asarray(ground.costs) if ground else self.grid.wall, cells)


class WindowedPlanner:
    """Only its first call waits for the compiler."""

    def __init__(
        self,
        name: PlannerName,
        estimator: Estimator,
        switch_m: float,
        has_ground: bool,
        unknown_cost: float = 2.0,
    ) -> None:
        """With `has_ground`, its programs take ground costs."""
        self._name, self._estimator, self._unknown_cost = name, estimator, unknown_cost
        self._switch_m, self._has_ground = switch_m, has_ground
        self._ready: set[int] = set()
        self._compiling: threading.Thread | None = None

    def decide(
        self,
        grid: SeenGrid,
        revealed: RevealedMap,
        position: np.ndarray,
        goal: np.ndarray,
        last: GridDecision | None = None,
        opening: Opening | None = None,
        knowledge: Knowledge | None = None,
        acts_as: PlannerName = "learned",
    ) -> GridDecision:
        """A goal beyond the window is drawn in to its edge, and the rest of the way is added."""
        here = np.round(position).astype(int)
        held = goal.clip(-_GOAL_WITHIN, np.add(grid.wall.shape, _GOAL_WITHIN))
        first, final = known_box(grid.free | grid.wall, held)
        # In the message's own cells, so that it does not matter how much of the message is known.
        window = window_around(
            first + grid.first, final + grid.first, self._shape_for, here + grid.first
        )
        window = window._replace(corner=np.int32(window.corner - grid.first))  # type: ignore[arg-type]
        low, high = window.corner + MARGIN_CELLS, window.corner + window.shape - MARGIN_CELLS - 1
        room = np.maximum(np.where(goal > here, high - here, here - low), 0)
        share = min(1.0, *room / np.maximum(np.abs(goal - here), 1e-9) + (goal == here))
        near_goal = np.round(here + share * (goal - here)).astype(int)

        before, has_news = self._no_beliefs, True
        if last:
            moved = np.round(grid.cells_of(last.grid.metres(last.end)) - last.end)
            before = last.beliefs.shifted(np.int32(moved))  # type: ignore[arg-type]
            now, then = (jax.tree.leaves(x) for x in ((revealed, near_goal), last[2:4]))
            has_news = len(now) != len(then) or not all(map(np.array_equal, now, then))

        def decide(by: Knowledge) -> Decision:
            given = window, revealed, grid.wall, position, near_goal, before, has_news, opening
            made = self._decide(*given, by.prior(grid.sighting, window, near_goal), acts_as)
            subgoals, rest = made.beliefs.subgoals, np.float32(np.linalg.norm(goal - near_goal))
            subgoals = subgoals._replace(goal_distance=subgoals.goal_distance + rest)
            return made._replace(beliefs=made.beliefs._replace(subgoals=subgoals))

        knowledge = knowledge if knowledge and self._name == "learned" else Knowledge()
        made = decide(knowledge)
        advice = Advice(knowledge, decide, window, grid.sighting.to_metres)
        slots = np.asarray(planned_slots(made.beliefs))
        planned = slots[made.beliefs.subgoals.valid[slots]]
        holds_all = bool((low <= first).all() and (final <= high).all())
        told = planned, slots, advice if advice.sources else None
        return GridDecision(made, grid, revealed, near_goal, window, holds_all, *told)

    def prepare(self, side: int = SIDES[0]) -> None:
        """Compiles all that a decision in such a window needs."""
        nothing, at = np.zeros((2, 2), bool), np.full(2, MARGIN_CELLS, np.int32)
        window, revealed = Window(0 * at, (side, side)), RevealedMap(nothing, nothing)  # type: ignore[arg-type]
        made = self._decide(window, revealed, nothing, at, at + 1, self._no_beliefs)
        _route(made.from_robot, at), planned_slots(made.beliefs)
        self._ready = self._ready | {side}

    def _decide(
        self,
        window: Window,
        revealed: RevealedMap,
        walls: np.ndarray,
        position: np.ndarray,
        goal: np.ndarray,
        before: Beliefs,
        has_news: bool = True,
        opening: Opening | None = None,
        prior: Prior | None = None,
        acts_as: PlannerName = "learned",
    ) -> Decision:
        """Every planner estimates, so that subgoals can be described. A camera sees bare walls."""
        cells = np.uint8(WALL) * window.crop(walls)
        planner = make_planner(self._name, self._estimator, cells)
        planner = planner._replace(
            estimator=self._estimator, cells=cells, hedge=as_if(acts_as, self._unknown_cost)
        )
        revealed = window.crop_revealed(revealed, ends_with_map=False)
        if self._has_ground and not revealed.ground:
            free = GroundCosts(*(np.zeros(window.shape, kind) for kind in (np.int32, bool, bool)))  # type: ignore[arg-type]
            revealed = revealed._replace(ground=free)
        places = np.float32(position), np.int32(goal)
        commitment = Commitment(before, np.bool_(has_news), self._switch_m)  # type: ignore[arg-type]
        prior = (prior or unused_prior(window.shape)) if self._name == "learned" else None
        told = commitment, window.mask_of(opening), prior
        return jax.device_get(decide_in_window(window.corner, planner, revealed, *places, *told))

    @functools.cached_property
    def _no_beliefs(self) -> Beliefs:
        return jax.device_get(no_beliefs(capacities(SIDES)[0], self._estimator.config))

    def _shape_for(self, sides: np.ndarray) -> tuple[int, int]:
        def holding(cells: float) -> int:
            return next((side for side in SIDES if side >= cells), SIDES[-1])

        needed = int(sides.max())
        if not self._ready:
            self.prepare(holding(needed))
        side = min((each for each in self._ready if each >= needed), default=max(self._ready))
        wanted = holding(needed if needed > side else needed / _NEARLY_FULL)
        if wanted > max(self._ready) and not (self._compiling and self._compiling.is_alive()):
            self._compiling = in_background(self.prepare, wanted)
        return side, side


def in_background(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    """Tracing holds Python's lock, which an update waits for after each numpy call."""

    def with_short_turns() -> None:
        usual = sys.getswitchinterval()
        sys.setswitchinterval(min(usual, _TURN_S))
        try:
            work(*arguments)
        finally:
            if usual > _TURN_S:  # or else another such thread will put it back
                sys.setswitchinterval(usual)

    (thread := threading.Thread(target=with_short_turns)).start()
    return thread


_route = jax.jit(functools.partial(fields.trace_route, capacity=_ROUTE_CELLS))
