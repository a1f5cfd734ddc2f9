"""The wrapper for environments of our own protocol."""

import functools
import logging
import re
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from presca_jax.agents.shield.choice import make_shield
from presca_jax.agents.wrappers import pricing as prices
from presca_jax.agents.wrappers.first_weights import planned_pricing
from presca_jax.concepts.concept import ART_SAMPLE_FRAMES, FRAMES, Concept, holds_in, ready
from presca_jax.concepts.names import canonical
from presca_jax.concepts.sources.explorer import frames_of
from presca_jax.concepts.sources.protocol import Frames
from presca_jax.envs import protocol
from presca_jax.envs.conformance import check_render, check_shapes
from presca_jax.envs.observations import Layout, layout_of
from presca_jax.envs.protocol import Environment, State
from presca_jax.envs.rollouts import random_walk
from presca_jax.errors import PrescaError, unknown
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference

Known = Mapping[str, Callable[[Any], Any] | None]
TWICE = "This environment is constrained already. Join the preferences with `and`."
_SHIELD_STREAM = 2**31 - 1
"""No environment splits its key into so many, so the shield never meets the episode's chance."""
_OF_THE_STATE = ("render", "concepts", "succeeded", "truncated", "concept_box")
_UNCHANGED = (
    "action_names",
    "action_bounds",
    "causes",
    "has_goal",
    "legend",
    "num_levels",
    "centred_agent_px",
    "steps_on_host",
    "has_smooth_frames",
    "appearance",
)

_LOG, _TRIED = logging.getLogger("presca_jax"), 5


class ConstrainedState(NamedTuple):
    inner: State
    memory: Int[Array, ""]
    costs: Float[Array, " clauses"]
    task_reward: Float[Array, ""]
    is_shielded: Bool[Array, ""]
    pricing: prices.Pricing | None


