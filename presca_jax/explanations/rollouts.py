"""The contrast for an agent that cannot plan: rollouts of its own choice and of the other.

A difference counts only if one set of rollouts shows it and a fresh set confirms it.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from presca_jax.agents.agent import Branch, Episodes, play
from presca_jax.envs.batches import joined
from presca_jax.envs.protocol import (
    Environment,
    State,
    distinct_actions,
    has_goal,
    steps_on_host,
    take,
)
from presca_jax.explanations.contrast import AgentPlan, Contrast, Difference, Flags, Sampled
from presca_jax.nn.cores import on_all_cores

_ROLLOUTS, _ON_HOST, _MAX_BYTES = 128, 12, 128 << 20
"""Of each choice, in each of the two sets."""
_SIGNIFICANT, _MARGIN = 2.33, 3.0
"""In standard errors. The first is 1%, one-sided, in each set."""
_SEARCH_ROUNDS, _DETOUR_STEPS, _KEPT = 5, 40, 8

Opening = np.ndarray
"""The first actions of a rollout. The agent then takes over."""
Roll = Callable[[list[Opening]], Episodes]


def sampled_contrast(
    env: Environment,
    agent: Any,
    key: jax.Array,
    state: State,
    memory: int,
    asked: np.ndarray | Callable[[State], Flags],
    *,
    steps: int,
    steps_left: int,
) -> Contrast:
    """`asked` is an action, or says in which states a concept holds. `memory` has not read `state`.

    The agent plays behind its shield, but does not give up, so that the clause at fault shows.
    """
    size = steps * sum(leaf.nbytes for leaf in jax.tree.leaves(state))
    count = _ON_HOST if steps_on_host(env) else int(np.clip(_MAX_BYTES // (2 * size), 8, _ROLLOUTS))
    options, keys = np.asarray(distinct_actions(env)), iter(jax.random.split(key, 32))
    nothing = options[:0]

    def roll(openings: list[Opening], key: Any = None) -> Episodes:
        """Always as many, so that they are compiled once."""
        actions = np.zeros((2 * count, steps + 1, *options.shape[1:]), options.dtype)
        for row, opening in zip(actions, openings, strict=True):
            row[: len(opening)] = opening
        branch = Branch(state, memory, actions, np.array([*map(len, openings)]), steps_left)
        key = next(keys) if key is None else key
        return play(env, agent, key, episodes=2 * count, steps=steps, branch=branch)

    def does_it(played: Episodes) -> Flags:
        if callable(asked):
            return _first_holds(asked, played, played.length) > 0
        return np.isclose(played.actions[:, 0], asked).reshape(len(played.length), -1).all(axis=1)

    holds_now = callable(asked) and bool(asked(take(state, None))[0])
    opening = asked[None] if not callable(asked) else None
    if callable(asked) and not holds_now:
        opening = _way_to(asked, roll, options, 2 * count, steps_left)
    openings = [nothing] * count + [nothing if opening is None else opening] * count
    each: Any = map if steps_on_host(env) else on_all_cores
    sets = list(each(functools.partial(roll, openings), [next(keys), next(keys)]))
    halves = [(take(one, slice(count)), take(one, slice(count, None))) for one in sets]
    own, other = (joined(*each) for each in zip(*halves, strict=True))

    def difference(measure: Callable[[Episodes], Any]) -> Difference:
        return compared([(measure(one), measure(two)) for one, two in halves])

    clauses = range(own.costs.shape[1])
    sampled = Sampled(
        2 * count,
        [difference(lambda played, at=at: played.costs[:, at] > 0) for at in clauses],  # type: ignore[misc]
        [difference(lambda played, at=at: played.costs[:, at]) for at in clauses],  # type: ignore[misc]
        difference(lambda played: played.achieved) if has_goal(env) else None,
        difference(lambda played: played.returns),
        difference(does_it),
        0 if opening is None else len(opening),
    )
    plans = (_typical(each) for each in (own, other))
    is_own = sampled.does_it.own >= 0.5
    return Contrast(*plans, is_own, opening is not None, None, holds_now, sampled)  # type: ignore[call-arg, arg-type]


def compared(sets: list[tuple[Float[np.ndarray, " n"], Float[np.ndarray, " n"]]]) -> Difference:
    """Welch's test in each set. The figures are those of all sets together."""

    def gap(own: np.ndarray, asked: np.ndarray) -> tuple[float, float]:
        own, asked = own.astype(float), asked.astype(float)
        error = np.sqrt((own.var(ddof=1) + asked.var(ddof=1)) / len(own))
        return asked.mean() - own.mean(), error + 1e-6 * abs(own).mean()

    gaps = [gap(*each) for each in sets]
    signs = {int(np.sign(size) * (abs(size) > _SIGNIFICANT * error)) for size, error in gaps}
    own, asked = (np.concatenate(each) for each in zip(*sets, strict=True))
    sign, margin = signs.pop() if len(signs) == 1 else 0, _MARGIN * gap(own, asked)[1]
    return Difference(float(own.mean()), float(asked.mean()), float(margin), sign)


