"""Finds the decision that a question is about, or says which steps can be asked about."""

import itertools
from collections.abc import Sequence, Sized

import jax
import numpy as np

from presca_jax.errors import PrescaError
from presca_jax.explanations.detour import detour
from presca_jax.navigation.episodes.episode import MAX_STEPS, EpisodeState
from presca_jax.navigation.episodes.episode_batch import default_lanes
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps.world import CELL_M, World
from presca_jax.navigation.planning.beliefs import planned_slots
from presca_jax.navigation.situation import (
    Situation,
    decision_in_force,
    decisions,
    decisions_in_force,
    inspect,
)


def situation_at(
    world: World, checkpoint: Checkpoint, step: int, max_steps: int = MAX_STEPS
) -> Situation:
    """The decision in force after `step` steps. It is refused if there was no choice to make."""
    state = decision_in_force(world, checkpoint, step, max_steps)
    return with_a_choice(state, world, checkpoint, step, max_steps)


def first_to_ask_about(
    world: World, checkpoint: Checkpoint, max_steps: int, *, may_cite: bool, apart_m: float = 0.0
) -> EpisodeState | None:
    """The first decision with a choice of subgoals so far apart, or that a preference changed;
    failing that, the first with any choice, or else the first."""
    first = first_choice = None
    for state, _ in itertools.pairwise(decisions(world, checkpoint, max_steps=max_steps)):
        if _offered(state) > 1 and (not apart_m or _farthest_m(state) >= apart_m):
            return state
        if may_cite and detour(state, world, checkpoint):
            return state
        first = first or state
        if _offered(state) > 1:
            first_choice = first_choice or state
    return first_choice or first


def _farthest_m(state: EpisodeState) -> float:
    """Of the other subgoals from the chosen one."""
    beliefs = jax.device_get(state.beliefs)
    places, which = (
        np.array([beliefs.subgoals.centre, beliefs.subgoals.gate]),
        np.asarray(planned_slots(beliefs)),
    )
    offsets = places[:, which[beliefs.subgoals.valid[which]]] - places[:, [beliefs.chosen]]
    return CELL_M * float(np.linalg.norm(offsets, axis=2).min(axis=0).max())


def situations_at(
    worlds: Sequence[World],
    checkpoint: Checkpoint,
    steps: Sequence[int],
    *,
    lanes: int | None = None,
) -> list[Situation | None]:
    """`situation_at` for each world and step, or `None` where there was no choice to make.

    Up to `lanes` episodes are replayed side by side: by default 1,024 on a GPU, and 1 on a CPU.
    """
    check_batch(lanes, "steps", steps, "worlds", worlds)
    if min(steps, default=0) < 0:
        raise PrescaError(f"A step cannot be negative, as {min(steps)} is.")
    states = decisions_in_force(worlds, checkpoint, steps, lanes or default_lanes())
    return [
        inspect(state, world) if state and _offered(state) > 1 else None
        for state, world in zip(states, worlds, strict=True)
    ]


def _offered(state: EpisodeState) -> int:
    return int(np.count_nonzero(state.beliefs.subgoals.valid))


def check_batch(lanes: int | None, name: str, entries: Sized, of: str, items: Sized) -> None:
    if len(entries) != len(items):
        raise PrescaError(f"{name} has {len(entries)} entries, for {len(items)} {of}.")
    if lanes is not None and lanes < 1:
        raise PrescaError(f"lanes must be 1 or more, not {lanes}.")


def with_a_choice(
    state: EpisodeState | None, world: World, checkpoint: Checkpoint, step: int, max_steps: int
) -> Situation:
    """Lays out the decision in force, or refuses it and lists the steps that can be asked about."""
    if state and _offered(state) > 1:
        return inspect(state, world)
    course = decisions(world, checkpoint, max_steps=max_steps)
    choices = [(int(each.step), _offered(each) > 1) for each in course]
    if not state:
        problem = f"The episode ends at step {choices[-1][0]}, so step {step} has no decision."
    elif _offered(state) == 1:
        problem = f"At step {step} there is only one subgoal, so there is nothing else to choose."
    elif not inspect(state, world).has_way:
        problem = f"At step {step} the robot has no way left to the goal, and nothing to choose."
    else:
        problem = f"At step {step} the goal is in sight, and the robot goes straight to it."
    raise PrescaError(f"{problem} {_what_to_ask(choices)}")


def _what_to_ask(decided: list[tuple[int, bool]]) -> str:
    spans: list[list[int]] = []
    for (first, has_choice), (following, _) in itertools.pairwise(decided):
        if has_choice and spans and spans[-1][1] == first - 1:
            spans[-1][1] = following - 1
        elif has_choice:
            spans.append([first, following - 1])
    if not spans:
        return "The robot never has a choice in this episode: try a goal that is farther away."
    listed = ", ".join(str(a) if a == b else f"{a} to {b}" for a, b in spans[:10])
    return f"Ask about one of these steps: {listed}{', and later ones' * (len(spans) > 10)}."
