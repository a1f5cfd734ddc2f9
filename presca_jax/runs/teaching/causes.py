"""`presca causes`: the causal graph of a PDDL domain, listed and drawn."""

from pathlib import Path

from presca_jax.concepts import pddl
from presca_jax.envs import minecraft
from presca_jax.runs.config import Config
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage.files import read_text, replacing
from presca_jax.teaching.causal_graph import STYLES, draw_causes

_MAX_DRAWN = 80


class CausesConfig(Config, frozen=True, kw_only=True):
    pddl: str


def read_domain(name: str) -> dict[str, pddl.Needs]:
    """A file. Where none is called `minecraft.pddl`, that names the shipped domain."""
    is_shipped = name.lower() == "minecraft.pddl" and not Path(name).exists()
    path = Path(minecraft.__file__).with_name("domain.pddl") if is_shipped else Path(name)
    return pddl.read_domain(read_text(path), name)


def causes(config: CausesConfig, workdir: Path) -> Result:
    domain = read_domain(config.pddl)
    edges = sorted([cause, effect] for effect in domain for cause in domain[effect].mentioned)
    certain = [[cause, effect] for cause, effect in edges if cause in domain[effect].required]
    is_drawn = 0 < len({name for edge in edges for name in edge}) <= _MAX_DRAWN
    if is_drawn:
        with replacing(workdir / "causes.png") as scratch:
            draw_causes(edges, certain).savefig(scratch, dpi=110)
    return {"edges": edges, "certain": certain, "picture": "causes.png" if is_drawn else None}


def summarise(result: Result) -> str:
    certain = set(map(tuple, result["certain"]))
    lines = [f"{a} -> {b} ({STYLES[(a, b) in certain][0]})" for a, b in result["edges"]]
    return "\n".join([*lines, f"{len(lines)} causal links."])


JOB = Job("causes", CausesConfig, causes, summarise, inputs=lambda config: {"pddl": config.pddl})
