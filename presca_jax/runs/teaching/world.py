"""The environment of a run, and the copy of its inputs that keeps a workdir whole."""

import functools
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import msgspec
import numpy as np
import tomli_w
from jaxtyping import Bool

from presca_jax import envs, user_code
from presca_jax.concepts import pddl
from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import Classifier, Concept, classify
from presca_jax.concepts.explorer import Explorer, StateTable, concepts_of, look_at
from presca_jax.concepts.names import canonical
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.envs import protocol
from presca_jax.envs.conformance import check_shapes
from presca_jax.envs.minecraft.sprites import BUILT_IN
from presca_jax.envs.state_graph import MAX_STATES, StateGraph, explore_states, fits_a_table
from presca_jax.errors import PrescaError
from presca_jax.navigation.checkpoint import Checkpoint, load_checkpoint, locate
from presca_jax.navigation.floor_env import FloorEnv
from presca_jax.navigation.flooring import floored_office
from presca_jax.preferences.language import Preference
from presca_jax.runs.config import as_tree, flatten
from presca_jax.runs.teaching.causes import read_domain
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.workdir import command_of, read_config
from presca_jax.storage.files import read_text, replacing, write_text

Flags = Bool[np.ndarray, " states"]
Groundings = Mapping[str, Classifier | None]
"""How the agent recognises each concept; `None` for the one that is declared known."""

_COMPILED, _ON_HOST = (512_000, 2000), (20_000, 100)
"""The steps of random play, and of each of its episodes."""
_EXPLORED_BYTES = 128 << 20
_OFFICES = 40
_UNSEEN_SEEDS = 2**31
"""Past every seed that a config allows, so no run ever trains on these maps."""


