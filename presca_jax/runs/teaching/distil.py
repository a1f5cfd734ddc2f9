"""`presca distil`: stores a version of a concept from photographs that is quick in rollouts."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from presca_jax.concepts.concept import RECORDED, Concept
from presca_jax.concepts.learners.photos import distillation
from presca_jax.concepts.learners.photos.settings import DistillationSettings
from presca_jax.concepts.photos.frames import open_photos
from presca_jax.concepts.photos.sampling import choose_frames
from presca_jax.concepts.vocabulary import open_vocabulary
from presca_jax.errors import PrescaError
from presca_jax.runs.teaching import findings, sharing
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup, referenced_files
from presca_jax.runs.teaching.stored_regions import (
    RegionConfig,
    open_region,
    region_inputs,
    region_references,
)
from presca_jax.runs.teaching.summary import agreement_line, agreement_warnings
from presca_jax.runs.workdir import Job, Result
from presca_jax.teaching.regions import distilled_for
from presca_jax.teaching.settings import ExplorationSettings


class DistilConfig(RegionConfig, frozen=True, kw_only=True):
    env: str | None = None
    frames: str | None = None
    exploration: ExplorationSettings = ExplorationSettings(steps=6400)
    distillation: DistillationSettings = DistillationSettings()

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.env) == bool(self.frames):
            raise PrescaError("Give either --env or --frames: what the agent will see.")

    def as_teaching(self) -> TeachConfig:
        return TeachConfig(env=self.env or "", seed=self.seed, exploration=self.exploration)


def distil(config: DistilConfig, workdir: Path) -> Result:
    vocabulary, concept = open_vocabulary(config.vocabulary), open_region(config)
    vocabulary.check_writable()
    if not concept.is_settled:
        raise PrescaError(
            f"{concept.name} is `{concept.notes['verdict']}`, so no agent would use it. `presca "
            "learn` goes on from its answers; or give the --version of a `learned` one."
        )
    if config.env:
        small = distilled_for(Setup(config.as_teaching()), concept, config.distillation, None)
        skipped: list[str] = []
    else:
        small, skipped = _on_photos(config, concept)
    findings.store(small, workdir, None)
    warnings = [f"{each}. It was skipped." for each in skipped]
    return {
        "concept": small.name,
        "version": vocabulary.add(small),
        "agreement": small.notes["agreement"],
        "warnings": warnings + agreement_warnings(small.name, small.notes),
    }


def _on_photos(config: DistilConfig, concept: Concept) -> tuple[Concept, list[str]]:
    photos, settings = open_photos(str(config.frames)), config.distillation
    _, numbers, skipped = choose_frames(photos, settings.frames)
    pictures = map(photos.read, sorted(numbers))
    small = distillation.distil(concept, pictures, len(numbers), settings.steps, config.seed)
    notes = {**small.notes, "smooth_frames": True}
    return dataclasses.replace(small, appearance=RECORDED, notes=notes), skipped


def summarise(result: Mapping[str, Any]) -> str:
    lines = [f"{result['concept']}: stored as version {result['version']}", agreement_line(result)]
    return "\n".join(lines + [f"Warning: {warning}" for warning in result["warnings"]])


def _referenced(config: DistilConfig) -> dict[str, Any]:
    of_env = referenced_files(config.as_teaching()) if config.env else {}
    return of_env | region_references(config, config.frames)


def _run(config: DistilConfig, workdir: Path) -> Result | None:
    return sharing.noting(
        config.vocabulary, workdir, lambda: distil(config, workdir), starts_from_it=False
    )


JOB = Job(
    "distil",
    DistilConfig,
    _run,
    summarise,
    lambda config: region_inputs(config, config.frames),
    referenced=_referenced,
    outdated=sharing.outdated,
)
