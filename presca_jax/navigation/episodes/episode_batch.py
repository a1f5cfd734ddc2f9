"""Many episodes at once: one to a core, or side by side in lanes that are refilled as they end."""

import collections
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import msgspec
import numpy as np
from jax import lax
from jax.tree_util import Partial
from jaxtyping import Array, Int

from presca_jax.errors import PrescaError
from presca_jax.navigation.episodes import corrections, episode, single
from presca_jax.navigation.episodes.episode import MAX_STEPS, Driver, EpisodeState, Status
from presca_jax.navigation.maps.world import World
from presca_jax.navigation.planning.planners import known_map_field
from presca_jax.nn import accelerator, lanes
from presca_jax.nn.cores import check_still_wanted, on_all_devices, places

T = TypeVar("T")
R = TypeVar("R")

LaneCount = Annotated[int, msgspec.Meta(ge=1, le=4096)]

_CPU_LANES, _GPU_LANES = 8, 1024
_EXCHANGED_SHARE = 8  # the device runs until one lane in so many has ended
_MOST_LEGS = 32  # or until this many decisions have passed, so that Ctrl-C is heard


class Recorder(NamedTuple):
    """After step 1, then `every` steps apart, and at the end, records the moments with a choice.

    `record(state, world, known_map)` is compiled. It gets `None` unless it `needs_known_map`.
    """

    every: int
    record: Partial
    needs_known_map: bool = False


class Finished(NamedTuple):
    number: int  # the world's place in the list
    end: EpisodeState
    records: list[Any]


class EpisodeBatch(NamedTuple):
    """Each field leads with the lanes."""

    states: EpisodeState
    worlds: World
    known_maps: Int[Array, "lanes rows cols"] | None


def default_lanes() -> int:
    """1 stands for an episode to each core."""
    if not accelerator.is_on():
        return 1
    return _CPU_LANES if jax.default_backend() == "cpu" else _GPU_LANES


def lane_bytes(shape: tuple[int, ...]) -> int:
    """More than a lane on a map of this shape takes, as the check for an H100 confirms."""
    return (1 << 20) + 48 * shape[0] * shape[1]


