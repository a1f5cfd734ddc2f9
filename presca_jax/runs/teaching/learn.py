"""`presca learn`: learn one concept and store it, from an environment, episodes or photographs."""

import dataclasses
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from presca_jax.concepts import episode_files
from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import GLANCE, RECORDED, REGION, Concept, classify
from presca_jax.concepts.learners.protocol import LearningProblem, no_routes
from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.concepts.photos.frames import digest_photos, holds_photos
from presca_jax.concepts.photos.mask_classes import NAME_FILES
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.progress import progress
from presca_jax.runs.config import changes
from presca_jax.runs.references import Data, digest_files
from presca_jax.runs.teaching import findings, sharing
from presca_jax.runs.teaching.conclusion import examine
from presca_jax.runs.teaching.config import LearnConfig
from presca_jax.runs.teaching.from_photos import PhotoPerson, learn_from_photos
from presca_jax.runs.teaching.setup import Setup, input_files, referenced_files
from presca_jax.runs.teaching.stored_regions import every_byte_of
from presca_jax.runs.teaching.summary import summarise_learning
from presca_jax.runs.teaching.teachers import Person, open_query_log
from presca_jax.runs.workdir import Job, Result, command_of, read_config
from presca_jax.teaching.acquisition import Method, learn_concept, rng_for
from presca_jax.teaching.domain import groundings_of
from presca_jax.teaching.scoring import RATES, error_rates

_FOR_AN_ENVIRONMENT = ("maps", "sprites", "known", "causes", "exploration")
_FOR_PHOTOS = ("masks", "backbone", "photos")
_SCORED_FRAMES = 8192


def learn(config: LearnConfig, workdir: Path, person: Any = None) -> Result:
    """Resuming replays the logged answers through the same seeded computation."""
    if config.vocabulary:
        Vocabulary(config.vocabulary).check_writable()
    if is_of_photos(config):
        return learn_from_photos(config, workdir, _offered(config, workdir), person)
    if given := [field for field in changes(config) if field.startswith(_FOR_PHOTOS)]:
        raise PrescaError(f"{given[0]} is for a folder of photographs, or a video.")
    with progress("Asking and learning") as advance:
        way = _from_recording if config.frames else _from_environment
        finding = way(config, workdir, lambda: advance(1), person)
    if person:
        person.review()
    concept, notes = finding.concept, finding.concept.notes
    if finding.verdict not in ("unanswered", "unreliable_teacher"):
        findings.store(concept, workdir, config.vocabulary)
    result: Result = {
        "concept": concept.name,
        **findings.question_counts(workdir),
        "audit": {"questions": 0, "errors": 0},
        **{key: notes[key] for key in notes if key not in RATES},
        "classifier": {rate: notes[rate] for rate in RATES},
        "warnings": [],
        **({"participant": config.participant} if config.participant else {}),
    }
    finding.report_in(result)
    return result | {"pictures": findings.draw_findings(workdir, [finding])}


def is_of_photos(config: LearnConfig) -> bool:
    return bool(config.frames and holds_photos(config.frames))


def _from_environment(
    config: LearnConfig, workdir: Path, on_answer: Callable[[], None], person: Person | None
) -> findings.Finding:
    setup, vocabulary = Setup(config.as_teaching()), _offered(config, workdir)
    preference, stored, chains, _ = setup.curriculum(vocabulary, config.concept)
    if not chains:
        raise PrescaError(f"{config.concept} cannot be both --concept and --known.")
    acquisition = dataclasses.replace(
        setup.acquisition(preference, workdir, on_answer, person, config.max_questions),
        method=Method(config.method, config.learner_settings()),
        may_train=False,
    )
    chain, groundings = chains[0], groundings_of(tuple(stored), stored)
    if config.known or LEARNERS[config.method].needs_cause:
        acquisition.check_met(chain, groundings)
    elif not acquisition.is_met(chain, groundings):
        chain = chain[:1]
    earlier = _earlier_try(config, vocabulary, setup.could_show)
    _borrow(workdir, [*stored.values(), *filter(None, [earlier])])
    return examine(
        setup, *acquisition.learn(chain, groundings, earlier.examples if earlier else None)
    )


