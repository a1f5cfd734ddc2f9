"""`presca evaluate` on a taught agent: the saved concepts, no questions, any maps."""

from pathlib import Path

import msgspec

from presca_jax.errors import PrescaError
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.progress import progress
from presca_jax.runs.teaching import pictures, summary
from presca_jax.runs.teaching.behaviour import save_behaviour
from presca_jax.runs.teaching.scoring import try_agent
from presca_jax.runs.teaching.taught import identity, open_taught, referenced
from presca_jax.runs.teaching.world import World, groundings_of
from presca_jax.runs.workdir import Job, Result


class EvaluateConfig(ComputeConfig, frozen=True, kw_only=True):
    checkpoint: str
    maps: int | str | None = None
    """A file, or how many unseen maps to generate. Unset: the maps that were taught on."""


def evaluate(config: EvaluateConfig, workdir: Path) -> Result:
    taught, preference, concepts = open_taught(Path(config.checkpoint))
    if config.maps is None:
        world = World(taught, workdir, Path(config.checkpoint))
    else:
        world = World(msgspec.structs.replace(taught, seed=config.seed)).on_maps(config.maps)
    for concept in concepts.values():
        if (shape := concept.examples.frames.shape[1:]) != world.frame_shape:
            raise PrescaError(
                f"{concept.name} was learned on frames of {shape[0]}×{shape[1]} pixels, and these "
                f"maps give {world.frame_shape[0]}×{world.frame_shape[1]}. Use maps of the same "
                "size, or teach on these."
            )
    groundings = groundings_of(preference.concepts, concepts)
    if world.is_office:
        from presca_jax.runs.teaching import office  # matplotlib is slow to load

        world.config = msgspec.structs.replace(taught, seed=config.seed)
        scores = office.try_robots(world, str(preference), groundings, workdir)
        return {"preference": str(preference), **scores, "warnings": [], "pictures": ["routes.png"]}
    with progress("Training the agent"):
        trial = try_agent(world, preference, groundings)
    films = save_behaviour(workdir, world, groundings, {"after": trial.episodes})
    pictures.save_animation(workdir / "behaviour.gif", str(preference), films)
    warnings = trial.warnings()
    if (later := Path(config.checkpoint) / "corrections").is_dir():
        warnings.append(f"This is the agent before the corrections in {later}.")
    return {
        "preference": str(preference),
        **trial.shares(),
        "classifier": trial.worst_errors(),
        "blocked_maps": trial.blocked,
        "warnings": warnings,
        "pictures": ["behaviour.gif"],
        "episodes": trial.describe_episodes(world.env.action_names),
    }


JOB = Job(
    "evaluate",
    EvaluateConfig,
    evaluate,
    summary.summarise,
    inputs=lambda c: {
        **identity(c.checkpoint),
        "maps": c.maps if isinstance(c.maps, str) else None,
    },
    referenced=referenced,
)
