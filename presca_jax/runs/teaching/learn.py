"""`presca learn`: a `Session` on an environment, episodes or photographs, and its output."""

from pathlib import Path
from typing import Any

from presca_jax.api.session import Session, offered_to
from presca_jax.api.sources import Source
from presca_jax.concepts import episode_files
from presca_jax.concepts.episode_files import Recording
from presca_jax.concepts.photos.frames import digest_photos, holds_photos
from presca_jax.concepts.photos.mask_classes import NAME_FILES
from presca_jax.concepts.photos.masks import MaskTeacher
from presca_jax.concepts.queries.answer_log import AnswerLog
from presca_jax.concepts.queries.teachers import Teacher
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.runs.config import changes
from presca_jax.runs.references import Data, digest_files
from presca_jax.runs.teaching import findings, from_photos, sharing
from presca_jax.runs.teaching.config import LearnConfig
from presca_jax.runs.teaching.setup import Setup, inputs_of, referenced_files
from presca_jax.runs.teaching.stored_regions import every_byte_of
from presca_jax.runs.teaching.summary import summarise_learning
from presca_jax.runs.teaching.teachers import Respondent, open_log, respondent_for
from presca_jax.runs.workdir import Job, Result, command_of, read_config
from presca_jax.teaching.findings import examine
from presca_jax.teaching.scoring import RATES
from presca_jax.teaching.verdicts import is_worth_storing

_FOR_AN_ENVIRONMENT = ("maps", "sprites", "known", "causes", "exploration")
_FOR_PHOTOS = ("masks", "backbone", "photos", "distillation")
_NOT_FOR_PHOTOS = (*_FOR_AN_ENVIRONMENT, "method", "frugal", "paper")


def learn(config: LearnConfig, workdir: Path, person: Respondent | None = None) -> Result | None:
    def simulated() -> Teacher:
        if masks:
            return MaskTeacher(masks, config.seed, config.teacher_error, config.teacher_unsure)
        return session.simulated_teacher(*config.slips)

    if config.vocabulary:
        Vocabulary(config.vocabulary).check_writable()
    shared = Path(config.replay) / "borrowed" if config.replay else config.vocabulary
    offered = offered_to(workdir, Vocabulary(shared) if shared else None)
    respond, masks = person or respondent_for(config, simulated), None
    source: Source
    if is_photos := is_of_photos(config):
        _refuse(config, _NOT_FOR_PHOTOS, "does not apply to photographs")
        (source, masks), log = from_photos.open_sample(config, workdir), AnswerLog(workdir)
    else:
        _refuse(config, _FOR_PHOTOS, "is for a folder of photographs, or a video")
        if config.frames:
            source, log = _recording(config), open_log(config, workdir)
        else:
            source = Setup(config.as_teaching())
            source.curriculum(offered, config.concept)  # it names a mistake as `teach` would
            log = source.open_log(workdir, config.max_questions)
    with Session(
        config.concept,
        source,
        max_questions=config.max_questions,
        seed=config.seed,
        method=config.method,
        settings=config.photos if is_photos else config.learner_settings(),
        known=config.known,
        backbone=config.backbone,
        distillation=config.distillation,
        relearn=config.relearn,
        shows_sheets=config.shows_sheets,
        workdir=log,
        start_from=offered,
        for_person=bool(person),
    ) as session:
        if not respond(session):
            return None
        concept, _ = finding = examine(session.conclude()[0], source)
        concept = session.finished(concept)
    if is_worth_storing(concept):
        findings.store(concept, workdir, config.vocabulary)
    result: Result = {
        "concept": concept.name,
        "reads": concept.reads,
        **findings.about_questions(config, workdir),
        "audit": {"questions": 0, "errors": 0},
        **{key: note for key, note in concept.notes.items() if key not in RATES},
        "classifier": {rate: concept.notes.get(rate) for rate in RATES},
        "warnings": [],
        "pictures": findings.draw_findings(workdir, [finding]),
    }
    findings.report_in(result, concept)
    if is_photos:
        from_photos.report_in(result, concept, session, masks, workdir)
    return result


def is_of_photos(config: LearnConfig) -> bool:
    return bool(config.frames and holds_photos(config.frames))


def _refuse(config: LearnConfig, fields: tuple[str, ...], reason: str) -> None:
    if given := [field for field in changes(config) if field.startswith(fields)]:
        raise PrescaError(f"{given[0]} {reason}.")


def _recording(config: LearnConfig) -> Recording:
    _refuse(config, _FOR_AN_ENVIRONMENT, "is for --env, and recorded episodes have no environment")
    name, is_simulated = config.concept, _first_teacher(config) == "simulated"
    # A simulated teacher is asked only about the frames that have a label.
    recording = episode_files.read_recording(str(config.frames), name if is_simulated else None)
    if config.teacher.lower() == "simulated" and name not in recording.labels:
        raise PrescaError(
            f"{config.frames} has no array `concepts/{name}` for a simulated teacher to read. "
            "Answer the questions yourself, with --teacher=web."
        )
    return recording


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
    frames: str | Path | None = config.frames
    if name := config.frames:
        is_photos = holds_photos(name)
        frames = digest_photos(name, config.masks) if is_photos else episode_files.locate(name)
    masks = config.masks and digest_photos(config.masks)
    return {**inputs_of(config), "frames": frames, "masks": masks}


def _referenced(config: LearnConfig) -> dict[str, Any]:
    files = referenced_files(config.as_teaching())
    if is_of_photos(config):
        files["the frames"] = Data(every_byte_of(str(config.frames), config.masks))
    if config.masks:
        folder = Path(config.masks).absolute()
        lists = (each / name for each in (folder, folder.parent) for name in NAME_FILES)
        files["the masks"] = Data(every_byte_of(config.masks))
        files["the masks' classes"] = Data(digest_files(lists, folder.parent))
    return files


def job(person: Respondent | None = None) -> Job[LearnConfig]:
    def run(config: LearnConfig, workdir: Path) -> Result | None:
        return learn(config, workdir, person)

    own = Job("learn", LearnConfig, run, summarise_learning, _inputs, referenced=_referenced)
    return sharing.with_vocabulary(own, sharing.of_learning, is_visit=bool(person))


JOB = job()
