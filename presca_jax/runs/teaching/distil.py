"""`presca distil`: stores a version of a concept from photographs with a new quick network."""

from pathlib import Path
from typing import Any

from presca_jax.concepts.learners.photos.settings import DistillationSettings
from presca_jax.concepts.vocabulary import open_vocabulary
from presca_jax.errors import PrescaError
from presca_jax.runs.teaching import findings, sharing, summary
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup, referenced_files
from presca_jax.runs.teaching.stored_regions import (
    RegionConfig,
    distilled_on_frames,
    open_region,
    region_inputs,
    region_references,
)
from presca_jax.runs.workdir import Job, Result
from presca_jax.teaching.regions import distilled_for
from presca_jax.teaching.settings import ExplorationSettings


class DistilConfig(RegionConfig, frozen=True, kw_only=True):
    env: str | None = None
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
            f"{concept.name} is `{concept.verdict}`, so no agent would use it. `presca "
            "learn` goes on from its answers; or give the --version of a `learned` one."
        )
    if config.env:
        small = distilled_for(
            Setup(config.as_teaching()), concept, config.distillation, config.backbone
        )
        skipped: list[str] = []
    else:
        small, skipped = distilled_on_frames(config, concept, config.distillation)
    findings.store(small, workdir, None)
    warnings = summary.skipped_warnings(skipped)
    return {
        "concept": small.name,
        "version": vocabulary.add(small),
        "agreement": small.notes["agreement"],
        "warnings": warnings + summary.network_warnings(small),
    }


def summarise(result: Result) -> str:
    line = f"{result['concept']}: stored as version {result['version']}"
    return summary.with_warnings([line, summary.agreement_line(result)], result)


def _referenced(config: DistilConfig) -> dict[str, Any]:
    of_env = referenced_files(config.as_teaching()) if config.env else {}
    return of_env | region_references(config)


JOB = sharing.with_vocabulary(
    Job("distil", DistilConfig, distil, summarise, region_inputs, referenced=_referenced),
    lambda config: (config.vocabulary, False),
)
