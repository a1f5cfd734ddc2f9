"""What a plan or experience did in one decision, kept so that it can be made again without."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from presca_jax.navigation.maps.affine import moved
from presca_jax.navigation.planning.decision import Decision
from presca_jax.navigation.planning.ordering import Distances
from presca_jax.navigation.planning.prior import Routes, Weights
from presca_jax.navigation.planning.windows import Window, distances_in_window
from presca_jax.navigation.priors.knowledge import Knowledge
from presca_jax.navigation.priors.known_map import Source

_STRICT = Weights(barrier_cost=500.0)


class Advice:
    def __init__(
        self,
        knowledge: Knowledge,
        decide: Callable[[Knowledge], Decision],
        window: Window,
        to_metres: np.ndarray,
    ) -> None:
        """`decide` makes the decision by any knowledge. `to_metres` is from its cells."""
        self.knowledge, self._decide = knowledge, decide
        self._corner, self._to_metres = window.corner, to_metres
        self._made: dict[tuple[Any, ...], tuple[np.ndarray, Distances, Routes]] = {}

    @property
    def sources(self) -> tuple[Source, ...]:
        """Those that had a say."""
        return tuple(dict.fromkeys(known.source for known, _ in self.knowledge.in_use()))

    def again(
        self, without: tuple[str, ...], slots: Any, *, round_walls: bool = False
    ) -> tuple[np.ndarray, Distances, Routes]:
        """The properties, distances and routes of the subgoals in these twelve slots.

        With `round_walls`, a route goes hundreds of metres round a wall before it crosses it.
        """
        if (key := (without, round_walls, *slots)) not in self._made:
            knowledge = self.knowledge.without(*without)
            made = self._decide(
                dataclasses.replace(knowledge, weights=_STRICT) if round_walls else knowledge
            )
            distances = distances_in_window(made.beliefs, slots, made.from_robot, self._corner)
            tables = jax.device_get((made.beliefs.properties, made.routes))
            properties, routes = jax.tree.map(lambda table: table[slots], tables)
            self._made[key] = properties, jax.device_get(distances), routes
        return self._made[key]

    def times_shut(self, cell: Any) -> tuple[int, int]:
        """By the experience that has seen this place most often."""
        counts = (
            known.times_shut(moved(fit.to_known(known, self._to_metres), cell + 0.5))
            for known, fit in self.knowledge.in_use("experience")
        )
        return max(counts, key=lambda count: count[1])
