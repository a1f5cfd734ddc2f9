"""Reads a frame as things in cells, around a few objects that it follows."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8, UInt32

from presca_jax.concepts.scenes import lattice as lattices
from presca_jax.concepts.scenes.anchors import (
    Anchor,
    Sighting,
    Track,
    distinct_tracks,
    find_tracks,
    fixed_track,
)
from presca_jax.concepts.scenes.clips import Clips
from presca_jax.concepts.scenes.lattice import Grid, Lattice, Stepping
from presca_jax.concepts.scenes.own_colours import fit_own_colours, is_own
from presca_jax.concepts.scenes.palette import OWN, Palette, fit_palette
from presca_jax.concepts.scenes.parts import FittedPart, fit_parts
from presca_jax.concepts.scenes.things import WORD, Thing, is_among, merged
from presca_jax.concepts.scenes.tiles import Compass, Tiles, fit_compass, fit_tiles, patches_of
from presca_jax.concepts.sources.protocol import Frames
from presca_jax.envs.compiling import keep
from presca_jax.envs.protocol import take
from presca_jax.nn.accelerator import full_precision

Frame = UInt8[Array, "h w 3"]
Labels = UInt8[Array, "h w"]
Cells = UInt32[Array, "words rows columns"]
AGENT, _MOST_ANCHORS, _PIXEL_LATTICE = 0, 4, 32


class Scene(NamedTuple):
    palette: Palette
    grid: Grid
    anchors: Anchor
    """The agent first."""
    tiles: Tiles | None = None
    """Only on a lattice."""
    compass: Compass | None = None

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> "Scene":
        kinds = {"palette": Palette, "grid": Grid, "anchors": Anchor}
        kinds |= {"tiles": Tiles, "compass": Compass}
        return cls(**{name: kinds[name](**part) for name, part in arrays.items()})

    @property
    def words(self) -> int:
        return 2 if self.tiles is None else 4

    def labels(self, frame: Frame) -> Labels:
        return keep(self.palette(frame))

    @full_precision()
    def cells(self, frame: Frame, labels: Labels) -> Cells:
        """The set of labels in each cell."""
        read = keep(labels[self.grid.rows.T][..., self.grid.columns.T]).astype(jnp.uint32)
        bit = jnp.uint32(1) << read % WORD
        words = [jnp.where(read // WORD == word, bit, 0) for word in range(2)]
        colours = jnp.stack([jax.lax.reduce_or(word, (0, 2)) for word in words])
        if self.tiles is None:
            return keep(colours)
        return keep(jnp.concatenate([colours, self.tiles(patches_of(self.grid, frame))]))

    @full_precision()
    def find(
        self, frame: Frame, labels: Labels, thing: UInt32[Array, " words"]
    ) -> Bool[Array, "rows columns"]:
        """The cells that hold a thing. The mask of one made of colours has only two words."""
        if len(thing) > 2:
            return (self.cells(frame, labels) & thing[:, None, None]).any(axis=0)
        down = keep(keep(is_among(labels, thing))[self.grid.rows.T].any(axis=0))
        return keep(down[:, self.grid.columns].any(axis=-1))

    def in_pixels(self, cells: Array) -> Array:
        """Gives each pixel the value of its cell, along the last two axes."""
        pixels = np.indices(self.palette.label_of.shape[1:]).transpose(1, 2, 0)
        cell = self.grid.cell_of(jnp.asarray(pixels))
        return cells[..., cell[..., 0], cell[..., 1]]

    def sight(self, labels: Labels, anchor: Any = AGENT) -> Sighting:
        return take(self.anchors, anchor).locate(labels)

    def sight_all(self, labels: Labels) -> Sighting:
        return jax.vmap(Anchor.locate, (0, None))(self.anchors, labels)

    def place(self, sighting: Sighting) -> Float[Array, "2"]:
        """In pixels; on a lattice, the middle of its cell."""
        if self.tiles is None:
            return sighting.centre_px
        return self.grid.centre_of(self.grid.cell_of(sighting.centre_px))

    @full_precision()
    def heading(self, frame: Frame, agent: Sighting) -> Int[Array, ""]:
        if self.compass is None:
            return jnp.int32(0)
        row, column = self.grid.cell_of(agent.centre_px)
        own = self.grid._replace(
            rows=self.grid.rows[row, None], columns=self.grid.columns[column, None]
        )
        return self.compass(patches_of(own, frame)[0, 0])


class FittedScene(NamedTuple):
    """A scene, with what is needed only while learning."""

    scene: Scene
    things: list[Thing]
    tracks: list[Track]
    lattice: Lattice | None
    parts: list[FittedPart]
    """Only off a lattice."""

    @property
    def agent_px(self) -> int:
        return round(self.lattice.cell_px if self.lattice else max(2, self.tracks[AGENT].size_px))

    def name_of(self, anchor: int) -> str:
        if anchor == AGENT:
            return "the agent"
        name = self.tracks[anchor].thing.name.removeprefix("something ")
        return f"the {name.partition(',')[0].removesuffix(' that moves')} object"

    def name_of_part(self, part: int) -> str:
        thing = self.parts[part].thing
        if thing.labels == self.tracks[AGENT].thing.labels:
            return "the agent"
        if thing.name.startswith("anything"):
            return "what moves"
        return thing.name.replace("something ", "what is ").replace(" that moves", " and moves")


def fit_scene(
    frames: Frames, clips: Clips | None, centred_agent_px: int | None, rng: np.random.Generator
) -> FittedScene:
    """`frames` are varied ones. With no `clips`, the agent is taken to be in the middle."""
    _, height, width, _ = frames.shape
    palette, things = fit_palette(frames, rng)
    middle = (np.array([height, width]) - 1) / 2
    agent = fixed_track(middle, centred_agent_px or max(2, min(height, width) // 5))
    tracks = find_tracks(palette(clips.frames), things[:-1], clips) if clips else []
    if clips and not centred_agent_px and (found := _by_own_colours(clips, tracks)):
        palette, tracks = palette._replace(own_colours=found[0]), [found[1], *tracks]
    stepping = None
    if centred_agent_px:
        stepping = Lattice(centred_agent_px, middle), np.zeros(0, int)
    elif clips:
        agent, stepping = _agent_and_steps(tracks[0] if tracks else agent, clips)
    if not stepping and max(height, width) <= _PIXEL_LATTICE:
        stepping = Lattice(1, np.zeros(2)), np.zeros(0, int)
    lattice = stepping[0] if stepping else None

    slack_px = 0.5 * lattice.cell_px if lattice else 0.2 * agent.size_px + 0.5
    tracks = distinct_tracks(agent, tracks, most=_MOST_ANCHORS, within_px=slack_px)
    anchors = jax.tree.map(lambda *parts: np.stack(parts), *(track.anchor for track in tracks))
    grid = lattice.grid(height, width) if lattice else lattices.free_grid(height, width)
    scene = Scene(palette, grid, anchors)
    parts = [] if stepping else fit_parts(palette, things, frames, clips)
    others = Thing(things[-1].labels - agent.thing.labels, 0.2, "anything else that moves")
    things.append(others)
    if stepping:
        tiles, kinds = fit_tiles(grid, frames, rng)
        compass = _compass(grid, agent, stepping[1], clips) if clips else None
        scene, things = scene._replace(tiles=tiles, compass=compass), things + kinds
    return FittedScene(scene, merged(things), tracks, lattice, parts)


def _by_own_colours(clips: Clips, rivals: list[Track]) -> tuple[Any, Track] | None:
    """Those colours and their track, where that is a likelier agent than any shade."""
    is_found = rivals and rivals[0].steadiness > 0.98 and rivals[0].control > 0.5
    if is_found or (table := fit_own_colours(clips)) is None:
        return None
    labels = is_own(table, clips.frames).view(np.uint8)
    for track in find_tracks(labels, [Thing(frozenset([1]), 0, "")], clips):
        if not rivals or track.as_agent > 1.1 * rivals[0].as_agent or _completes(track, rivals[0]):
            thing = Thing(frozenset([OWN]), 0, "")
            anchor = track.anchor._replace(labels=thing.mask())  # type: ignore[arg-type]
            return table, track._replace(thing=thing, anchor=anchor)
    return None


def _completes(whole: Track, part: Track) -> bool:
    """Whether it is the same object, always found where the other is lost or led astray.

    A shade may show only one of the agent's looks, and be shared with other objects.
    """
    is_seen = ~np.isnan(part.centre_px[:, 0])
    gaps = np.abs(whole.centre_px - part.centre_px)[is_seen].max(axis=1)
    is_same = float(np.mean(gaps < part.size_px / 2)) > 0.25
    return is_same and whole.steadiness > 0.95 and part.steadiness < 0.9


def _agent_and_steps(likeliest: Track, clips: Clips) -> tuple[Track, Stepping | None]:
    """Where the camera follows the agent, landmarks step too, but they come and go."""
    is_followed = bool(likeliest.thing.labels)
    own = (
        lattices.lattice_of_moves(likeliest.centre_px, likeliest.size_px, clips)
        if is_followed
        else None
    )
    if not (own and likeliest.steadiness > 0.8) and (view := lattices.lattice_of_scrolling(clips)):
        return fixed_track(view[0].site_px, view[0].cell_px), view
    return likeliest, own


def _compass(
    grid: Grid, agent: Track, headings: Int[np.ndarray, " steps"], clips: Clips
) -> Compass | None:
    moves = np.flatnonzero(headings >= 0)
    arrived = clips.after[moves]
    centres = np.broadcast_to(agent.centre_px, (len(clips.frames), 2))[arrived]
    patches = patches_of(grid, clips.frames[arrived])
    own = patches[np.arange(len(moves)), *grid.cell_of(centres).T]
    return fit_compass(np.asarray(own), headings[moves])
