"""One policy for every preference, conditioned on what to reach and what to avoid next.

As in DeepLTL (Jackermeier and Abate, 2025) and GenZ-LTL (Guo et al., 2025), it is trained on random
reach-avoid subgoals, and a preference's automaton then sets it one at each step. A subgoal is two
sets of *assignments*: the combinations of concepts that occur in the world.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int, PRNGKeyArray

from presca_jax.agents.ppo import training
from presca_jax.agents.ppo.rollout import Task
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.preferences.automaton import Automaton

MAX_ASSIGNMENTS, _SUBGOALS = 48, 2048
_OWN_TASK = 0.25
"""The share of subgoals with nothing to reach, in which the task's own rewards count."""
_PATIENCE = 20

Assignments = Bool[np.ndarray, "assignments concepts"]
Sets = Bool[np.ndarray, "memories assignments"]
Successors = Int[np.ndarray, "memories assignments"]


def common_assignments(met: Bool[np.ndarray, "states concepts"]) -> Assignments:
    """The most common, and among them one with each concept true, and one with it false."""
    rows, counts = np.unique(met, axis=0, return_counts=True)
    rows = rows[np.argsort(-counts, kind="stable")]
    order = dict.fromkeys([*rows.argmax(axis=0), *rows.argmin(axis=0), *range(len(rows))])
    return rows[list(order)[:MAX_ASSIGNMENTS]]


def random_subgoals(rng: np.random.Generator, table: Assignments) -> tuple[Automaton, Sets]:
    """An automaton with a memory for each subgoal, which it never leaves; and what each reaches."""

    def literal() -> Any:
        return table[:, rng.integers(table.shape[1])] ^ (rng.random() < 0.15)

    def union(count: int) -> Any:
        parts = (literal() & (rng.random() < 0.7 or literal()) for _ in range(count))
        return np.any([np.zeros(len(table), bool), *parts], axis=0)

    rows = [np.zeros((2, len(table)), bool)]
    while len(rows) < _SUBGOALS:
        wanted = 0 if rng.random() < _OWN_TASK else rng.choice([1, 2, 3], p=[0.7, 0.25, 0.05])
        reach, avoid = union(wanted), union(rng.choice(4, p=[0.2, 0.4, 0.3, 0.1]))
        if (reach & ~avoid).any() == bool(wanted) and not (reach | avoid).all():
            rows.append(np.stack([reach & ~avoid, avoid]))
    reach, avoid = np.stack(rows, axis=1)
    stays, never = np.indices(reach.shape, np.int32)[0], np.zeros((_SUBGOALS, 1), bool)
    kinds = np.ones(1, bool), np.zeros(1, bool), np.zeros(1)
    features = _encode(reach, avoid)
    return Automaton.of(stays, avoid[..., None], never, *kinds, features=features), reach


def train_follower(
    task: Task,
    key: PRNGKeyArray,
    settings: PPOSettings,
    on_round: Callable[[], None] = lambda: None,
) -> Any:
    """The actor for a task of `random_subgoals`, trained while it earns more or fails less."""
    earned, won = [], []
    for state, report in training.rounds(task, key, settings):
        on_round()
        earned.append(float(report.reward))
        won.append(float(report.success - state.constraints.multiplier.error.max()))
        scores = np.array(earned) / (np.abs(earned).max() + 1e-30) / 4 + won
        if len(scores) - training.last_gain(scores) > _PATIENCE:
            break
    return state.params["actor"]


def instructed(
    automaton: Automaton,
    symbols: Int[np.ndarray, " assignments"],
    score: Callable[[list[Automaton]], Float[np.ndarray, " candidates"]],
) -> Automaton:
    """The automaton, with the subgoal of each memory as its features.

    It cannot tell whether a clause that may give way is worth keeping, or whether the ban of an
    `until` blocks the way. So each of those choices is tried in turn, and kept if it scores better.
    """
    is_open = np.append(~automaton.is_hard, (automaton.waits & ~automaton.owes).any())
    choices = np.append(np.ones_like(automaton.is_hard), False)
    best = with_subgoals(automaton, symbols, choices[:-1], choices[-1])
    for flip in np.eye(len(choices), dtype=bool)[is_open][::-1]:
        other = with_subgoals(automaton, symbols, (choices ^ flip)[:-1], (choices ^ flip)[-1])
        if score([best, other]).argmax():
            best, choices = other, choices ^ flip
    return best


def carried_over(own: Automaton, other: Automaton, has_same_concepts: bool) -> Automaton | None:
    """`other`, with the features that a policy for `own` expects, if those carry over to it."""
    if len(own.features) == 1:
        return other._replace(features=own.features.repeat(len(other.features), axis=0))
    is_same = has_same_concepts and np.array_equal(own.next_memory, other.next_memory)
    return other._replace(features=own.features) if is_same else None


def with_subgoals(
    automaton: Automaton,
    symbols: Int[np.ndarray, " assignments"],
    is_kept: Bool[np.ndarray, " clauses"],
    lifts_bans: bool,
) -> Automaton:
    """To be avoided is what breaks a clause or leaves a visit impossible. To be reached is what
    makes a visit or, failing that, lifts a ban; of those, what meets the earliest deadline."""
    after, broken = automaton.next_memory[:, symbols], automaton.broken[:, symbols]
    owes, bans = automaton.owes & is_kept, automaton.waits & ~automaton.owes & is_kept
    is_safe = _is_safe(after, broken[..., is_kept], owes)
    is_hopeless = ~is_safe.any(axis=1, keepdims=True)  # then only the hard clauses are kept
    hard = _is_safe(after, broken[..., automaton.is_hard], owes & automaton.is_hard)
    is_safe = np.where(is_hopeless, hard, is_safe)
    visits, lifts = ((x[:, None] & ~x[after] & ~broken).any(axis=-1) for x in (owes, bans))
    kind = np.maximum(2 * visits, lifts * (3 if lifts_bans else owes.any(axis=1, keepdims=True)))
    rank = is_safe * (kind > 0) * (kind + 4 * _steps_to_deadline(after, visits, owes)[after])
    reach = (rank > 0) & (rank == rank.max(axis=1, keepdims=True))
    return automaton._replace(features=_encode(reach, ~is_safe))


def _is_safe(after: Successors, broken: Any, owes: Any) -> Sets:
    """What breaks nothing, and leads to a memory from which all the visits can still be made."""
    is_clean, is_dead = ~broken.any(axis=-1), owes.any(axis=-1)
    while (saved := is_dead & (is_clean & ~is_dead[after]).any(axis=1)).any():
        is_dead &= ~saved
    return is_clean & ~is_dead[after]


def _steps_to_deadline(after: Successors, visits: Sets, owes: Any) -> Int[np.ndarray, " memories"]:
    """If no visit is made. It is the number of memories where there is no deadline."""
    count = len(after)
    is_due = (owes & ~owes[after].any(axis=1)).any(axis=-1)
    ahead = np.where(is_due, np.arange(count), after[np.arange(count), visits.argmin(axis=1)])
    steps = (~is_due).astype(int)
    for _ in range(count.bit_length()):  # each turn looks twice as far
        steps, ahead = steps + steps[ahead], ahead[ahead]
    return np.minimum(steps, count)


def _encode(reach: Sets, avoid: Sets) -> Float[np.ndarray, "memories features"]:
    """From a half, so that an assignment which is in neither set is 0 at the network's input."""
    parts = [reach, avoid, reach.any(axis=1, keepdims=True)]
    return np.concatenate(parts, axis=1, dtype=np.float32) + 0.5
