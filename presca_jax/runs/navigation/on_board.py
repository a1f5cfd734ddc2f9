"""What `replay` and `ros` share: the settings from which a `Navigator` is made."""

from pathlib import Path

import msgspec

from presca_jax.navigation.estimators import checkpoint
from presca_jax.robot.navigator import Navigator
from presca_jax.robot.settings import NavigatorSettings
from presca_jax.runs.config import Config
from presca_jax.runs.navigation.task import map_inputs, plan_inputs


class OnBoardConfig(Config, frozen=True, kw_only=True):
    checkpoint: str = "floors"
    plan: str | None = None
    prefer: str | None = None
    vocabulary: str | None = None
    zones: tuple[str, ...] = ()  # map files; a zone has the name of its file
    allow_unsettled: tuple[str, ...] = ()  # concepts that may steer, though only guessed
    navigator: NavigatorSettings = NavigatorSettings()

    def robot(self) -> Navigator:
        zones: dict[str, list[str]] = {}
        for path in self.zones:
            zones.setdefault(Path(path).stem, []).append(path)
        return Navigator(
            self.checkpoint,
            plan=self.plan,
            prefer=self.prefer,
            vocabulary=self.vocabulary,
            zones=zones,
            allow_unsettled=self.allow_unsettled,
            **msgspec.structs.asdict(self.navigator),
        )

    def inputs(self) -> dict[str, str | Path | None]:
        zones = {f"{k} {zone}": path for zone in self.zones for k, path in map_inputs(zone).items()}
        return {"checkpoint": checkpoint.locate(self.checkpoint), **zones, **plan_inputs(self.plan)}
