"""One server for many participants: a link and a workdir for each, and one table of answers."""

import contextlib
import functools
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import anyio.to_thread
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from presca_jax import progress
from presca_jax.concepts.queries.answer_log import read_answers
from presca_jax.errors import PrescaError
from presca_jax.runs.config import Address
from presca_jax.runs.jobs import cache_compilations
from presca_jax.runs.teaching.participants import Participant, read_participants
from presca_jax.runs.teaching.study_records import ANSWERS, LINKS, StudyRecords
from presca_jax.runs.workdir import reserved
from presca_jax.storage.files import csv_text
from presca_jax.storage.locks import claimed
from presca_jax.web import teaching
from presca_jax.web.guard import Site
from presca_jax.web.server import Nothing, page_app, route, serve_sites, token_of
from presca_jax.web.visit import Visit


class _ParticipantPage:
    """Nothing is computed for them until they open it."""

    def __init__(self, person: Participant, command: str, settings: Any, workdir: Path) -> None:
        self.person, self.workdir = person, workdir
        own = {**settings, **person.settings, "participant": person.label}
        try:
            self._job, self._config = teaching.configured(command, own)
            with reserved(self._job, self._config, self.workdir):
                self.token = token_of(self.workdir)
        except PrescaError as error:
            raise PrescaError(f"For the participant {person.label!r}: {error}") from error
        self._finished = self.workdir / ".finished"  # so that a restart cannot reopen it
        self._app: ASGIApp | None = None
        self._visit: Visit | None = None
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
                self._visit = Visit(self._config, self.workdir)
                opened.put(page_app(*teaching.page_of(self._visit)))
                self._visit.run()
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
        stage = self._visit.screens.current()["stage"] if self._visit else stage
        damage: list[PrescaError] = []
        answers = read_answers(self.workdir, damage.append)
        return {
            "stage": str(damage[0]) if damage else self._problem or stage,
            "answers": len(answers),
        }


def run_study(
    command: str, source: str, settings: Mapping[str, Any], workdir: str | None, address: Address
) -> NoReturn:
    """Runs until it is interrupted. Started again, each person goes on where they were."""
    cache_compilations()
    folder, people = Path(workdir or "runs/study"), read_participants(source)
    records = StudyRecords(folder, lambda damage: _warn(str(damage)))
    records.check_free()
    with claimed(folder):
        pages = [
            _ParticipantPage(each, command, settings, records.workdir_of(each)) for each in people
        ]
        records.enrol(people)

        def listing(_: Nothing) -> list[dict[str, Any]]:
            return [each.about(public) | each.standing() for each in pages]

        def export(_: Nothing) -> Response:
            return Response(records.answers_csv(), media_type="text/csv")

        routes = [
            route("GET", "/api/participants", Nothing, listing),
            route("GET", "/answers.csv", Nothing, export),
        ]
        sites = {f"/p/{each.person.folder}": Site(each, each.token) for each in pages}
        own = Site(page_app("study.html", routes), token_of(folder))
        with _on_ending(lambda: print(_export(records), flush=True)):
            public, _ = serve_sites(sites | {"": own}, address)
            links = [each.about(public) for each in pages]
            (path := records.write(LINKS, csv_text(links, list(links[0])))).chmod(0o600)
            print(f"That page is yours. The participants' links are in {path}.", flush=True)
            while True:
                threading.Event().wait()


def _export(records: StudyRecords) -> str:
    return f"The answers are in {records.write(ANSWERS, records.answers_csv())}."


@functools.cache
def _warn(damage: str) -> None:
    """Once for each."""
    with contextlib.suppress(OSError):  # the terminal may be gone
        print(f"presca: {damage} All else is exported.", file=sys.stderr, flush=True)


@contextlib.contextmanager
def _on_ending(finish: Callable[[], None]) -> Iterator[None]:
    """Calls `finish` after Ctrl-C, and before a signal that ends the process takes effect."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise KeyboardInterrupt

    ending = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    ending = [each for each in ending if signal.getsignal(each) == signal.SIG_DFL]  # as for nohup
    try:
        for each in ending:
            signal.signal(each, interrupt)
        yield
    except KeyboardInterrupt:
        received.append(0)  # no later signal cuts the export short
        finish()
        raise
    finally:
        for each in ending:
            signal.signal(each, signal.SIG_DFL)
        for number in filter(None, received):
            signal.raise_signal(number)
