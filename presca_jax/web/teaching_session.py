"""A person's whole visit: choose a preference, answer, watch, correct. It resumes from disk."""

import itertools
import threading
from pathlib import Path
from typing import Any

import msgspec

from presca_jax.concepts.queries.answer_log import read_answers, retract
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.runs.config import as_tree
from presca_jax.runs.teaching import correct, explain, teach
from presca_jax.runs.teaching.answers import CHOICE, CORRECTIONS, is_cancelled, was_learned
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup
from presca_jax.runs.workdir import Result, execute, name_for
from presca_jax.storage import journal
from presca_jax.storage.files import digest_array, read_json, write_json
from presca_jax.teaching.behaviour import Film, load_behaviour
from presca_jax.web import going_back, wishes
from presca_jax.web.page_teacher import GoBack, PageTeacher, execute_with_undo

_CANCELLED = "You cancelled that correction, so nothing has changed."
_OVERRULED = (
    "Nothing has changed: no simple rule fits that correction and your other answers together. "
    "If one of those was a slip, go back to your answers and undo it."
)


class Session:
    def __init__(self, config: TeachConfig, workdir: Path) -> None:
        self.config, self.workdir, self.teacher = config, workdir, PageTeacher(workdir)
        self.setup = Setup(config, workdir)
        self.vocabulary = Vocabulary(config.vocabulary) if config.vocabulary else None
        self.films: dict[str, list[Film]] = {}
        self.legend = getattr(self.setup.env, "legend", {})
        self.standing, self._explaining = workdir, threading.Lock()
        chosen = read_json(workdir / "choice.json", CHOICE) if self.can_change_wish else {}
        self.said, self._is_showing = chosen.get("said", ""), False
        self._back_to: going_back.Step = "wish"
        self._stack: list[tuple[Path, Result]] = []  # the teaching, and the corrections that stand

    def run(self) -> tuple[Path, Result]:
        """Returns when the person leaves, with the workdir that stands and its result."""
        going_back.finish_going_back(self.workdir)
        while True:
            try:
                return self._visit()
            except GoBack:
                self._retract_corrections()
                self.teacher.folder, self.standing = self.workdir, self.workdir
                going_back.go_back(self.workdir, self._back_to)
                self.teacher.answered()

    def go_back(self, ticket: str, to: going_back.Step) -> bool:
        """From a correction's questions, any way back drops just that correction."""
        stage = self.teacher.screen()["stage"]
        if to == "wish" and not (self.can_change_wish or self.is_correcting):
            raise PrescaError("The wish was set by the person running this.")
        self._back_to = to
        return stage != "choose" and self.teacher.reply(ticket, stage, GoBack)

    @property
    def can_change_wish(self) -> bool:
        return (self.workdir / "choice.json").exists()

    @property
    def is_correcting(self) -> bool:
        return self.teacher.folder != self.workdir and not self._is_showing

    def _visit(self) -> tuple[Path, Result]:
        job, self._stack = teach.job(self.teacher, self._complete), []
        self._stack, notice = [execute_with_undo(job, self.config, self.workdir)], ""
        log, stack = self.workdir / "corrections.jsonl", self._stack
        recorded = journal.read(log, CORRECTIONS)
        for number in itertools.count(1):
            self.standing, result = stack[-1]
            if is_live := number > len(recorded):
                if (request := self._show_result(number, notice)) is None:
                    break
                journal.append(log, CORRECTIONS, request)
                self.teacher.answered()
            else:
                request = recorded[number - 1]
            notice = ""
            if "undo" not in request:
                notice = self._correct(number, request)
            elif len(stack) > 1:
                stack.pop()
                if is_live:
                    self._share_again(stack[-1][0], result)
        self.teacher.show("finished")
        self.teacher.answered()
        return stack[-1]

    def _show_result(self, number: int, notice: str) -> Any:
        folder, result = self._stack[-1]
        self.films = {} if "failure" in result else load_behaviour(folder)
        shown = {"films": self._reel(), "notice": notice, "corrections": len(self._stack) - 1}
        # A page that still shows another result must neither reply to this one nor reuse its URLs.
        ticket = name_for(f"result-{number}", [result, shown["films"]])
        self._is_showing = True
        try:
            return self.teacher.await_reply(
                "result", ticket, result=result, askable=self._askable(result), **shown
            )
        finally:
            self._is_showing = False

    def choose(self, choice: wishes.Choice) -> bool:
        """A choice that cannot work is refused."""
        try:
            setup = Setup(resolved := wishes.config_for(choice, self.setup), self.workdir)
            preference, stored, chains, _ = setup.curriculum(self.vocabulary)
            if chains and self.vocabulary:
                self.vocabulary.check_writable()
            acquisition = setup.acquisition(preference, self.workdir, person=self.teacher)
            for chain in chains:
                acquisition.check_met(chain, {name: stored[name].classifier for name in stored})
        except PrescaError as error:
            raise PrescaError(wishes.for_a_participant(str(error))) from error
        chosen = {"prefer": resolved.prefer, "causes": resolved.causes, "said": choice.said}
        return self.teacher.reply("choose", "choose", chosen)

    def _complete(self, config: TeachConfig, workdir: Path) -> TeachConfig:
        path = workdir / "choice.json"
        if not path.exists() and (form := wishes.form_for(self.setup, self.vocabulary)):
            self.films = {"before": self.setup.backend.preview()}
            shown = {"films": self._reel(), "said": self.said or config.say or "", **form}
            chosen = self.teacher.await_reply("choose", "choose", **shown)
            write_json(path, CHOICE, chosen | {"first_answer": len(read_answers(workdir))})
            self.teacher.answered()
        if not path.exists():
            return config
        chosen = read_json(path, CHOICE)
        self.said = chosen.get("said", "")
        wish = {field: chosen[field] for field in ("prefer", "causes") if field in chosen}
        return msgspec.structs.replace(config, say=None, **wish)

    def why_not(self, episode: int, step: int, what: str) -> tuple[Path, Result]:
        """Asks the agent that stands now. Each answer is kept in a workdir of its own."""
        source = str(self.standing.relative_to(self.workdir))
        config = explain.ExplainAgentConfig(
            checkpoint=source, episode=episode, step=step, why_not=what
        )
        job = explain.job(self.workdir)
        with self._explaining:
            return execute(job, config, self.workdir / "whys" / name_for("why", as_tree(config)))

    def _askable(self, result: Result) -> dict[str, list[str]] | None:
        if not self.setup.backend.can_explain or "failure" in result:
            return None
        concepts = sorted({*self.setup.names, *result["concepts"]})
        return {"concepts": concepts, "actions": list(self.setup.env.action_names)}

    def _correct(self, number: int, request: Any) -> str:
        """Says why, if nothing came of it. One that was cancelled has its first answer undone."""
        folder = self.teacher.folder = self.workdir / "corrections" / str(number)
        if is_cancelled(folder):
            return _CANCELLED
        job, source = correct.job(self.teacher, self.workdir), self._stack[-1][0]
        config = correct.CorrectConfig(checkpoint=str(source.relative_to(self.workdir)), **request)
        try:
            _, result = execute_with_undo(job, config, folder)
        except GoBack:
            retract(folder, 0)
            self.teacher.answered()
            return _CANCELLED
        except PrescaError as error:
            return f"Nothing has changed. {wishes.for_a_participant(str(error))}"
        if not was_learned(result, request["concept"]):
            return _OVERRULED
        self._stack.append((folder, result))
        return ""

    def _retract_corrections(self) -> None:
        while len(self._stack) > 1:
            _, result = self._stack.pop()
            self._share_again(self._stack[-1][0], result)

    def _share_again(self, folder: Path, retracted: Result) -> None:
        """Makes the version from before a retracted correction the vocabulary's latest."""
        if self.vocabulary and "correction" in retracted:
            name = retracted["correction"]["concept"]
            self.vocabulary.add(Vocabulary(folder / "concepts").load(name))

    def _reel(self) -> dict[str, Any]:
        def about(film: Film) -> dict[str, Any]:
            count, height, width, _ = film.frames.shape
            believed = {name: flags.tolist() for name, flags in film.believed.items()}
            size = {"steps": count, "height": height, "width": width}
            return size | {"believed": believed, "digest": digest_array(film.frames)}

        return {agent: list(map(about, films)) for agent, films in self.films.items()}

    def film(self, agent: str, episode: int) -> Film:
        if not 0 <= episode < len(self.films.get(agent, ())):
            raise PrescaError("There is no such example.")
        return self.films[agent][episode]
