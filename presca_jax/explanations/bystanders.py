"""Other situations than the one corrected: to hold in place, and to see what a correction moved."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from presca_jax.errors import PrescaError
from presca_jax.navigation import network
from presca_jax.navigation.checkpoint import Checkpoint
from presca_jax.navigation.estimator import Estimator, View, observe
from presca_jax.navigation.experience import moments
from presca_jax.navigation.maze import numbered_maze
from presca_jax.navigation.office import numbered_office
from presca_jax.navigation.ordering import Distances, expected_costs, in_fewest_slots
from presca_jax.navigation.situation import inspect
from presca_jax.navigation.world import GREEN_PATH, World
from presca_jax.nn.cores import on_all_cores

_EVERY_STEPS, _MAX_STEPS = 6, 250


class Moment(NamedTuple):
    """A decision between two or more subgoals, as little as is needed to make it again."""

    world: World
    views: View
    distances: Distances


class Bystanders(NamedTuple):
    """Moments, with the encoder's features for each distinct view among them."""

    moments: Sequence[Moment]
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


def gather_bystanders(checkpoint: Checkpoint, worlds: Sequence[World]) -> Bystanders:
    """The decisions of the checkpoint's own runs in `worlds`."""
    runs = on_all_cores(lambda world: _moments_in(world, checkpoint), worlds)
    if not (found := [moment for run in runs for moment in run]):
        raise PrescaError(
            "The robot had no choice to make in the other episodes. Use more of them."
        )
    return _encode_moments(checkpoint.estimator, found)


def _moments_in(world: World, checkpoint: Checkpoint) -> list[Moment]:
    states = moments(world, checkpoint.estimator, checkpoint.robot, _EVERY_STEPS, _MAX_STEPS)
    seen = (inspect(s, world) for s in states if np.count_nonzero(s.beliefs.subgoals.valid) > 1)
    return [Moment(world, situation.views, situation.distances) for situation in seen]


def _encode_moments(estimator: Estimator, found: Sequence[Moment]) -> Bystanders:
    """A frontier that stays unchanged keeps its view, so many moments share each one."""
    features: list[Array] = []
    place: dict[tuple[int, bytes, bytes], int] = {}
    view_index = np.zeros((len(found), len(found[0].distances.valid)), np.int32)
    for row, (world, views, distances) in enumerate(found):
        for slot in np.flatnonzero(distances.valid):
            view = View(*(part[slot] for part in views))
            context = view.context.tobytes() if estimator.config.context else b""
            key = id(world), view.position.tobytes(), view.subgoal.tobytes() + context
            if key not in place:
                place[key] = len(features)
                features.append(_encode(estimator, world, view))
            view_index[row, slot] = place[key]
    distances = jax.tree.map(lambda *x: np.stack(x), *(moment.distances for moment in found))
    arrays: tuple[Array, Array, Distances]
    arrays = jax.device_put((np.stack(features), view_index, distances))
    return Bystanders(found, *arrays, _choices(estimator, *arrays))


def share_changed(before: Estimator, after: Estimator, bystanders: Bystanders) -> float:
    """The share of the moments, encoded by `before`, at which `after` chooses differently."""
    same_encoder = jax.tree.map(np.array_equal, before.params["encoder"], after.params["encoder"])
    if jax.tree.all(same_encoder):
        choices = _choices(after, bystanders.features, bystanders.view_index, bystanders.distances)
    else:
        choices = _encode_moments(after, bystanders.moments).choices
    return float(np.mean(np.asarray(choices) != np.asarray(bystanders.choices)))


@jax.jit
def _encode(estimator: Estimator, world: World, view: View) -> Float[Array, " features"]:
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

    return lax.map(choose, (network.properties(estimator.decode(features))[view_index], distances))