def _from_recording(
    config: LearnConfig, workdir: Path, on_answer: Callable[[], None], person: Person | None
) -> findings.Finding:
    if given := [field for field in changes(config) if field.startswith(_FOR_AN_ENVIRONMENT)]:
        raise PrescaError(f"{given[0]} is for --env, and recorded episodes have no environment.")
    if LEARNERS[config.method].needs_cause:
        raise PrescaError(f"--method={config.method} needs an environment. Use frugal, or --env.")
    name, is_simulated = config.concept, _first_teacher(config) == "simulated"
    # A simulated teacher is asked only about the frames that have a label.
    recording = episode_files.read_recording(str(config.frames), name if is_simulated else None)
    source, labels = recording
    if config.teacher.lower() == "simulated" and name not in labels:
        raise PrescaError(
            f"{config.frames} has no array `concepts/{name}` for a simulated teacher to read. "
            "Answer the questions yourself, with --teacher=web."
        )
    first = source.frames(source.seen[:GLANCE])
    earlier = _earlier_try(
        config, _offered(config, workdir), lambda concept: concept.shares_colours_with(first)
    )
    truth = recording, {each: each for each in labels}
    problem = LearningProblem(
        chain=(name,),
        causes=CausalModel({}),
        known=None,
        known_is_exact=True,
        source=source,
        query_log=open_query_log(
            config, source, truth, workdir, on_answer, person, config.max_questions
        ),
        plan=no_routes,
        rng=rng_for(config.seed, name),
        earlier=earlier.examples if earlier else None,
    )
    _borrow(workdir, filter(None, [earlier]))
    concept, outcome = learn_concept(
        problem, Method(config.method, config.learner_settings()), RECORDED
    )
    errors: dict[str, float | None] = dict.fromkeys(RATES)
    if name in labels:
        ids = source.seen[:: -(-len(source.seen) // _SCORED_FRAMES)]
        errors = error_rates(labels[name][ids], source.look(classify, concept.classifier, ids))
    return findings.finding_of(concept, outcome, source, errors)


def _first_teacher(config: LearnConfig) -> str:
    """The one whose answers a replay repeats."""
    source = Path(config.replay or "")
    if config.teacher.lower() == "replay" and config.replay and (source / "config.toml").exists():
        return _first_teacher(read_config(source, LearnConfig))
    return config.teacher.lower()


def _offered(config: LearnConfig, workdir: Path) -> Vocabulary | None:
    """Once begun, a run keeps to the concepts that it borrowed then, whatever is stored later."""
    if (workdir / "answers.jsonl").exists():
        return Vocabulary(workdir / "borrowed")
    if config.replay:
        return Vocabulary(Path(config.replay) / "borrowed")
    return Vocabulary(config.vocabulary) if config.vocabulary else None


def _borrow(workdir: Path, concepts: Iterable[Concept]) -> None:
    for concept in concepts:
        Vocabulary(workdir / "borrowed").add(concept)


def _earlier_try(
    config: LearnConfig, vocabulary: Vocabulary | None, could_show: Callable[[Concept], bool]
) -> Concept | None:
    """The latest version on this art, whatever its verdict: no answer to it is dropped."""
    versions = vocabulary.newest_first(config.concept) if vocabulary and not config.relearn else ()
    return next((c for c in versions if c.classifier.kind != REGION and could_show(c)), None)


def replayed(workdir: Path) -> dict[str, Any]:
    if (command := command_of(workdir)) != "learn":
        raise PrescaError(f"{workdir} was made by `presca {command}`. Give a workdir of learn.")
    return read_config(workdir, LearnConfig).for_replay()


def _inputs(config: LearnConfig) -> dict[str, str | Path | None]:
    frames: Any = config.frames
    locate = (
        (lambda n: digest_photos(n, config.masks)) if is_of_photos(config) else episode_files.locate
    )
    return {
        **input_files(config.as_teaching()),
        "frames": frames and locate(frames),
        "masks": config.masks and digest_photos(config.masks),
        "causes": config.causes,
        "replay": config.replay and Path(config.replay) / "answers.jsonl",
    }


def _referenced(config: LearnConfig) -> dict[str, Any]:
    files = referenced_files(config.as_teaching())
    for field, name in (("frames", config.frames), ("masks", config.masks)):
        if name and is_of_photos(config):
            files[f"the {field}"] = Data(
                every_byte_of(name, config.masks if field == "frames" else None)
            )
    if config.masks:
        home = Path(config.masks).absolute().parent
        lists = (
            folder / name for folder in (Path(config.masks).absolute(), home) for name in NAME_FILES
        )
        files["the masks' classes"] = Data(digest_files(lists, home))
    return files


def job(person: Person | PhotoPerson | None = None) -> Job[LearnConfig]:
    def run(config: LearnConfig, workdir: Path) -> Result:
        return sharing.noting(
            config.vocabulary,
            workdir,
            lambda: learn(config, workdir, person),
            starts_from_it=not (config.relearn or config.replay),
        )

    outdated = sharing.outdated_for(person)
    return Job(
        "learn",
        LearnConfig,
        run,
        summarise_learning,
        _inputs,
        referenced=_referenced,
        outdated=outdated,
    )


JOB = job()
