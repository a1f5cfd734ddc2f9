"""Why an agent does not do something: its plan, beside one that does as asked.

A tabular agent's plans are exact, and are found here. Any other's come from `rollouts.py`.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from presca_jax.agents.shaping import Shaping
from presca_jax.agents.table.planning import GIVE_UP, Policy, cleanest_policy, optimal_policy
from presca_jax.concepts.concept import Classifier
from presca_jax.envs.protocol import State, take
from presca_jax.envs.state_graph import StateGraph
from presca_jax.preferences.automaton import Automaton, compile_preference
from presca_jax.preferences.language import Preference

Flags = Bool[np.ndarray, " states"]
_INSISTENCE = 100  # in violations: what a plan loses by not doing as asked
_EVIDENCE_GRID, _GREY = 14, 128


class AgentPlan(NamedTuple):
    """From the moment asked about. Under chance, it follows one sampled outcome of each action."""

    states: State
    """Leads with `[steps + 1]`."""
    actions: list[Any]
    reward: float
    reaches_goal: bool
    objects: Bool[np.ndarray, " steps+1"]
    """Where the agent believes that the plan breaks the preference."""
    costs: Float[np.ndarray, " clauses"]
    """The violations that its steps make, and the visits that it does not."""
    gives_up: bool


class Difference(NamedTuple):
    """The means of a measure, over rollouts of each choice."""

    own: float
    asked: float
    margin: float
    """Of the gap between them."""
    sign: int
    """Of `asked - own`, or 0 if the rollouts cannot tell them apart."""


class Sampled(NamedTuple):
    rollouts: int
    """Of each choice."""
    breaks: list[Difference]
    costs: list[Difference]
    """For each clause: whether a rollout breaks it, and how many times."""
    goal: Difference | None
    returns: Difference
    does_it: Difference
    forced: int
    """So many actions of the plan that was asked about are not the agent's own."""


class Contrast(NamedTuple):
    own: AgentPlan
    asked: AgentPlan
    is_own: bool
    """Whether the agent's plan does as asked already."""
    is_possible: bool
    is_due_to_preference: bool | None
    """Whether it would do as asked without the preference, by a replay. Only a table knows."""
    holds_now: bool
    sampled: Sampled | None = None

    @property
    def faults(self) -> list[int]:
        """The clauses that doing as asked would break more, the most often broken first."""
        if not self.is_possible or self.is_own:
            return []
        if not (found := self.sampled):
            return np.flatnonzero(self.asked.costs > self.own.costs).tolist()
        worse = [
            at for at, each in enumerate(found.breaks) if (each.sign or found.costs[at].sign) > 0
        ]
        return sorted(worse, key=lambda at: found.breaks[at].own - found.breaks[at].asked)


def exact_contrast(
    graph: StateGraph,
    shaping: Shaping,
    policy: Policy,
    state: int,
    memory: int,
    asked: int | Flags,
    *,
    discount: float,
    steps: int,
) -> Contrast:
    """`memory` has not read `state`. `asked` is an action, or where a concept holds."""

    def follow(policy: Policy, rules: Shaping, memory: int, first: int | None) -> AgentPlan:
        return _follow(policy, graph, rules, state, memory, first, steps)

    def does_it(plan: AgentPlan) -> bool:
        return plan.actions[:1] == [asked] if isinstance(asked, int) else asked[plan.states].any()

    own = follow(policy, shaping, memory, None)
    first, rules = (
        (asked, shaping) if isinstance(asked, int) else (None, _insisting(shaping, asked))
    )
    other = follow(cleanest_policy(graph, rules, int(memory)), rules, memory, first)
    free = Shaping(compile_preference(Preference()), np.zeros_like(shaping.symbols), 1.0)
    freed = follow(optimal_policy(graph, free, discount), free, 0, None)
    is_possible = other.reaches_goal and does_it(other)
    holds_now = not isinstance(asked, int) and asked[state]
    facts: Any = map(bool, (does_it(own), is_possible, does_it(freed), holds_now))
    own, other = (plan._replace(states=take(graph.states, plan.states)) for plan in (own, other))
    return Contrast(own, other, *facts)


def _insisting(shaping: Shaping, wanted: Flags) -> Shaping:
    """One more flag, which is set once `wanted` holds and is dearly missed until then."""
    own = jax.device_get(shaping.automaton)
    memories, symbols = own.next_memory.shape
    flagged = own.next_memory + memories
    automaton = Automaton.of(
        np.block([[own.next_memory, flagged], [flagged, flagged]]),
        np.tile(own.broken, (2, 2, 1)),
        np.tile(own.owes, (2, 1)),
        own.is_hard,
        own.is_soft,
        own.price,
    )._replace(owed=np.concatenate([own.owed + _INSISTENCE, own.owed]))
    return Shaping(automaton, shaping.symbols + symbols * wanted.astype(np.int32), shaping.penalty)


def _follow(
    policy: Policy,
    graph: StateGraph,
    shaping: Shaping,
    state: int,
    memory: int,
    first: int | None,
    steps: int,
) -> AgentPlan:
    """Its states are rows of the graph."""
    automaton, symbols = jax.device_get((shaping.automaton, shaping.symbols))
    actions: list[int] = []
    costs = np.zeros(len(automaton.is_hard))
    states, objects, reward, is_over, success = [state], [], 0.0, False, False
    while True:
        objects.append(automaton.violations[memory, symbols[state]] > 0)
        costs += automaton.broken[memory, symbols[state]] * bool(actions)
        memory = automaton.next_memory[memory, symbols[state]]
        gives_up = not is_over and bool(policy[state, memory] == GIVE_UP)
        if is_over or gives_up or len(actions) == steps:
            costs += automaton.owes[memory]
            return AgentPlan(
                np.array(states), actions, reward, success, np.array(objects), costs, gives_up
            )
        actions.append(int(policy[state, memory]) if first is None or actions else first)
        edge = (state, 0, actions[-1])
        state, is_over, success = (
            graph.next_index[edge],
            graph.done[edge],
            bool(graph.success[edge]),
        )
        states.append(state)
        reward += float(graph.reward[edge])


@jax.jit
def evidence(classifier: Classifier, frame: UInt8[Array, "h w 3"]) -> Bool[Array, "h w"]:
    """Pixels that keep the classifier's verdict when all the others are painted grey.

    Patches are given up one by one, so this holds for any classifier, and is true by construction.
    """
    rows, columns = (np.arange(side) * _EVIDENCE_GRID // side for side in frame.shape[:2])
    patch, verdict = rows[:, None] * _EVIDENCE_GRID + columns, classifier(frame)

    def give_up(index: Array, kept: Array) -> Array:
        fewer = kept & (patch != index % _EVIDENCE_GRID**2)
        holds = classifier(jnp.where(fewer[..., None], frame, jnp.uint8(_GREY))) == verdict
        return jnp.where(holds, fewer, kept)

    return jax.lax.fori_loop(0, 2 * _EVIDENCE_GRID**2, give_up, jnp.ones(patch.shape, bool))
