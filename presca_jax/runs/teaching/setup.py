"""What a teaching's config stands for, and the copy of its inputs that keeps a workdir whole."""

import functools
import os
import shutil
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from presca_jax import envs, user_code
from presca_jax.concepts import pddl
from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.learners.paper.learner import PaperLearner
from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.queries.teachers import SimulatedTeacher
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.envs.conformance import check_shapes
from presca_jax.envs.minecraft.sprites import BUILT_IN
from presca_jax.envs.protocol import Environment
from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.flooring import floored_office
from presca_jax.navigation.terrain.floor_env import FloorEnv
from presca_jax.preferences.language import Clause, Preference
from presca_jax.runs import references
from presca_jax.runs.config import as_tree
from presca_jax.runs.teaching.causes import read_domain
from presca_jax.runs.teaching.config import LearningConfig, TeachConfig
from presca_jax.runs.teaching.given_answers import carry_over
from presca_jax.runs.teaching.teachers import Respondent, open_log, respondent_for
from presca_jax.runs.workdir import read_config
from presca_jax.storage.files import read_text, replacing, write_text
from presca_jax.teaching.acquisition import Acquisition, Method
from presca_jax.teaching.backends.registry import choose_backend
from presca_jax.teaching.curriculum import Curriculum, Request, plan_curriculum
from presca_jax.teaching.domain import Domain

_OFFICE, _OFFICES = "office", 40
_UNSEEN_SEEDS = 2**31
"""Past every seed that a config allows, so no run ever trains on these maps."""


class Setup(Domain):
    """The domain that a config describes, with its causes and its agent's back end."""

    def __init__(self, config: TeachConfig, *workdirs: Path) -> None:
        super().__init__(_make_env(config), config.seed, config.exploration, config.agent, workdirs)
        self.config, self.backend = config, choose_backend(self)
        self.is_as_in_the_paper = isinstance(LEARNERS[config.method], PaperLearner)

    def on_maps(self, maps: int | str) -> "Setup":
        """The same art on a file's maps, or on so many that no run has seen."""
        if not _takes_maps(self.config):
            raise PrescaError(f"--maps is for minecraft, not {self.config.env}.")
        seed = self.config.seed + _UNSEEN_SEEDS
        return Setup(msgspec.structs.replace(self.config, maps=maps, seed=seed))

    def unseen(self) -> tuple[Domain, int] | None:
        """Generated maps, if the run's own maps are of their size."""
        if not (_takes_maps(self.config) and (count := self.config.unseen_maps)):
            return None
        other = self.on_maps(count)
        return (other, count) if other.frame_shape == self.frame_shape else None

    def curriculum(self, vocabulary: Vocabulary | None, concept: str | None = None) -> Curriculum:
        """For the preference or, with no agent in view, for learning one `concept` anew."""
        config = self.config
        request = Request(
            Preference((Clause("avoid", concept),)) if concept else Preference.parse(config.prefer),
            self.causes,
            config.known,
            are_causes_given=bool(config.causes),
            relearn=config.relearn or bool(concept),
            needs_cause=LEARNERS[config.method].needs_cause,
            needs_truth=config.teacher.lower() == "simulated",
            allow_unsettled=config.allow_unsettled,
        )
        return plan_curriculum(request, self, None if concept else self.backend, vocabulary)

    def acquisition(self, preference: Preference) -> Acquisition:
        method = Method(
            self.config.method, self.config.learner_settings(), self.config.shows_sheets
        )
        return Acquisition(self, self.backend, self.causes, preference, method)

    def open_log(self, workdir: Path, limit: int | None = None) -> AnswerLog:
        self.concluded = carry_over(self.config, workdir, limit)
        return open_log(self.config, workdir)

    def respondent(self) -> Respondent:
        """The teacher that the config names."""
        simulated = SimulatedTeacher(self.table, self.names, self.seed, *self.config.slips)
        return respondent_for(self.config, lambda: simulated)

    @functools.cached_property
    def causes(self) -> CausalModel:
        text = self.config.causes
        if text is None:
            text = getattr(self.env, "causes", "")
        elif text.lower().endswith(".pddl"):
            stored = Vocabulary(self.config.vocabulary).names() if self.config.vocabulary else ()
            named = Preference.parse(self.config.prefer).concepts if self.config.prefer else ()
            return pddl.causal_model(read_domain(text)).within({*self.names, *stored, *named})
        elif os.path.isfile(text):  # noqa: PTH113 (Path.is_file raises on long text)
            path, text = text, read_text(Path(text))
            if not text.strip():
                raise PrescaError(f"{path} holds no causal link. For none, pass --causes=none.")
        return CausalModel.parse("" if text.strip().lower() == "none" else text)

    def save(self, workdir: Path) -> None:
        """A run that resumes keeps the copy that it made first."""
        config, folder = self.config, workdir / "world"
        if (folder / "config.toml").exists():
            return
        changes: dict[str, Any] = {"causes": str(self.causes) or "none"}
        if config.vocabulary:
            changes["vocabulary"] = str(Path(config.vocabulary).absolute())
        for field, path in input_files(config).items():
            changes[field] = {"maps": "maps.txt", "sprites": "sprites.png"}[field]
            with replacing(folder / changes[field]) as scratch:
                shutil.copyfile(path, scratch)
        saved = msgspec.structs.replace(config, **changes)
        write_text(folder / "config.toml", tomli_w.dumps(as_tree(saved)))


def _takes_maps(config: TeachConfig) -> bool:
    return config.env.lower() == "minecraft"


def _make_env(config: TeachConfig) -> Environment:
    if _takes_maps(config):
        return envs.make(config.env, maps=config.maps, sprites=config.sprites, seed=config.seed)
    if (config.maps, config.sprites) != (10, "plain"):
        raise PrescaError(f"--maps and --sprites are for minecraft, not {config.env}.")
    if config.env.lower() == _OFFICE:
        return _office_floors(config.seed)
    check_shapes(env := envs.make(config.env))
    return env


@functools.lru_cache(1)
def _office_floors(seed: int) -> FloorEnv:
    return FloorEnv.of([floored_office("teaching", index, seed) for index in range(_OFFICES)])


def inputs_of(config: LearningConfig) -> dict[str, str | Path | None]:
    answers = config.replay and Path(config.replay) / "answers.jsonl"
    return {**input_files(config), "causes": config.causes, "replay": answers}


def input_files(config: LearningConfig) -> dict[str, str]:
    files = {"maps": config.maps} if isinstance(config.maps, str) else {}
    return files if config.sprites.lower() in BUILT_IN else files | {"sprites": config.sprites}


def referenced_files(config: TeachConfig) -> dict[str, Any]:
    """What a teaching depends on, and keeps no copy of."""
    files: dict[str, Any] = {}
    if config.env.lower() == _OFFICE:
        from presca_jax.navigation.estimators.checkpoint import locate  # loads all of navigation

        files["agent.checkpoint"] = locate(config.agent.checkpoint)
    for name in (config.env, config.exploration.policy or ""):
        files |= user_code.files_of(name) | references.of_code(name)
    for field in ("backbone", "language_model"):
        files |= references.of_folder(field, getattr(config, field))
    return files | references.of_code(config.teacher)


def saved_config(workdir: Path) -> TeachConfig:
    """The config that a finished run taught with, pointing at its own copies of the inputs."""
    folder = workdir / "world"
    config = read_config(folder, TeachConfig)
    copies = {field: str(folder / name) for field, name in input_files(config).items()}
    return msgspec.structs.replace(config, **copies)
