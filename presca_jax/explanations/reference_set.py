"""Other situations than the one corrected: to hold in place, and to see what a correction moved."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.tree_util import Partial
from jaxtyping import Array, Float, Int

from presca_jax.errors import PrescaError
from presca_jax.explanations import batching
from presca_jax.explanations.answer import question_bytes
from presca_jax.navigation.episodes import episode_batch
from presca_jax.navigation.episodes.episode import EpisodeState
from presca_jax.navigation.episodes.episode_batch import Driver, Recorder
from presca_jax.navigation.estimators.checkpoint import Checkpoint
from presca_jax.navigation.maps.maze import numbered_maze
from presca_jax.navigation.maps.office import numbered_office
from presca_jax.navigation.maps.world import GREEN_PATH, World
from presca_jax.navigation.planning.estimator import Estimator, View, observe, planner_properties
from presca_jax.navigation.planning.ordering import Distances, expected_costs, in_fewest_slots
from presca_jax.navigation.situation import measure
from presca_jax.nn import accelerator

_EVERY_STEPS, _MAX_STEPS = 6, 250


class RecordedDecision(NamedTuple):
    """A decision between two or more subgoals, as little as is needed to make it again."""

    world: World
    views: View
    distances: Distances


def _record(state: EpisodeState, world: World, _: None) -> tuple[View, Distances]:
    which, distances, *_rest = measure(state.beliefs, state.revealed, state.position, world.goal)
    return jax.tree.map(lambda x: x[which], state.beliefs.views), distances


RECORDER = Recorder(_EVERY_STEPS, Partial(_record))


class ReferenceSet(NamedTuple):
    """Moments, with the encoder's features for each distinct view among them."""

    moments: Sequence[RecordedDecision]
    features: Float[Array, "views features"]
    view_index: Int[Array, "moments n"]
    distances: Distances
    choices: Int[Array, " moments"]


def is_maze(world: World) -> bool:
    return bool((np.asarray(world.cells) == GREEN_PATH).any())


def worlds_like(world: World, series: str, count: int) -> list[World]:
    """A fixed series of generated mazes if `world` has a green path, and otherwise of offices."""
    if is_maze(world):
        return [numbered_maze(series, index) for index in range(count)]
    return [numbered_office(series, index) for index in range(count)]


def gather_reference_set(checkpoint: Checkpoint, worlds: Sequence[World]) -> ReferenceSet:
    """The decisions of the checkpoint's own runs in `worlds`."""
    driver = Driver.of("learned", checkpoint.estimator, checkpoint.robot)
    lanes = episode_batch.default_lanes()

    def run(share: list[int]) -> dict[int, list[RecordedDecision]]:
        some = [worlds[number] for number in share]
        runs = episode_batch.run_episodes(some, driver, _MAX_STEPS, lanes, RECORDER)
        return {
            share[n]: [RecordedDecision(some[n], *each) for each in records]
            for n, _, records in runs
        }

    shares = episode_batch.on_every_device(run, range(len(worlds)), lanes)
    runs = {number: moments for share in shares for number, moments in share.items()}
    if not (found := [moment for number in sorted(runs) for moment in runs[number]]):
        raise PrescaError(
            "The robot had no choice to make in the other episodes. Use more of them."
        )
    return _encode_moments(checkpoint.estimator, found)


def _encode_moments(estimator: Estimator, found: Sequence[RecordedDecision]) -> ReferenceSet:
    """A frontier that stays unchanged keeps its view, so many moments share each one."""
    distinct: list[tuple[World, View]] = []
    place: dict[tuple[int, bytes, bytes], int] = {}
    view_index = np.zeros((len(found), len(found[0].distances.valid)), np.int32)
    for row, (world, views, distances) in enumerate(found):
        for slot in np.flatnonzero(distances.valid):
            view = View(*(part[slot] for part in views))
            context = view.context.tobytes() if estimator.config.context else b""
            key = id(world), view.position.tobytes(), view.subgoal.tobytes() + context
            if key not in place:
                place[key] = len(distinct)
                distinct.append((world, view))
            view_index[row, slot] = place[key]
    distances = jax.tree.map(lambda *x: np.stack(x), *(moment.distances for moment in found))
    features = []
    for shape, alike in itertools.groupby(distinct, lambda each: each[0].cells.shape):
        room = episode_batch.lane_bytes(shape) + question_bytes(estimator.config)
        lanes = accelerator.lanes_that_fit(episode_batch.default_lanes(), len(distinct), room)
        features += batching.each(encode, estimator, list(alike), lanes)
    arrays: tuple[Array, Array, Distances]
    arrays = jax.device_put((np.stack(features), view_index, distances))
    return ReferenceSet(found, *arrays, _choices(estimator, *arrays))


def share_changed(before: Estimator, after: Estimator, reference: ReferenceSet) -> float:
    """The share of the moments, encoded by `before`, at which `after` chooses differently."""
    same_encoder = jax.tree.map(np.array_equal, before.encoder_params(), after.encoder_params())
    if jax.tree.all(same_encoder):
        choices = _choices(after, reference.features, reference.view_index, reference.distances)
    else:
        choices = _encode_moments(after, reference.moments).choices
    return float(np.mean(np.asarray(choices) != np.asarray(reference.choices)))


@jax.jit
def encode(estimator: Estimator, world: World, view: View) -> Float[Array, " features"]:
    inputs = observe(estimator.config, world.cells, world.goal, view)
    return estimator.encode(jax.tree.map(lambda x: x[None], inputs))[0]


@jax.jit
def _choices(
    estimator: Estimator,
    features: Float[Array, "views features"],
    view_index: Int[Array, "moments n"],
    distances: Distances,
) -> Int[Array, " moments"]:
    def choose(moment: tuple[Array, Distances]) -> Array:
        properties, among = moment
        return in_fewest_slots(
            among.valid.sum(), lambda n: jnp.argmin(expected_costs(properties[:n], among.first(n)))
        )

    return lax.map(choose, (planner_properties(estimator.decode(features))[view_index], distances))
