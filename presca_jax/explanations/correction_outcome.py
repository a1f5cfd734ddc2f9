"""What came of a correction: how long the robot kept to it, and what it then saw."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from presca_jax.navigation.episodes.corrections import Correction
from presca_jax.navigation.episodes.episode import EpisodeState, Status
from presca_jax.navigation.maps.world import CELL_M, World
from presca_jax.navigation.planning.ordering import P_SUCCESS
from presca_jax.navigation.situation import inspect

Kind = Literal["passed", "closed", "returned", "goal_seen", "outweighed", "stopped", "unfinished"]


class CorrectionOutcome(NamedTuple):
    """`step` is that of the first decision for no subgoal behind the opening."""

    kind: Kind
    step: int
    text: str


def correction_outcome(
    correction: Correction, world: World, states: Iterable[EpisodeState]
) -> CorrectionOutcome:
    """`states` are the corrected robot's `decisions`."""
    for state in states:
        step, beliefs = int(state.step), state.beliefs
        if step < correction.step:
            continue
        has_crossed, chosen = correction.as_of(state).is_crossed, int(beliefs.chosen)
        if chosen < 0:
            break
        if (is_behind := np.asarray(beliefs.is_behind))[chosen]:
            continue
        if not is_behind.any():
            went = "I went through that opening, and" if has_crossed else "On my way there, I"
            seen = "saw that it is a dead end, or leads only where I can get another way"
            if (floor := state.revealed.floor) and np.any(floor.concepts):
                seen += ", or only over floor that I am to avoid"
            return CorrectionOutcome("closed", step, f"{went} {seen}.")
        if has_crossed:
            best = np.asarray(beliefs.properties)[is_behind, P_SUCCESS].max()
            seen = f"the best way on from it has a {best:.0%} chance, and another way costs less"
            return CorrectionOutcome(
                "returned", step, f"I went through that opening, and saw that {seen}."
            )
        lengths = CELL_M * np.add(beliefs.subgoals.robot_distance, beliefs.subgoals.goal_distance)
        seen = f"that way is at least {lengths[is_behind].min():.1f} m long"
        other = f"another may take {lengths[chosen]:.1f} m"
        return CorrectionOutcome(
            "outweighed", step, f"On my way there I saw that {seen}, and {other}."
        )
    if not inspect(state, world).has_way and int(state.status) != Status.REACHED:
        return CorrectionOutcome(
            "stopped", step, "I went that way, and saw that no way is left to me."
        )
    if not state.must_decide and int(state.status) != Status.REACHED:
        return CorrectionOutcome("unfinished", step, "I was still going that way.")
    if has_crossed or any(correction.as_of(later).is_crossed for later in states):
        return CorrectionOutcome("passed", step, "I went through that opening, and on to the goal.")
    return CorrectionOutcome(
        "goal_seen", step, "On my way there I saw a clear way to the goal, and took it."
    )
