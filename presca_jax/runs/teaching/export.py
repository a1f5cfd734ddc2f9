"""`presca export`: a concept's quick network as one ONNX file."""

import json
from pathlib import Path
from typing import Any

from presca_jax.concepts.learners.photos import runtime
from presca_jax.concepts.learners.photos.distillation import AGREEING_IOU
from presca_jax.concepts.learners.photos.settings import DistillationSettings
from presca_jax.envs.adapters.parts import require
from presca_jax.errors import PrescaError
from presca_jax.runs.teaching import summary
from presca_jax.runs.teaching.stored_regions import (
    RegionConfig,
    distilled_on_frames,
    network_inputs,
    open_region,
    region_references,
)
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage.files import replacing


class ExportConfig(RegionConfig, frozen=True, kw_only=True):
    distillation: DistillationSettings = DistillationSettings()


def export(config: ExportConfig, workdir: Path) -> Result:
    """The vocabulary is only read."""
    require("onnx", "export")
    concept, skipped = open_region(config), list[str]()
    if config.frames:
        concept, skipped = distilled_on_frames(config, concept, config.distillation)
    region: Any = concept.classifier
    if region.quick is None:
        raise PrescaError(
            f"{concept.name} has no quick network to export. Give --frames, a folder or a video "
            "from its camera, to distil one from."
        )
    about = {"concept": concept.name, "version": concept.version, "verdict": concept.verdict}
    about |= {key: concept.notes[key] for key in ("zone", "zone_share", "agreement")}
    content = runtime.exported(region.quick, {"presca": json.dumps(about)})
    with replacing(workdir / (name := f"{concept.name}.onnx")) as scratch:
        scratch.write_bytes(content)
    warnings = summary.skipped_warnings(skipped) + summary.guess_warnings(concept)
    if not region.quick.agrees:
        warnings.append(
            f"Its IoU with the concept's own mask is under {AGREEING_IOU}, so it is a poor copy. "
            + summary.MORE_FRAMES
        )
    return about | {"bytes": len(content), "warnings": warnings, "files": [name]}


def summarise(result: Result) -> str:
    line = "{concept}: uint8 `frame` [H, W, 3], in RGB, to float `probability` [H, W]"
    return summary.with_warnings([line.format(**result), summary.agreement_line(result)], result)


JOB = Job("export", ExportConfig, export, summarise, network_inputs, referenced=region_references)
