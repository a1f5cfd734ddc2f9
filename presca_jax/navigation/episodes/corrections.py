"""Corrections that last: on one trip, the robot believes that the goal lies through an opening.

The belief covers every subgoal that it reaches by way of that opening, so it outlives the frontier
that was pointed at. Once the robot has crossed the opening, what it sees counts again, and the
correction is only evidence beside that. It ends when nothing is left behind the opening.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Bool, Int

from presca_jax.navigation.episodes.episode import EpisodeState, RobotConfig
from presca_jax.navigation.maps.world import World, disc, nearest_cell
from presca_jax.navigation.planning import decision
from presca_jax.navigation.planning.decision import NO_CHOICE
from presca_jax.navigation.planning.ordering import P_SUCCESS
from presca_jax.navigation.planning.subgoals import outlook, robot_field
from presca_jax.navigation.sim import fields, motion
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.nn.accelerator import QUICK_TO_COMPILE
from presca_jax.storage.files import digest_array

DOUBT = 0.01
"""The share of its own beliefs about P that a corrected robot keeps."""
ODDS = 5.0
"""What a correction is still worth as evidence, once the robot has crossed the opening."""
_CROSSED_WITHIN_CELLS = 1.5
Cell = tuple[int, int]


class Correction(msgspec.Struct, frozen=True):
    """Places are cells of the simulator."""

    trip: str
    step: int
    position: Cell  # where the robot stood
    opening: tuple[Cell, ...]  # the frontier's cells at that moment


class CorrectedRobot(RobotConfig, frozen=True, kw_only=True, eq=False):
    """It equals the same robot without corrections, so the two share compiled programs."""

    corrections: tuple[Correction, ...] = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RobotConfig) and uncorrected(self) == uncorrected(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(uncorrected(self))


def uncorrected(robot: RobotConfig) -> RobotConfig:
    return RobotConfig(**{name: getattr(robot, name) for name in RobotConfig.__struct_fields__})


def corrections_of(robot: RobotConfig) -> tuple[Correction, ...]:
    return robot.corrections if isinstance(robot, CorrectedRobot) else ()


def with_correction(robot: RobotConfig, new: Correction) -> CorrectedRobot:
    """Those that came later on the same trip are dropped: the trip now goes another way."""
    kept = [old for old in corrections_of(robot) if old.trip != new.trip or old.step <= new.step]
    return CorrectedRobot(**msgspec.structs.asdict(uncorrected(robot)), corrections=(*kept, new))


def name_of_trip(world: World) -> str:
    return "-".join(map(str, (digest_array(np.asarray(world.cells)), *world.start, *world.goal)))


def on_this_trip(robot: RobotConfig, world: World) -> list[Correction]:
    name = corrections_of(robot) and name_of_trip(world)
    return [each for each in corrections_of(robot) if each.trip == name]


def has_crossed(correction: Correction, state: EpisodeState) -> bool:
    from scipy.spatial import distance

    path = np.asarray(state.path)[: int(state.step) + 1]
    return bool(distance.cdist(path, correction.opening).min() <= _CROSSED_WITHIN_CELLS)


def in_force(corrections: list[Correction], state: EpisodeState) -> Correction | None:
    """A later correction replaces an earlier one."""
    return next((each for each in reversed(corrections) if each.step <= int(state.step)), None)


def lie_behind(correction: Correction, local: EpisodeState, corner: np.ndarray) -> np.ndarray:
    """For each slot of a state on a window, whether the way to its subgoal needs the opening."""
    shape, subgoals = local.revealed.seen.shape, local.beliefs.subgoals
    cells = (np.subtract(correction.opening, corner)[:, None] + disc(1.5)[None]).reshape(-1, 2)
    shut = np.zeros(shape, bool)
    shut[*cells[((cells >= 0) & (cells < shape)).all(axis=1)].T] = True
    source = np.clip(correction.position - corner, 0, np.subtract(shape, 1)).astype(np.int32)
    longer = _is_longer_when_shut(local.revealed._replace(marks=None), shut, source, subgoals.gate)
    return np.asarray(longer) & np.asarray(subgoals.valid)


@functools.partial(jax.jit, compiler_options=QUICK_TO_COMPILE)
def _is_longer_when_shut(
    revealed: RevealedMap, shut: Any, source: Any, gates: Int[Array, "slots 2"]
) -> Bool[Array, " slots"]:
    def distances(blocked: Array) -> Array:
        return fields.read(robot_field(revealed._replace(blocked=blocked), source), gates)

    is_open, is_shut = jax.lax.map(
        distances, jnp.stack([revealed.blocked, revealed.blocked | shut])
    )
    return (is_shut > is_open) | shut[gates[:, 0], gates[:, 1]]


def override_p_success(properties: np.ndarray, is_behind: np.ndarray) -> np.ndarray:
    """The likeliest subgoal behind the opening is all but sure, and none elsewhere is likely."""
    p = np.maximum(properties[:, P_SUCCESS], 1e-6)
    told = properties.copy()
    told[:, P_SUCCESS] = DOUBT * p + (1 - DOUBT) * is_behind * p / p[is_behind].max()
    return told


def inclined(properties: np.ndarray, is_behind: np.ndarray) -> np.ndarray:
    """The odds are multiplied behind the opening, and divided elsewhere."""
    p, factor = properties[:, P_SUCCESS], np.where(is_behind, ODDS, 1 / ODDS)
    told = properties.copy()
    told[:, P_SUCCESS] = factor * p / (factor * p + 1 - p)
    return told


def apply_correction(
    correction: Correction,
    before: EpisodeState,
    decided: EpisodeState,
    goal: Int[Array, "2"],
    corner: np.ndarray,
) -> EpisodeState:
    """Makes a decision on a window again, under the correction's beliefs.

    They are marked as not current, so that no later decision inherits them.
    """
    if not (is_behind := lie_behind(correction, decided, corner)).any():
        return decided
    revise = inclined if has_crossed(correction, before) else override_p_success
    beliefs = decided.beliefs._replace(
        properties=jnp.asarray(revise(np.asarray(decided.beliefs.properties), is_behind)),
        current=jnp.zeros_like(decided.beliefs.current),
    )
    decided = decided._replace(beliefs=beliefs)
    has_news = before.map_changed or int(before.step) == correction.step
    if not has_news and int(before.beliefs.chosen) != NO_CHOICE:
        return decided
    chosen, route = _choose(decided, goal)
    return decided._replace(beliefs=beliefs._replace(chosen=chosen), route=route)


@functools.partial(jax.jit, compiler_options=QUICK_TO_COMPILE)
def _choose(state: EpisodeState, goal: Int[Array, "2"]) -> tuple[Array, motion.Route]:
    from_robot, _ = outlook(state.revealed, nearest_cell(state.position), goal)
    chosen = decision.least_expected_cost(state.beliefs, fields.halve(from_robot < fields.far()))
    return chosen, motion.route_to(from_robot, state.beliefs.subgoals.gate[chosen], True)
