"""The routes that the photographs' page has beside those of any page with questions."""

import io
from typing import Annotated, Any, Literal

import msgspec
from PIL import Image
from starlette.responses import Response

from presca_jax.concepts.learners.photos.learner import surroundings
from presca_jax.concepts.learners.photos.settings import Share, Sides, check_zone
from presca_jax.concepts.learners.photos.strategy import Query
from presca_jax.concepts.learners.photos.zone import Zone
from presca_jax.concepts.names import canonical
from presca_jax.concepts.photos.images import read_picture, within
from presca_jax.concepts.queries.answer_log import image_path, read_answers
from presca_jax.concepts.queries.answers import CORRECTION, place_of
from presca_jax.concepts.session import LearningSession
from presca_jax.errors import PrescaError
from presca_jax.teaching.overlays import ringed, tinted
from presca_jax.web.photo_screens import believed, note, picture
from presca_jax.web.screens import Ticket
from presca_jax.web.visit import Visit

_Within = Annotated[float, msgspec.Meta(ge=0, lt=1)]
_THUMBNAIL_PX = 112


class _Example(Ticket):
    place: tuple[_Within, _Within] | None


class _Pace(Ticket):
    pace: Literal["hurry", "stop", "more"]


class _Concept(Ticket):
    concept: str


class _Frame(msgspec.Struct):
    position: int


class _Review(_Frame):
    zone: Sides
    zone_share: Share

    def __post_init__(self) -> None:
        check_zone(self.zone)


class _Saving(_Review):
    ticket: str


class _Correction(_Frame):
    place: tuple[_Within, _Within]
    label: bool


class _Thumbnail(msgspec.Struct):
    number: int


def _session(visit: Visit, request: _Frame) -> LearningSession:
    session = visit.session
    if session is None or not 0 <= request.position < len(session.present[1].problem.pool):
        raise PrescaError("There is no such picture.")
    return session


def _example(visit: Visit, request: _Example) -> bool:
    shown, box = visit.screens.current(), None
    if request.place and shown["stage"] == "box":
        down, across = request.place
        row, column = int(down * shown["height"]), int(across * shown["width"])
        box = row, column, row + 1, column + 1
    return visit.screens.send("box", box, request.ticket)


def _correct(visit: Visit, request: _Correction) -> None:
    state = _session(visit, request).present[1]
    question = state.question(Query(request.position, request.place, CORRECTION))
    if not visit.screens.send("correct", (question, request.label)):
        raise PrescaError("The mask can be corrected while a question is showing.")


def _pace(visit: Visit, request: _Pace) -> bool:
    if not visit.screens.current().get("has_example", True):
        raise PrescaError("It needs an example first.")
    return visit.screens.send(request.pace, None, request.ticket)


def _keep_review(visit: Visit, request: _Review) -> None:
    """It makes no new screen, which would interrupt the drawing."""
    _session(visit, request)
    note(visit.folder, review=msgspec.structs.asdict(request))


def _save(visit: Visit, request: _Saving) -> bool:
    return visit.screens.send("accept", Zone.of(request.zone, request.zone_share), request.ticket)


def _turn_to(visit: Visit, request: _Concept) -> bool:
    if not visit.offers_other_concepts:
        raise PrescaError("The concept was set by the person running this.")
    return visit.screens.send("concept", canonical(request.concept), request.ticket)


def _photo(visit: Visit, request: _Frame) -> Response:
    shown = Image.fromarray(picture(_session(visit, request), request.position))
    return _encoded(shown, "jpeg", quality=92)


def _belief(visit: Visit, request: _Frame) -> Response:
    mask = believed(_session(visit, request), request.position)
    return _encoded(tinted(mask), "png", compress_level=1)


def _thumbnail(visit: Visit, request: _Thumbnail) -> Any:
    if not 0 <= request.number < len(answers := read_answers(visit.folder)):
        raise PrescaError("There is no such picture.")
    shown = read_picture(image_path(visit.folder, answers[request.number]))
    if not (place := place_of(answers[request.number])):
        return within(shown, _THUMBNAIL_PX)
    return ringed(surroundings(shown, place, _THUMBNAIL_PX), (0.5, 0.5))


def _encoded(image: Image.Image, kind: str, **options: Any) -> Response:
    image.save(file := io.BytesIO(), kind, **options)
    return Response(file.getvalue(), media_type=f"image/{kind}")


ROUTES = (
    ("GET", "/api/photo", _Frame, _photo),
    ("GET", "/api/belief", _Frame, _belief),
    ("GET", "/api/thumbnail", _Thumbnail, _thumbnail),
    ("POST", "/api/example", _Example, _example),
    ("POST", "/api/correct", _Correction, _correct),
    ("POST", "/api/pace", _Pace, _pace),
    ("POST", "/api/review", _Review, _keep_review),
    ("POST", "/api/save", _Saving, _save),
    ("POST", "/api/concept", _Concept, _turn_to),
)
