"""`presca learn --teacher=web` on photographs: the session, and the routes of its page."""

import io
from pathlib import Path
from typing import Annotated, Any

import msgspec
from PIL import Image
from starlette.responses import Response
from starlette.routing import Route

from presca_jax.concepts.learners.photos.learner import Pace, surroundings
from presca_jax.concepts.learners.photos.settings import Share, Sides, check_zone
from presca_jax.concepts.photos.images import read_picture, within
from presca_jax.concepts.queries.answer_log import image_path, read_answers
from presca_jax.concepts.queries.answers import place_of
from presca_jax.errors import PrescaError
from presca_jax.runs.teaching import learn
from presca_jax.runs.teaching.answers import answers_csv
from presca_jax.runs.teaching.config import LearnConfig
from presca_jax.runs.workdir import Result, execute
from presca_jax.teaching.overlays import ringed, tinted
from presca_jax.web.photo_teacher import PhotoTeacher
from presca_jax.web.requests import AnswerNumber, Label, Seen, Ticket
from presca_jax.web.server import Nothing, route

_Within = Annotated[float, msgspec.Meta(ge=0, lt=1)]
_THUMBNAIL_PX = 112


class _Example(Ticket):
    place: tuple[_Within, _Within] | None


class _Pace(Ticket):
    pace: Pace


class _Zone(Ticket):
    zone: Sides
    zone_share: Share

    def __post_init__(self) -> None:
        check_zone(self.zone)


class _Frame(msgspec.Struct):
    position: int


class _Correction(_Frame):
    place: tuple[_Within, _Within]
    label: bool


class PhotoSession:
    def __init__(self, config: LearnConfig, workdir: Path) -> None:
        self._config, self._workdir = config, workdir
        self.teacher = PhotoTeacher(workdir, config.concept)

    def run(self) -> tuple[Path, Result]:
        folder, result = execute(learn.job(self.teacher), self._config, self._workdir)
        self.teacher.await_reply("result", "result", result=result)
        self.teacher.show("finished")
        self.teacher.answered()
        return folder, result

    def routes(self) -> list[Route]:
        teacher = self.teacher
        table: list[tuple[str, str, type, Any]] = [
            ("GET", "/api/screen", Seen, self._screen),
            ("GET", "/api/photo", _Frame, self._photo),
            ("GET", "/api/belief", _Frame, self._belief),
            ("GET", "/api/thumbnail", AnswerNumber, self._thumbnail),
            ("GET", "/answers.csv", Nothing, self._export),
            ("POST", "/api/label", Label, lambda r: teacher.reply(r.ticket, "label", r.answer)),
            ("POST", "/api/example", _Example, self._example),
            (
                "POST",
                "/api/correct",
                _Correction,
                lambda r: teacher.correct(r.position, r.place, r.label),
            ),
            ("POST", "/api/undo", AnswerNumber, lambda r: teacher.undo(r.number)),
            ("POST", "/api/pace", _Pace, lambda r: teacher.change_pace(r.ticket, r.pace)),
            (
                "POST",
                "/api/save",
                _Zone,
                lambda r: teacher.reply(r.ticket, "review", (r.zone, r.zone_share)),
            ),
            ("POST", "/api/finish", Ticket, lambda r: teacher.reply(r.ticket, "result", None)),
        ]
        return [route(*row) for row in table]

    def _screen(self, request: Seen) -> dict[str, Any]:
        shown = self.teacher.screen(request.version)
        return shown | {"answers": [e for e in read_answers(self._workdir) if not e["undone"]]}

    def _example(self, request: _Example) -> bool:
        shown, box = self.teacher.screen(), None
        if request.place and shown["stage"] == "box":
            row, column = (
                int(request.place[0] * shown["height"]),
                int(request.place[1] * shown["width"]),
            )
            box = row, column, row + 1, column + 1
        return self.teacher.reply(request.ticket, "box", box)

    def _photo(self, request: _Frame) -> Response:
        return _encoded(Image.fromarray(self.teacher.picture(request.position)), "jpeg", quality=92)

    def _belief(self, request: _Frame) -> Response:
        return _encoded(tinted(self.teacher.believed(request.position)), "png", compress_level=1)

    def _thumbnail(self, request: AnswerNumber) -> Any:
        if not 0 <= request.number < len(answers := read_answers(self._workdir)):
            raise PrescaError("There is no such picture.")
        picture = read_picture(image_path(self._workdir, answers[request.number]))
        if not (place := place_of(answers[request.number])):
            return within(picture, _THUMBNAIL_PX)
        return ringed(surroundings(picture, place, _THUMBNAIL_PX), (0.5, 0.5))

    def _export(self, _: Nothing) -> Response:
        return Response(answers_csv(self._workdir), media_type="text/csv")


def _encoded(image: Image.Image, kind: str, **options: Any) -> Response:
    image.save(file := io.BytesIO(), kind, **options)
    return Response(file.getvalue(), media_type=f"image/{kind}")