def run_episodes(
    worlds: Sequence[World],
    driver: Driver,
    max_steps: int | Sequence[int],
    lane_count: int,
    recorder: Recorder | None = None,
) -> Iterator[Finished]:
    """The end of an episode in each world, as `run_episode` gives it, in the order of ending.

    A batch takes fewer lanes than `lane_count` where the device has no room for so many.
    """
    limits = np.broadcast_to(np.minimum(max_steps, MAX_STEPS), len(worlds)).tolist()
    is_alone = lane_count == 1 or corrections.corrections_of(driver.robot)
    by_shape: dict[tuple[int, ...], dict[int, World]] = collections.defaultdict(dict)
    for number, world in enumerate(worlds):
        if is_alone or world.briefing:  # the host applies corrections, and registers plans
            yield Finished(number, *_run_alone(world, driver, limits[number], recorder))
        else:
            by_shape[world.cells.shape][number] = world
    for shape, left in by_shape.items():
        count = accelerator.lanes_that_fit(lane_count, len(left), lane_bytes(shape))
        while left:
            try:
                for finished in _run_in_lanes(dict(left), driver, limits, count, recorder):
                    del left[finished.number]
                    yield finished
            except (jax.errors.JaxRuntimeError, ValueError) as error:
                if not accelerator.is_out_of_memory(error):
                    raise
                if not (count := count // 2):
                    raise PrescaError(
                        f"The device has no room for one episode on {shape[0]}×{shape[1]} cells. "
                        "Free its memory, or use the CPU with JAX_PLATFORMS=cpu."
                    ) from error


def on_every_device(
    work: Callable[[list[T]], R], items: Sequence[T], lane_count: int
) -> Iterator[R]:
    """`work` on shares of the episodes `items`, each as long as `share_size` allows."""
    size = share_size(len(items), lane_count)
    return on_all_devices(work, (list(items[at : at + size]) for at in range(0, len(items), size)))


def share_size(episodes: int, lane_count: int) -> int:
    """How many episodes a device takes at a time: enough that lanes seldom idle at the end."""
    return 1 if lane_count == 1 else max(1, min(8 * lane_count, -(-episodes // len(places()))))


def _run_alone(
    world: World, driver: Driver, max_steps: int, recorder: Recorder | None
) -> tuple[EpisodeState, list[Any]]:
    state, radius_m = driver.begin(world), driver.robot.radius_m
    if recorder is None:
        return single.advance(state, world, driver, max_steps), []
    known_map = known_map_field(world, radius_m) if recorder.needs_known_map else None
    records = []
    for until in range(1, max_steps + recorder.every, recorder.every):
        state = single.advance(state, world, driver, until)
        if np.count_nonzero(state.beliefs.subgoals.valid) > 1:
            records.append(jax.device_get(_record(recorder.record, state, world, known_map)))
        if int(state.status) != Status.RUNNING:
            break
    return state, records


def _run_in_lanes(
    worlds: dict[int, World],
    driver: Driver,
    limits: list[int],
    count: int,
    recorder: Recorder | None,
) -> Iterator[Finished]:
    """The host steps in only to exchange ended episodes for new ones, and to keep records."""
    waiting, at_once = collections.deque(worlds), max(1, count // _EXCHANGED_SHARE)
    filler = jax.device_get(next(iter(worlds.values())))
    with_known_map = driver.planner == "oracle" or bool(recorder and recorder.needs_known_map)
    driver, batch = jax.device_put(driver), empty_batch(filler, driver, with_known_map, count)
    held: dict[int, tuple[int, list[Any]]] = {}
    until, free = np.zeros(count, np.int32), list(range(count))
    while True:
        for first in range(0, len(free), at_once):
            some = free[first : first + at_once]
            entering = [waiting.popleft() for _ in some[: len(waiting)]]
            new = [worlds[number] for number in entering] + [filler] * (at_once - len(entering))
            targets = np.array(some + [count] * (at_once - len(some)), np.int32)
            batch, ends = exchange(batch, targets, _stacked(new), driver)
            if any(lane in held for lane in some):
                ends = jax.device_get(ends)
            for place, lane in enumerate(some):
                if lane in held:
                    number, records = held.pop(lane)
                    yield Finished(number, _row(ends, place), records)
            held |= {lane: (number, []) for lane, number in zip(some, entering, strict=False)}
            until[some] = 0
            until[some[: len(entering)]] = 1 if recorder else [limits[n] for n in entering]
        if not held:
            return

        check_still_wanted()
        pause = (0, 2 * MAX_STEPS) if recorder else (max(0, len(held) - at_once), _MOST_LEGS)
        batch = advance_lanes(batch, until.copy(), *pause, driver)
        status, step = jax.device_get((batch.states.status, batch.states.step))
        free = [
            lane
            for lane, (number, _) in held.items()
            if status[lane] != Status.RUNNING or step[lane] >= limits[number]
        ]
        if recorder:
            has_choice, found = jax.device_get(record_lanes(recorder.record, batch, until > 0))
            for lane in np.flatnonzero(has_choice).tolist():
                held[lane][1].append(_row(found, lane))
            until[list(held)] += recorder.every


@functools.partial(jax.jit, static_argnums=(2, 3))
def empty_batch(world: World, driver: Driver, with_known_map: bool, count: int) -> EpisodeBatch:
    """Idle lanes take part in every step, so each holds the start of a real episode."""
    one = _opened(world, driver, with_known_map)
    return jax.tree.map(lambda leaf: lax.broadcast(leaf, (count,)), one)


@functools.partial(jax.jit, donate_argnums=0)
def exchange(
    batch: EpisodeBatch, targets: Int[Array, " n"], worlds: World, driver: Driver
) -> tuple[EpisodeBatch, EpisodeState]:
    """Starts `worlds` in these lanes, and returns what was there. It skips lanes past the end."""
    new = jax.vmap(lambda world: _opened(world, driver, batch.known_maps is not None))(worlds)
    ends = jax.tree.map(lambda leaf: leaf.at[targets].get(mode="clip"), batch.states)
    return jax.tree.map(lambda old, one: old.at[targets].set(one, mode="drop"), batch, new), ends


@functools.partial(jax.jit, donate_argnums=0)
def advance_lanes(
    batch: EpisodeBatch,
    until: Int[Array, " lanes"],
    still_going: int,
    most_legs: int,
    driver: Driver,
) -> EpisodeBatch:
    """Runs each lane up to its `until`, while more than `still_going` have yet to get there."""
    until = jnp.minimum(until, MAX_STEPS)
    leg = functools.partial(episode.take_leg, driver=driver)

    def going(carry: tuple[Array, EpisodeState]) -> Array:
        return (carry[0] < most_legs) & (episode.is_going(carry[1], until).sum() > still_going)

    def turn(carry: tuple[Array, EpisodeState]) -> tuple[Array, EpisodeState]:
        return carry[0] + 1, jax.vmap(leg)(carry[1], batch.worlds, batch.known_maps, until)

    _, states = lax.while_loop(going, turn, (jnp.int32(0), batch.states))
    return batch._replace(states=states)


@jax.jit
def record_lanes(record: Partial, batch: EpisodeBatch, is_held: Array) -> tuple[Array, Any]:
    has_choice = is_held & (batch.states.beliefs.subgoals.valid.sum(axis=1) > 1)
    return has_choice, jax.vmap(lambda needed, lane: lanes.packed(_record, needed, record, *lane))(
        has_choice, batch
    )


@jax.jit
def _record(record: Callable[..., Any], *moment: Any) -> Any:
    return record(*moment)


def _opened(world: World, driver: Driver, with_known_map: bool) -> EpisodeBatch:
    known_map = known_map_field(world, driver.robot.radius_m) if with_known_map else None
    return EpisodeBatch(driver.begin(world), world, known_map)


def _stacked(worlds: Sequence[World]) -> World:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *jax.device_get(worlds))


def _row(tree: Any, row: int) -> Any:
    """A copy, which does not keep the other rows alive."""
    return jax.tree.map(lambda leaf: leaf[row].copy(), tree)
