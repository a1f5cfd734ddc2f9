"""`presca teach`: the steps of `presca_jax.teach`, with a config, a workdir and a result."""

import importlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from presca_jax.api.teaching import begin
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.envs.protocol import steps_on_host
from presca_jax.errors import PrescaError
from presca_jax.nn.cores import meanwhile
from presca_jax.preferences.english.restatement import restate
from presca_jax.preferences.language import Preference
from presca_jax.progress import announce
from presca_jax.runs.config import read_settings
from presca_jax.runs.teaching import sharing
from presca_jax.runs.teaching.conclusion import conclude, keep
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.interpret import with_sentence_read
from presca_jax.runs.teaching.setup import Setup, inputs_of, referenced_files, saved_config
from presca_jax.runs.teaching.summary import summarise
from presca_jax.runs.teaching.teachers import Respondent
from presca_jax.runs.workdir import Job, Result, command_of
from presca_jax.storage import migrations
from presca_jax.teaching.policy_audit import PolicyAudit


def teach(config: TeachConfig, workdir: Path, person: Respondent | None = None) -> Result | None:
    """Resuming replays the logged answers through the same seeded computation."""
    # Once begun, a run keeps to the concepts that it borrowed then, whatever is stored later.
    has_begun = (workdir / "world" / "config.toml").exists()
    setup = Setup(config, workdir)
    borrowed = Vocabulary(workdir / "world" / "borrowed")
    shared = Vocabulary(config.vocabulary) if config.vocabulary else None
    if config.replay:
        shared = Vocabulary(Path(config.replay) / "world" / "borrowed")
    curriculum = setup.curriculum(borrowed if has_begun else shared)
    if curriculum.chains and config.vocabulary:
        Vocabulary(config.vocabulary).check_writable()
    log, respond = setup.open_log(workdir), person or setup.respondent()
    acquisition = setup.acquisition(curriculum.preference)
    keeping = None if has_begun else borrowed
    named = curriculum.preference.concepts
    answerable = setup.names if config.teacher.lower() == "simulated" else named
    audit = PolicyAudit(acquisition, curriculum, answerable, guesses=named)
    stored, session = begin(
        acquisition, curriculum, audit, log, keeping, config.distillation, config.backbone
    )
    setup.save(workdir)
    with meanwhile(setup.backend.prepare(curriculum.preference), _prepared(setup)):
        try:
            if not respond(session):
                return None
        except BaseException:  # what was learned before the teacher failed is not lost with it
            for learned in () if person else session.completed:
                if learned.concept.name not in stored:
                    keep(setup, learned, workdir)
            raise
    return conclude(setup, curriculum.preference, stored, session.conclude(), workdir)


def _prepared(setup: Setup) -> Iterator[Any]:
    """What storing a concept will need."""
    if not steps_on_host(setup.env):
        yield setup.fresh_states
    yield importlib.import_module("orbax.checkpoint.v1")


def replayed(workdir: Path) -> dict[str, Any]:
    if command_of(workdir) == "learn":
        raise PrescaError(f"{workdir} was made by `presca learn`. Replay it with that command.")
    recorded = read_settings(workdir / "world" / "config.toml")
    return saved_config(workdir).for_replay() | migrations.for_replay(recorded)


def job(
    person: Respondent | None = None,
    complete: Callable[[TeachConfig, Path], TeachConfig] = lambda config, workdir: config,
) -> Job[TeachConfig]:
    """`complete` fills in, once the workdir is held, what the config leaves to the person."""

    def run(config: TeachConfig, workdir: Path) -> Result | None:
        completed = complete(config, workdir)
        if completed.say is None:
            return teach(completed, workdir, person)
        if (workdir / "world" / "config.toml").exists():  # the vocabulary may since have grown
            read = replace(completed, prefer=saved_config(workdir).prefer, say=None)
        else:
            read = with_sentence_read(completed)
        restatement = restate(Preference.parse(read.prefer))
        announce(f"Taken to mean: {restatement}")
        said = {"said": completed.say, "restatement": restatement}
        return (result := teach(read, workdir, person)) and result | said

    own = Job("teach", TeachConfig, run, summarise, inputs_of, referenced=referenced_files)
    return sharing.with_vocabulary(own, sharing.of_learning, is_visit=bool(person))


JOB = job()
