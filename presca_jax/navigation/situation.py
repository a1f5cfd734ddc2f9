"""The robot's decisions, replayed and laid out on the host for drawing and questioning."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int

from presca_jax.navigation.episodes import corrections, episode, windows
from presca_jax.navigation.episodes.episode import MAX_STEPS, EpisodeState, Status
from presca_jax.navigation.episodes.episode_batch import Driver, run_episodes
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps.world import World, nearest_cell
from presca_jax.navigation.planning import decision, map_view
from presca_jax.navigation.planning.decision import PlannerName
from presca_jax.navigation.planning.estimator import View
from presca_jax.navigation.planning.ordering import P_SUCCESS, Distances
from presca_jax.navigation.planning.subgoals import distances_among, outlook, robot_field
from presca_jax.navigation.sim import fields, motion
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.nn.accelerator import QUICK_TO_COMPILE


class Situation(NamedTuple):
    """One decision. Subgoal arrays have 12 slots, the valid ones first; lengths are in cells."""

    world: World
    step: int
    path: np.ndarray  # up to where the robot stands
    revealed: RevealedMap
    properties: np.ndarray
    distances: Distances
    views: View
    gates: np.ndarray
    chosen: int  # -1 when the robot is going straight to the goal, or has no way there
    p_left_out: float  # the highest P among subgoals beyond the twelve; -1 if there are none
    frontier_cells: np.ndarray
    frontier_subgoal: np.ndarray  # each cell's subgoal; -1 for a frontier outside the plan
    is_corrected: bool = False  # whether a correction shaped these beliefs
    has_way: bool = True  # whether it knows a way that could lead to the goal

    @property
    def subgoal_count(self) -> int:
        return int(np.sum(self.distances.valid))

    @property
    def trust(self) -> float:
        """How far the estimator believed itself here. One that cannot tell gives 1."""
        can_tell = self.subgoal_count and self.views.context.shape[1] == map_view.CONTEXT_SIZE
        return float(self.views.context[0, map_view.TRUST]) if can_tell else 1.0


def decisions(
    world: World,
    checkpoint: Checkpoint,
    planner: PlannerName = "learned",
    max_steps: int = MAX_STEPS,
    start: EpisodeState | None = None,
) -> Iterator[EpisodeState]:
    """The state at each decision of an episode, with the beliefs formed there; then its end."""
    estimator, robot, avoid = checkpoint
    used = estimator if planner == "learned" else None
    state = start or episode.begin(world, avoid, robot=robot, network=used and used.config)
    for leg in windows.legs(state, world, used, max_steps, avoid, planner=planner, robot=robot):
        if isinstance(leg, windows.Decided):
            yield _having_decided(windows.kept(leg.before), leg.state)
        else:
            yield leg._replace(beliefs=decision.forgotten(leg.beliefs))


def decision_in_force(
    world: World, checkpoint: Checkpoint, step: int, max_steps: int = MAX_STEPS
) -> EpisodeState | None:
    """The last of `decisions` at or before `step`; `None` if the episode is over by then.

    A decision to stop stays in force.
    """
    legs = itertools.pairwise(decisions(world, checkpoint, max_steps=max_steps))
    lasting = (
        state for state, after in legs if int(after.step) > step or after.status == Status.NO_ROUTE
    )
    return next(lasting, None)


def decisions_in_force(
    worlds: Sequence[World], checkpoint: Checkpoint, steps: Sequence[int], lanes: int
) -> list[EpisodeState | None]:
    """`decision_in_force` for many episodes. One run finds each decision, and one stops there."""

    def run(limits: Sequence[int]) -> list[EpisodeState]:
        ends = run_episodes(worlds, Driver.of("learned", *checkpoint), limits, lanes)
        return [each.end for each in sorted(ends, key=lambda each: each.number)]

    later = run([min(step + 1, MAX_STEPS) for step in steps])
    before = run([int(state.decided_at) for state in later])
    return [
        _having_decided(state, after) if int(after.step) > step else None
        for state, after, step in zip(before, later, steps, strict=True)
    ]


def _having_decided(state: EpisodeState, after: EpisodeState) -> EpisodeState:
    revealed = state.revealed._replace(marks=after.revealed.marks)
    return state._replace(beliefs=after.beliefs, revealed=revealed, route=after.route)


def inspect(state: EpisodeState, world: World) -> Situation:
    """Lays out one of the states that `decisions` yields."""
    which, distances, cells, slot, has_way = _measure_in_a_window(state, world)
    step, path, revealed, beliefs = jax.device_get(
        (state.step, state.path, state.revealed, state.beliefs)
    )
    index = np.full(len(beliefs.current) + 1, -1)
    index[which] = np.arange(len(which))
    shown = np.append(beliefs.subgoals.valid, False)[slot]
    left_out = beliefs.subgoals.valid & (index[:-1] < 0)
    return Situation(
        world=world,
        step=int(step),
        path=path[: step + 1],
        revealed=revealed,
        properties=beliefs.properties[which],
        distances=distances,
        views=jax.tree.map(lambda x: x[which], beliefs.views),
        gates=beliefs.subgoals.gate[which],
        chosen=int(index[beliefs.chosen]),
        p_left_out=float(beliefs.properties[left_out, P_SUCCESS].max(initial=-1.0)),
        frontier_cells=cells[shown],
        frontier_subgoal=index[slot[shown]],
        is_corrected=bool(beliefs.properties[beliefs.subgoals.valid & ~beliefs.current].any()),
        has_way=bool(has_way),
    )


def correction_toward(situation: Situation, subgoal: int) -> corrections.Correction:
    cells = situation.frontier_cells[situation.frontier_subgoal == subgoal].tolist()
    return corrections.Correction(
        corrections.name_of_trip(situation.world),
        situation.step,
        tuple(np.asarray(nearest_cell(situation.path[-1])).tolist()),
        tuple(map(tuple, cells)),
    )


def _measure_in_a_window(state: EpisodeState, world: World) -> tuple[Any, ...]:
    shape = world.cells.shape
    near = windows.window_around(*windows.known_box(state.revealed.seen, world.goal), shape)
    for window in (near, windows.whole(shape)):
        local, local_world, _ = windows.crop(state, world, None, *window)
        local = local._replace(beliefs=local.beliefs._replace(views=None, codes=None))  # type: ignore[arg-type]
        measured = jax.device_get(_measure(local, local_world))
        which, distances, cells, slot, lacked_room, has_way = measured
        if not lacked_room:
            break
    return which, distances, cells + window.corner, slot, has_way


def measure(state: EpisodeState, world: World) -> tuple[Array, Distances, *tuple[Array, ...]]:
    """The slots planned over and their distances; then the frontier cells, each one's slot,
    whether there were too many to list, and whether any way could lead to the goal.
    """
    from_robot, surveyed = outlook(state.revealed, nearest_cell(state.position), world.goal)
    found, which = surveyed(), decision.planned_slots(state.beliefs)
    distances = distances_among(state.beliefs.subgoals, which, found.known_space)
    has_way = found.subgoals.valid[0] | (fields.read(from_robot, world.goal) < fields.far())
    return which, distances, found.frontiers.cells, found.slot, found.frontiers.overflow, has_way


_measure = jax.jit(measure, compiler_options=QUICK_TO_COMPILE)


def known_route(revealed: RevealedMap, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The cells of the shortest way between two places through the known free space."""
    window = windows.window_around(*windows.known_box(revealed.seen, end), revealed.seen.shape)
    revealed, end = windows.crop_revealed(revealed, *window), np.asarray(end) - window.corner
    pieces, here = [], np.round(start).astype(np.int32) - window.corner
    while True:
        cells, length = jax.device_get(_route(revealed, here, np.asarray(end, np.int32)))
        pieces.append(cells[:length])
        if length < len(cells):
            return np.concatenate(pieces) + window.corner
        here = cells[-1]


@jax.jit
def _route(
    revealed: RevealedMap, start: Int[Array, "2"], end: Int[Array, "2"]
) -> tuple[Array, Array]:
    return fields.trace_route(robot_field(revealed, start), end, motion.ROUTE_CELLS)
