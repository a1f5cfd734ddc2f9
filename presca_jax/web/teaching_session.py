"""A person's whole visit: choose a preference, answer, watch, correct. It resumes from disk."""

import itertools
import threading
from pathlib import Path
from typing import Any

import msgspec

from presca_jax.concepts.causes import OTHER, CausalModel
from presca_jax.concepts.names import canonical
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.preferences.language import Preference
from presca_jax.runs.config import as_tree
from presca_jax.runs.teaching import correct, explain, teach
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup
from presca_jax.runs.workdir import Result, execute, name_for
from presca_jax.storage import journal
from presca_jax.storage.files import Format, read_json, write_json
from presca_jax.teaching.behaviour import Film, load_behaviour
from presca_jax.web.page_teacher import PageTeacher, execute_with_undo

CHOICE, CORRECTIONS = Format("presca choice"), Format("presca corrections")


class Link(msgspec.Struct):
    cause: str
    effect: str
    is_only_way: bool


class Choice(msgspec.Struct):
    prefer: str
    links: list[Link] = []


class Session:
    def __init__(self, config: TeachConfig, workdir: Path) -> None:
        self.config, self.workdir, self.teacher = config, workdir, PageTeacher(workdir)
        self.setup = Setup(config, workdir)
        self.vocabulary = Vocabulary(config.vocabulary) if config.vocabulary else None
        self.films: dict[str, list[Film]] = {}
        self.legend = getattr(self.setup.env, "legend", {})
        self.standing, self._explaining = workdir, threading.Lock()

    def run(self) -> tuple[Path, Result]:
        """Returns when the person leaves, with the workdir that stands and its result."""
        job = teach.job(self.teacher, self._complete)
        standing, notice = [execute_with_undo(job, self.config, self.workdir)], ""
        log = self.workdir / "corrections.jsonl"
        recorded = journal.read(log, CORRECTIONS)
        for number in itertools.count(1):
            folder, result = standing[-1]
            self.standing = folder
            is_live = number > len(recorded)
            if is_live:
                self.films = {} if "failure" in result else load_behaviour(folder)
                shown = {"films": self._reel(), "notice": notice, "corrections": len(standing) - 1}
                request = self.teacher.await_reply(
                    "result",
                    f"result-{number}",
                    result=result,
                    askable=self._askable(result),
                    **shown,
                )
                if request is None:
                    break
                journal.append(log, CORRECTIONS, request)
                self.teacher.answered()
            else:
                request = recorded[number - 1]
            notice = ""
            if "undo" in request:
                standing = standing[:-1] or standing
                if is_live:
                    self._share_again(standing[-1][0], result)
            elif corrected := self._correct(folder, number, request):
                standing.append(corrected)
            else:
                notice = "It could not learn from that correction, so nothing has changed."
        self.teacher.show("finished")
        self.teacher.answered()
        return folder, result

    def resolve(self, choice: Choice) -> TeachConfig:
        """The config that the person's choice leads to. A choice that cannot work is refused."""
        config, causes = self.config, self.setup.causes
        for link in choice.links:
            cause, effect = canonical(link.cause), canonical(link.effect)
            others = [name for name in causes.causes_of(effect) if name != cause]
            rivals = () if link.is_only_way else others or (OTHER,)
            causes |= CausalModel({effect: ((cause, *rivals),)})
        changes = {"prefer": config.prefer or choice.prefer, "causes": str(causes) or "none"}
        resolved = msgspec.structs.replace(config, **changes)
        setup = Setup(resolved, self.workdir)
        preference, stored, chains, _ = setup.curriculum(self.vocabulary)
        if chains and self.vocabulary:
            self.vocabulary.check_writable()
        acquisition = setup.acquisition(preference, self.workdir, person=self.teacher)
        for chain in chains:
            acquisition.check_met(chain, {name: stored[name].classifier for name in stored})
        return resolved

    def _complete(self, config: TeachConfig, workdir: Path) -> TeachConfig:
        path = workdir / "choice.json"
        if not path.exists() and (form := self._form()):
            self.films = {"before": self.setup.backend.preview()}
            resolved = self.teacher.await_reply("choose", "choose", films=self._reel(), **form)
            write_json(path, CHOICE, {"prefer": resolved.prefer, "causes": resolved.causes})
            self.teacher.answered()
        if path.exists():
            config = msgspec.structs.replace(config, **read_json(path, CHOICE))
        return config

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

    def _form(self) -> dict[str, Any] | None:
        """What is left for the person to say, if the flags have not said it all."""
        config = self.config
        stored = [] if config.relearn or not self.vocabulary else self.vocabulary.names()
        asks_links = config.causes is None and config.known is None
        known = [canonical(config.known)] if config.known else []
        form = {
            "stored": [name for name in (*stored, *known) if name != "none"],
            "effects": sorted({*stored, *self.setup.names}),
            "asks_links": asks_links,
            "prefer": config.prefer,
            "only_avoids": self.setup.backend.only_avoids,
        }
        if not config.prefer:
            return form
        concepts = Preference.parse(config.prefer).concepts
        unlinked = [n for n in concepts if n not in {*stored, *self.setup.causes.concepts}]
        return form | {"unlinked": unlinked} if asks_links and unlinked else None

    def _correct(self, source: Path, number: int, request: Any) -> tuple[Path, Result] | None:
        self.teacher.folder = self.workdir / "corrections" / str(number)
        job = correct.job(self.teacher, self.workdir)
        config = correct.CorrectConfig(checkpoint=str(source.relative_to(self.workdir)), **request)
        try:
            folder, result = execute_with_undo(job, config, self.teacher.folder)
        except PrescaError:
            return None
        verdict = result["concepts"][request["concept"]]["verdict"]
        return None if "failure" in result or verdict == "overruled" else (folder, result)

    def _share_again(self, folder: Path, retracted: Result) -> None:
        """Makes the version from before a retracted correction the vocabulary's latest."""
        if self.vocabulary and "correction" in retracted:
            name = retracted["correction"]["concept"]
            self.vocabulary.add(Vocabulary(folder / "concepts").load(name))

    def _reel(self) -> dict[str, Any]:
        def about(film: Film) -> dict[str, Any]:
            count, height, width, _ = film.frames.shape
            believed = {name: flags.tolist() for name, flags in film.believed.items()}
            return {"steps": count, "height": height, "width": width, "believed": believed}

        return {agent: list(map(about, films)) for agent, films in self.films.items()}

    def film(self, agent: str, episode: int) -> Film:
        if not 0 <= episode < len(self.films.get(agent, ())):
            raise PrescaError("There is no such example.")
        return self.films[agent][episode]
