"""`presca evaluate` on a taught agent: the saved concepts, no questions, any maps or preference."""

import functools
from pathlib import Path

import msgspec

from presca_jax.concepts.concept import FRAMES
from presca_jax.concepts.vocabulary import steering
from presca_jax.errors import PrescaError
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.teaching import summary
from presca_jax.runs.teaching.conclusion import save_assessment
from presca_jax.runs.teaching.setup import Setup
from presca_jax.runs.teaching.taught import identity, open_taught, referenced
from presca_jax.runs.workdir import Job, Result
from presca_jax.teaching.agent_files import AGENT_FILE, read_agent
from presca_jax.teaching.curriculum import read_following
from presca_jax.teaching.domain import declared_known, groundings_of


class EvaluateAgentConfig(ComputeConfig, frozen=True, kw_only=True):
    checkpoint: str
    maps: int | str | None = None
    """A file, or how many unseen maps to generate. Unset: the maps that were taught on."""
    allow_unsettled: tuple[str, ...] = ()
    prefer: str | None = None
    """Another preference over the agent's concepts, which it follows with no training."""


def evaluate(config: EvaluateAgentConfig, workdir: Path, root: Path = Path()) -> Result:
    taught, preference, concepts = open_taught(checkpoint := root / config.checkpoint)
    allowed = (*config.allow_unsettled, *taught.allow_unsettled)
    if config.maps is None:
        setup = Setup(taught, workdir, checkpoint)
    else:
        setup = Setup(msgspec.structs.replace(taught, seed=config.seed)).on_maps(config.maps)
    for concept in concepts.values():
        if concept.reads == FRAMES and (shape := concept.frame_shape) != setup.frame_shape:
            raise PrescaError(
                f"{concept.name} was learned on frames of {shape[0]}×{shape[1]} pixels, and these "
                f"maps give {setup.frame_shape[0]}×{setup.frame_shape[1]}. Use maps of the same "
                "size, or teach on these."
            )
    backend, known = setup.backend, declared_known(taught.known, setup)
    groundings = groundings_of((*preference.concepts, *concepts, *known), concepts)
    if config.prefer is not None:
        preference = read_following(config.prefer, backend, groundings)
    for name in concepts.keys() & preference.concepts:
        steering([concepts[name]], allowed)
    if config.prefer and config.maps is None and (checkpoint / AGENT_FILE).exists():
        _, own = read_agent(checkpoint, setup.env, (*allowed, *concepts))
        agent = backend.following(own, preference, groundings)
        assessment = backend.evaluate(preference, groundings, config.seed, agent)
    else:
        assessment = backend.evaluate(preference, groundings, config.seed)
    save_assessment(workdir, preference, assessment)
    warnings = list(assessment.warnings)
    if (later := checkpoint / "corrections").is_dir():
        warnings.append(f"This is the agent before the corrections in {later}.")
    drawn = list(assessment.plots) or ["behaviour.gif"]
    return {
        "preference": str(preference),
        **assessment.figures,
        "warnings": warnings,
        "pictures": drawn,
    }


def job(root: Path = Path()) -> Job[EvaluateAgentConfig]:
    """The config's checkpoint starts from `root`, so that a folder of runs can be moved."""
    return Job(
        "evaluate",
        EvaluateAgentConfig,
        functools.partial(evaluate, root=root),
        summary.summarise,
        inputs=lambda c: {
            **identity(root / c.checkpoint),
            "maps": c.maps if isinstance(c.maps, str) else None,
        },
        referenced=lambda config: referenced(root / config.checkpoint),
    )


JOB = job()
