"""The node's settings. Topics are renamed as for any node, with `--ros-args -r`."""

from typing import Annotated, Literal

import msgspec

from presca_jax.runs.navigation.on_board import OnBoardConfig


class NodeConfig(OnBoardConfig, frozen=True, kw_only=True):
    base_frame: str = "base_link"
    pose_topic: str | None = None  # a PoseWithCovarianceStamped in the map's frame, in place of TF
    period_s: Annotated[float, msgspec.Meta(ge=0.05, le=60)] = 0.5  # between decisions
    stale_s: Annotated[float, msgspec.Meta(gt=0)] = (
        5.0  # an older transform, pose or scan counts as missing
    )
    local_planner: Literal["auto", "nav2", "topic"] = "auto"  # auto: nav2, once it has been seen
    compressed: bool = False  # whether to read `image/compressed`
    save_s: Annotated[float, msgspec.Meta(gt=0)] = 10.0  # between saves of its state
    resume_s: Annotated[float, msgspec.Meta(ge=0)] = 120.0  # an older save's goal is dropped
    page: bool = False  # whether to serve the "why not?" page
