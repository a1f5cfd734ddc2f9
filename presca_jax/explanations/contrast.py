"""Why a tabular agent does not do something: its plan, beside the best one that does as asked."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, UInt8

from presca_jax.agents.shaping import Shaping
from presca_jax.agents.table.planning import GIVE_UP, Policy, cleanest_policy, optimal_policy
from presca_jax.concepts.concept import Classifier
from presca_jax.envs.state_graph import StateGraph
from presca_jax.preferences.automaton import Automaton, compile_preference
from presca_jax.preferences.language import Preference

Flags = Bool[np.ndarray, " states"]
_INSISTENCE = 100  # in violations: what a plan loses by not doing as asked
_EVIDENCE_GRID, _GREY = 14, 128


class AgentPlan(NamedTuple):
    """From the moment asked about. Under chance, it follows one sampled outcome of each action."""

    states: Int[np.ndarray, " steps+1"]
    actions: list[int]
    reward: float
    reaches_goal: bool
    objects: Bool[np.ndarray, " steps+1"]
    """Where the agent believes that the plan breaks the preference."""
    is_owing: bool
    """Whether it ends without a visit that the preference asks for."""
    gives_up: bool


class Contrast(NamedTuple):
    own: AgentPlan
    asked: AgentPlan
    is_own: bool
    """Whether the agent's plan does as asked already."""
    is_possible: bool
    is_due_to_preference: bool
    """Whether it would do as asked without the preference, as a replay shows."""
    holds_now: bool


def contrast(
    graph: StateGraph,
    shaping: Shaping,
    policy: Policy,
    past: Int[np.ndarray, " steps"],
    asked: int | Flags,
    *,
    discount: float,
    steps: int,
    memory: int = 0,
) -> Contrast:
    """`past` begins with `memory`, and ends with the present state. `asked` is an action, or where
    a concept holds."""
    for state in past[:-1]:
        memory = shaping.automaton.next_memory[memory, shaping.symbols[state]]

    def follow(policy: Policy, rules: Shaping, memory: int, first: int | None) -> AgentPlan:
        return _follow(policy, graph, rules, int(past[-1]), memory, first, steps)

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
    holds_now = not isinstance(asked, int) and asked[past[-1]]
    return Contrast(own, other, *map(bool, (does_it(own), is_possible, does_it(freed), holds_now)))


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
    automaton, symbols = jax.device_get((shaping.automaton, shaping.symbols))
    actions: list[int] = []
    states, objects, reward, is_over, success = [state], [], 0.0, False, False
    while True:
        objects.append(automaton.violations[memory, symbols[state]] > 0)
        memory = automaton.next_memory[memory, symbols[state]]
        gives_up = not is_over and bool(policy[state, memory] == GIVE_UP)
        if is_over or gives_up or len(actions) == steps:
            is_owing = bool(automaton.owed[memory] % _INSISTENCE)
            return AgentPlan(
                np.array(states), actions, reward, success, np.array(objects), is_owing, gives_up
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


def outline(plan: AgentPlan, believed: Mapping[str, Flags]) -> list[str]:
    """The concepts in the order in which they first turn true."""
    along = {name: flags[plan.states] for name, flags in believed.items()}
    rises = {name: np.flatnonzero(f[1:] & ~f[:-1]) for name, f in along.items()}
    return sorted((name for name in rises if len(rises[name])), key=lambda name: rises[name][0])


def sentence(
    found: Contrast, deed: str, preference: Preference, believed: Mapping[str, Flags]
) -> str:
    """`deed` completes "I would"."""

    def about(plan: AgentPlan) -> str:
        if plan.gives_up:
            return "is to give up, since every way to the goal risks breaking your preference"
        if not plan.reaches_goal:
            return "does not reach the goal"
        passed = outline(plan, believed)
        way = f" ({', then '.join(passed)})" if passed else ""
        return f"takes {_steps(len(plan.actions))}{way} and earns {plan.reward:.2f}"

    own, asked = found.own, found.asked
    if found.holds_now:
        return f"I need not {deed}: it holds already. My plan {about(own)}."
    if found.is_own:
        return f"I do {deed}: my plan {about(own)}."
    if not found.is_possible:
        return f"From here I cannot {deed} and still reach the goal. My plan {about(own)}."
    faults = []
    if (count := int(asked.objects.sum())) > own.objects.sum():
        faults.append(f"breaks it for {_steps(count)}")
    if asked.is_owing and not own.is_owing:
        faults.append("leaves a visit unmade")
    plans = f"That plan {about(asked)}; mine {about(own)}."
    fault = f"the best such plan {' and '.join(faults)}, as I see it"
    if faults and found.is_due_to_preference:
        return f"I would {deed} if you had not asked me to {preference}: {fault}. {plans}"
    if faults:
        return f"You asked me to {preference}, and {fault}. I would not {deed} anyway. {plans}"
    return f"I could {deed} and keep to your preference as well as I do now. {plans}"


def _steps(count: int) -> str:
    return f"{count} step{'s' * (count != 1)}"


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
