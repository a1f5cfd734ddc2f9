"""The robot's decisions, replayed and laid out on the host for drawing and questioning."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from presca_jax.navigation.episodes import corrections, single
from presca_jax.navigation.episodes.episode import MAX_STEPS, Driver, EpisodeState, Status
from presca_jax.navigation.episodes.episode_batch import run_episodes
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps.world import World, nearest_cell
from presca_jax.navigation.planning import windows
from presca_jax.navigation.planning.beliefs import Beliefs, forgotten, planned_slots
from presca_jax.navigation.planning.decision import Decision
from presca_jax.navigation.planning.estimator import View
from presca_jax.navigation.planning.ordering import P_SUCCESS, Distances
from presca_jax.navigation.planning.planners import PlannerName
from presca_jax.navigation.planning.subgoals import find_reach, robot_field
from presca_jax.navigation.sim import fields, motion
from presca_jax.navigation.sim.laser import RevealedMap
from presca_jax.nn.programs import program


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
    slots: np.ndarray | None = None  # where the decision held these subgoals
    bonus: np.ndarray | None = None  # taken off the way to the one that it is keeping to
    advice: Any = None  # of a plan, as an `Advice`

    @property
    def has_own_beliefs(self) -> bool:
        """Whether they are the estimator's, untouched by a correction or a plan."""
        return not (self.is_corrected or (self.advice and self.advice.sources))

    @property
    def subgoal_count(self) -> int:
        return int(np.sum(self.distances.valid))

    @property
    def trust(self) -> float:
        return self.views.trust if self.subgoal_count else 1.0


def decisions(
    world: World,
    checkpoint: Checkpoint,
    planner: PlannerName = "learned",
    max_steps: int = MAX_STEPS,
    start: EpisodeState | None = None,
) -> Iterator[EpisodeState]:
    """The state at each decision of an episode, with the beliefs formed there; then its end."""
    return (state for state, _ in with_decisions(world, checkpoint, planner, max_steps, start))


def with_decisions(
    world: World,
    checkpoint: Checkpoint,
    planner: PlannerName,
    max_steps: int,
    start: EpisodeState | None = None,
) -> Iterator[tuple[EpisodeState, Decision | None]]:
    driver = Driver.of(planner, *checkpoint)
    for leg in single.legs(start or driver.begin(world), world, driver, max_steps):
        if isinstance(leg, single.Decided):
            yield _having_decided(single.kept(leg.before), leg.state), leg.decision
        else:
            yield leg._replace(beliefs=forgotten(jax.device_get(leg.beliefs))), None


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
    revealed = after.revealed._replace(seen=state.revealed.seen, blocked=state.revealed.blocked)
    decided = {"beliefs": after.beliefs, "route": after.route, "advice": after.advice}
    return state._replace(revealed=revealed, **decided)


def inspect(state: EpisodeState, world: World) -> Situation:
    """Lays out one of the states that `decisions` yields."""
    return _laid_out(state, world, _measure_in_a_window(state, world))


def for_drawing(state: EpisodeState, world: World, decision: Decision | None) -> Situation:
    """`inspect` for what `with_decisions` yields. It measures no distance between subgoals."""
    which, subgoals = jax.device_get((planned_slots(state.beliefs), state.beliefs.subgoals))
    lengths: Any = subgoals.robot_distance[which], subgoals.goal_distance[which], None
    distances, none = Distances._make((*lengths, subgoals.valid[which])), np.zeros((0, 2), int)
    listed: Any = none, none[:, 0]
    has_way: Any = int(state.status) != Status.NO_ROUTE
    if decision:
        listed = jax.device_get((decision.frontier_cells, decision.frontier_slot))
        has_way = subgoals.valid[0] or bool(decision.goal_in_reach)
    return _laid_out(state, world, Measures._make((which, distances, *listed, False, has_way)))


def _laid_out(state: EpisodeState, world: World, measures: "Measures") -> Situation:
    which, distances, cells, slot, _, has_way = measures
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
        frontier_cells=np.asarray(cells[shown]),
        frontier_subgoal=index[slot[shown]],
        is_corrected=bool(beliefs.is_behind.any()),
        has_way=bool(has_way),
        slots=np.asarray(which),
        bonus=beliefs.bonus[which],
        advice=state.advice,
    )


def correction_toward(situation: Situation, subgoal: int) -> corrections.Correction:
    cells = situation.frontier_cells[situation.frontier_subgoal == subgoal].tolist()
    return corrections.Correction(
        corrections.name_of_trip(situation.world),
        situation.step,
        tuple(np.asarray(nearest_cell(situation.path[-1])).tolist()),
        tuple(map(tuple, cells)),
    )


class Measures(NamedTuple):
    which: Int[Array, " n"]  # the slots planned over
    distances: Distances
    frontier_cells: Int[Array, "capacity 2"]
    frontier_slot: Int[Array, " capacity"]
    overflow: Bool[Array, ""]
    has_way: Bool[Array, ""]  # that could lead to the goal


def measure(
    beliefs: Beliefs, revealed: RevealedMap, position: Float[Array, "2"], goal: Int[Array, "2"]
) -> Measures:
    """What a decision went by, and an episode's state does not keep."""
    reach = find_reach(revealed, nearest_cell(position), goal)
    found, which = reach.survey(), beliefs.planned_slots()
    listed = found.frontiers.cells, found.slot, found.frontiers.overflow
    distances = beliefs.distances(which, found.known_space)
    return Measures(which, distances, *listed, found.subgoals.valid[0] | reach.has_goal)


@program()
def _measure_at(
    corner: Array, beliefs: Beliefs, revealed: RevealedMap, position: Array, goal: Array
) -> Measures:
    found = measure(beliefs.shifted(-corner), revealed, position - corner, goal - corner)
    return found._replace(frontier_cells=found.frontier_cells + corner[None])


def _measure_in_a_window(state: EpisodeState, world: World) -> Measures:
    shape = world.cells.shape
    near = windows.window_on_map(*windows.known_box(state.revealed.seen, world.goal), shape)
    for window in (near, windows.whole(shape)):
        revealed = window.crop_revealed(state.revealed)
        found = _measure_at(window.corner, state.beliefs, revealed, state.position, world.goal)
        if not found.overflow:
            break
    return jax.device_get(found)


def known_route(revealed: RevealedMap, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The cells of the shortest way between two places through the known free space."""
    window = windows.window_on_map(*windows.known_box(revealed.seen, end), revealed.seen.shape)
    revealed, end = window.crop_revealed(revealed), np.asarray(end) - window.corner
    pieces, here = [], np.round(start).astype(np.int32) - window.corner
    while True:
        cells, length = jax.device_get(_route(revealed, here, np.asarray(end, np.int32)))
        pieces.append(cells[:length])
        if length < len(cells):
            return np.concatenate(pieces) + window.corner
        here = cells[-1]


@program()
def _route(
    revealed: RevealedMap, start: Int[Array, "2"], end: Int[Array, "2"]
) -> tuple[Array, Array]:
    return fields.trace_route(robot_field(revealed, start), end, motion.ROUTE_CELLS)
