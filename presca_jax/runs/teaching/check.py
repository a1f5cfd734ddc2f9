"""`presca check`: does an environment keep to the protocol?"""

from pathlib import Path

import jax

from presca_jax import envs
from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.sources.explorer import concepts_of, frames_of
from presca_jax.envs import conformance
from presca_jax.envs.protocol import take
from presca_jax.runs.config import Config
from presca_jax.runs.workdir import Job, Result
from presca_jax.teaching import pictures

_SHOWN = 12


class CheckConfig(Config, frozen=True, kw_only=True):
    env: str = "minecraft"


def check(config: CheckConfig, workdir: Path) -> Result:
    env = envs.make(config.env)
    findings = dict(conformance.check(env))
    result: Result = {"env": config.env, "checks": findings}
    if problems := [problem for problem in findings.values() if problem]:
        return result | {"failure": " ".join(problems)}
    moves = envs.random_rollouts(env, jax.random.key(config.seed), lanes=_SHOWN, steps=60)
    states = take(moves.next_state, -1)
    truth = concepts_of(env, states)
    cards = [
        pictures.Card(frame, ", ".join(name for name in truth if truth[name][row]))
        for row, frame in enumerate(frames_of(env, states))
    ]
    sheet = pictures.draw_sheet("Frames of random play", cards, columns=4, side_px=240)
    pictures.save_picture(workdir / "frames.png", sheet)
    causes = str(CausalModel.parse(getattr(env, "causes", "")))
    warnings = list(filter(None, [conformance.doubt_about_success(env)]))
    return result | {"concepts": list(truth), "causes": causes, "warnings": warnings}


def summarise(result: Result) -> str:
    lines = [f"{'FAILED' if problem else 'ok':<8}{n}" for n, problem in result["checks"].items()]
    if "failure" not in result:
        lines += [
            f"Concepts: {', '.join(result['concepts']) or 'none'}",
            f"Causes: {result['causes'] or 'none'}",
            *(f"Warning: {warning}" for warning in result["warnings"]),
            "See frames.png for what a teacher would be shown.",
        ]
    return "\n".join(lines)


JOB = Job("check", CheckConfig, check, summarise, is_repeated=True)