def constrain_functional(
    env: Environment,
    preference: Preference,
    learned: Mapping[str, Sequence[Concept]],
    known: Known,
    penalty: float | None,
    backbone: str | None,
    is_shielded: bool,
) -> Any:
    """It has `cost(state)` and `info(state)`. Its `observation` is the inner one, or the frame, and
    the flags.

    A pure function cannot remember, so the weights travel in the state. `reset` begins with the
    first ones, and `restart(key, state)` begins an episode with those that the last one left.
    """
    inner: Any = env
    if not hasattr(env, "action_names"):
        raise PrescaError(
            "Give a single Gymnasium environment, or one of the protocol. Those of gymnax and "
            "navix go through envs.from_gymnax and envs.from_navix first."
        )
    check_shapes(env)
    if isinstance(jax.eval_shape(env.reset, jax.random.key(0)), ConstrainedState):
        raise PrescaError(TWICE)
    layout = layout_of(env)

    @functools.cache
    def first_frames() -> Frames:
        check_render(env)
        key = jax.random.key(0)
        walk = random_walk(protocol.traceable(env), key, env.reset(key), ART_SAMPLE_FRAMES)
        return frames_of(env, walk)

    chosen: dict[str, Any] = {
        name: over_observations(versions, layout)
        or fitting(versions, lambda _: first_frames(), backbone)
        for name, versions in learned.items()
    }
    spelling = {canonical(name): name for name in protocol.concept_names(env)}
    if missing := [name for name in known if not known[name] and name not in spelling]:
        raise unknown("concept", missing[0], spelling)
    automaton = jax.tree.map(jnp.asarray, compile_preference(preference))

    def read(_: Environment, state: State) -> Array:
        is_drawn = any(each.reads == FRAMES for each in chosen.values())
        frame, symbol = env.render(state) if is_drawn else None, jnp.int32(0)
        for bit, name in enumerate(preference.concepts):
            if name in chosen:
                holds = holds_in(env, chosen[name].classifier, state, frame)
            else:
                holds = own(state) if (own := known[name]) else env.concepts(state)[spelling[name]]
            symbol |= jnp.asarray(holds, bool).astype(jnp.int32) << bit
        return symbol

    traced, reader = protocol.traceable(env), jax.tree_util.Partial(read)
    shield = make_shield(traced, automaton, reader) if is_shielded else None
    first_pricing = planned_pricing(traced, automaton, reader) if penalty is None else None

    def begin(pricing: Any, key: PRNGKeyArray, *level: Any) -> ConstrainedState:
        symbol = read(env, state := inner.reset(key, *level))
        memory, costs = automaton.next_memory[0, symbol], automaton.clause_costs(0, symbol, False)
        return ConstrainedState(state, memory, costs, jnp.float32(0), jnp.bool_(False), pricing)

    def restart(key: PRNGKeyArray, last: ConstrainedState, *level: Any) -> ConstrainedState:
        return begin(last.pricing and prices.next_episode(automaton, last.pricing), key, *level)

    def step(key: PRNGKeyArray, state: ConstrainedState, action: Array) -> Any:
        memory, pricing, is_replaced = state.memory, state.pricing, jnp.bool_(False)
        if shield:
            own_key, kind = jax.random.fold_in(key, _SHIELD_STREAM), protocol.distinct_actions(env)
            action = jnp.asarray(action, kind.dtype).reshape(kind.shape[1:])
            action, is_replaced, _ = shield(traced, own_key, state.inner, memory, action)
        moved, task_reward, done = env.step(key, state.inner, action)
        symbol, task_reward = read(env, moved), jnp.float32(task_reward)
        costs = automaton.clause_costs(memory, symbol, done | protocol.is_truncated(env, moved))
        arrives = protocol.succeeded(env, moved, done) & protocol.has_goal(env)
        visits = automaton.visits(memory, symbol).astype(jnp.float32)
        events = prices.Events(task_reward, costs, visits, arrives, done & ~arrives)
        if pricing:
            reward, pricing = prices.adaptive_reward(automaton, pricing, events)
        else:
            reward = prices.fixed_reward(automaton, penalty, events)
        memory = automaton.next_memory[memory, symbol]
        after = ConstrainedState(moved, memory, costs, task_reward, is_replaced, pricing)
        return after, reward, done

    def cost(state: ConstrainedState) -> Array:
        return state.costs.sum(axis=-1) + (inner.cost(state.inner) if hasattr(env, "cost") else 0)

    def info(state: ConstrainedState) -> dict[str, Any]:
        found = {"cost": cost(state), "task_reward": state.task_reward}
        found |= dict(zip(cost_names(preference), jnp.moveaxis(state.costs, -1, 0), strict=True))
        found |= {"weights": state.pricing.weights} if state.pricing else {}
        return found | ({"shielded": state.is_shielded} if shield else {})

    def of_inner(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda state, *more: function(state.inner, *more)

    observe = of_inner(getattr(env, "observation", None) or env.render)
    parts = {name: getattr(env, name) for name in _UNCHANGED if hasattr(env, name)}
    parts |= {name: of_inner(getattr(env, name)) for name in _OF_THE_STATE if hasattr(env, name)}
    if hasattr(env, "state_index"):
        memories = len(automaton.owed)
        parts["num_states"] = inner.num_states * memories
        parts["state_index"] = lambda s: inner.state_index(s.inner) * memories + s.memory
    return types.SimpleNamespace(
        reset=functools.partial(begin, first_pricing),
        restart=restart,
        step=step,
        cost=cost,
        info=info,
        shield=shield and shield.describe(),
        observation=lambda state: (observe(state), automaton.flags(state.memory)),
        **parts,
    )


def cost_names(preference: Preference) -> list[str]:
    """Each clause's key in `info`, as Safety-Gymnasium has `cost_hazards`."""
    return ["_".join(["cost", *re.findall(r"[\w.]+", str(each))]) for each in preference.clauses]


def over_observations(versions: Sequence[Concept], layout: Layout | None) -> Concept | None:
    """The first that reads such observations, unless a newer one reads frames. If none does
    either, it refuses."""
    for each in versions:
        if each.reads == FRAMES:
            return None
        if not each.misfit_in(layout):
            return each
    raise PrescaError(f"{versions[0].misfit_in(layout)} Learn it here too.")


def _announced(concept: Concept) -> Concept:
    if getattr(concept.classifier, "is_quick", False):
        _LOG.info("%s is found by its quick network.", concept.name)
    else:
        _LOG.warning(
            "%s has no quick network that suits these frames, so each step runs its slow backbone. "
            "`presca distil --env` makes one.",
            concept.name,
        )
    return concept


def fitting(
    versions: Sequence[Concept],
    frames_for: Callable[[Concept], Frames],
    backbone: str | None,
    *,
    is_final: bool = True,
) -> Concept | None:
    """The first that was learned on frames of this size and of these colours, or suits any.

    If there is none of the size, or none at all and no more frames are to come, it refuses.
    """
    sized: list[Concept] = []
    versions = [each for each in versions if each.reads == FRAMES]
    for each in versions:
        if each.is_of_photos:
            return (
                _announced(ready(each, frames_for(each)[:_TRIED], backbone))
                if is_final or not sized
                else None
            )
        if each.shares_colours_with(frames_for(each)):
            return each
        if frames_for(each).shape[1:] == each.frame_shape:
            sized.append(each)
    if sized and not is_final:
        return None
    newest = (sized or versions)[0]
    raise PrescaError(f"{newest.misfit(frames_for(newest).shape[1:])} Learn it here too.")
