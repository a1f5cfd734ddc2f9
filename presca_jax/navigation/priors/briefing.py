"""What a simulated robot is told of its map before a trip."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from presca_jax.navigation.maps.affine import shift
from presca_jax.navigation.maps.grid_map import GridMap
from presca_jax.navigation.maps.world import WALL, World
from presca_jax.navigation.planning import windows
from presca_jax.navigation.planning.decision import Decision
from presca_jax.navigation.planning.planners import PlannerName
from presca_jax.navigation.planning.prior import Prior, Weights
from presca_jax.navigation.planning.windows import Window
from presca_jax.navigation.priors.advice import Advice
from presca_jax.navigation.priors.knowledge import Knowledge
from presca_jax.navigation.priors.known_map import KnownMap, Sighting

AS_DRAWN = Weights(barrier_cost=11.0, uncovered_cost=0.0)
"""For the `trusting` planner: a cell that the plan calls a wall costs 12 times as much."""


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True, eq=False)
class Briefing:
    knowledge: Knowledge
    to_metres: np.ndarray  # from the world's cells
    as_drawn: Weights = AS_DRAWN

    @classmethod
    def on(cls, grid: GridMap, plan: GridMap | None = None) -> "Briefing":
        maps = [KnownMap.of_plan(plan)] if plan else []
        return cls(Knowledge.of(maps), grid.simulated_to_metres)

    def sighting(self, seen: Any, cells: Any, window: Window) -> Sighting:
        """From a window's grids. Only the cells that the laser has reached are read."""
        seen, is_wall = np.asarray(seen), np.asarray(cells) >= WALL
        return Sighting(seen & is_wall, seen & ~is_wall, self.to_metres @ shift(window.corner))

    def decide(
        self,
        planner: PlannerName,
        before: Advice | None,
        decide_by: Callable[[Prior], Decision],
        seen: Sighting,
        window: Window,
        goal: np.ndarray,
    ) -> tuple[Decision, Advice]:
        """`seen` is on the window's cells. The `trusting` planner takes a plan as it is drawn."""
        knowledge = before.knowledge if before else self.knowledge
        if planner == "trusting":
            knowledge = dataclasses.replace(knowledge, weights=self.as_drawn)
        else:
            knowledge = knowledge.after(seen)

        def decide(by: Knowledge) -> Decision:
            own = window._replace(corner=0 * window.corner)
            return decide_by(by.prior(seen, own, goal - window.corner))

        return decide(knowledge), Advice(knowledge, decide, window, self.to_metres)

    def after_trip(self, seen: Any, world: World) -> "Briefing":
        """With the experience of a trip on which these cells were seen."""
        whole = windows.Window(np.zeros(2, int), (seen.shape[0], seen.shape[1]))
        trip = self.sighting(seen, world.cells, whole)
        return dataclasses.replace(self, knowledge=self.knowledge.with_trip(trip)[0])
