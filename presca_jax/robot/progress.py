"""When to give up on a frontier: one that does not open, or that the robot gets no nearer to."""

import math

import numpy as np

from presca_jax.navigation.onboard.occupancy import Point
from presca_jax.robot.settings import NavigatorSettings

_STAYED_WITHIN_M, _BESIDE_M = 1.0, 0.8


class Progress:
    def __init__(self, settings: NavigatorSettings) -> None:
        self._settings = settings
        self._opaque: list[Point] = []
        self._unreached: list[Point] = []
        self._since, self._stayed_at = -math.inf, (math.inf, math.inf)
        self._looking_since, self._looking_at = -math.inf, (math.inf, math.inf)
        self._stuck_at = self._stayed_at

    @property
    def abandoned(self) -> np.ndarray:
        return np.reshape(self._opaque + self._unreached, (-1, 2))

    def watch(self, here: Point, gate: Point | None, now: float) -> None:
        """`gate` is where the robot has been heading, to look into the unknown."""
        if gate is None or math.dist(here, self._stayed_at) > _STAYED_WITHIN_M:
            self._since, self._stayed_at = now, here
        is_beside = gate is not None and math.dist(here, gate) < _BESIDE_M
        if gate is None or not is_beside or math.dist(gate, self._looking_at) > _STAYED_WITHIN_M:
            self._looking_since, self._looking_at = now, gate or (math.inf, math.inf)
        if gate and now - self._looking_since >= self._settings.look_s:
            self._opaque.append(gate)
            self._since = self._looking_since = now
        elif gate and now - self._since >= self._settings.patience_s:
            self.give_up(gate, now)

    def give_up(self, gate: Point, now: float) -> None:
        self._unreached.append(gate)
        self._since, self._stuck_at = now, self._stayed_at

    def try_again(self, here: Point) -> bool:
        """With nothing else left, what was out of reach gets another try, from somewhere else."""
        if not self._unreached or math.dist(here, self._stuck_at) <= _STAYED_WITHIN_M:
            return False
        self._unreached = []
        return True
