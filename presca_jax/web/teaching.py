"""`presca teach --teacher=web`: the routes of the teaching page."""

import functools
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from presca_jax.concepts.interview import image_path, read_answers
from presca_jax.concepts.teachers import Box
from presca_jax.errors import PrescaError
from presca_jax.runs.config import Address, build
from presca_jax.runs.jobs import cache_compilations
from presca_jax.runs.teaching.answers import answers_csv
from presca_jax.runs.teaching.teach import JOB
from presca_jax.runs.workdir import Run, reserved
from presca_jax.web.server import Nothing, route, start_server
from presca_jax.web.teaching_session import Choice, Session


class _Seen(msgspec.Struct):
    version: str = ""


class _Ticket(msgspec.Struct):
    ticket: str


class _Label(_Ticket):
    answer: bool | None


class _Box(_Ticket):
    box: tuple[int, int, int, int] | None


class _Undo(msgspec.Struct):
    number: int


class _Image(msgspec.Struct):
    image: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]


class _Caption(msgspec.Struct):
    caption: str


class _Film(msgspec.Struct):
    agent: Literal["before", "after"]
    episode: int


class _Wrong(_Film):
    ticket: str
    step: int
    concept: str


def teach_in_browser(settings: Mapping[str, Any], workdir: str | None, address: Address) -> Run:
    cache_compilations()
    config = build(JOB.config, {"prefer": ""} | dict(settings))
    with reserved(JOB, config, workdir) as (root, _):
        session = Session(config, root)
        stop = start_server("teach.html", _routes(session), address, root)
        try:
            folder, result = session.run()
        except Exception as error:
            session.desk.show("error", message=str(error))
            raise
        finally:
            stop()
    return Run(folder, result, JOB.summarise(result))


def _routes(session: Session) -> list[Route]:
    desk, get, post = (
        session.desk,
        functools.partial(route, "GET"),
        functools.partial(route, "POST"),
    )

    def screen(request: _Seen) -> dict[str, Any]:
        shown = desk.screen(request.version)
        answers = [entry for entry in read_answers(desk.folder) if not entry["undone"]]
        paper = session.config.paper
        expected = 10 if session.config.method == "frugal" else paper.positives + paper.negatives
        return shown | {"answers": answers, "expected": expected}

    def choose(choice: Choice) -> bool:
        return desk.reply("choose", "choose", session.resolve(choice))

    def box(request: _Box) -> bool:
        shown = desk.screen()
        is_current = (shown.get("ticket"), shown["stage"]) == (request.ticket, "box")
        if (
            is_current
            and request.box
            and not Box(*request.box).fits(shown["height"], shown["width"])
        ):
            raise PrescaError("Please draw the box inside the picture.")
        return desk.reply(request.ticket, "box", request.box)

    def wrong(request: _Wrong) -> bool:
        film, shown = session.film(request.agent, request.episode), desk.screen()
        about = shown.get("result", {}).get("concepts", {}).get(request.concept, {})
        is_learned = request.concept in film.believed and about.get("source") != "known"
        if not (is_learned and 0 <= request.step < len(film.frames)):
            raise PrescaError("That moment cannot be corrected.")
        fields = msgspec.structs.asdict(request)
        return desk.reply(fields.pop("ticket"), "result", fields)

    def image(request: _Image) -> Response:
        if not (path := image_path(desk.folder, {"image": request.image})).exists():
            raise PrescaError("There is no such picture.")
        return FileResponse(path)

    def strip(request: _Film) -> Any:
        frames = session.film(request.agent, request.episode).frames
        return frames.reshape(-1, *frames.shape[2:])

    legend = getattr(session.world.env, "legend", {})

    def sprite(request: _Caption) -> Any:
        if request.caption not in legend:
            raise PrescaError("There is no such picture.")
        return np.asarray(legend[request.caption])

    def export(_: Nothing) -> Response:
        return Response(answers_csv(session.workdir), media_type="text/csv")

    return [
        get("/api/screen", _Seen, screen),
        get("/api/image", _Image, image),
        get("/api/film", _Film, strip),
        get("/api/legend", Nothing, lambda _: list(legend)),
        get("/api/sprite", _Caption, sprite),
        get("/answers.csv", Nothing, export),
        post("/api/choose", Choice, choose),
        post("/api/label", _Label, lambda r: desk.reply(r.ticket, "label", r.answer)),
        post("/api/box", _Box, box),
        post("/api/undo", _Undo, lambda r: desk.undo(r.number)),
        post("/api/train", _Ticket, lambda r: desk.reply(r.ticket, "review", None)),
        post("/api/wrong", _Wrong, wrong),
        post("/api/retract", _Ticket, lambda r: desk.reply(r.ticket, "result", {"undo": True})),
        post("/api/finish", _Ticket, lambda r: desk.reply(r.ticket, "result", None)),
    ]
