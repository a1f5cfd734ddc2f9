"""What the network is shown: the environment's own observation, or a summary of the pixels.

Both are fitted once to random play and then fixed, so an update never touches a frame.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, UInt8

from presca_jax.concepts.sources.locator import Locator, fit_locator
from presca_jax.concepts.sources.protocol import FrameSource, Ids
from presca_jax.envs.batches import map_in_batches
from presca_jax.envs.compiling import keep
from presca_jax.envs.protocol import Environment, State
from presca_jax.nn.accelerator import full_precision

_COMPONENTS, _NEAR, _POOL = 6, 7, 3
_FITTED_FRAMES, _MAX_CELLS, _LARGE_CELL_PX = 256, 24, 26


class Standardised(NamedTuple):
    mean: Float[Array, " features"]
    scale: Float[Array, " features"]

    def __call__(self, env: Environment, state: State, frame: Any) -> Float[Array, " features"]:
        return jnp.clip((_observed(env, state) - self.mean) / self.scale, -10, 10)


def fit_standardised(env: Environment, states: State) -> Standardised:
    seen = map_in_batches(_observed, env, states, size=1024, is_brief=True)
    return Standardised(seen.mean(axis=0), np.where(np.ptp(seen, axis=0), seen.std(axis=0), 1))  # type: ignore[arg-type]


def _observed(env: Environment, state: State) -> Float[Array, " features"]:
    parts = jax.tree.leaves(env.observation(state))  # type: ignore[attr-defined]
    return jnp.concatenate([jnp.ravel(part).astype(jnp.float32) for part in parts])


class PatchEncoder(NamedTuple):
    """Cuts a frame into cells of the agent's size, and describes each by a few numbers.

    It reports the cells around the agent one by one, farther ones in blocks, and where the agent
    is. Since that is the same wherever it stands, one lesson about a neighbour serves everywhere.
    """

    locator: Locator
    shift_px: Int[Array, "2"]
    """Moves the lattice that the agent stands on to the frame's corner."""
    background: Float[Array, "cell cell 3"]
    basis: Float[Array, "cell*cell*3 components"]

    @full_precision()
    def __call__(
        self, env: Environment, state: State, frame: UInt8[Array, "h w 3"]
    ) -> Float[Array, " features"]:
        cell = len(self.background)
        patches = _patches(frame, self.shift_px, cell)
        codes = keep((patches.astype(jnp.float32) - self.background.ravel()) @ self.basis)
        place = (self.locator(frame) + self.shift_px + 0.5) / cell
        at = jnp.clip(place.astype(jnp.int32), 0, np.array(codes.shape[:2]) - 1)
        # A band matrix picks, or adds up, the rows or columns at each offset from the agent.
        offsets = [jnp.arange(side) - at[axis] for axis, side in enumerate(codes.shape[:2])]
        slots = np.arange(_NEAR)[:, None] - _NEAR // 2
        near = [(slots == offset[None]).astype(jnp.float32) for offset in offsets]
        blocks = [jnp.clip((offset + 1) // _POOL, slots[0], slots[-1]) for offset in offsets]
        far = [(slots == block[None]) / np.float32(np.sqrt(_POOL)) for block in blocks]
        seen = [jnp.einsum("ir,rck,jc->ijk", rows, codes, columns) for rows, columns in (near, far)]
        where = [offset == 0 for offset in offsets]
        return jnp.concatenate([part.ravel() for part in (*seen, *where, place - at - 0.5)])


def fit_patch_encoder(source: FrameSource, shuffled: Ids) -> PatchEncoder:
    locator = fit_locator(source, shuffled[:_FITTED_FRAMES])
    frames = source.frames(shuffled[:_FITTED_FRAMES])
    sides = frames.shape[1:3]
    cell = min(max(locator.cell_px, -(-max(sides) // _MAX_CELLS)), *sides)
    is_on_lattice = np.asarray(locator.period_px) == cell
    shift = (np.round((cell - 1) / 2 - locator.phase_px) % cell * is_on_lattice).astype(np.int32)
    patches = np.asarray(jax.vmap(lambda frame: _patches(frame, shift, cell))(frames))
    patches = patches.reshape(-1, patches.shape[-1])
    rows = patches.view(f"V{patches.shape[-1]}").ravel()
    _, first, counts = np.unique(rows, return_index=True, return_counts=True)
    # Each distinct look counts once, so that a rare, small thing gets a component too.
    background = patches[first[counts.argmax()]].astype(np.float32)
    looks = patches[first] - background
    if cell > _LARGE_CELL_PX:  # the covariance of so many pixels takes minutes to decompose
        _, spread, directions = np.linalg.svd(looks, full_matrices=False)
        variance, axes = spread[::-1] ** 2, directions[::-1].T
    else:
        variance, axes = np.linalg.eigh(looks.T @ looks)
    variance, axes = variance[::-1][:_COMPONENTS], axes[:, ::-1][:, :_COMPONENTS]
    basis = axes / np.sqrt(variance + 1e-3 * variance[0] + 1e-6)
    typical = np.sqrt(np.square(looks @ basis).sum() / max(len(looks) - 1, 1)) + 1e-6
    return PatchEncoder(locator, shift, background.reshape(cell, cell, 3), 1.5 * basis / typical)


def _patches(frame: UInt8[Array, "h w 3"], shift: Any, cell: int) -> UInt8[Array, "rows columns _"]:
    """What the shift pushes past one edge comes back at the other."""
    frame = jnp.pad(frame, [*((0, -side % cell) for side in frame.shape[:2]), (0, 0)], "edge")
    rows, columns = (side // cell for side in frame.shape[:2])
    frame = jax.lax.cond(jnp.any(shift > 0), lambda: jnp.roll(frame, shift, (0, 1)), lambda: frame)
    return frame.reshape(rows, cell, columns, -1).swapaxes(1, 2).reshape(rows, columns, -1)


View = Standardised | PatchEncoder


def view_from_arrays(arrays: dict[str, Any]) -> View:
    if "locator" in arrays:
        return PatchEncoder(**arrays)._replace(locator=Locator(**arrays["locator"]))
    return Standardised(**arrays)
