"""`presca teach`: learn what the preference needs, then train an agent that follows it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.preferences.english.reading import restate
from presca_jax.preferences.language import Preference
from presca_jax.progress import announce, progress
from presca_jax.runs.teaching import sharing
from presca_jax.runs.teaching.conclusion import conclude, examine, keep
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.interpret import with_wish_read
from presca_jax.runs.teaching.setup import Setup, input_files, referenced_files, saved_config
from presca_jax.runs.teaching.summary import summarise
from presca_jax.runs.teaching.teachers import Person
from presca_jax.runs.workdir import Job, Result, command_of
from presca_jax.teaching.domain import groundings_of
from presca_jax.teaching.regions import distilled_for
from presca_jax.teaching.verdicts import FAILURES


def teach(config: TeachConfig, workdir: Path, person: Person | None = None) -> Result:
    """Resuming replays the logged answers through the same seeded computation."""
    # Once begun, a run keeps to the concepts that it borrowed then, whatever is stored later.
    has_begun = (workdir / "world" / "config.toml").exists()
    setup = Setup(config, workdir)
    borrowed = Vocabulary(workdir / "world" / "borrowed")
    shared = Vocabulary(config.vocabulary) if config.vocabulary else None
    if config.replay:
        shared = Vocabulary(Path(config.replay) / "world" / "borrowed")
    preference, stored, chains, unsettled = setup.curriculum(borrowed if has_begun else shared)
    if chains and config.vocabulary:
        Vocabulary(config.vocabulary).check_writable()
    for name, concept in stored.items():
        if concept.needs_backbone:
            stored[name] = distilled_for(setup, concept, config.distillation, config.backbone)
    targets = {chain[0] for chain in chains}
    at_hand = (*stored, *(name for name in preference.concepts if name not in targets))
    groundings = dict(groundings_of(at_hand, stored))

    taught = []
    with progress("Asking and learning") as advance:
        acquisition = setup.acquisition(preference, workdir, lambda: advance(1), person)
        for chain in chains:
            acquisition.check_met(chain, groundings)
        if not has_begun:
            for concept in (*stored.values(), *unsettled.values()):
                borrowed.add(concept)
            setup.save(workdir)
        for chain in chains:
            earlier = unsettled[chain[0]].examples if chain[0] in unsettled else None
            concept, outcome = acquisition.learn(chain, groundings, earlier)
            taught.append(examine(setup, concept, outcome))
            if not person:  # a person may yet take an answer back
                keep(setup, taught[-1], workdir)
            if outcome.verdict in FAILURES:
                break
            groundings[concept.name] = concept.classifier
    if person:
        person.review()
        for finding in taught:
            keep(setup, finding, workdir)
    return conclude(setup, preference, stored, taught, workdir)


def replayed(workdir: Path) -> dict[str, Any]:
    if command_of(workdir) == "learn":
        raise PrescaError(f"{workdir} was made by `presca learn`. Replay it with that command.")
    return saved_config(workdir).for_replay()


def _inputs(config: TeachConfig) -> dict[str, str | Path | None]:
    answers = config.replay and Path(config.replay) / "answers.jsonl"
    return {**input_files(config), "causes": config.causes, "replay": answers}


def job(
    person: Person | None = None,
    complete: Callable[[TeachConfig, Path], TeachConfig] = lambda config, workdir: config,
) -> Job[TeachConfig]:
    """`complete` fills in, once the workdir is held, what the config leaves to the person."""

    def run(config: TeachConfig, workdir: Path) -> Result:
        return sharing.noting(
            config.vocabulary,
            workdir,
            lambda: read_and_teach(config, workdir),
            starts_from_it=not (config.relearn or config.replay),
        )

    def read_and_teach(config: TeachConfig, workdir: Path) -> Result:
        completed = complete(config, workdir)
        if completed.say is None:
            return teach(completed, workdir, person)
        if (workdir / "world" / "config.toml").exists():  # the vocabulary may since have grown
            read = replace(completed, prefer=saved_config(workdir).prefer, say=None)
        else:
            read = with_wish_read(completed)
        restatement = restate(Preference.parse(read.prefer))
        announce(f"Taken to mean: {restatement}")
        said = {"said": completed.say, "restatement": restatement}
        return teach(read, workdir, person) | said

    outdated = sharing.outdated_for(person)
    return Job(
        "teach",
        TeachConfig,
        run,
        summarise,
        _inputs,
        referenced=referenced_files,
        outdated=outdated,
    )


JOB = job()
