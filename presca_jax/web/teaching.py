"""`presca teach` and `presca learn` with `--teacher=web`: their pages' routes."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from presca_jax.concepts.queries.answer_log import image_path
from presca_jax.concepts.queries.teachers import Box
from presca_jax.errors import PrescaError
from presca_jax.preferences.language import Preference
from presca_jax.runs.config import Address, as_tree, build
from presca_jax.runs.jobs import cache_compilations, find_job
from presca_jax.runs.teaching import evaluate, explain
from presca_jax.runs.teaching.answers import answers_csv
from presca_jax.runs.workdir import Job, Result, Run, execute, name_for, reserved
from presca_jax.storage.files import digest_array, read_npz
from presca_jax.teaching.behaviour import EpisodeFrames, load_behaviour
from presca_jax.teaching.pictures import highlighted
from presca_jax.web import going_back, photos, preference_form
from presca_jax.web.screens import Ticket
from presca_jax.web.server import Nothing, route, start_server
from presca_jax.web.visit import Visit, described_animations


class _Seen(msgspec.Struct):
    version: str = ""


class _Label(Ticket):
    answer: bool | None


class _Undo(msgspec.Struct):
    number: int


class _Box(Ticket):
    box: tuple[int, int, int, int] | None


class _Image(msgspec.Struct):
    image: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]


class _Caption(msgspec.Struct):
    caption: str


class _Animation(msgspec.Struct):
    agent: Literal["before", "after", "tried"]
    episode: int


class _Strip(_Animation):
    digest: str | None = None
    """Of the frames that the page was told about. A browser reuses an image whose URL repeats."""


class _Wrong(_Animation):
    agent: Literal["before", "after"]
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


def page_of(visit: Visit) -> tuple[str, list[Route]]:
    """Its file, and its routes."""
    if visit.is_of_photos:
        return "photos.html", _routes(lambda: visit, *_ANY_PAGE, *photos.ROUTES)
    return "teach.html", routes(lambda: visit, is_teaching=visit.is_teaching)


def teach_in_browser(
    command: str, settings: Mapping[str, Any], workdir: str | None, address: Address
) -> Run:
    cache_compilations()
    job, config = configured(command, settings)
    with reserved(job, config, workdir) as (root, _):
        stop = start_server(*page_of(visit := Visit(config, root)), address, root)
        try:
            folder, result = visit.run()
        finally:
            stop()
    return Run(folder, result, job.summarise(result))


def routes(current: Callable[[], Visit], *, is_teaching: bool = True) -> list[Route]:
    """Of the teaching page. `current` gives the visit that it belongs to."""
    return _routes(current, *_ANY_PAGE, *_FRAMES, *(_TEACHING if is_teaching else ()))


def _routes(current: Callable[[], Visit], *table: tuple[str, str, type, Any]) -> list[Route]:
    return [
        route(method, path, takes, lambda request, handle=handle: handle(current(), request))  # type: ignore[misc]
        for method, path, takes, handle in table
    ]


def _undo(visit: Visit, request: _Undo) -> None:
    if not visit.screens.send("undo", request.number):
        raise PrescaError("An answer can be taken back while a question is showing.")


def _back(visit: Visit, request: _Back) -> bool:
    """From a correction's questions, any way back drops just that correction."""
    if request.to == "wish" and not (visit.can_change_preference or visit.is_correcting):
        raise PrescaError("The wish was set by the person running this.")
    return visit.screens.send("back", request.to, request.ticket)


def _choose(visit: Visit, choice: preference_form.Choice) -> bool:
    config = preference_form.checked_config(choice, visit.setup, visit.vocabulary, visit.workdir)
    chosen = {"prefer": config.prefer, "causes": config.causes, "said": choice.said}
    return visit.screens.send("choose", chosen)


def _animation(visit: Visit, request: _Animation) -> EpisodeFrames:
    if not 0 <= request.episode < len(visit.animations.get(request.agent, ())):
        raise PrescaError("There is no such example.")
    return visit.animations[request.agent][request.episode]


def _examples(visit: Visit, request: _Concept) -> np.ndarray:
    return preference_form.examples_of(request.concept, visit.setup, visit.vocabulary)


def _box(visit: Visit, request: _Box) -> bool:
    shown = visit.screens.current()
    is_current = (shown.get("ticket"), shown["stage"]) == (request.ticket, "box")
    if is_current and request.box and not Box(*request.box).fits(shown["height"], shown["width"]):
        raise PrescaError("Please draw the box inside the picture.")
    return visit.screens.send("box", request.box, request.ticket)


def _wrong(visit: Visit, request: _Wrong) -> bool:
    animation, shown = _animation(visit, request), visit.screens.current()
    about = shown.get("result", {}).get("concepts", {}).get(request.concept, {})
    is_learned = request.concept in animation.believed and about.get("source") != "known"
    if not (is_learned and 0 <= request.step < len(animation.frames)):
        raise PrescaError("That moment cannot be corrected.")
    fields = msgspec.structs.asdict(request)
    return visit.screens.send("wrong", fields, fields.pop("ticket"))


def _ask_agent(visit: Visit, job: Job[Any], **fields: Any) -> tuple[Path, Result]:
    """Asks the agent that stands now. Each answer is kept in a workdir of its own."""
    if visit.screens.current()["stage"] != "result":
        raise PrescaError("It can answer once it has finished learning.")
    config = job.config(checkpoint=str(visit.results[-1][0].relative_to(visit.workdir)), **fields)
    with visit.explaining:
        return execute(job, config, visit.workdir / "whys" / name_for("why", as_tree(config)))


