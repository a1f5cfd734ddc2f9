"""A person's whole visit: choose a preference, answer, watch, correct. It resumes from disk."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import msgspec

from presca_jax.concepts.causes import OTHER, CausalModel
from presca_jax.concepts.names import canonical
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.preferences.language import Preference
from presca_jax.runs.teaching import correct, teach
from presca_jax.runs.teaching.behaviour import Film, film_episodes, load_behaviour
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.curriculum import plan_curriculum
from presca_jax.runs.teaching.scoring import try_agent
from presca_jax.runs.teaching.world import World
from presca_jax.runs.workdir import Job, Result, execute
from presca_jax.storage import journal
from presca_jax.storage.files import Format, read_json, write_json
from presca_jax.web.desk import Desk, Rewind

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
        self.config, self.workdir, self.desk = config, workdir, Desk(workdir)
        self.world = World(config)
        self.vocabulary = Vocabulary(config.vocabulary) if config.vocabulary else None
        self.films: dict[str, list[Film]] = {}
        self.folders = [workdir]
        """The teaching's workdir, and then each correction's."""

    def run(self) -> tuple[Path, Result]:
        """Returns when the person leaves, with the latest workdir and its result."""
        job = dataclasses.replace(teach.JOB, run=self._teach)
        folder, result = self._execute(job, self.config, self.workdir)
        log = self.workdir / "corrections.jsonl"
        requests = journal.read(log, CORRECTIONS)
        while True:
            if len(requests) < len(self.folders):
                self._show_films(folder, result)
                ticket = f"result-{len(requests)}"
                request = self.desk.await_reply("result", ticket, result=result, films=self._reel())
                if request is None:
                    self.desk.show("finished")
                    self.desk.answered()
                    return folder, result
                journal.append(log, CORRECTIONS, request)
                requests.append(request)
                self.desk.answered()
            folder, result = self._correct(folder, requests[len(self.folders) - 1])

    def resolve(self, choice: Choice) -> TeachConfig:
        """The config that the person's choice leads to. A choice that cannot work is refused."""
        config, causes = self.config, self.world.causes
        for link in choice.links:
            cause, effect = canonical(link.cause), canonical(link.effect)
            others = [name for name in causes.causes_of(effect) if name != cause]
            rivals = () if link.is_only_way else others or (OTHER,)
            causes |= CausalModel({effect: ((cause, *rivals),)})
        changes = {"prefer": config.prefer or choice.prefer, "causes": str(causes) or "none"}
        resolved = msgspec.structs.replace(config, **changes)
        plan_curriculum(World(resolved), self.vocabulary)
        return resolved

    def _teach(self, config: TeachConfig, workdir: Path) -> Result:
        path = workdir / "choice.json"
        if not path.exists() and (form := self._form()):
            trial = try_agent(self.world, Preference(), None)
            self.films = {"before": film_episodes(self.world, {}, trial.episodes)}
            resolved = self.desk.await_reply("choose", "choose", films=self._reel(), **form)
            write_json(path, CHOICE, {"prefer": resolved.prefer, "causes": resolved.causes})
            self.desk.answered()
        if path.exists():
            config = msgspec.structs.replace(config, **read_json(path, CHOICE))
        return teach.teach(config, workdir, self.desk)

    def _form(self) -> dict[str, Any] | None:
        """What is left for the person to say, if the flags have not said it all."""
        config = self.config
        stored = [] if config.relearn or not self.vocabulary else self.vocabulary.names()
        asks_links = config.causes is None and config.known is None
        known = [canonical(config.known)] if config.known else []
        form = {
            "stored": [name for name in (*stored, *known) if name != "none"],
            "effects": sorted({*stored, *self.world.names}),
            "asks_links": asks_links,
            "prefer": config.prefer,
        }
        if not config.prefer:
            return form
        concepts = Preference.parse(config.prefer).concepts
        unlinked = [n for n in concepts if n not in {*stored, *self.world.causes.concepts}]
        return form | {"unlinked": unlinked} if asks_links and unlinked else None

    def _correct(self, source: Path, request: dict[str, Any]) -> tuple[Path, Result]:
        self.folders.append(self.workdir / "corrections" / str(len(self.folders)))
        self.desk.folder = self.folders[-1]
        run = functools.partial(correct.correct, person=self.desk)
        config = correct.CorrectConfig(checkpoint=str(source.resolve()), **request)
        return self._execute(dataclasses.replace(correct.JOB, run=run), config, self.folders[-1])

    def _execute(self, job: Job[Any], config: Any, folder: Path) -> tuple[Path, Result]:
        while True:
            try:
                return execute(job, config, folder)
            except Rewind:
                continue

    def _show_films(self, folder: Path, result: Result) -> None:
        self.films = {} if "failure" in result else load_behaviour(folder)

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
