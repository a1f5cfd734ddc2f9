"""The settings of a `Navigator`."""

from typing import Annotated, Literal

import msgspec

_Length = Annotated[float, msgspec.Meta(ge=0, le=100)]
_Seconds = Annotated[float, msgspec.Meta(gt=0)]


class NavigatorSettings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    planner: Literal["learned", "optimistic"] = "learned"
    experience: bool = True
    """Whether it remembers its trips, and replays them to choose its planner."""
    radius_m: Annotated[float, msgspec.Meta(ge=0.05, le=0.7)] = 0.2
    occupied_from: Annotated[int, msgspec.Meta(ge=1, le=100)] = 51
    """The least value of a wall. A nav2 costmap is recognised, and there it is 100."""
    fill_gaps: bool = True
    """Unknown gaps of up to 0.2 m between free cells count as free, as between a laser's beams."""
    blind_m: Annotated[float, msgspec.Meta(ge=0.1, le=1.2)] = 0.35
    """Unknown cells so near the robot count as free: its laser may be mounted ahead of its base."""
    unmapped_m: _Length = 15.0
    """How far it drives over floor that its mapper leaves unknown, while the map gains nothing."""
    goal_tolerance_m: Annotated[float, msgspec.Meta(ge=0.1, le=100)] = 0.5
    least_step_m: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.35
    """A waypoint is at least so far away, or a local planner would take it as reached."""
    switch_m: _Length = 1.0
    """It keeps to its subgoal until another promises a trip that is so much shorter."""
    look_s: _Seconds = 6.0
    """After so long beside a frontier that has not opened, it gives up on seeing past it."""
    patience_s: _Seconds = 20.0
    """After so long without moving a metre, it gives up on reaching its subgoal, or on its way."""
    search_m: Annotated[float, msgspec.Meta(ge=0)] = 60.0
    """How far it searches for another way, once only too narrow a gap past a mark leads on."""
    frame_s: _Seconds = 5.0
    """After so long without a frame that shows the floor, a robot that needs its camera waits."""
    tilt_deg: Annotated[float, msgspec.Meta(ge=0, le=15)] = 3.0
    """How far the floor or the camera may be tilted, unknown to its pose. Without a depth image,
    ground is marked only as far as that moves a mark by under 0.3 m."""
    update_s: _Seconds = 0.5
    """The time that an update counts as, where none is given."""
