"""A person's visit to a page with questions. All that it shows follows from what is on disk."""

import dataclasses
import functools
import threading
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from presca_jax.concepts.learners.registry import LEARNERS
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.concepts.queries.answers import POLICY_AUDIT
from presca_jax.concepts.queries.teachers import Question
from presca_jax.concepts.session import LearningSession
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.runs.teaching import correct, learn, teach
from presca_jax.runs.teaching.answers import CHOICE, CORRECTIONS, OTHERS, is_cancelled, was_learned
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup
from presca_jax.runs.workdir import Result, attend, name_for, read_result
from presca_jax.storage import journal
from presca_jax.storage.files import digest_array, read_json, write_json
from presca_jax.teaching.behaviour import EpisodeFrames, load_behaviour
from presca_jax.web import going_back, photo_screens, preference_form
from presca_jax.web.screens import Screens

_CANCELLED = "You cancelled that correction, so nothing has changed."
_OVERRULED = (
    "Nothing has changed: no simple rule fits that correction and your other answers together. "
    "If one of those was a slip, go back to your answers and undo it."
)


class Visit:
    """For `teach` or `learn`: choose a wish, answer, see the result, and correct it or go back."""

    def __init__(self, config: Any, workdir: Path) -> None:
        self.config, self.workdir, self.screens = config, workdir, Screens()
        self.is_teaching = isinstance(config, TeachConfig)
        self.is_of_photos = not self.is_teaching and learn.is_of_photos(config)
        self.offers_other_concepts = self.is_of_photos and not (config.participant or config.masks)
        self.legend = getattr(self.setup.env, "legend", {}) if self.is_teaching else {}
        self.vocabulary = Vocabulary(config.vocabulary) if config.vocabulary else None
        self.folder = workdir
        """Where answers are being logged."""
        self.session: LearningSession | None = None
        self.question: Question | None = None
        self.animations: dict[str, list[EpisodeFrames]] = {}
        self.results: list[tuple[Path, Result]] = []
        """The first run's, and those of the corrections that stand."""
        self.explaining = threading.Lock()
        chosen = read_json(workdir / "choice.json", CHOICE) if self.can_change_preference else {}
        self._said, self._notice, self._corrections_done = chosen.get("said", ""), "", 0

    @functools.cached_property
    def setup(self) -> Setup:
        return Setup(self.config, self.workdir)

    @property
    def can_change_preference(self) -> bool:
        return (self.workdir / "choice.json").exists()

    @property
    def is_correcting(self) -> bool:
        return bool(self.session and self.results)

    def screen(self, seen: str = "") -> dict[str, Any]:
        shown = self.screens.current(seen)
        if self.is_of_photos and shown["stage"] == "review":
            shown = shown | photo_screens.read_draft(self.folder).get("review", {})
        return {
            "said": self._said,
            "can_change_preference": self.can_change_preference,
            "is_correcting": self.is_correcting,
            "first_concept": self.config.concept if self.offers_other_concepts else None,
            "answers": [
                {key: entry[key] for key in entry if key != "observation"}
                for entry in read_answers(self.folder)
                if not entry["undone"]
            ],
        } | shown

    def run(self) -> tuple[Path, Result]:
        """Returns when the person finishes, with the workdir that stands and its result."""
        try:
            while True:
                if not self._catch_up():
                    continue
                with self.screens.awaiting("result", **self._result_screen()) as (kind, value):
                    if kind == "finish":
                        return self.results[-1]
                    self._record(kind, value)
        except Exception as error:
            self.screens.show("error", message=preference_form.for_a_participant(str(error)))
            raise

    def respond(self, session: LearningSession) -> bool:
        """The `Respondent` of every run of the visit. It is False if the person leaves that run."""
        self.session = session
        session.before_next_task = lambda: self.screens.show("working", doing="training")
        if self.is_of_photos:
            photo_screens.resume(session, self.folder)
        while shown := self._next_screen(session):
            with self.screens.awaiting(**shown) as (kind, value):
                match kind:
                    case "label" | "box":
                        session.tell(value)
                    case "undo" if any(each.number == value for each in session.log.standing):
                        session.undo(value)
                    case "correct":
                        photo_screens.note(self.folder, is_stopped=shown["stage"] == "review")
                        session.correct(*value)
                    case "hurry":
                        session.hurry()
                    case "stop":
                        photo_screens.note(self.folder, is_stopped=True)
                    case "more":
                        photo_screens.ask_for_more(self.folder)
                        session.reopen(None)
                    case "accept":
                        if self.is_of_photos:
                            session.present[1].zone = value
                        break
                    case "back" if self.is_correcting:
                        session.log.undo(0)  # the correction itself, which cancels it
                        return False
                    case "back" | "concept":
                        self._record(kind, value)
                        return False
        self.screens.show("working", doing="training")
        return True

    def _next_screen(self, session: LearningSession) -> dict[str, Any] | None:
        """A question, or the review after the last. None if there is nothing to review."""
        config = self.config
        if self.is_of_photos:
            return photo_screens.next_screen(session, self.folder, bool(config.max_questions))
        expected = LEARNERS[config.method].expected_questions(config.learner_settings())
        self.question = question = session.ask()
        if question is None:
            review = {"stage": "review", "ticket": f"review-{len(session.log)}"}
            return review | {"expected": expected} if session.log else None
        clip, image = question.clip if question.kind == "label" else (), question.digest
        height, width, _ = question.image.shape
        return {
            "stage": question.kind,
            "ticket": f"{question.kind}-{question.number}-{question.concept}-{image}",
            "concept": question.concept,
            "image": image,
            "clip": {"steps": len(clip), "digest": digest_array(clip)} if len(clip) > 1 else None,
            "height": height,
            "width": width,
            "is_sheet": question.purpose == "sheet",
            "is_check": question.repeat > 0,
            "is_of_the_agent": question.purpose == POLICY_AUDIT,
            "expected": expected,
        }

    def _record(self, kind: str, value: Any) -> None:
        """Puts on disk what the person wants next, for `_catch_up` to find."""
        self._notice = ""
        if kind == "wrong":
            journal.append(self.workdir / "corrections.jsonl", CORRECTIONS, value)
            if "undo" in value:
                self._retract_latest(self.results)
            return
        if kind == "concept":
            photo_screens.note(self.workdir, concept=value)
        else:
            home = self.results[0][0] if self.results else self.folder
            if self.is_of_photos and self.results:
                zone = {key: self.results[0][1][key] for key in ("zone", "zone_share")}
                photo_screens.note(home, review=zone, is_stopped=True)
            if kind == "more":
                photo_screens.ask_for_more(home)
            for count in range(len(self.results), 1, -1):
                self._retract_latest(self.results[:count])
            going_back.go_back(home, value or "answers")
        self.results, self._corrections_done = [], 0

    def _retract_latest(self, results: list[tuple[Path, Result]]) -> None:
        """Makes the version from before the last correction the vocabulary's latest."""
        if self.vocabulary and len(results) > 1:
            name = results[-1][1]["correction"]["concept"]
            self.vocabulary.add(Vocabulary(results[-2][0] / "concepts").load(name))

    def _catch_up(self) -> bool:
        """Does the runs that have been asked for. It is False if the person left the first."""
        if not self.results:
            if (result := self._first_run()) is None:
                return False
            self.results = [(self.folder, result)]
        requests = journal.read(self.workdir / "corrections.jsonl", CORRECTIONS)
        for request in requests[self._corrections_done :]:
            self._corrections_done += 1
            self._notice = "" if "undo" in request else self._correct(request)
            if "undo" in request and len(self.results) > 1:
                self.results.pop()
        return True

    def _attend(self, job: Any, config: Any, folder: Path) -> Result | None:
        self.folder = folder
        going_back.finish_going_back(folder)
        try:
            return attend(job, config, folder)[1]
        finally:
            self.session = self.question = None

    def _first_run(self) -> Result | None:
        if self.is_teaching:
            return self._attend(
                teach.job(self.respond, self._with_preference), self.config, self.workdir
            )
        job, first = learn.job(self.respond), self.config.concept
        if (name := photo_screens.read_draft(self.workdir).get("concept", first)) == first:
            return self._attend(job, self.config, self.workdir)
        # Without a vocabulary, the workdir is one. It stays out of the config, so that it can move.
        shared = self.config.vocabulary or str(self.workdir)
        storing = dataclasses.replace(
            job, run=lambda config, folder: job.run(replace(config, vocabulary=shared), folder)
        )
        config = replace(self.config, concept=name, replay=None)
        try:
            return self._attend(storing, config, self.workdir / OTHERS / name_for(name, name))
        except PrescaError as error:
            photo_screens.note(self.workdir, concept=first)
            self._notice = preference_form.for_a_participant(str(error))
            return None

    def _with_preference(self, config: TeachConfig, workdir: Path) -> TeachConfig:
        path = workdir / "choice.json"
        if not path.exists() and (form := preference_form.form_for(self.setup, self.vocabulary)):
            self.animations = {"before": list(self.setup.backend.preview())}
            shown = {
                "animations": described_animations(self.animations),
                "said": self._said or config.say or "",
            }
            with self.screens.awaiting("choose", ticket="choose", **shown, **form) as (_, chosen):
                write_json(path, CHOICE, chosen | {"first_answer": len(read_answers(workdir))})
        if not path.exists():
            return config
        chosen = read_json(path, CHOICE)
        self._said = chosen.get("said", "")
        given = {field: chosen[field] for field in ("prefer", "causes") if field in chosen}
        return replace(config, say=None, **given)

    def _correct(self, request: Any) -> str:
        """Says why, if nothing came of it."""
        if is_cancelled(folder := self.workdir / "corrections" / str(self._corrections_done)):
            return _CANCELLED
        source = str(self.results[-1][0].relative_to(self.workdir))
        config = correct.CorrectConfig(checkpoint=source, **request)
        try:
            result = self._attend(correct.job(self.respond, self.workdir), config, folder)
        except PrescaError as error:
            return f"Nothing has changed. {preference_form.for_a_participant(str(error))}"
        if result is None or not was_learned(result, request["concept"]):
            return _CANCELLED if result is None else _OVERRULED
        self.results.append((folder, result))
        return ""

    def _result_screen(self) -> dict[str, Any]:
        (folder, result), shown = self.results[-1], dict[str, Any](notice=self._notice)
        has_agent = self.is_teaching and "failure" not in result
        self.animations = load_behaviour(folder) if has_agent else {}
        if has_agent and self.setup.backend.can_explain:
            concepts = sorted({*self.setup.names, *result["concepts"]})
            shown["askable"] = {"concepts": concepts, "actions": list(self.setup.env.action_names)}
        if not self.is_teaching:
            result = result | {"concepts": {result["concept"]: result | {"source": "taught"}}}
            others = sorted(self.workdir.glob(f"{OTHERS}/*/result.json"))
            shown["others"] = [read_result(each.parent)["concept"] for each in others]
            shown["max_questions"] = self.config.max_questions
        shown |= {"result": result, "animations": described_animations(self.animations)}
        # A page that still shows another result must neither reply to this one nor reuse its URLs.
        ticket = name_for(f"result-{self._corrections_done + 1}", [result, shown["animations"]])
        return shown | {"ticket": ticket, "corrections": len(self.results) - 1}


def described_animations(animations: dict[str, list[EpisodeFrames]]) -> dict[str, Any]:
    def about(animation: EpisodeFrames) -> dict[str, Any]:
        count, height, width, _ = animation.frames.shape
        believed = {name: flags.tolist() for name, flags in animation.believed.items()}
        size = {"steps": count, "height": height, "width": width}
        return size | {"believed": believed, "digest": digest_array(animation.frames)}

    return {agent: list(map(about, each)) for agent, each in animations.items()}
