"""`presca teach` and `presca learn` with `--teacher=web`: the routes of the teaching page."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.concepts.queries.answer_log import image_path, read_answers
from presca_jax.concepts.queries.teachers import Box
from presca_jax.errors import PrescaError
from presca_jax.runs.config import Address, build
from presca_jax.runs.jobs import cache_compilations, find_job
from presca_jax.runs.teaching.answers import answers_csv
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.explain import EVIDENCE
from presca_jax.runs.teaching.learn import is_of_photos
from presca_jax.runs.workdir import Job, Result, Run, reserved
from presca_jax.storage.files import digest_array, read_npz
from presca_jax.teaching.behaviour import load_behaviour
from presca_jax.teaching.pictures import highlighted
from presca_jax.web import going_back, wishes
from presca_jax.web.learning_session import LearningSession
from presca_jax.web.photos import PhotoSession
from presca_jax.web.requests import AnswerNumber, Label, Seen, Ticket
from presca_jax.web.server import Nothing, route, start_server
from presca_jax.web.teaching_session import Session


class _Box(Ticket):
    box: tuple[int, int, int, int] | None


class _Image(msgspec.Struct):
    image: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]


class _Caption(msgspec.Struct):
    caption: str


class _Film(msgspec.Struct):
    agent: Literal["before", "after"]
    episode: int


class _Strip(_Film):
    digest: str | None = None
    """Of the film that the page was told about. A browser reuses an image whose URL repeats."""


class _Wrong(_Film):
    ticket: str
    step: int
    concept: str


_Index = Annotated[int, msgspec.Meta(ge=0)]


class _Why(msgspec.Struct):
    episode: _Index
    step: _Index
    what: str


class _Objection(_Why):
    number: _Index


class _Overruling(_Objection):
    ticket: str


class _Sentence(msgspec.Struct):
    say: str


class _Concept(msgspec.Struct):
    concept: str


class _Back(Ticket):
    to: going_back.Step


def configured(command: str, settings: Mapping[str, Any]) -> tuple[Job[Any], Any]:
    job = find_job(command, settings)
    return job, build(job.config, ({"prefer": ""} if command == "teach" else {}) | dict(settings))


def open_session(config: Any, root: Path) -> tuple[Any, str, list[Route]]:
    """The session, its page and its routes."""
    session: Any
    if isinstance(config, TeachConfig):
        session = Session(config, root)
        return session, "teach.html", routes(lambda: session)
    if is_of_photos(config):
        session = PhotoSession(config, root)
        return session, "photos.html", session.routes()
    session = LearningSession(config, root)
    return session, "teach.html", question_routes(lambda: session)


def run_session(session: Any) -> tuple[Path, Result]:
    try:
        return session.run()
    except Exception as error:
        session.teacher.show("error", message=wishes.for_a_participant(str(error)))
        raise


def teach_in_browser(
    command: str, settings: Mapping[str, Any], workdir: str | None, address: Address
) -> Run:
    cache_compilations()
    job, config = configured(command, settings)
    with reserved(job, config, workdir) as (root, _):
        session, page, offered = open_session(config, root)
        stop = start_server(page, offered, address, root)
        try:
            folder, result = run_session(session)
        finally:
            stop()
    return Run(folder, result, job.summarise(result))


def _routes(current: Callable[[], Any], *table: tuple[str, str, type, Any]) -> list[Route]:
    """`current` gives the session that the page belongs to."""
    return [
        route(method, path, takes, lambda request, handle=handle: handle(current(), request))  # type: ignore[misc]
        for method, path, takes, handle in table
    ]


def question_routes(current: Callable[[], Session | LearningSession]) -> list[Route]:
    return _routes(
        current,
        ("GET", "/api/screen", Seen, _screen),
        ("GET", "/api/image", _Image, _image),
        ("GET", "/api/rule", Ticket, _rule),
        ("GET", "/api/legend", Nothing, lambda s, _: list(s.legend)),
        ("GET", "/api/sprite", _Caption, _sprite),
        ("GET", "/answers.csv", Nothing, _export),
        ("POST", "/api/label", Label, lambda s, r: s.teacher.reply(r.ticket, "label", r.answer)),
        ("POST", "/api/box", _Box, _box),
        ("POST", "/api/undo", AnswerNumber, lambda s, r: s.teacher.undo(r.number)),
        ("POST", "/api/train", Ticket, lambda s, r: s.teacher.reply(r.ticket, "review", None)),
        ("POST", "/api/finish", Ticket, lambda s, r: s.teacher.reply(r.ticket, "result", None)),
    )


def routes(current: Callable[[], Session]) -> list[Route]:
    return question_routes(current) + _routes(
        current,
        ("GET", "/api/film", _Strip, _strip),
        ("GET", "/api/objection", _Objection, _objection),
        ("GET", "/api/examples", _Concept, _examples),
        ("POST", "/api/interpret", _Sentence, lambda s, r: wishes.reading_of(r.say, s.setup)),
        ("POST", "/api/choose", wishes.Choice, Session.choose),
        ("POST", "/api/back", _Back, lambda s, r: s.go_back(r.ticket, r.to)),
        ("POST", "/api/why", _Why, lambda s, r: _why(s, r)[1]),
        ("POST", "/api/wrong", _Wrong, _wrong),
        ("POST", "/api/overrule", _Overruling, _overrule),
        (
            "POST",
            "/api/retract",
            Ticket,
            lambda s, r: s.teacher.reply(r.ticket, "result", {"undo": True}),
        ),
    )


def _screen(session: Session, request: Seen) -> dict[str, Any]:
    shown = session.teacher.screen(request.version)
    answers = [entry for entry in read_answers(session.teacher.folder) if not entry["undone"]]
    config = session.config
    expected = LEARNERS[config.method].expected_questions(config.learner_settings())
    if isinstance(session, Session):
        ways = {"can_change_wish": session.can_change_wish, "is_correcting": session.is_correcting}
        shown = {"said": session.said, "can_go_back": True} | ways | shown
    return shown | {"answers": answers, "expected": expected}


def _examples(session: Session, request: _Concept) -> np.ndarray:
    return wishes.examples_of(request.concept, session.setup, session.vocabulary)


def _box(session: Session, request: _Box) -> bool:
    shown = session.teacher.screen()
    is_current = (shown.get("ticket"), shown["stage"]) == (request.ticket, "box")
    if is_current and request.box and not Box(*request.box).fits(shown["height"], shown["width"]):
        raise PrescaError("Please draw the box inside the picture.")
    return session.teacher.reply(request.ticket, "box", request.box)


def _wrong(session: Session, request: _Wrong) -> bool:
    film, shown = session.film(request.agent, request.episode), session.teacher.screen()
    about = shown.get("result", {}).get("concepts", {}).get(request.concept, {})
    is_learned = request.concept in film.believed and about.get("source") != "known"
    if not (is_learned and 0 <= request.step < len(film.frames)):
        raise PrescaError("That moment cannot be corrected.")
    fields = msgspec.structs.asdict(request)
    return session.teacher.reply(fields.pop("ticket"), "result", fields)


def _why(session: Session, request: _Why) -> tuple[Path, Result]:
    if session.teacher.screen()["stage"] != "result":
        raise PrescaError("It can answer once it has finished learning.")
    return session.why_not(request.episode, request.step, request.what)


def _objected(session: Session, request: _Objection) -> tuple[Path, dict[str, Any]]:
    folder, answer = _why(session, request)
    if request.number >= len(answer["objections"]):
        raise PrescaError("There is no such picture.")
    return folder, answer["objections"][request.number]


def _objection(session: Session, request: _Objection) -> np.ndarray:
    """The frame, beside the pixels that the classifier went by."""
    folder, objection = _objected(session, request)
    frame = load_behaviour(folder)["asked"][0].frames[objection["step"]]
    pixels = read_npz(folder / "evidence.npz", EVIDENCE)["pixels"][request.number]
    return np.concatenate([frame, np.full_like(frame[:, :2], 255), highlighted(frame, pixels)], 1)


def _overrule(session: Session, request: _Overruling) -> bool:
    folder, objection = _objected(session, request)
    fields = objection | {"explanation": str(folder.relative_to(session.workdir))}
    return session.teacher.reply(request.ticket, "result", fields)


def _image(session: Session, request: _Image) -> Response:
    if not (path := image_path(session.teacher.folder, {"image": request.image})).exists():
        raise PrescaError("There is no such picture.")
    return FileResponse(path)


def _rule(session: Session, _: Ticket) -> Response:
    if not (path := session.standing / "rule.png").exists():
        raise PrescaError("There is no such picture.")
    return FileResponse(path)


def _strip(session: Session, request: _Strip) -> np.ndarray:
    frames = session.film(request.agent, request.episode).frames
    if request.digest not in (None, digest_array(frames)):
        raise PrescaError("That example is no longer showing.")
    return frames.reshape(-1, *frames.shape[2:])


def _sprite(session: Session, request: _Caption) -> np.ndarray:
    if request.caption not in session.legend:
        raise PrescaError("There is no such picture.")
    return np.asarray(session.legend[request.caption])


def _export(session: Session, _: Nothing) -> Response:
    return Response(answers_csv(session.workdir), media_type="text/csv")
