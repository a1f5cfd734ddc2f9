"""`presca teach`: learn what the preference needs, then train an agent that follows it."""

from pathlib import Path

from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.runs.progress import progress
from presca_jax.runs.teaching.classroom import Classroom, Person
from presca_jax.runs.teaching.conclusion import FAILURES, conclude
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.curriculum import plan_curriculum
from presca_jax.runs.teaching.summary import summarise
from presca_jax.runs.teaching.world import World, groundings_of, input_files, referenced_files
from presca_jax.runs.workdir import Job, Result


def teach(config: TeachConfig, workdir: Path, person: Person | None = None) -> Result:
    """Resuming replays the logged answers through the same seeded computation."""
    if config.teacher.lower() == "replay" and not config.replay:
        raise PrescaError("--teacher=replay needs --replay=WORKDIR: the run to repeat.")
    world = World(config, workdir)
    # Once begun, a run keeps to the concepts that it borrowed then, whatever is stored later.
    has_begun = (workdir / "world" / "config.toml").exists()
    borrowed = Vocabulary(workdir / "world" / "borrowed")
    shared = Vocabulary(config.vocabulary) if config.vocabulary else None
    if config.replay:
        shared = Vocabulary(Path(config.replay) / "world" / "borrowed")
    preference, stored, chains = plan_curriculum(world, borrowed if has_begun else shared)
    if chains and config.vocabulary:
        Vocabulary(config.vocabulary).check_writable()
    targets = {chain[0] for chain in chains}
    at_hand = (*stored, *(name for name in preference.concepts if name not in targets))
    groundings = dict(groundings_of(at_hand, stored))

    taught = []
    with progress("Asking and learning") as advance:
        classroom = Classroom(world, preference, workdir, lambda: advance(1), person)
        if world.is_tabular:
            _ = world.graph  # a faulty state_index is refused before any question
        for chain in chains:
            classroom.check_met(chain, groundings)
        if not has_begun:
            for concept in stored.values():
                borrowed.add(concept)
            world.save(workdir)
        for chain in chains:
            concept, outcome = classroom.learn(chain, groundings)
            taught.append((concept, outcome))
            if outcome.verdict in FAILURES:
                break
            groundings[concept.name] = concept.classifier
    if person:
        person.review()
    return conclude(classroom, stored, taught, workdir)


JOB = Job(
    "teach",
    TeachConfig,
    teach,
    summarise,
    inputs=lambda config: {
        **input_files(config),
        "causes": config.causes,
        "replay": config.replay and Path(config.replay) / "answers.jsonl",
    },
    referenced=referenced_files,
)
