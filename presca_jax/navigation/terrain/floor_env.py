"""The robot's view of office floors as an environment, so that any concept learner can use it."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray, UInt8
from scipy import ndimage

from presca_jax.navigation.maps import floor_view as view
from presca_jax.navigation.maps.floor_view import BLOCK_CELLS, REACH_BLOCKS, SIDE_PX
from presca_jax.navigation.maps.flooring import CHARGER_REACH_BLOCKS, FLOORS
from presca_jax.navigation.maps.world import CHARGER, COLOURS, WALL, World, window
from presca_jax.navigation.sim.laser import scan

APPEARANCE = "office floors, from above"
CONCEPTS = (*FLOORS, "at_charger")
_MOVES = np.array([[-1, 0], [0, 1], [1, 0], [0, -1]])
_SIGHT_CELLS, _STARTS = 30, 4096


class Place(NamedTuple):
    office: Int[Array, ""]
    block: Int[Array, "2"]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class FloorEnv:
    """The robot wanders with no goal. Each frame holds only what is in sight from its place."""

    cells: UInt8[Array, "offices rows cols"]
    truth: UInt8[Array, "offices rows/2 cols/2"]
    """A bit for each concept, then one for where the robot can stand."""
    starts: Int[Array, "starts 3"]

    action_names: ClassVar[tuple[str, ...]] = ("north", "east", "south", "west")
    causes: ClassVar[str] = "on_carpet -> at_charger"
    appearance: ClassVar[str] = APPEARANCE
    centred_agent_px: ClassVar[int] = BLOCK_CELLS

    @classmethod
    def of(cls, offices: Sequence[World]) -> "FloorEnv":
        cells = np.stack([office.cells for office in offices])
        blocks = cells.reshape(len(cells), -1, BLOCK_CELLS, cells.shape[2] // 2, 2).min(axis=(2, 4))
        near = (1, *[2 * CHARGER_REACH_BLOCKS + 1] * 2)
        can_stand = ndimage.maximum_filter(cells >= WALL, (1, 3, 3))[:, ::2, ::2] == 0
        layers = [np.isin(blocks, shades) for shades in FLOORS.values()]
        layers += [ndimage.maximum_filter(blocks == CHARGER, near), can_stand]
        truth = sum(layer.astype(np.uint8) << bit for bit, layer in enumerate(layers))
        starts = np.random.default_rng(0).choice(np.argwhere(can_stand), _STARTS)
        return cls(jnp.asarray(cells), jnp.asarray(truth), jnp.asarray(starts))

    def reset(self, key: PRNGKeyArray) -> Place:
        start = jax.random.choice(key, self.starts)
        return Place(start[0], start[1:])

    def step(self, key: PRNGKeyArray, place: Place, action: Array) -> tuple[Place, Array, Array]:
        moved = place._replace(block=place.block + jnp.asarray(_MOVES)[action])
        block = jnp.where(self._holds(moved, len(CONCEPTS)), moved.block, place.block)
        return place._replace(block=block), jnp.float32(0), jnp.bool_(False)

    def render(self, place: Place) -> UInt8[Array, "side side 3"]:
        cells = window(self.cells[place.office], BLOCK_CELLS * place.block, _SIGHT_CELLS, WALL)
        free, walls = scan(cells, jnp.full(2, _SIGHT_CELLS), _SIGHT_CELLS)
        edge = _SIGHT_CELLS - BLOCK_CELLS * REACH_BLOCKS
        shown = (slice(edge, edge + SIDE_PX),) * 2
        blocks = view.seen_blocks(cells[shown], (free | walls)[shown])
        return view.floor_view(blocks, jnp.zeros(2, jnp.int32))

    def concepts(self, place: Place) -> dict[str, Bool[Array, ""]]:
        return {name: self._holds(place, bit) for bit, name in enumerate(CONCEPTS)}

    def concept_box(self, place: Place, name: str) -> Int[Array, "4"]:
        reach = BLOCK_CELLS * (1 if name in FLOORS else CHARGER_REACH_BLOCKS + 1)
        return SIDE_PX // 2 + jnp.array([-reach, -reach, reach, reach])

    @property
    def legend(self) -> dict[str, np.ndarray]:
        shown = {"carpet": FLOORS["on_carpet"][30], "wet floor": FLOORS["on_wet_floor"][20]}
        colours = np.round(255 * COLOURS).astype(np.uint8)
        tiles = {
            k: np.tile(colours[v], (8, 8, 1)) for k, v in (shown | {"charger": CHARGER}).items()
        }
        plain = view.floor_view(
            jnp.zeros((2 * REACH_BLOCKS + 1,) * 2, jnp.uint8), jnp.zeros(2, int)
        )
        return {
            "the robot; its middle shows the floor beneath it": np.asarray(plain)[15:-15, 15:-15],
            **tiles,
        }

    def _holds(self, place: Place, bit: int) -> Bool[Array, ""]:
        return self.truth[place.office, place.block[0], place.block[1]] >> bit & 1 == 1


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class KnownFloor:
    """The true concept as a classifier: for one that is declared known, and for comparison."""

    colours: UInt8[Array, "shades 3"]
    kind: ClassVar[str] = "known floor"

    @classmethod
    def named(cls, name: str) -> "KnownFloor":
        return cls(jnp.asarray(np.round(255 * COLOURS[FLOORS[name]]), jnp.uint8))

    def __call__(self, frame: UInt8[Array, "h w 3"]) -> Bool[Array, ""]:
        return (frame[SIDE_PX // 2, SIDE_PX // 2] == self.colours).all(axis=1).any()
