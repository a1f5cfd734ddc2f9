"""The wrapper for environments of our own protocol."""

import functools
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from presca_jax.agents.shaping import default_penalty, enter
from presca_jax.concepts.concept import (
    ART_SAMPLE_FRAMES,
    FRAMES,
    Concept,
    holds_in,
    with_backbone,
)
from presca_jax.concepts.names import canonical
from presca_jax.concepts.sources.explorer import frames_of
from presca_jax.concepts.sources.protocol import Frames
from presca_jax.envs import protocol
from presca_jax.envs.conformance import check_render, check_shapes
from presca_jax.envs.observations import Layout, layout_of
from presca_jax.envs.protocol import Environment, State
from presca_jax.envs.rollouts import random_rollouts, random_walk
from presca_jax.envs.state_graph import explore_states, fits_a_table
from presca_jax.errors import PrescaError, unknown
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Preference

Known = Mapping[str, Callable[[Any], Any] | None]
TWICE = "This environment is constrained already. Join the preferences with `and`."
_FEW_STATES = 1_000_000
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


class ConstrainedState(NamedTuple):
    inner: State
    memory: Int[Array, ""]
    cost: Float[Array, ""]


def constrain_functional(
    env: Environment,
    preference: Preference,
    learned: Mapping[str, Sequence[Concept]],
    known: Known,
    penalty: float | None,
    backbone: str | None,
) -> Any:
    """It has `cost(state)`. Its `observation` is the inner one, or the frame, and the flags.

    A pure function cannot remember rewards, so the default penalty goes by those of random play.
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
    largest_reward = _largest_reward(env) if penalty is None else 0.0

    def entered(state: State, memory: Array, is_last: Any) -> tuple[ConstrainedState, Array]:
        is_drawn = any(each.reads == FRAMES for each in chosen.values())
        frame, symbol = env.render(state) if is_drawn else None, jnp.int32(0)
        for bit, name in enumerate(preference.concepts):
            if name in chosen:
                holds = holds_in(env, chosen[name].classifier, state, frame)
            else:
                holds = own(state) if (own := known[name]) else env.concepts(state)[spelling[name]]
            symbol |= jnp.asarray(holds, bool).astype(jnp.int32) << bit
        after, extra = enter(automaton, memory, symbol, is_last)
        cost = jnp.float32(automaton.cost(memory, symbol, is_last))
        return ConstrainedState(state, after, cost), extra

    def step(key: PRNGKeyArray, state: ConstrainedState, action: Array) -> Any:
        moved, reward, done = env.step(key, state.inner, action)
        state, extra = entered(moved, state.memory, done | protocol.is_truncated(env, moved))
        scaled = default_penalty(jnp.maximum(largest_reward, abs(reward)))
        return state, reward + (scaled if penalty is None else penalty) * extra, done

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
        reset=lambda key, *level: entered(inner.reset(key, *level), jnp.int32(0), False)[0],
        step=step,
        cost=lambda state: state.cost + (inner.cost(state.inner) if hasattr(env, "cost") else 0),
        observation=lambda state: (observe(state), automaton.flags(state.memory)),
        **parts,
    )


def _largest_reward(env: Environment) -> Array:
    """Of all steps if the states are few. Else of random play, and at least 1 if that never reaches
    the goal, whose reward is then unknown."""
    if fits_a_table(env) and env.num_states <= _FEW_STATES:
        return jnp.abs(explore_states(env, jax.random.key(0)).reward).max()
    lanes, steps = (2, 200) if protocol.steps_on_host(env) else (64, 1000)

    @jax.jit
    def largest(key: PRNGKeyArray) -> Array:
        played = random_rollouts(env, key, lanes=lanes, steps=steps)
        is_won = jax.vmap(jax.vmap(functools.partial(protocol.succeeded, env)))
        is_unseen = protocol.has_goal(env) & ~is_won(played.next_state, played.done).any()
        return jnp.maximum(jnp.abs(played.reward).max(), is_unseen)

    return largest(jax.random.key(0))


def over_observations(versions: Sequence[Concept], layout: Layout | None) -> Concept | None:
    """The first that reads such observations, unless a newer one reads frames. If none does
    either, it refuses."""
    for each in versions:
        if each.reads == FRAMES:
            return None
        if not each.misfit_in(layout):
            return each
    raise PrescaError(f"{versions[0].misfit_in(layout)} Learn it here too.")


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
        if each.needs_backbone:
            return with_backbone(each, backbone) if is_final or not sized else None
        if each.shares_colours_with(frames_for(each)):
            return each
        if frames_for(each).shape[1:] == each.frame_shape:
            sized.append(each)
    if sized and not is_final:
        return None
    newest = (sized or versions)[0]
    raise PrescaError(f"{newest.misfit(frames_for(newest).shape[1:])} Learn it here too.")
