"""The frame source of an environment whose states can be stored and stepped again."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from presca_jax.concepts.sources.protocol import Frames, History, Ids, Observations
from presca_jax.envs.batches import joined, map_in_batches
from presca_jax.envs.compiling import keep
from presca_jax.envs.conformance import can_render, check_render
from presca_jax.envs.observations import Layout, as_pictures, layout_of
from presca_jax.envs.protocol import (
    Environment,
    State,
    frame_shape,
    merged_axes,
    steps_on_host,
    take,
    traceable,
)
from presca_jax.envs.rollouts import Policy, random_walk, rollouts, successors
from presca_jax.nn import accelerator

_GUIDED_SHARE, _DEVICE_FRAMES, _FEW_STEPS = 8, 2048, 32_768


class StateTable:
    """Numbers distinct states. Teachers and scoring may look inside them; learners may not."""

    def __init__(self, env: Environment) -> None:
        self.env = traceable(env)
        self._ids: dict[int, int] = {}
        self._states: State = None

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, ids: Ids | int) -> State:
        return take(self._states, ids)

    def number(self, states: State) -> Ids:
        """The id of each state along the leading axis; new states get new ids."""
        states = jax.device_get(states)
        prints, first, inverse = np.unique(_fingerprints(states), True, True)
        known = len(self._ids)
        ids = np.array([self._ids.setdefault(each, len(self._ids)) for each in prints.tolist()])
        new = take(states, first[ids >= known])
        if known == 0:
            self._states = new
        elif len(self._ids) > known:
            self._states = joined(self._states, new)
        return ids[inverse]

    def append(self, states: State) -> Ids:
        """New ids in the order given, whatever was numbered before, as by a run that was undone."""
        ids = len(self) + np.arange(len(jax.tree.leaves(states)[0]))
        self._ids |= {-each: each for each in ids.tolist()}  # no fingerprint is negative
        self._states = joined(self._states, states)
        return ids

    def holds(self, concept: str, ids: Ids) -> Bool[np.ndarray, " frames"]:
        return concepts_of(self.env, self[ids])[concept]

    def box(self, concept: str, frame_id: int) -> Any:
        has_boxes = hasattr(self.env, "concept_box")
        return self.env.concept_box(self[frame_id], concept) if has_boxes else None


class Explorer:
    """Acts at random in the environment, and renders only the frames that are asked for."""

    def __init__(
        self,
        table: StateTable,
        seed: int,
        *,
        steps: int,
        time_limit: int,
        policy: Policy | None = None,
    ) -> None:
        """A `policy` plays as many steps again."""
        self._table, self._seed, self._steps, self._time_limit = table, seed, steps, time_limit
        self.policy = policy
        self.centred_agent_px: int | None = getattr(table.env, "centred_agent_px", None)

    @functools.cached_property
    def _played(self) -> tuple[History, np.ndarray]:
        played = self._play(None, self._steps)
        return _appended(played, self._play(self.policy, self._steps)) if self.policy else played

    @property
    def history(self) -> History:
        return self._played[0]

    @property
    def actions(self) -> np.ndarray:
        return self._played[1]

    @functools.cached_property
    def seen(self) -> Ids:
        return np.union1d(self.history.before, self.history.after)

    def follow(self, policy: Policy) -> None:
        """Adds episodes of a policy, which gets to places that random actions do not."""
        more = self._play(policy, max(1, self._steps // _GUIDED_SHARE))
        self._played = _appended(self._played, more)
        self.seen = np.union1d(self.history.before, self.history.after)

    def _play(self, policy: Policy | None, steps: int) -> tuple[History, np.ndarray]:
        lanes, key = max(1, steps // (4 * self._time_limit)), jax.random.key(self._seed)
        play = rollouts.least if steps <= _FEW_STEPS and policy is None else rollouts
        moves = play(self._table.env, policy, key, lanes, steps // lanes, self._time_limit)
        moves = jax.tree.map(_lane_by_lane, jax.device_get(moves))
        ended = (moves.done | moves.truncated).reshape(lanes, -1)
        ended[:, -1] = True
        episode = np.cumsum(ended) - ended.ravel()
        before, after = map(self._table.number, (moves.state, moves.next_state))
        return History(before, after, episode), moves.action

    @functools.cached_property
    def layout(self) -> Layout | None:
        return layout_of(self._table.env)

    @functools.cached_property
    def has_frames(self) -> bool:
        return not self.layout or can_render(self._table.env)

    def observations(self, ids: Ids) -> Observations:
        return observations_of(self._table.env, self.layout, self._table[ids])

    def frames(self, ids: Ids) -> Frames:
        if self.layout and not hasattr(self._table.env, "render"):
            return as_pictures(self.observations(ids), self.layout.names)
        size = 1 if self.layout and len(ids) < 64 else 64  # a batch is padded, and all of it drawn
        return self._rendering(functools.partial(map_in_batches, _render, size=size), ids)

    def look(self, view: Callable[[Any, Array], Any], model: Any, ids: Ids) -> Any:
        return self._rendering(lambda env, states: look_at(env, view, model, states), ids)

    def _rendering(self, function: Callable[[Environment, State], Any], ids: Ids) -> Any:
        """On the host a frame is drawn by replaying its episode, so they go in order of play."""
        env = self._table.env
        if not self.has_frames:
            check_render(env)
        if not (steps_on_host(env) and self.layout):
            return function(env, self._table[ids])
        step_of = np.zeros(len(self._table), int)
        step_of[self.history.after] = np.arange(len(self.history.after))
        order = np.argsort(step_of[ids], kind="stable")
        return take(function(env, self._table[ids[order]]), np.argsort(order))

    def walk(self, start: int, steps: int, seed: int) -> Ids:
        key = jax.random.key(seed)
        return self._table.number(random_walk(self._table.env, key, self._table[start], steps))

    def controlled_pixels(self, ids: Ids) -> Bool[np.ndarray, "frames h w"]:
        return map_in_batches(_controlled, self._table.env, self._table[ids], size=64)


def frames_of(env: Environment, states: State) -> Frames:
    """For people to look at. Where none can be drawn, they are charts of the observations."""
    if (layout := layout_of(env)) and not can_render(env):
        return as_pictures(observations_of(env, layout, states))
    return map_in_batches(_render, traceable(env), states, size=64)


def observations_of(env: Environment, layout: Layout | None, states: State) -> Observations:
    return map_in_batches(_observe, (traceable(env), layout), states, size=256)


def concepts_of(env: Environment, states: State) -> dict[str, Bool[np.ndarray, " states"]]:
    return map_in_batches(_concepts, traceable(env), states, size=4096)


def look_at(env: Environment, view: Callable[[Any, Array], Any], model: Any, states: State) -> Any:
    shared, is_pure = (traceable(env), model), not steps_on_host(env)
    through: Any = _Through(view)
    if is_pure and accelerator.is_on():
        return map_in_batches(through, shared, states, size=frames_at_once(env))
    return map_in_batches(through, shared, states, size=128, by_core=is_pure)


def frames_at_once(env: Environment) -> int:
    """On the accelerator path. A view keeps about a hundred bytes for each pixel."""
    height, width, _ = frame_shape(env)
    return accelerator.lanes_that_fit(_DEVICE_FRAMES, _DEVICE_FRAMES, 128 * height * width)


class _Through(NamedTuple):
    view: Callable[[Any, Array], Any]

    def __call__(self, shared: tuple[Environment, Any], state: State) -> Any:
        return self.view(shared[1], keep(shared[0].render(state)))


def _render(env: Environment, state: State) -> Array:
    return env.render(state)


def _observe(shared: tuple[Any, Layout], state: State) -> Array:
    return shared[1].flatten(shared[0].observation(state))


def _concepts(env: Environment, state: State) -> dict[str, Array]:
    return env.concepts(state)


def _controlled(env: Environment, state: State) -> Bool[Array, "h w"]:
    frames = jax.vmap(env.render)(successors(env, jax.random.key(0), state)[0])
    spread = (frames.max(axis=0) - frames.min(axis=0)).max(axis=-1).astype(jnp.int32)
    return spread > 2 * jnp.median(spread[::5, ::5])  # zero, unless the image is noisy


def _appended(
    first: tuple[History, np.ndarray], second: tuple[History, np.ndarray]
) -> tuple[History, np.ndarray]:
    more = second[0]._replace(episode=second[0].episode + first[0].episode[-1] + 1)
    return History(*map(np.append, first[0], more)), np.concatenate([first[1], second[1]])


def _lane_by_lane(leaf: Any) -> Any:
    return merged_axes(leaf.swapaxes(0, 1)).copy()


def _fingerprints(states: State) -> np.ndarray:
    """A 64-bit hash of each state's bytes."""
    leaves = [
        leaf if isinstance(leaf, np.ndarray) else np.asarray(jax.random.key_data(leaf))
        for leaf in jax.tree.leaves(states)
    ]
    prints = np.zeros(len(leaves[0]), np.uint64)
    for leaf in leaves:
        for column in leaf.reshape(len(leaf), leaf[:1].size).view(f"u{leaf.itemsize}").T:
            prints = (prints + column + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            prints ^= prints >> np.uint64(29)
    return prints
