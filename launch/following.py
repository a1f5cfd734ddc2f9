"""How many preferences that training never saw an agent meets, by `agent.following`.

    python -m launch.following --seeds=3 [--agent=ppo]

A table is taught one preference in Minecraft, and is given the world's concepts as learned from the
simulated teacher. PPO is taught one in the world of zones.py, with its concepts as functions.
A preference is drawn at random, and kept if a search of the true world, with no automaton, finds a
way to meet it on every map. The episodes are judged by true concepts.
"""

import functools
import itertools
import time
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from absl import app, flags

import presca_jax
from launch import zones
from launch.plain_reading import Trace, is_true, violations
from launch.random_preferences import sample_preference
from presca_jax.agents.agent import ShieldedAgent, play
from presca_jax.preferences.language import Clause, Preference
from presca_jax.teaching.domain import Domain

_SEEDS = flags.DEFINE_integer("seeds", 3, "each has its own maps, concepts and preferences")
_FIRST_SEED = flags.DEFINE_integer("first_seed", 0, "the first of them")
_COUNT = flags.DEFINE_integer("count", 50, "preferences for each seed")
_AGENT = flags.DEFINE_enum("agent", "table", ["table", "ppo"], "each has its own world")
_LONGEST = 120


@functools.lru_cache(1 << 16)
def progress_after(clause: Clause, before: int, facts: frozenset[str], step: int) -> int | None:
    """What a search must remember of a clause; `None` once it is broken. A visit is made at 1."""
    c = is_true(clause.subject, facts)
    d = bool(clause.other and is_true(clause.other, facts))
    if clause.link == "at most":
        changes = before + (c != before % 2)
        return changes if changes <= 2 * (clause.amount or 0) else None
    if clause.verb == "visit":
        is_late = d if clause.link == "before" else step == clause.amount and not c
        return None if is_late and not before else int(before or c)
    if clause.link in ("until", "after"):
        has_held = bool(before or d)
        return None if c and has_held == (clause.link == "after") else int(has_held)
    return None if violations(clause, [facts]) else 0


def can_be_met(domain: Domain, facts: list[frozenset[str]], preference: Preference) -> bool:
    """From every start, by breadth-first search. To arrive sooner is never worse."""
    graph, clauses = domain.graph, preference.clauses
    is_owed = [each.verb == "visit" and each.link != "at most" for each in clauses]

    def has_a_way(start: int) -> bool:
        entering: set[Any] = {(start, (0,) * len(clauses))}
        seen: set[Any] = set()
        for step in range(_LONGEST):
            inside = {
                (
                    at,
                    tuple(
                        progress_after(*each, facts[at], step)
                        for each in zip(clauses, before, strict=True)
                    ),
                )
                for at, before in entering
            }
            fresh = {(at, progress) for at, progress in inside - seen if None not in progress}
            if any(graph.terminal[at] and all(itertools.compress(p, is_owed)) for at, p in fresh):
                return True
            seen |= fresh
            entering = {
                (to, progress)
                for at, progress in fresh
                if not graph.terminal[at]
                for to in graph.next_index[at, 0].tolist()
            }
        return False

    return all(map(has_a_way, graph.starts.tolist()))


def taught_table(seed: int) -> presca_jax.TaughtAgent:
    env = presca_jax.envs.make("minecraft", seed=seed)
    names = sorted(env.concepts(env.reset(jax.random.key(0))))
    learned = [presca_jax.learn(name, env, seed=seed) for name in names]
    options: Any = {"seed": seed, "allow_unsettled": names, "agent": {"baseline": False}}
    return presca_jax.teach(env, "avoid in_storage_area", learned, **options)


def taught_network(seed: int) -> presca_jax.TaughtAgent:
    concepts = {name: functools.partial(zones.stands_on, name) for name in zones.COLOURS}
    agent = {"kind": "ppo", "baseline": False}
    return presca_jax.teach(zones.zones(seed), "avoid red", concepts, seed=seed, agent=agent)


def trials(
    taught: presca_jax.TaughtAgent, seed: int, count: int
) -> Iterator[tuple[bool, bool, bool, float]]:
    """Whether each preference is met on every map: by `following`, by that with no shield, and by
    the agent as it was taught. And the CPU seconds that `following` took."""
    env, names = taught.env, sorted(taught.concepts)
    domain, rng = taught._teaching.domain, np.random.default_rng(seed)
    truth = np.array([domain.holds_everywhere(name, None) for name in names]).T
    facts = [frozenset(itertools.compress(names, row)) for row in truth]

    def traces_of(agent: presca_jax.TaughtAgent, is_shielded: bool = True) -> list[Trace | None]:
        """Played in the environment itself. `None` for an episode that misses the goal."""
        policy, key, steps = agent._policy, jax.random.key(seed), domain.agent.max_steps
        if agent._shield and not hasattr(policy, "gives_up"):
            policy = ShieldedAgent(policy, agent._shield, agent._env)
        played = play(env, policy, key, episodes=1, steps=steps, is_shielded=is_shielded)
        episodes = zip(
            np.asarray(indices(played.states)), played.length, played.achieved, strict=True
        )
        return [[facts[at] for at in row[: n + 1]] if won else None for row, n, won in episodes]

    def meet(traces: list[Trace | None], preference: Preference) -> bool:
        return all(t and not any(violations(c, t) for c in preference.clauses) for t in traces)

    indices = jax.jit(jax.vmap(jax.vmap(env.state_index)))
    as_taught = traces_of(taught)
    seen = {Preference.parse(taught.preference)}
    while len(seen) <= count:
        preference = sample_preference(rng, names)
        if preference not in seen and can_be_met(domain, facts, preference):
            seen.add(preference)
            began = time.process_time()
            agent = taught.following(str(preference))
            took = time.process_time() - began
            if not (is_met := meet(traces_of(agent), preference)):
                print(f"  not met: {preference}")
            alone = meet(traces_of(agent, is_shielded=False), preference)
            yield is_met, alone, meet(as_taught, preference), took


def main(_: list[str]) -> None:
    for seed in range(_FIRST_SEED.value, _FIRST_SEED.value + _SEEDS.value):
        taught = (taught_table if _AGENT.value == "table" else taught_network)(seed)
        met, alone, unchanged, seconds = np.array(list(trials(taught, seed, _COUNT.value))).T
        print(
            f"seed {seed}: following meets {met.sum():.0f} of {len(met)}, with no shield "
            f"{alone.sum():.0f}, and the agent as taught {unchanged.sum():.0f}; "
            f"CPU seconds: median {np.median(seconds):.2f}, 90th percentile "
            f"{np.percentile(seconds, 90):.2f}, most {seconds.max():.2f}",
            flush=True,
        )


if __name__ == "__main__":
    app.run(main)
