"""Notices that the laser, the mapper or the localiser has gone quiet."""

import math

_BEATS, _MISSED, _RETRY_AFTER = 3, 4, 6


class Heartbeat:
    """Of a topic that may come regularly, once, or never. Only the first kind can be missed."""

    def __init__(self, stale_s: float) -> None:
        self._stale_s, self._last_s, self._gaps = stale_s, math.nan, list[float]()

    def hear(self, now: float) -> None:
        if now - self._last_s > 0.01:  # two subscriptions may each bring one message
            self._gaps = [*self._gaps[-8:], now - self._last_s]
        self._last_s = now

    def silence_s(self, now: float) -> float:
        """Its limit, once it has been quiet for longer than that; or else 0."""
        if len(self._gaps) < _BEATS:
            return 0.0
        self._last_s = min(self._last_s, now)
        limit_s = max(self._stale_s, _MISSED * sorted(self._gaps)[len(self._gaps) // 2])
        return limit_s * (now - self._last_s > limit_s)


class PoseAge:
    """AMCL is quiet while the robot stands. So a pose is stale only if it was told to drive,
    and after a while it is tried again, in case the robot was only held up."""

    def __init__(self, stale_s: float) -> None:
        self._stale_s, self._since, self._stale_since = stale_s, math.inf, math.inf

    def hear(self, now: float) -> None:
        self._since, self._stale_since = now, math.inf

    def is_stale(self, now: float, is_driving: bool) -> bool:
        if abs(now - self._stale_since) < _RETRY_AFTER * self._stale_s:
            return True
        self._since = min(self._since, now) if is_driving else now
        self._stale_since = now if now - self._since > self._stale_s else math.inf
        return self._stale_since == now
