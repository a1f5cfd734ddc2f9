"""`presca explain` on a taught agent: why not this action, or that concept?"""

import functools
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from presca_jax.concepts.concept import FRAMES
from presca_jax.explanations import contrast
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.teaching.setup import Setup
from presca_jax.runs.teaching.taught import identity, open_taught, referenced
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import files
from presca_jax.teaching import pictures
from presca_jax.teaching.behaviour import save_behaviour
from presca_jax.teaching.domain import groundings_of

EVIDENCE = files.Format("presca evidence", cure=files.AFTER_RESULT)
_OBJECTIONS_SHOWN = 8
_Index = Annotated[int, msgspec.Meta(ge=0)]


class ExplainAgentConfig(ComputeConfig, frozen=True, kw_only=True):
    checkpoint: str
    why_not: str
    step: _Index = 0
    episode: _Index = 0


def explain(config: ExplainAgentConfig, workdir: Path, root: Path = Path()) -> Result:
    taught, preference, concepts = open_taught(root / config.checkpoint)
    setup = Setup(taught)
    # A concept that was taught is judged as the agent judges it; any other is the environment's.
    groundings = groundings_of((*setup.names, *concepts), concepts)
    asked = config.episode, config.step, config.why_not
    figures, plan, is_own, objected = setup.backend.why_not(preference, groundings, *asked)
    save_behaviour(workdir, {"asked": [plan]})
    objections: list[Result] = [
        {"step": step, "concept": name}
        for step in objected
        for name in preference.concepts
        if name in concepts and plan.believed[name][step]
    ][:_OBJECTIONS_SHOWN]
    pixels = np.zeros((len(objections), *plan.frames.shape[1:3]), bool)
    for mask, one in zip(pixels, objections, strict=True):
        concept, frame = concepts[one["concept"]], plan.frames[one["step"]]
        mask[:] = concept.reads != FRAMES or contrast.evidence(concept.classifier, frame)
    files.write_npz(workdir / "evidence.npz", EVIDENCE, {"pixels": pixels})
    title = "Its own plan" if is_own else "The plan that you asked about"
    picture = pictures.draw_contrast(figures["text"], title, plan, config.step, objections, pixels)
    pictures.save_picture(workdir / "explanation.png", picture)
    where = {"checkpoint": config.checkpoint, "episode": config.episode, "step": config.step}
    return figures | where | {"objections": objections, "figure": "explanation.png"}


def summarise(result: Result) -> str:
    lines = [
        f"At step {result['step']} of episode {result['episode']}, why not {result['queried']}?",
        f"“{result['text']}”",
        f"See {result['figure']}.",
    ]
    if objections := result["objections"]:
        steps = ", ".join(dict.fromkeys(str(one["step"]) for one in objections))
        lines.append(
            f"It objects at step {steps}. If it is wrong there: presca correct "
            f"--checkpoint={result['checkpoint']} --explanation=WORKDIR "
            f"--step={objections[0]['step']}"
        )
    return "\n".join(lines)


def job(root: Path = Path()) -> Job[ExplainAgentConfig]:
    """The config's paths start from `root`, so that a folder of runs can be moved."""
    return Job(
        "explain",
        ExplainAgentConfig,
        functools.partial(explain, root=root),
        summarise,
        inputs=lambda config: identity(root / config.checkpoint),
        referenced=lambda config: referenced(root / config.checkpoint),
    )


JOB = job()
