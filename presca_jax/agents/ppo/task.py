"""Prepares an environment for PPO: what the network sees, and where its episodes begin."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from presca_jax.agents.ppo import update, views
from presca_jax.agents.ppo.policy import NetworkAgent, Percept, Perception
from presca_jax.agents.ppo.settings import PPOSettings
from presca_jax.agents.ppo.training import MAX_PENALTY, PENALTY_FACTOR
from presca_jax.agents.ppo.update import Lane, Task
from presca_jax.concepts.concept import Classifier
from presca_jax.concepts.names import canonical
from presca_jax.concepts.sources.explorer import Explorer, StateTable
from presca_jax.concepts.sources.protocol import Ids
from presca_jax.envs.batches import map_in_batches
from presca_jax.envs.protocol import Environment, State, concept_names, has_goal
from presca_jax.errors import PrescaError, unknown, validated
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference

STARTS = 8192
_EXPLORED_STEPS = 32_000
_FIRST_PENALTY, _OFTEN = 0.3, 0.25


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
) -> Callable[[PRNGKeyArray], tuple[NetworkAgent, Float[Array, " rounds"]]]:
    """A whole training as one pure function of a key, to `jit` and to `vmap` over seeds.

    It returns the agent, and the share of episodes that succeeded in each round: NaN in a task with
    no goal. A concept with no classifier is read from the environment. `penalty` is a share of the
    largest reward. Unset, it begins at 0.3, and rises after each round in which the agent often
    broke a hard clause.
    """
    chosen = validated(PPOSettings, settings)
    validated(_Schedule, _Schedule(rounds, penalty, discount, time_limit))
    first = _FIRST_PENALTY if penalty is None else penalty
    task = make_task(env, prefer, classifiers or {}, chosen, discount, time_limit, first)

    def improve(carry: tuple[Any, Array], _: None) -> tuple[tuple[Any, Array], Array]:
        training, weight = carry
        training, report = update.improve(task._replace(penalty=weight), training, chosen)  # type: ignore[arg-type]
        is_buying = (report.hard_violations > _OFTEN) & (penalty is None)
        is_buying &= (report.success > _OFTEN) | (not has_goal(env))
        raised = jnp.minimum(weight * PENALTY_FACTOR, MAX_PENALTY)
        return (training, jnp.where(is_buying, raised, weight)), report.success

    def train(key: PRNGKeyArray) -> tuple[NetworkAgent, Float[Array, " rounds"]]:
        begun = update.begin(task, key, chosen), jnp.float32(first)
        (end, _), success = jax.lax.scan(improve, begun, length=rounds)
        return task.agent(end.params), success if has_goal(env) else success * jnp.nan

    return train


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


def make_task(
    env: Environment,
    prefer: str,
    known: Mapping[str, Classifier],
    settings: PPOSettings,
    discount: float,
    time_limit: int,
    penalty: float,
) -> Task:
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
    starts = gather_starts(table, perception, visited, jax.random.key(0), settings)
    return jax.device_put(Task(table.env, perception, starts, discount, time_limit, penalty))


def shuffled_states(explorer: Explorer, seed: int) -> Ids:
    return np.random.default_rng(seed).permutation(np.unique(explorer.history.before))


def fit_view(table: StateTable, explorer: Explorer, visited: Ids) -> views.View:
    if hasattr(table.env, "observation"):
        return views.fit_standardised(table.env, table[visited[:STARTS]])
    return views.fit_patch_encoder(explorer, visited)


def gather_starts(
    table: StateTable,
    perception: Perception,
    visited: Ids,
    key: PRNGKeyArray,
    settings: PPOSettings,
    count: int = STARTS,
) -> Lane:
    """Some states of random play, with any memory, and new resets."""
    env, (reset_key, memory_key) = table.env, jax.random.split(key)
    exploring = round(settings.exploring_starts * count)
    seen = map_in_batches(_perceive, (env, perception), table[visited[: 2 * STARTS]], size=128)
    chosen = table[visited[spread_over_sights(seen.features, exploring)]]
    fresh = map_in_batches(_reset, env, jax.random.split(reset_key, count - exploring), size=128)
    states = jax.tree.map(lambda *parts: jnp.concatenate(parts), chosen, fresh)
    memory = jax.random.randint(memory_key, (count,), 0, len(perception.automaton.owed))
    percepts = map_in_batches(_perceive, (env, perception), states, size=128)
    return update.as_starts(perception, states, percepts, memory * (np.arange(count) < exploring))


def spread_over_sights(features: Any, count: int) -> Ids:
    """Rows in which each distinct sight has an equal share, since random play seldom gets far."""
    rows = np.ascontiguousarray(features).view(f"V{features[0].nbytes}").ravel()
    _, sight, repeats = np.unique(rows, return_inverse=True, return_counts=True)
    order = np.argsort(sight, kind="stable")
    marks = (np.arange(count) + 0.5) * len(repeats) / max(count, 1)
    return order[np.searchsorted(np.cumsum(1 / repeats[sight[order]]), marks)]


def _reset(env: Environment, key: PRNGKeyArray) -> State:
    return env.reset(key)


def _perceive(shared: tuple[Any, Perception], state: State) -> Percept:
    return shared[1](shared[0], state)
