"""The robot's decisions, replayed and laid out on the host for drawing and questioning."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int

from presca_jax.navigation.episodes import episode
from presca_jax.navigation.episodes.episode import MAX_STEPS, EpisodeState, Status
from presca_jax.navigation.episodes.episode_batch import Driver, run_episodes
from presca_jax.navigation.learning.checkpoint import Checkpoint
from presca_jax.navigation.maps.world import World, nearest_cell
from presca_jax.navigation.planning import decision
from presca_jax.navigation.planning.decision import PlannerName
from presca_jax.navigation.planning.estimator import View
from presca_jax.navigation.planning.ordering import P_SUCCESS, Distances
from presca_jax.navigation.planning.subgoals import distances_among, outlook, robot_field
from presca_jax.navigation.sim import fields, motion
from presca_jax.navigation.sim.laser import RevealedMap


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
    chosen: int  # -1 when the robot is going straight to the goal
    p_left_out: float  # the highest P among subgoals beyond the twelve; -1 if there are none
    frontier_cells: np.ndarray
    frontier_subgoal: np.ndarray  # each cell's subgoal; -1 for a frontier outside the plan

    @property
    def subgoal_count(self) -> int:
        return int(np.sum(self.distances.valid))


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
    step = int(state.step)
    while int(state.status) == Status.RUNNING and step < max_steps:
        after = episode.advance(state, world, used, step + 1, avoid, planner=planner, robot=robot)
        if int(after.decided_at) == step:
            yield _having_decided(state, after)
        state, step = after, step + 1
    yield state._replace(beliefs=decision.forgotten(state.beliefs))


def decision_in_force(
    world: World, checkpoint: Checkpoint, step: int, max_steps: int = MAX_STEPS
) -> EpisodeState | None:
    """The last of `decisions` at or before `step`; `None` if the episode is over by then."""
    legs = itertools.pairwise(decisions(world, checkpoint, max_steps=max_steps))
    return next((state for state, after in legs if int(after.step) > step), None)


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
    return state._replace(beliefs=after.beliefs, revealed=revealed)


def inspect(state: EpisodeState, world: World) -> Situation:
    """Lays out one of the states that `decisions` yields."""
    which, distances, cells, slot = jax.device_get(measure(state, world))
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
    )


@jax.jit
def measure(state: EpisodeState, world: World) -> tuple[Array, Distances, Array, Array]:
    """The slots planned over and their distances; then the frontier cells, and each one's slot."""
    _, surveyed = outlook(state.revealed, nearest_cell(state.position), world.goal)
    found, which = surveyed(), decision.planned_slots(state.beliefs)
    distances = distances_among(state.beliefs.subgoals, which, found.known_space)
    return which, distances, found.frontiers.cells, found.slot


def known_route(revealed: RevealedMap, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The cells of the shortest way between two places through the known free space."""
    pieces, here = [], np.round(start).astype(np.int32)
    while True:
        cells, length = jax.device_get(_route(revealed, here, np.asarray(end, np.int32)))
        pieces.append(cells[:length])
        if length < len(cells):
            return np.concatenate(pieces)
        here = cells[-1]


@jax.jit
def _route(
    revealed: RevealedMap, start: Int[Array, "2"], end: Int[Array, "2"]
) -> tuple[Array, Array]:
    return fields.trace_route(robot_field(revealed, start), end, motion.ROUTE_CELLS)