def _first_holds(holds: Callable[[State], Flags], played: Episodes, until: np.ndarray) -> Any:
    """For each episode, the first step up to `until` at which the concept holds, or 0."""
    found = np.arange(played.objects.shape[1]) <= np.minimum(until, played.length)[:, None]
    found[found] = holds(take(played.states, np.nonzero(found)))
    return found.argmax(axis=1)


def _way_to(
    holds: Callable[[State], Flags], roll: Roll, options: np.ndarray, count: int, steps: int
) -> Opening | None:
    """The best opening that a random search finds to the concept: one that goes on to the goal,
    then breaks the preference least, then earns most.

    It tries detours from the agent's own route, and then leaves parts out of the shortest.
    """
    random, own = np.random.default_rng(0), roll([options[:0]] * count)

    def detour(row: int) -> Opening:
        runs = random.geometric(random.uniform(0.1, 1), _DETOUR_STEPS)
        wandering = random.choice(options, _DETOUR_STEPS).repeat(runs, axis=0)[:_DETOUR_STEPS]
        start = random.integers(own.length[row]) * random.integers(2)
        return np.concatenate([own.actions[row, :start], wandering])[:steps]

    def shortened(way: Opening) -> Opening:
        return way[random.random(len(way)) > random.uniform(0.1, 0.5)]

    best: tuple[Any, Opening | None] = ((-np.inf,), None)
    ways: list[Opening] = []
    for _ in range(_SEARCH_ROUNDS):
        openings = ways + [shortened(way) for way in ways * (count // 2 // _KEPT - 1)]
        openings += map(detour, range(len(openings), count))
        played, lengths = roll(openings), np.array([*map(len, openings)])
        reached = _first_holds(holds, played, lengths)
        for row in np.flatnonzero((reached > 0) & (reached == lengths)):
            score = (
                played.achieved[row],
                -played.costs[row].sum(),
                played.returns[row],
                -reached[row],
            )
            best = max(best, (score, openings[row]), key=lambda each: each[0])
        broken = played.objects.cumsum(axis=1)[np.arange(count), reached]
        rows = [row for row in np.lexsort((reached, broken)) if reached[row]]
        cut = {(way := openings[row][: reached[row]]).tobytes(): way for row in rows}
        ways = list(cut.values())[:_KEPT]
    return best[1] if best[1] is not None else next(iter(ways), None)


def _typical(played: Episodes) -> AgentPlan:
    """The rollout of median return, among those that break a clause if a tenth of them do."""
    is_broken = played.costs.any(axis=1)
    rows = np.flatnonzero(is_broken == (is_broken.mean() >= 0.1))
    one = take(played, rows[np.argsort(played.returns[rows])[len(rows) // 2]])
    moments = slice(one.length + 1)
    outcome = float(one.returns), bool(one.achieved), one.objects[moments], one.costs
    return AgentPlan(take(one.states, moments), one.actions[: one.length].tolist(), *outcome, False)