def _why(visit: Visit, request: _Why) -> tuple[Path, Result]:
    moment = {"episode": request.episode, "step": request.step}
    return _ask_agent(visit, explain.job(visit.workdir), why_not=request.what, **moment)


def _try(visit: Visit, request: _Sentence) -> dict[str, Any]:
    """Another wish over the concepts that the agent has, as `presca evaluate --prefer` plays it."""
    learned = visit.results[-1][1].get("concepts", {}) if visit.results else {}
    reading = preference_form.reading_of(request.say, visit.setup, learned)
    if reading["question"]:
        return reading
    if new := [
        name for name in Preference.parse(reading["prefer"]).concepts if name not in learned
    ]:
        return {
            "question": f"It has not learned “{new[0].replace('_', ' ')}”. Teach it that first."
        }
    try:
        folder, result = _ask_agent(visit, evaluate.job(visit.workdir), prefer=reading["prefer"])
    except PrescaError as error:
        return {"question": preference_form.for_a_participant(str(error))}
    visit.animations |= (animations := {"tried": load_behaviour(folder)["after"]})
    return reading | {"result": result, "animations": described_animations(animations)}


def _objected(visit: Visit, request: _Objection) -> tuple[Path, dict[str, Any]]:
    folder, answer = _why(visit, request)
    if request.number >= len(answer["objections"]):
        raise PrescaError("There is no such picture.")
    return folder, answer["objections"][request.number]


def _objection(visit: Visit, request: _Objection) -> np.ndarray:
    """The frame, beside the pixels that the classifier went by."""
    folder, objection = _objected(visit, request)
    frame = load_behaviour(folder)["asked"][0].frames[objection["step"]]
    pixels = read_npz(folder / "evidence.npz", explain.EVIDENCE)["pixels"][request.number]
    return np.concatenate([frame, np.full_like(frame[:, :2], 255), highlighted(frame, pixels)], 1)


def _overrule(visit: Visit, request: _Overruling) -> bool:
    folder, objection = _objected(visit, request)
    fields = objection | {"explanation": str(folder.relative_to(visit.workdir))}
    return visit.screens.send("wrong", fields, request.ticket)


def _retract(visit: Visit, request: Ticket) -> bool:
    return visit.screens.send("wrong", {"undo": True}, request.ticket)


def _image(visit: Visit, request: _Image) -> Response | np.ndarray:
    if (question := visit.question) and question.digest == request.image:
        return question.image
    if not (path := image_path(visit.folder, {"image": request.image})).exists():
        raise PrescaError("There is no such picture.")
    return FileResponse(path)


def _clip(visit: Visit, request: _Image) -> np.ndarray:
    if not (question := visit.question) or digest_array(question.clip) != request.image:
        raise PrescaError("That clip is no longer showing.")
    return np.concatenate(question.clip)


def _rule(visit: Visit, _: Ticket) -> Response:
    name = "region.png" if visit.is_of_photos else "rule.png"
    if not (results := visit.results) or not (path := results[-1][0] / name).exists():
        raise PrescaError("There is no such picture.")
    return FileResponse(path)


def _strip(visit: Visit, request: _Strip) -> np.ndarray:
    frames = _animation(visit, request).frames
    if request.digest not in (None, digest_array(frames)):
        raise PrescaError("That example is no longer showing.")
    return frames.reshape(-1, *frames.shape[2:])


def _sprite(visit: Visit, request: _Caption) -> np.ndarray:
    if request.caption not in visit.legend:
        raise PrescaError("There is no such picture.")
    return np.asarray(visit.legend[request.caption])


def _export(visit: Visit, _: Nothing) -> Response:
    return Response(answers_csv(visit.workdir), media_type="text/csv")


_ANY_PAGE = (
    ("GET", "/api/screen", _Seen, lambda v, r: v.screen(r.version)),
    ("GET", "/api/rule", Ticket, _rule),
    ("GET", "/answers.csv", Nothing, _export),
    ("POST", "/api/label", _Label, lambda v, r: v.screens.send("label", r.answer, r.ticket)),
    ("POST", "/api/undo", _Undo, _undo),
    ("POST", "/api/back", _Back, _back),
    ("POST", "/api/finish", Ticket, lambda v, r: v.screens.send("finish", None, r.ticket)),
)
_FRAMES = (
    ("GET", "/api/image", _Image, _image),
    ("GET", "/api/clip", _Image, _clip),
    ("GET", "/api/legend", Nothing, lambda v, _: list(v.legend)),
    ("GET", "/api/sprite", _Caption, _sprite),
    ("POST", "/api/box", _Box, _box),
    ("POST", "/api/train", Ticket, lambda v, r: v.screens.send("accept", None, r.ticket)),
)
_TEACHING = (
    ("GET", "/api/animation", _Strip, _strip),
    ("GET", "/api/objection", _Objection, _objection),
    ("GET", "/api/examples", _Concept, _examples),
    ("POST", "/api/interpret", _Sentence, lambda v, r: preference_form.reading_of(r.say, v.setup)),
    ("POST", "/api/choose", preference_form.Choice, _choose),
    ("POST", "/api/why", _Why, lambda v, r: _why(v, r)[1]),
    ("POST", "/api/try", _Sentence, _try),
    ("POST", "/api/wrong", _Wrong, _wrong),
    ("POST", "/api/overrule", _Overruling, _overrule),
    ("POST", "/api/retract", Ticket, _retract),
)
