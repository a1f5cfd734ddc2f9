"""`presca learn`: learn one concept and store it, from an environment, episodes or photographs."""

from pathlib import Path
from typing import Any

from presca_jax.api.session import Session, offered_to
from presca_jax.concepts import episode_files
from presca_jax.concepts.concept import classify
from presca_jax.concepts.episode_files import Recording
from presca_jax.concepts.photos.frames import digest_photos, holds_photos
from presca_jax.concepts.photos.mask_classes import NAME_FILES
from presca_jax.concepts.session import Learned
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.runs.config import changes
from presca_jax.runs.references import Data, digest_files
from presca_jax.runs.teaching import findings, sharing
from presca_jax.runs.teaching.conclusion import examine
from presca_jax.runs.teaching.config import LearnConfig
from presca_jax.runs.teaching.from_photos import learn_from_photos
from presca_jax.runs.teaching.setup import Setup, input_files, referenced_files
from presca_jax.runs.teaching.stored_regions import every_byte_of
from presca_jax.runs.teaching.summary import summarise_learning
from presca_jax.runs.teaching.teachers import Respondent, open_log, respondent_for
from presca_jax.runs.workdir import Job, Result, command_of, read_config
from presca_jax.teaching.scoring import RATES, error_rates
from presca_jax.teaching.verdicts import is_worth_storing

_FOR_AN_ENVIRONMENT = ("maps", "sprites", "known", "causes", "exploration")
_FOR_PHOTOS = ("masks", "backbone", "photos")
_SCORED_FRAMES = 8192


def learn(config: LearnConfig, workdir: Path, person: Respondent | None = None) -> Result | None:
    if config.vocabulary:
        Vocabulary(config.vocabulary).check_writable()
    shared = Path(config.replay) / "borrowed" if config.replay else config.vocabulary
    offered = offered_to(workdir, Vocabulary(shared) if shared else None)
    options: dict[str, Any] = {"max_questions": config.max_questions, "seed": config.seed}
    options |= {"start_from": offered, "relearn": config.relearn}
    if is_of_photos(config):
        return learn_from_photos(config, workdir, options, person)
    if given := [field for field in changes(config) if field.startswith(_FOR_PHOTOS)]:
        raise PrescaError(f"{given[0]} is for a folder of photographs, or a video.")
    source: Setup | Recording
    if config.frames:
        source, log = _recording(config), open_log(config, workdir)
    else:
        source = Setup(config.as_teaching())
        source.curriculum(offered, config.concept)  # it names a mistake as `teach` would
        log = source.open_log(workdir, config.max_questions)
    options |= {"method": config.method, "settings": config.learner_settings()}
    session = Session(config.concept, source, known=config.known, workdir=log, **options)
    respond = person or respondent_for(config, lambda slips: session.simulated_teacher(*slips))
    if not respond(session):
        return None
    (learned,) = session.conclude()
    finding = examine(source, *learned) if isinstance(source, Setup) else _scored(source, learned)
    concept, notes = finding.concept, finding.concept.notes
    if is_worth_storing(concept):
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


def _recording(config: LearnConfig) -> Recording:
    if given := [field for field in changes(config) if field.startswith(_FOR_AN_ENVIRONMENT)]:
        raise PrescaError(f"{given[0]} is for --env, and recorded episodes have no environment.")
    name, is_simulated = config.concept, _first_teacher(config) == "simulated"
    # A simulated teacher is asked only about the frames that have a label.
    recording = episode_files.read_recording(str(config.frames), name if is_simulated else None)
    if config.teacher.lower() == "simulated" and name not in recording.labels:
        raise PrescaError(
            f"{config.frames} has no array `concepts/{name}` for a simulated teacher to read. "
            "Answer the questions yourself, with --teacher=web."
        )
    return recording


def _scored(recording: Recording, learned: Learned) -> findings.Finding:
    (source, labels), (concept, outcome) = recording, learned
    errors: dict[str, float | None] = dict.fromkeys(RATES)
    if concept.name in labels:
        ids = source.seen[:: -(-len(source.seen) // _SCORED_FRAMES)]
        believed = source.look(classify, concept.classifier, ids)
        errors = error_rates(labels[concept.name][ids], believed)
    return findings.finding_of(concept, outcome, source, errors)


def _first_teacher(config: LearnConfig) -> str:
    """The one whose answers a replay repeats."""
    source = Path(config.replay or "")
    if config.teacher.lower() == "replay" and config.replay and (source / "config.toml").exists():
        return _first_teacher(read_config(source, LearnConfig))
    return config.teacher.lower()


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


def job(person: Respondent | None = None) -> Job[LearnConfig]:
    def run(config: LearnConfig, workdir: Path) -> Result | None:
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
