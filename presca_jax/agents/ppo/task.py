"""Prepares an environment for PPO: what the network sees, and where its episodes begin."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray, UInt32

from presca_jax.agents.agent import ShieldedAgent, shield_for
from presca_jax.agents.ppo import update, views
from presca_jax.agents.ppo.policy import NetworkAgent, Percept, Perception
from presca_jax.agents.ppo.rollout import Lane, Task, key_of
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.concepts.concept import Classifier
from presca_jax.concepts.names import canonical
from presca_jax.concepts.sources.explorer import Explorer, StateTable
from presca_jax.concepts.sources.protocol import Ids
from presca_jax.envs.batches import joined, map_in_batches
from presca_jax.envs.protocol import Environment, State, concept_names, has_goal
from presca_jax.errors import PrescaError, unknown, validated
from presca_jax.nn.programs import program
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference

STARTS = 8192
_EXPLORED_STEPS, _FEWEST_RESETS, _DRAWS = 32_000, 1 / 16, 8


class _Schedule(msgspec.Struct):
    rounds: Annotated[int, msgspec.Meta(ge=1)]
    penalty: Annotated[float, msgspec.Meta(ge=0, le=1e12)] | None
    discount: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    time_limit: Annotated[int, msgspec.Meta(ge=1)]


def make_ppo(
    env: Environment,
    prefer: str = "",
    classifiers: Mapping[str, Classifier] | None = None,
    *,
    rounds: int,
    penalty: float | None = None,
    discount: float = 0.99,
    time_limit: int = 300,
    **settings: Any,
) -> Callable[[PRNGKeyArray], tuple[Any, Float[Array, " rounds"]]]:
    """A whole training as one pure function of a key, to `jit` and to `vmap` over seeds.

    It returns the agent, and the share of episodes that succeeded in each round: NaN in a task with
    no goal. A concept with no classifier is read from the environment. Each clause has a Lagrange
    multiplier, unless `penalty` fixes what a violation costs, as a share of the largest reward.
    With a hard clause, the agent acts behind a shield, and `agent.bare` is the network alone.
    """
    chosen = validated(PPOSettings, settings)
    validated(_Schedule, _Schedule(rounds, penalty, discount, time_limit))
    task = plain_task(env, prefer, classifiers or {}, chosen, discount, time_limit)
    task = task._replace(penalty=penalty, is_relative=True)
    shield = shield_for(task.env, NetworkAgent(task.perception, None))

    def train(key: PRNGKeyArray) -> tuple[Any, Float[Array, " rounds"]]:
        params, success = _train(task, key, chosen, rounds)
        bare = task.agent(params)
        agent = ShieldedAgent(bare, shield, task.env) if shield else bare
        return agent, success

    return train


@program(effort="full", keeps=True, has_small_steps=True, static_argnums=(2, 3))
def _train(task: Task, key: PRNGKeyArray, settings: PPOSettings, rounds: int) -> tuple[Any, Array]:
    end, report = jax.lax.scan(
        lambda training, _: update.improve(task, training, settings),
        update.begin(task, key, settings),
        length=rounds,
    )
    return end.params, report.success if has_goal(task.env) else report.success * jnp.nan


def _by_concept(preference: Preference, given: Mapping[str, Any]) -> dict[str, Classifier]:
    """Each as a pytree. One that the preference does not name is a slip, and is refused."""
    found: dict[str, Any] = {}
    for name, classifier in given.items():
        if canonical(name) not in preference.concepts:
            raise unknown("concept of the preference", name, preference.concepts)
        if not callable(classifier) or canonical(name) in found:
            raise PrescaError(f"Give {name} one classifier: a function from a frame to a bool.")
        is_plain = jax.tree_util.all_leaves([classifier])
        found[canonical(name)] = jax.tree_util.Partial(classifier) if is_plain else classifier
    return found


def plain_task(
    env: Environment,
    prefer: str,
    known: Mapping[str, Classifier],
    settings: PPOSettings,
    discount: float,
    time_limit: int,
) -> Task:
    """For an environment that no teaching has explored."""
    table = StateTable(env)
    preference = Preference.parse(prefer) if prefer else Preference()
    known = _by_concept(preference, known)
    spelling = {canonical(name): name for name in concept_names(env)}
    if missing := set(preference.concepts) - {*spelling, *known}:
        raise unknown("concept", min(missing), {*spelling, *known})
    explorer = Explorer(table, 0, steps=_EXPLORED_STEPS, time_limit=time_limit)
    visited = shuffled_states(explorer, 0)
    perception = Perception(
        fit_view(table, explorer, visited),
        compile_preference(preference),
        tuple(known.get(name) for name in preference.concepts),
        tuple(spelling.get(name, name) for name in preference.concepts),
    )
    exploring = exploring_states(table, perception.view, visited, settings.exploring_starts, STARTS)
    return shielded(make_task(table.env, perception, exploring, 0, STARTS, discount, time_limit))


def shielded(task: Task) -> Task:
    """With the shield that acts in training, if its preference has a hard clause."""
    agent = NetworkAgent(task.perception, None)
    return task._replace(shield=shield_for(task.env, agent, for_training=True))


def make_task(
    env: Environment,
    perception: Perception,
    exploring: State,
    seed: int,
    count: int,
    discount: float,
    time_limit: int,
    subgoals: Bool[np.ndarray, "memories symbols"] | None = None,
) -> Task:
    """Its `count` starts are the `exploring` states, in any memory, and then new resets."""
    automaton, rng = jax.device_get(perception.automaton), np.random.default_rng(seed)
    is_from_reset = np.arange(count) >= len(jax.tree.leaves(exploring)[0])
    words = rng.integers(2**32, size=(is_from_reset.sum(), 2), dtype=np.uint32)
    states = joined(exploring, map_in_batches(_reset, env, words, size=128, is_brief=True))
    features, symbol = _perceived(env, perception, states)
    drawn = rng.integers(len(automaton.owed), size=(_DRAWS, count))
    is_spoilt = automaton.breaks_hard(drawn, symbol, False)
    if subgoals is None:
        drawn[:, is_from_reset] = 0
    else:
        is_spoilt |= subgoals[drawn, symbol]
    memory = automaton.next_memory[drawn[is_spoilt.argmin(axis=0), np.arange(count)], symbol]
    unbroken = np.zeros((count, len(automaton.is_hard) + 1), np.float32)
    parts = states, features, memory, np.zeros_like(memory), is_from_reset, unbroken
    starts, reach = jax.device_put((Lane._make(parts), subgoals))
    return jax.device_put(Task(env, perception, starts, discount, time_limit, subgoals=reach))


def shuffled_states(explorer: Explorer, seed: int) -> Ids:
    return np.random.default_rng(seed).permutation(np.unique(explorer.history.before))


def fit_view(table: StateTable, explorer: Explorer, visited: Ids) -> views.View:
    if hasattr(table.env, "observation"):
        return views.fit_standardised(table.env, table[visited[:STARTS]])
    return views.fit_patch_encoder(explorer, visited)


def exploring_states(
    table: StateTable, view: views.View, visited: Ids, share: float, starts: int
) -> State:
    """States of random play, for that share of the starts. Some are always left for resets."""
    blind = Perception(view, compile_preference(Preference()), (), ())
    seen = _perceived(table.env, blind, table[visited[: 2 * STARTS]])
    count = round(min(share, 1 - _FEWEST_RESETS) * starts)
    return table[visited[spread_over_sights(seen.features, count)]]


def spread_over_sights(features: Any, count: int) -> Ids:
    """Rows in which each distinct sight has an equal share, since random play seldom gets far."""
    rows = np.ascontiguousarray(features).view(f"V{features[0].nbytes}").ravel()
    _, sight, repeats = np.unique(rows, return_inverse=True, return_counts=True)
    order = np.argsort(sight, kind="stable")
    marks = (np.arange(count) + 0.5) * len(repeats) / max(count, 1)
    return order[np.searchsorted(np.cumsum(1 / repeats[sight[order]]), marks)]


def _reset(env: Environment, words: UInt32[Array, "2"]) -> State:
    return env.reset(key_of(words))


def _perceived(env: Environment, perception: Perception, states: State) -> Percept:
    is_brief = not perception.needs_frames
    seeing = dataclasses.replace(perception, automaton=None)  # type: ignore[arg-type]
    return map_in_batches(_perceive, (env, seeing), states, size=128, is_brief=is_brief)


def _perceive(shared: tuple[Any, Perception], state: State) -> Percept:
    return shared[1](shared[0], state)
