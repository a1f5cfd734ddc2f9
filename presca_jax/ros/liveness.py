"""Notices that the laser, the mapper or the localiser has gone quiet."""

import math

_BEATS, _MISSED, _RETRY_AFTER = 3, 4, 6


class Heartbeat:
    """Of a topic that may be quiet while the robot stands, as AMCL's pose and RTAB-Map's map are.

    With `may_rest`, silence counts only while the robot is told to drive, and after a while it
    drives again, in case it was only held up.
    """

    def __init__(self, stale_s: float, *, may_rest: bool, is_needed: bool = False) -> None:
        """Unless it `is_needed`, a topic is missed only once it has come regularly."""
        self._stale_s, self._may_rest, self._is_needed = stale_s, may_rest, is_needed
        self._last_s, self._gaps, self._stamp = math.nan, list[float](), object()
        self._since, self._missed_s = math.inf, math.inf

    def hear(self, now: float, stamp: object = None) -> None:
        """Two subscriptions may each bring the message of one `stamp`."""
        if now > self._last_s and (stamp is None or stamp != self._stamp):
            self._gaps = [*self._gaps[-8:], now - self._last_s]
        self._last_s = self._since = now
        self._stamp, self._missed_s = stamp, math.inf

    def silence_s(self, now: float, is_driving: bool) -> float:
        """Its limit, once it has been quiet for longer than that; or else 0."""
        if not self._is_needed and len(self._gaps) < _BEATS:
            return 0.0
        usual_s = 0 if self._is_needed else sorted(self._gaps)[len(self._gaps) // 2]
        limit_s = max(self._stale_s, _MISSED * usual_s)
        if abs(now - self._missed_s) < _RETRY_AFTER * limit_s:
            return limit_s
        self._since = min(self._since, now) if is_driving or not self._may_rest else now
        self._missed_s = now if now - self._since > limit_s else math.inf
        return limit_s * (self._missed_s == now)
