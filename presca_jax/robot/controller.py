"""A `Navigator` with its latest inputs, for middleware and a page to use from their threads."""

import collections
import math
import threading
from typing import Literal, NamedTuple

import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.navigation.onboard.camera import Camera
from presca_jax.navigation.onboard.mapper import Grid
from presca_jax.navigation.onboard.occupancy import Point
from presca_jax.robot.answers import Answer
from presca_jax.robot.guidance import Guidance, TrackedSubgoal
from presca_jax.robot.navigator import Navigator

_RESEND_AFTER_M, _RESEND_SHARE, _RESEND_AFTER_S = 0.3, 0.1, 5.0
_SAME_M, _SAME_HEADING, _NEAR_M = 0.03, 0.25, 0.3
Outcome = Literal["ended", "failed", "cancelled"]
STOPPED = "It has dropped its goal. Send another to go on."


class Orders(NamedTuple):
    """What the local planner must be told, if anything."""

    send: bool = False  # the decision's waypoint
    cancel: bool = False


class Controller:
    """People name subgoals by `id`, which stays the same while they read and type."""

    def __init__(self, navigator: Navigator) -> None:
        self.navigator, self.lock = navigator, threading.RLock()
        self.grid: Grid | None = None
        self.goal: Point | None = None
        self.pose: tuple[float, float, float] | None = None  # the latest that was known
        self.decision = navigator.decision
        self.answer: Answer | None = None
        self._asked: TrackedSubgoal | None = None
        self._sent: tuple[Point, float, float] | None = None  # the waypoint, heading and time
        self._outcomes: collections.deque[Outcome] = collections.deque()

    def tick(
        self,
        pose: tuple[float, float, float] | None,
        time_s: float,
        fault: str = "",
        *,
        is_followed: bool = False,
    ) -> Orders:
        """`fault` says why an input cannot be used just now. A waypoint that `is_followed` by the
        local planner's own word is not repeated, which would restart that planner's recoveries."""
        with self.lock:
            self._act_on_outcomes()
            values, resolution, origin = self.grid or (None, 1.0, (0.0, 0.0))
            self.pose, pose = pose or self.pose, None if fault else pose
            decision = self.navigator.update(
                values,
                pose=pose,
                goal=self.goal,
                resolution=resolution,
                origin=origin,
                time_s=time_s,
            )
            self.decision = Guidance("waiting", fault) if fault else decision
            if decision.status == "arrived":
                self.goal = None
            if decision.status != "moving" or decision.waypoint is None or pose is None:
                was_driving, self._sent = self._sent is not None, None
                return Orders(cancel=was_driving)
            last, heading, at_s = self._sent or ((math.inf, math.inf), 0.0, time_s)
            # A near waypoint is so for the sake of the marks, and must be heard exactly.
            gap_m = math.dist(decision.waypoint, pose[:2])
            leeway_m = np.clip(_RESEND_SHARE * gap_m, _SAME_M, _RESEND_AFTER_M)
            turn = abs(math.remainder(decision.heading - heading, math.tau)) * (gap_m < _NEAR_M)
            is_same = math.dist(last, decision.waypoint) < leeway_m and turn < _SAME_HEADING
            if is_same and (is_followed or abs(time_s - at_s) < _RESEND_AFTER_S):
                return Orders()
            self._sent = decision.waypoint, decision.heading, time_s
            return Orders(send=True)

    def hear(self, outcome: Outcome) -> None:
        """How the local planner ended the latest waypoint. It does not wait for the lock."""
        self._outcomes.append(outcome)

    @property
    def is_stopping(self) -> bool:
        """Whether a stop has been heard since the latest tick began."""
        return "cancelled" in self._outcomes.copy()

    def _act_on_outcomes(self) -> None:
        """Only a person cancels a waypoint that is still wanted, and they want it to stop."""
        while self._outcomes:
            if (outcome := self._outcomes.popleft()) == "failed":
                self.navigator.give_up()
            if outcome == "cancelled":
                self.stop()
            elif self._sent:  # it is sent again, if it is still wanted
                self._sent = (math.inf, math.inf), 0.0, 0.0

    def see(
        self,
        frame: np.ndarray,
        camera: Camera,
        pose: np.ndarray,
        time_s: float,
        depth_m: np.ndarray | None = None,
    ) -> None:
        with self.lock:
            self.navigator.see(frame, camera, pose, depth_m=depth_m, time_s=time_s)

    def why_not(self, subgoal_id: int | None) -> str:
        with self.lock:
            subgoals = self.decision.subgoals
            self.answer = self.navigator.why_not(
                None if subgoal_id is None else self._find(subgoal_id)
            )
            self._asked = None if self.answer.queried is None else subgoals[self.answer.queried]
            return self.answer.with_names([each.id for each in subgoals])

    def correct(self, subgoal_id: int | None) -> str:
        """By default, toward the subgoal of the latest answer."""
        with self.lock:
            if not (told := self._asked if subgoal_id is None else self._find(subgoal_id)):
                raise PrescaError("Name a subgoal, or ask about one first.")
            self.navigator.correct(told)
            self.answer = None
            return f"It will go to Subgoal {told.id}, until it has passed it or found it closed."

    def stop(self) -> str:
        with self.lock:
            self.goal = self.answer = None
            self._outcomes.clear()  # they were about that goal
            return STOPPED

    def nearest_id(self, point: Point) -> int | None:
        subgoals = self.decision.subgoals
        return min(subgoals, key=lambda each: math.dist(each[:2], point)).id if subgoals else None

    def _find(self, subgoal_id: int) -> TrackedSubgoal:
        for subgoal in self.decision.subgoals:
            if subgoal.id == subgoal_id:
                return subgoal
        listed = ", ".join(str(each.id) for each in self.decision.subgoals) or "none"
        raise PrescaError(f"There is no Subgoal {subgoal_id} now. There are: {listed}.")