class World:
    def __init__(self, config: TeachConfig, *workdirs: Path) -> None:
        """A trained network is looked for in all the `workdirs`, and kept in the first."""
        self.config, self.workdirs = config, workdirs
        self.is_minecraft = config.env.lower() == "minecraft"
        options = {"maps": config.maps, "sprites": config.sprites, "seed": config.seed}
        if not self.is_minecraft and (config.maps, config.sprites) != (10, "plain"):
            raise PrescaError(f"--maps and --sprites are for minecraft, not {config.env}.")
        self.is_office = config.env.lower() == "office"
        if self.is_office:
            self.env: Any = _office_floors(config.seed)
        elif self.is_minecraft:
            self.env = envs.make(config.env, **options)
        else:
            self.env = envs.make(config.env)
            check_shapes(self.env)
        self.is_tabular = config.agent.kind != "ppo" and fits_a_table(self.env)
        if config.agent.kind == "table" and not self.is_tabular:
            raise PrescaError(
                f"A tabular agent needs state_index(state), and num_states up to {MAX_STATES:,}."
            )
        self.table = StateTable(self.env)
        self.names = {canonical(name): name for name in protocol.concept_names(self.env)}
        """The environment's spelling of each concept that it defines."""

    def on_maps(self, maps: int | str) -> "World":
        """The same art on a file's maps, or on so many that no run has seen."""
        if not self.is_minecraft:
            raise PrescaError(f"--maps is for minecraft, not {self.config.env}.")
        seed = self.config.seed + _UNSEEN_SEEDS
        return World(msgspec.structs.replace(self.config, maps=maps, seed=seed))

    def unseen(self) -> "World | None":
        """Generated maps, if the run's own maps are of their size."""
        if not (self.is_minecraft and self.is_tabular and self.config.unseen_maps):
            return None
        other = self.on_maps(self.config.unseen_maps)
        return other if other.frame_shape == self.frame_shape else None

    @functools.cached_property
    def explorer(self) -> Explorer:
        state = jax.eval_shape(self.env.reset, jax.random.key(0))
        size = sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(state))
        steps, time_limit = _ON_HOST if protocol.steps_on_host(self.env) else _COMPILED
        steps, asked = min(steps, _EXPLORED_BYTES // max(size, 1)), self.config.exploration
        return Explorer(
            self.table,
            self.config.seed,
            steps=asked.steps or steps,
            time_limit=asked.time_limit or time_limit,
        )

    @functools.cached_property
    def robot(self) -> Checkpoint:
        return load_checkpoint(self.config.agent.checkpoint)

    @functools.cached_property
    def graph(self) -> StateGraph:
        return explore_states(self.env, jax.random.key(self.config.seed))

    @functools.cached_property
    def frame_shape(self) -> tuple[int, ...]:
        return protocol.frame_shape(self.env)

    @functools.cached_property
    def appearance(self) -> str:
        return protocol.appearance(self.env)

    @functools.cached_property
    def causes(self) -> CausalModel:
        text = self.config.causes
        if text is None:
            text = getattr(self.env, "causes", "")
        elif text.lower().endswith(".pddl"):
            stored = Vocabulary(self.config.vocabulary).names() if self.config.vocabulary else ()
            wished = Preference.parse(self.config.prefer).concepts if self.config.prefer else ()
            return pddl.causal_model(read_domain(text)).within({*self.names, *stored, *wished})
        elif os.path.isfile(text):  # noqa: PTH113 (Path.is_file raises on long text)
            path, text = text, read_text(Path(text))
            if not text.strip():
                raise PrescaError(f"{path} holds no causal link. For none, pass --causes=none.")
        return CausalModel.parse("" if text.strip().lower() == "none" else text)

    def holds(self, name: str, classifier: Classifier | None, states: protocol.State) -> Flags:
        """By the classifier or, without one, by the environment's own definition."""
        if classifier is None:
            return concepts_of(self.env, states)[self.names[name]]
        return look_at(self.env, classify, classifier, states)

    def holds_everywhere(self, name: str, classifier: Classifier | None) -> Flags:
        """By `state_index`; false for states that cannot be reached."""
        flags = np.zeros_like(self.graph.reached)
        reachable = protocol.take(self.graph.states, np.flatnonzero(self.graph.reached))
        flags[self.graph.reached] = self.holds(name, classifier, reachable)
        return flags

    def save(self, workdir: Path) -> None:
        config, folder = self.config, workdir / "world"
        changes: dict[str, Any] = {"causes": str(self.causes) or "none"}
        if config.vocabulary:
            changes["vocabulary"] = str(Path(config.vocabulary).absolute())
        for field, path in input_files(config).items():
            changes[field] = {"maps": "maps.txt", "sprites": "sprites.png"}[field]
            with replacing(folder / changes[field]) as scratch:
                shutil.copyfile(path, scratch)
        saved = msgspec.structs.replace(config, **changes)
        write_text(folder / "config.toml", tomli_w.dumps(as_tree(saved)))


def groundings_of(names: tuple[str, ...], concepts: Mapping[str, Concept]) -> Groundings:
    return {name: concepts[name].classifier if name in concepts else None for name in names}


@functools.lru_cache(1)
def _office_floors(seed: int) -> FloorEnv:
    return FloorEnv.of([floored_office("teaching", index, seed) for index in range(_OFFICES)])


def input_files(config: TeachConfig) -> dict[str, str]:
    files = {"maps": config.maps} if isinstance(config.maps, str) else {}
    return files if config.sprites.lower() in BUILT_IN else files | {"sprites": config.sprites}


def referenced_files(config: TeachConfig) -> dict[str, Path]:
    """What a teaching depends on, and keeps no copy of."""
    is_driven = config.env.lower() == "office"
    robot = {"agent.checkpoint": locate(config.agent.checkpoint)} if is_driven else {}
    return user_code.files_of(config.env) | user_code.sources(config.teacher) | robot


def saved_config(workdir: Path) -> TeachConfig:
    """The config that a finished run taught with, pointing at its own copies of the inputs."""
    folder = workdir / "world"
    config = read_config(folder, TeachConfig)
    copies = {field: str(folder / name) for field, name in input_files(config).items()}
    return msgspec.structs.replace(config, **copies)


def recorded_settings(workdir: Path) -> dict[str, Any]:
    """What a replay starts from. It shares no concept unless it is told where."""
    command_of(workdir)
    settings = flatten(as_tree(saved_config(workdir)))
    return {field: settings[field] for field in settings if field not in ("vocabulary", "replay")}
