"""When to give up: on a frontier that does not open, and on a way that the robot cannot drive."""

import math

import numpy as np

from presca_jax.navigation.onboard.occupancy import Point
from presca_jax.robot.settings import NavigatorSettings

_STAYED_WITHIN_M, _BESIDE_M, _FAR_M = 1.0, 0.8, 3.0
_TRIES, _BLOCKED_FOR = 3, 3
"""The ways that it tries from one place; and for how many times its patience each stays shut."""
_NOWHERE = (math.inf, math.inf)


class Progress:
    def __init__(self, settings: NavigatorSettings) -> None:
        self._settings = settings
        self.opaque: list[Point] = []
        self._unreached: list[Point] = []
        self._has_looked_again = False
        self._blocks: list[tuple[Point, Point, float]] = []  # where, from where, and when
        self._since, self._stayed_at = -math.inf, _NOWHERE
        self._looking_since, self._looking_at = -math.inf, _NOWHERE
        self._stuck_at, self._stuck_s = self._stayed_at, -math.inf

    @property
    def abandoned(self) -> np.ndarray:
        return np.reshape(self.opaque + self._unreached, (-1, 2))

    @property
    def blocked(self) -> np.ndarray:
        """Places on known routes that it could not get past, though the map shows nothing there."""
        return np.reshape([place for place, _, _ in self._blocks], (-1, 2))

    def is_stuck(self, here: Point) -> bool:
        return sum(math.dist(here, at) <= _STAYED_WITHIN_M for _, at, _ in self._blocks) >= _TRIES

    def watch(self, here: Point, gate: Point | None, ahead: Point | None, now: float) -> None:
        """`gate` is where it has been heading, to look into the unknown. On a known route there is
        none, and `ahead` is a place a little way along that."""
        patience_s = self._settings.patience_s
        if self._blocks and now - self._blocks[-1][2] > _BLOCKED_FOR * patience_s:
            self._blocks = []
        self._blocks = self._blocks[-8 * _TRIES :]
        if not (gate or ahead) or math.dist(here, self._stayed_at) > _STAYED_WITHIN_M:
            self._since, self._stayed_at = now, here
        is_beside = gate is not None and math.dist(here, gate) < _BESIDE_M
        if gate is None or not is_beside or math.dist(gate, self._looking_at) > _STAYED_WITHIN_M:
            self._looking_since, self._looking_at = now, gate or _NOWHERE
        if gate and now - self._looking_since >= self._settings.look_s:
            self.opaque.append(gate)
            self._since = self._looking_since = now
        elif gate and now - self._since >= patience_s:
            self.give_up(gate, now)
        elif ahead and now - self._since >= patience_s:
            self.block(ahead, now)

    def give_up(self, gate: Point, now: float) -> None:
        self._unreached.append(gate)
        self._since, self._stuck_s, self._stuck_at = now, now, self._stayed_at

    def block(self, place: Point, now: float) -> None:
        self._blocks.append((place, self._stayed_at, now))
        self._since = now

    def try_again(self, here: Point, now: float) -> bool:
        """With nothing else left, what was out of reach gets another try: from somewhere else, or
        after a while. What did not open gets one more look."""
        if not self._has_looked_again and any(math.dist(here, at) > _FAR_M for at in self.opaque):
            self.opaque, self._has_looked_again = [], True
            return True
        has_waited = now - self._stuck_s > _BLOCKED_FOR * self._settings.patience_s
        if not self._unreached or not (
            has_waited or math.dist(here, self._stuck_at) > _STAYED_WITHIN_M
        ):
            return False
        self._unreached = []
        return True
