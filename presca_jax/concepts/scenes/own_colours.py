"""The exact colours, and the 3×3 patterns, whose pixels change as the actions predict.

They find an agent that no shade does: one that changes colour, shares it with other objects, or
hardly differs from the floor.
"""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Int, UInt32

from presca_jax.concepts.scenes.clips import Clips

_SLOTS, _EMPTY, _RARE, _MOST_KEYS = 32_749, 1 << 24, 60, 6000


def is_own(table: UInt32[Any, " slots"], frame: Any) -> Bool[Any, "*batch h w"]:
    colour, pattern = (table[keys % _SLOTS] == keys for keys in _keys(frame))
    return colour | pattern


def fit_own_colours(clips: Clips) -> UInt32[np.ndarray, " slots"] | None:
    """A hash table of them, if there are some and not too many."""
    keys = _keys(clips.frames)
    changed = keys[0][clips.before] != keys[0][clips.after]
    found = [_controlled(each[clips.before], changed, clips.choices[0]) for each in keys[::-1]]
    if not 0 < len(own := np.concatenate(found)) <= _MOST_KEYS:
        return None
    table = np.full(_SLOTS, _EMPTY, np.uint32)
    table[own % _SLOTS] = own  # the last wins a shared slot
    return table


def _controlled(
    before: UInt32[np.ndarray, "steps h w"], changed: np.ndarray, action: np.ndarray
) -> Int[np.ndarray, " keys"]:
    """The rarest first."""
    is_met = np.zeros(_EMPTY, bool)
    is_met[before[changed]] = True
    if not 0 < len(met := np.flatnonzero(is_met)) < 2**16:
        return met[:0]
    index = np.full(_EMPTY, len(met), np.uint16)
    index[met] = np.arange(len(met))
    cases = 2 * index[before].astype(np.int32) + changed
    counts = np.array(
        [
            np.bincount(cases[action == each].ravel(), None, 2 * len(met) + 2)
            for each in np.unique(action)
        ]
    )
    counts = counts.reshape(-1, len(met) + 1, 2)[:, :-1]
    shown, total = counts.sum(axis=2), counts.sum(axis=(0, 2))
    rate = counts[..., 1].sum(axis=0) / total
    # How much a key's chance of changing depends on the action.
    spread = np.sqrt((shown * (counts[..., 1] / shown.clip(1) - rate) ** 2).sum(axis=0) / total)
    enough = 0.5 * spread[total >= 0.1 * len(before)].max(initial=0.1)
    if not (is_chosen := (total >= _RARE) & (spread >= enough)).any():
        return met[:0]
    is_chosen |= (total < _RARE) & (total >= 4) & (rate >= 0.5 * np.median(rate[is_chosen]))
    return met[is_chosen][np.argsort(total[is_chosen], kind="stable")]


def _keys(frame: Any) -> tuple[Any, Any]:
    """For each pixel, 24 bits of its colour and 24 of a hash of the block around it."""
    library: Any = np if isinstance(frame, np.ndarray) else jnp
    red, green, blue = (frame[..., channel].astype(np.uint32) for channel in range(3))
    colour = red << 16 | green << 8 | blue
    block = library.pad(colour, [(0, 0)] * (colour.ndim - 2) + [(1, 1)] * 2)
    block = block[..., :-2, :] * 0x2545F491 + block[..., 1:-1, :] * 0x5851F42D + block[..., 2:, :]
    block = (
        block[..., :-2] * 0x27D4EB2F + block[..., 1:-1] * 0x165667B1 + block[..., 2:] * 0x61C88647
    )
    return colour, block >> 8
