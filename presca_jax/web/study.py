"""One server for many participants: a link and a workdir for each, and one table of answers."""

import functools
import queue
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import anyio.to_thread
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from presca_jax import progress
from presca_jax.concepts.queries.query_log import read_answers
from presca_jax.errors import PrescaError
from presca_jax.runs.config import Address
from presca_jax.runs.jobs import cache_compilations
from presca_jax.runs.teaching.answers import answer_rows, table_of
from presca_jax.runs.teaching.participants import Participant, read_participants
from presca_jax.runs.workdir import claimed, reserved
from presca_jax.storage.files import write_csv, write_text
from presca_jax.web import teaching
from presca_jax.web.guard import Site
from presca_jax.web.server import Nothing, page_app, route, serve_sites, token_of


class _Visit:
    """A participant's page. Nothing is computed for them until they open it."""

    def __init__(self, person: Participant, command: str, settings: Any, study: Path) -> None:
        self.person, self.workdir = person, study / "participants" / person.folder
        own = {**settings, **person.settings, "participant": person.label}
        try:
            self._job, self._config = teaching.configured(command, own)
            with reserved(self._job, self._config, self.workdir):
                self.token = token_of(self.workdir)
        except PrescaError as error:
            raise PrescaError(f"For the participant {person.label!r}: {error}") from error
        self._finished = self.workdir / ".finished"  # so that a restart cannot reopen it
        self._app: ASGIApp | None = None
        self._session: Any = None
        self._opening, self._problem = threading.Lock(), ""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._app is None and self._finished.exists():
            self._app = PlainTextResponse("You have finished. Thank you.")
        await (self._app or await anyio.to_thread.run_sync(self._open))(scope, receive, send)

    def _open(self) -> ASGIApp:
        with self._opening:
            if self._app is None:
                opened: queue.SimpleQueue[ASGIApp] = queue.SimpleQueue()
                threading.Thread(target=self._run, args=(opened,), daemon=True).start()
                self._app = opened.get()
            return self._app

    def _run(self, opened: "queue.SimpleQueue[ASGIApp]") -> None:
        progress.hide_in_this_thread()
        try:
            with reserved(self._job, self._config, self.workdir):
                self._session, page, routes = teaching.open_session(self._config, self.workdir)
                opened.put(page_app(page, routes))
                teaching.run_session(self._session)
                self._finished.touch()
        except Exception as error:  # the others go on
            self._problem = str(error)
            print(f"presca: {self.person.label}: {error}", file=sys.stderr, flush=True)
            opened.put(PlainTextResponse("Please tell the person running this study.", 500))

    def about(self, address: str) -> dict[str, Any]:
        return {
            "participant": self.person.label,
            "condition": self.person.condition,
            "link": f"{address}p/{self.person.folder}/?token={self.token}",
            "workdir": str(self.workdir),
        }

    def standing(self) -> dict[str, Any]:
        stage = "finished" if self._finished.exists() else "away"
        stage = self._session.teacher.screen()["stage"] if self._session else stage
        return {"stage": self._problem or stage, "answers": len(read_answers(self.workdir))}


def run_study(
    command: str, source: str, settings: Mapping[str, Any], workdir: str | None, address: Address
) -> NoReturn:
    """Runs until it is interrupted. Started again, each person goes on where they were."""
    cache_compilations()
    folder, people = Path(workdir or "runs/study"), read_participants(source)
    with claimed(folder):
        visits = [_Visit(person, command, settings, folder) for person in people]

        def listing(_: Nothing) -> list[dict[str, Any]]:
            return [each.about(public) | each.standing() for each in visits]

        export = functools.partial(_export, visits)
        routes = [
            route("GET", "/api/participants", Nothing, listing),
            route(
                "GET", "/answers.csv", Nothing, lambda _: Response(export(), media_type="text/csv")
            ),
        ]
        sites = {f"/p/{each.person.folder}": Site(each, each.token) for each in visits}
        own = Site(page_app("study.html", routes), token_of(folder))
        public, _ = serve_sites(sites | {"": own}, address)
        links = [each.about(public) for each in visits]
        write_csv(folder / "links.csv", links, list(links[0]))
        (folder / "links.csv").chmod(0o600)
        print(f"That page is yours. The participants' links are in {folder}/links.csv.", flush=True)
        try:
            while True:
                threading.Event().wait()
        finally:
            write_text(folder / "answers.csv", export())


def _export(visits: list[_Visit]) -> str:
    rows = ((each.person, row) for each in visits for row in answer_rows(each.workdir))
    return table_of([row | {"condition": person.condition} for person, row in rows])
