"""Labels each pixel by its shade, by whether it belongs to the backdrop, and by its zone."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8, UInt32
from scipy import ndimage

from presca_jax.concepts.scenes.own_colours import is_own
from presca_jax.concepts.scenes.things import (
    WORD,
    Thing,
    colour_names,
    groups,
    merged,
    prototypes,
    squared_gaps,
)
from presca_jax.concepts.sources.protocol import Frames
from presca_jax.envs.compiling import IN_BOUNDS, keep

COLOUR_LABELS, _SHADES, _ZONES = 2 * WORD, 30, 4
OWN = COLOUR_LABELS - 1
_BACKDROP_SHARE = 0.6
_BIN_COLOURS = 8.0 * np.indices((32, 32, 32), np.float32).reshape(3, -1).T + 4


class Palette(NamedTuple):
    shade_of: UInt8[Array, " 32768"]
    """By the top five bits of each channel."""
    label_of: UInt8[Array, "shades h w"]
    own_colours: UInt32[Array, " slots"] | None = None
    """Those that take the label `OWN`, whatever their shade."""

    def __call__(self, frame: Any) -> Any:
        """For a frame or a batch, in JAX or in numpy."""
        _, height, width = self.label_of.shape
        pixel = np.arange(height * width, dtype=np.int32).reshape(height, width)
        shade = _look_up(self.shade_of, _bins(frame)).astype(np.int32)
        labels = _look_up(self.label_of.ravel(), shade * (height * width) + pixel)
        if self.own_colours is None:
            return labels
        return labels | is_own(self.own_colours, frame) * np.uint8(OWN)


def fit_palette(frames: Frames, rng: np.random.Generator) -> tuple[Palette, list[Thing]]:
    """The last thing is all that is not backdrop."""
    bins = _bins(frames)
    counts = np.bincount(bins.ravel(), minlength=len(_BIN_COLOURS))
    met = np.flatnonzero(counts)
    chosen = prototypes(_BIN_COLOURS[met], counts[met], most=_SHADES, close=10, rng=rng)
    colours = _BIN_COLOURS[met[chosen]]
    shade_of = squared_gaps(_BIN_COLOURS, colours).argmin(axis=1).astype(np.uint8)
    size = bins[0].size
    places = shade_of[bins].reshape(len(frames), size) * np.int32(size) + np.arange(size)
    share = np.bincount(places.ravel(), minlength=len(colours) * size) / len(frames)
    share = share.reshape(len(colours), *bins.shape[1:])

    label_of, shades, is_backdrop = np.zeros(share.shape, np.uint8), list[int](), list[bool]()
    for shade, where in enumerate(share):
        still = where >= _BACKDROP_SHARE
        room = OWN - len(shades) - 2 * (len(colours) - shade) + 1
        zone = _zones(where * ~still, min(room, _ZONES))
        label_of[shade] = len(shades) + np.where(still, zone.max() + 1, zone)
        is_backdrop += [False] * (zone.max() + 1) + [True] * int(still.any())
        shades += [shade] * (len(is_backdrop) - len(shades))
    palette = Palette(shade_of, label_of)  # type: ignore[arg-type]
    return palette, _things(colours, share.sum(axis=(1, 2)), shades, np.array(is_backdrop))


def _look_up(table: Any, index: Any) -> Any:
    """Compiled, the index is worked out first, many pixels at a time."""
    if isinstance(table, np.ndarray) and isinstance(index, np.ndarray):
        return table.take(index)
    return jnp.asarray(table).at[keep(index.astype(np.int32))].get(**IN_BOUNDS)


def _bins(frame: Any) -> Any:
    red, green, blue = ((frame[..., channel] >> 3).astype(np.uint16) for channel in range(3))
    return red << 10 | green << 5 | blue


def _zones(share: Float[np.ndarray, "h w"], most: int) -> np.ndarray:
    """Parts of the frame between which a shade never passes, such as a paddle and its score."""
    reach = 1 + max(share.shape) // 50
    parts, count = ndimage.label(ndimage.maximum_filter(share > 0, 2 * reach - 1))
    large = 1 + np.flatnonzero(ndimage.sum(share, parts, np.arange(count) + 1) > 0.01 * share.sum())
    if not 2 <= len(large) <= most:
        return np.zeros(share.shape, int)
    nearest = ndimage.distance_transform_edt(~np.isin(parts, large), None, False, True)
    return np.searchsorted(large, parts[tuple(nearest)])


def _things(
    colours: Float[np.ndarray, "shades 3"],
    area: Float[np.ndarray, " shades"],
    shades: list[int],
    is_backdrop: Bool[np.ndarray, " labels"],
) -> list[Thing]:
    def thing(labels: np.ndarray, weight: float, name: str) -> Thing:
        return Thing(frozenset(np.flatnonzero(labels).tolist()), weight, name)

    chroma = colours - colours.mean(axis=1, keepdims=True)
    hues = chroma / (np.linalg.norm(chroma, axis=1, keepdims=True) + 16)  # alike in any light
    contrast, found = np.linalg.norm(colours - colours[area.argmax()], axis=1), []
    for members, weight in (*groups(colours), *groups(hues)):
        # Soft edges blend a colour into the backdrop. Such blends do not name a thing.
        is_named = (
            members & (contrast >= 0.6 * contrast[members].max()) if members.sum() > 3 else members
        )
        labels, name = members[shades], colour_names(colours[is_named], area[is_named])
        found.append(thing(labels, weight, f"something {name}"))
        if members[area.argmax()]:
            continue  # the backdrop does not move: it is uncovered
        found.append(thing(labels & ~is_backdrop, weight / 2, f"something {name} that moves"))
        if members.sum() == 1 and len(zones := np.flatnonzero(labels & ~is_backdrop)) > 1:
            name = f"something {name}, in one part of the frame,"
            found += [Thing(frozenset([zone]), weight / 3, name) for zone in zones.tolist()]
    is_commonest = np.equal(shades, area.argmax())
    return [*merged(found), thing(~is_backdrop & ~is_commonest, 0.15, "anything that moves")]
