"""`presca explain` on a taught agent: why not this action, or that concept?"""

from pathlib import Path
from typing import Annotated

import jax
import msgspec
import numpy as np

from presca_jax.concepts.explorer import frames_of
from presca_jax.concepts.names import canonical
from presca_jax.envs.protocol import take
from presca_jax.errors import PrescaError, unknown
from presca_jax.explanations import contrast
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.teaching import pictures, table_trainer
from presca_jax.runs.teaching.behaviour import Film, save_films
from presca_jax.runs.teaching.scoring import scored_episodes
from presca_jax.runs.teaching.taught import identity, open_taught, referenced
from presca_jax.runs.teaching.world import World, groundings_of
from presca_jax.runs.workdir import Job, Result
from presca_jax.storage import files

EVIDENCE = files.Format("presca evidence", cure=files.AFTER_RESULT)
_OBJECTIONS_SHOWN = 8
_Index = Annotated[int, msgspec.Meta(ge=0)]


class ExplainConfig(ComputeConfig, frozen=True, kw_only=True):
    checkpoint: str
    why_not: str
    step: _Index = 0
    episode: _Index = 0


def explain(config: ExplainConfig, workdir: Path, root: Path = Path()) -> Result:
    taught, preference, concepts = open_taught(root / config.checkpoint)
    world = World(taught)
    if not world.is_tabular:
        raise PrescaError(
            "Only a tabular agent can answer this, since it plans exactly. The office robot "
            "answers `presca explain --checkpoint=building --map=office:N --prefer --vocabulary`."
        )
    # A concept that was taught is judged as the agent judges it; any other is the environment's.
    groundings = groundings_of((*world.names, *concepts), concepts)
    actions = {canonical(name): index for index, name in enumerate(world.env.action_names)}
    if (name := canonical(config.why_not)) not in (*groundings, *actions):
        raise unknown("action or concept", config.why_not, (*groundings, *actions))
    believed = {n: world.holds_everywhere(n, classifier) for n, classifier in groundings.items()}
    agent = table_trainer.train(world, preference, {n: believed[n] for n in preference.concepts})

    episodes = scored_episodes(world, agent)
    if config.episode >= len(episodes.length):
        raise PrescaError(
            f"There is no episode {config.episode}. Choose 0 to {len(episodes.length) - 1}."
        )
    if config.step >= (length := episodes.length[config.episode]):
        raise PrescaError(f"In episode {config.episode} the agent acts at steps 0 to {length - 1}.")
    so_far = take(episodes.states, (config.episode, slice(config.step + 1)))
    past = np.asarray(jax.vmap(world.env.state_index)(so_far))
    if not world.graph.reached[past].all():
        raise PrescaError(
            "Chance took this episode through a state too rare for the search to have found, so "
            "no exact plan can be compared with it. Ask about an earlier step or another episode."
        )
    found = contrast.contrast(
        world.graph,
        agent.shaping,
        np.asarray(agent.q),
        past,
        believed[name] if name in believed else actions[name],
        discount=taught.agent.discount,
        steps=taught.agent.max_steps - config.step,
    )
    deed = f"go for {name}" if name in believed else f"choose {name}"
    text = contrast.sentence(found, deed, preference, believed)

    shown = found.asked if found.is_possible and not found.is_own else found.own
    visited = np.concatenate([past[:-1], shown.states])
    frames = frames_of(world.env, take(world.graph.states, visited))
    film = Film(frames, {n: believed[n][visited] for n in preference.concepts})
    save_films(workdir, {"asked": [film]})
    first_times = np.unique(np.where(shown.objects, shown.states, -1), return_index=True)[1]
    objections: list[Result] = [
        {"step": int(step), "concept": n}
        for step in config.step + np.sort(first_times[shown.objects[first_times]])
        for n in preference.concepts
        if n in concepts and film.believed[n][step]
    ][:_OBJECTIONS_SHOWN]
    pixels = np.zeros((len(objections), *frames.shape[1:3]), bool)
    for mask, one in zip(pixels, objections, strict=True):
        mask[:] = contrast.evidence(concepts[one["concept"]].classifier, frames[one["step"]])
    files.write_npz(workdir / "evidence.npz", EVIDENCE, {"pixels": pixels})
    title = "Its own plan" if shown is found.own else "The plan that you asked about"
    picture = pictures.draw_contrast(text, title, film, config.step, objections, pixels)
    pictures.save_picture(workdir / "explanation.png", picture)

    def describe(plan: contrast.Plan) -> Result:
        return {
            "actions": [world.env.action_names[action] for action in plan.actions],
            "concepts": contrast.outline(plan, believed),
            "reward": round(plan.reward, 4),
            "reaches_goal": plan.reaches_goal,
        }

    return {
        "text": text,
        "checkpoint": config.checkpoint,
        "episode": config.episode,
        "step": config.step,
        "chosen": world.env.action_names[found.own.actions[0]],
        "queried": name,
        "plan": describe(found.own),
        "alternative": describe(found.asked) if found.is_possible else None,
        "would_without_preference": found.is_due_to_preference,
        "objections": objections,
        "figure": "explanation.png",
    }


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


JOB = Job(
    "explain",
    ExplainConfig,
    explain,
    summarise,
    inputs=lambda c: identity(c.checkpoint),
    referenced=referenced,
)
