"""The corrections that a simulated robot carries, each for one trip from one step on."""

import msgspec
import numpy as np

from presca_jax.navigation.episodes.episode import EpisodeState, RobotConfig
from presca_jax.navigation.maps.world import World
from presca_jax.navigation.planning.correction import Opening, comes_to
from presca_jax.storage.files import digest_array

Cell = tuple[int, int]


class Correction(msgspec.Struct, frozen=True):
    """Places are cells of the simulator."""

    trip: str
    step: int
    position: Cell  # where the robot stood
    opening: tuple[Cell, ...]  # the frontier's cells at that moment

    def as_of(self, state: EpisodeState) -> Opening:
        path, cells = np.asarray(state.path)[: int(state.step) + 1], np.array(self.opening)
        return Opening(cells, np.array(self.position), comes_to(path, cells))


class CorrectedRobot(RobotConfig, frozen=True, kw_only=True):
    corrections: tuple[Correction, ...] = ()


def corrections_of(robot: RobotConfig) -> tuple[Correction, ...]:
    return robot.corrections if isinstance(robot, CorrectedRobot) else ()


def with_correction(robot: RobotConfig, new: Correction) -> CorrectedRobot:
    """Those that came later on the same trip are dropped: the trip now goes another way."""
    kept = [old for old in corrections_of(robot) if old.trip != new.trip or old.step <= new.step]
    settings = msgspec.structs.asdict(robot)
    settings["corrections"] = (*kept, new)
    return CorrectedRobot(**settings)


def name_of_trip(world: World) -> str:
    return "-".join(map(str, (digest_array(np.asarray(world.cells)), *world.start, *world.goal)))


def on_this_trip(robot: RobotConfig, world: World) -> list[Correction]:
    name = corrections_of(robot) and name_of_trip(world)
    return [each for each in corrections_of(robot) if each.trip == name]


def in_force(corrections: list[Correction], state: EpisodeState) -> Correction | None:
    """A later correction replaces an earlier one."""
    return next((each for each in reversed(corrections) if each.step <= int(state.step)), None)
