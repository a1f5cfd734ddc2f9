"""`presca correct`: "that was wrong" about one frame, which makes a new version of the concept."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from presca_jax.concepts.concept import REGION, Concept
from presca_jax.concepts.names import canonical
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.envs.protocol import take
from presca_jax.errors import PrescaError, unknown
from presca_jax.runs.config import ComputeConfig
from presca_jax.runs.teaching import sharing
from presca_jax.runs.teaching.conclusion import conclude
from presca_jax.runs.teaching.setup import Setup
from presca_jax.runs.teaching.summary import summarise
from presca_jax.runs.teaching.taught import identity, open_taught, referenced
from presca_jax.runs.teaching.teachers import Respondent
from presca_jax.runs.workdir import RUN, Job, Result, command_of
from presca_jax.storage.files import digest_path, read_json
from presca_jax.teaching.behaviour import load_behaviour
from presca_jax.teaching.corrections import or_as_it_was, relearning, with_corrections_of


class CorrectConfig(ComputeConfig, frozen=True, kw_only=True):
    checkpoint: str
    step: Annotated[int, msgspec.Meta(ge=0)]
    episode: Annotated[int, msgspec.Meta(ge=0)] = 0
    agent: Literal["after", "before"] = "after"
    explanation: str | None = None
    """The workdir of an explanation, if `step` is a frame of the plan that it shows."""
    concept: str | None = None
    vocabulary: str | None = None
    """Where the new version goes. Unset: the teaching's own."""
    max_questions: Annotated[int, msgspec.Meta(ge=0, le=10_000)] | None = None
    """How many more the learner may ask. Unset: as many as the teaching allowed."""


def correct(
    config: CorrectConfig, workdir: Path, person: Respondent | None = None, root: Path = Path()
) -> Result | None:
    source = root / config.checkpoint
    taught, preference, concepts = open_taught(source)
    learned = [name for name in preference.concepts if name in concepts]
    if config.concept is None and len(learned) != 1:
        raise PrescaError(f"Say which concept was wrong, with --concept: {', '.join(learned)}.")
    if (name := canonical(config.concept or learned[0])) not in learned:
        raise unknown("learned concept", name, learned)
    if concepts[name].classifier.kind == REGION:
        raise PrescaError(
            f"{name} was learned from photographs. Correct its mask on the page of `presca learn "
            "--teacher=web`, and teach again."
        )
    if config.explanation:
        _check_explains(root / config.explanation, source)
        episodes = load_behaviour(root / config.explanation)["asked"] * (config.episode + 1)
    elif not (episodes := load_behaviour(source).get(config.agent, [])):
        raise PrescaError(f"The run in {source} had --nobaseline, so it has no untaught agent.")
    if config.episode >= len(episodes):
        raise PrescaError(f"There is no episode {config.episode}. Choose 0 to {len(episodes) - 1}.")
    frames, believed, _ = episode = episodes[config.episode]
    if config.step >= len(frames):
        raise PrescaError(f"Episode {config.episode} has steps 0 to {len(frames) - 1}.")
    correction = take(episode, slice(config.step, config.step + 1))
    label = not believed[name][config.step]

    old = concepts.pop(name)
    taught = replace(taught, replay=None, vocabulary=config.vocabulary or taught.vocabulary)
    if taught.vocabulary:
        Vocabulary(taught.vocabulary).check_writable()
    setup = Setup(taught, workdir, source)
    setup.save(workdir)
    teacher = taught.teacher.lower()
    is_absent = teacher in ("web", "replay") or (teacher == "simulated" and name not in setup.names)
    method, budget = old.notes["method"], config.max_questions
    setup.config = replace(taught, method=method)
    if is_absent and person is None:
        setup.config, budget = replace(setup.config, teacher="simulated"), 0
    # Whoever taught the concept anew holds only their own answers about it.
    shared = None if taught.relearn else taught.vocabulary
    old = with_corrections_of(old, _latest_version(old, shared, workdir))
    log, respond = setup.open_log(workdir), person or setup.respondent()
    acquisition = setup.acquisition(preference)
    if not respond(session := relearning(acquisition, old, concepts, correction, log, budget)):
        return None
    relearned = or_as_it_was(session.conclude()[0], old, budget)
    said = {"correction": {"concept": name, "label": bool(label)}}
    return conclude(setup, preference, concepts, [relearned], workdir) | said


def _check_explains(explanation: Path, taught: Path) -> None:
    is_explanation = command_of(explanation) == "explain"
    inputs = read_json(explanation / "run.json", RUN).get("inputs", {})
    ours = {field: path for field, path in identity(str(taught)).items() if path.exists()}
    if not is_explanation or inputs != {field: digest_path(path) for field, path in ours.items()}:
        raise PrescaError(
            f"{explanation} is no explanation of this agent. Give the workdir of "
            f"`presca explain --checkpoint={taught}`."
        )


def _latest_version(old: Concept, shared: str | None, workdir: Path) -> Concept:
    """The vocabulary's, as it was when this run began."""
    borrowed = Vocabulary(workdir / "world" / "borrowed")
    if not borrowed.versions(old.name):
        is_shared = shared and Vocabulary(shared).versions(old.name)
        borrowed.add(Vocabulary(shared).load(old.name) if shared and is_shared else old)
    return borrowed.load(old.name)


def _inputs(config: CorrectConfig) -> dict[str, Path | None]:
    frames = Path(config.explanation) / "behaviour.npz" if config.explanation else None
    return {**identity(config.checkpoint), "explanation": frames}


def job(person: Respondent | None = None, root: Path | None = None) -> Job[CorrectConfig]:
    """A page keeps its runs under one `root`, from which their paths start, and never edits one."""
    folder = root or Path()

    def use(config: CorrectConfig) -> sharing.Use:
        taught = open_taught(folder / config.checkpoint).config
        return config.vocabulary or taught.vocabulary, not taught.relearn

    own = Job(
        "correct",
        CorrectConfig,
        lambda config, workdir: correct(config, workdir, person, folder),
        summarise,
        inputs=lambda config: {} if root else _inputs(config),
        referenced=lambda config: referenced(folder / config.checkpoint),
    )
    return sharing.with_vocabulary(own, use, is_visit=bool(person))


JOB = job()
