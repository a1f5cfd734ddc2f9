"""From a subgoal's views and context to what the map network reads."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from presca_jax.navigation.maps.world import CELL_M
from presca_jax.navigation.planning import map_view

SCALES, FACTS = 4, 22
UNSEEN_SHAPE = (3, 8, 8, 2)
_SIDE = map_view.SIDE // 2
_PIXELS_M = CELL_M * np.outer(map_view.PIXEL_CELLS, [1, 2]).ravel().astype(np.float32)
_NEARLY_EMPTY = 0.04
_OFFSETS = (map_view.TO_GOAL, map_view.TO_ROBOT, map_view.TO_GATE)


def network_inputs(
    image: Float[Array, "height width 2"], context: Float[Array, " context"], by_goal: bool
) -> tuple[Float[Array, "scales 8 8 planes"], Float[Array, " facts"]]:
    """The map at four scales, from 6 m to 51 m across, and the numbers that go with it.

    Both are mirrored until one direction points between down and down-right: that of the goal, or
    else the one that leads out of the known space. Eight cases then look like one.
    """
    ahead = _ahead(image, context, by_goal)
    offsets = jnp.stack([context[columns] for columns in _OFFSETS])
    offsets *= jnp.where(ahead < 0, -1, 1)[None]
    offsets = jnp.where(abs(ahead[1]) > abs(ahead[0]), offsets[:, ::-1], offsets)
    return _planes(_mirrored_views(image, ahead), offsets), _facts(context, offsets)


def goal_distance(facts: Float[Array, "batch facts"]) -> Float[Array, " batch"]:
    """In cells, from the first of the facts."""
    return jnp.expm1(facts[:, 0] + 2) / CELL_M


def enclosure(image: Float[Array, "height width 2"]) -> Float[Array, ""]:
    """1 among rooms and corridors, and 0 where the far view holds an empty square of 8 m."""
    free = jax.lax.stop_gradient(image[:, map_view.SIDE :, 0])
    band = abs(np.arange(map_view.SIDE) - np.arange(2, map_view.SIDE - 2)[:, None]) <= 2
    emptiest = jnp.max(band.astype(np.float32) @ free @ band.T.astype(np.float32)) / 25
    return jnp.clip((1 - emptiest) / _NEARLY_EMPTY, 0, 1)


def unseen_targets(
    unseen: Float[Array, "height width 2"],
    image: Float[Array, "height width 2"],
    context: Float[Array, " context"],
    by_goal: bool,
) -> Float[Array, "3 8 8 2"]:
    """`unseen` as shares of the patches that `network_inputs` gives, at its three finest scales."""
    scales = _scales(_mirrored_views(unseen, _ahead(image, context, by_goal)))
    return _halved(scales[: UNSEEN_SHAPE[0]])


def patches(x: Float[Array, "batch h w c"]) -> Float[Array, "batch h/2 w/2 4*c"]:
    batch, height, width, channels = x.shape
    x = x.reshape(batch, height // 2, 2, width // 2, 2 * channels).swapaxes(2, 3)
    return x.reshape(*x.shape[:3], 4 * channels)


def _ahead(image: Array, context: Array, by_goal: bool) -> Float[Array, "2"]:
    return context[map_view.TO_GOAL] if by_goal else _outward(image[:, : map_view.SIDE])


def _mirrored_views(image: Array, ahead: Float[Array, "2"]) -> Float[Array, "views side side 2"]:
    views = jnp.stack(jnp.split(image, len(map_view.PIXEL_CELLS), axis=1))
    views = jnp.where(ahead[0] < 0, views[:, ::-1], views)
    views = jnp.where(ahead[1] < 0, views[:, :, ::-1], views)
    return jnp.where(abs(ahead[1]) > abs(ahead[0]), views.swapaxes(1, 2), views)


def _halved(views: Float[Array, "n side side 2"]) -> Float[Array, "n side/2 side/2 2"]:
    rows = views[:, ::2] + views[:, 1::2]
    return (rows[:, :, ::2] + rows[:, :, 1::2]) / 4


def _scales(views: Float[Array, "views side side 2"]) -> Float[Array, "scales 16 16 2"]:
    """Each view's middle, and its halved whole."""
    middle = slice(_SIDE // 2, -_SIDE // 2)
    scales = jnp.stack([views[:, middle, middle], _halved(views)], axis=1)
    return scales.reshape(-1, _SIDE, _SIDE, 2)


def _outward(near: Float[Array, "side side 2"]) -> Float[Array, "2"]:
    """Away from the free cells around the subgoal. Dimming the whole view does not turn it."""
    middle = slice(_SIDE // 2, -_SIDE // 2)
    free = jax.lax.stop_gradient(near[middle, middle, 0])
    # Whole numbers, so that the order in which a device adds cannot mirror a view.
    free = jnp.round(map_view.LEVELS * free / jnp.maximum(free.max(), 1e-9))
    steps = np.arange(_SIDE, dtype=np.float32) - (_SIDE - 1) / 2
    return -jnp.stack([jnp.sum(free * steps[:, None]), jnp.sum(free * steps[None])])


def _planes(
    views: Float[Array, "views side side 2"], offsets: Float[Array, "3 2"]
) -> Float[Array, "scales 8 8 planes"]:
    """The scales in patches, with the goal and the gate marked."""
    steps = np.arange(_SIDE // 2, dtype=np.float32) - (_SIDE // 2 - 1) / 2
    row, col = steps[None, :, None], steps[None, None]
    goal, _, gate = offsets[:, :, None, None, None] / (2 * _PIXELS_M[None, None, :, None, None])

    def near(place: Array) -> Array:
        return 1 / (1 + (row - place[0]) ** 2 + (col - place[1]) ** 2)

    along = jnp.clip((row * goal[0] + col * goal[1]) / (goal[0] ** 2 + goal[1] ** 2 + 1e-3), 0, 1)
    marks = near(goal), near(along[None] * goal), near(gate), row / 4, col / 4
    marked = jnp.stack(jnp.broadcast_arrays(*marks), axis=-1)
    scale = np.broadcast_to(np.eye(SCALES, dtype=np.float32)[:, None, None, 1:], (SCALES, 8, 8, 3))
    return jnp.concatenate([2 * patches(_scales(views)), marked, scale], axis=-1)


def _facts(context: Float[Array, " context"], offsets: Float[Array, "3 2"]) -> Array:
    """The context's measures, and the direction and the length of each offset."""
    length = jnp.sqrt(jnp.sum(offsets**2, axis=1, keepdims=True) + 1e-6)
    directions, lengths = (offsets / (length + 0.3)).ravel(), jnp.log1p(length[1:, 0]) - 1
    to_goal = jnp.clip(offsets[0] / 20, -4, 4)
    return jnp.concatenate([context[map_view.MEASURES], directions, to_goal, lengths])
