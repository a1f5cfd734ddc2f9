"""A study's folder: who took part under which condition, and the two tables written there."""

import collections
import csv
import hashlib
import io
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from presca_jax.errors import PrescaError
from presca_jax.runs.teaching.answers import answer_rows, table_of
from presca_jax.runs.teaching.participants import Participant
from presca_jax.storage import journal
from presca_jax.storage.files import Format, read_text, write_text
from presca_jax.storage.journal import OnDamage

STUDY = Format("presca study", cure="Mend that line: the file says who had which condition.")
LINKS, ANSWERS = "links.csv", "answers.csv"
_LOG = "study.jsonl"


class StudyRecords:
    """The log has an entry for each table that was written, and one for each enrolment. That says
    how many answers each round had by then, so a later condition is given to no earlier answer."""

    def __init__(self, folder: Path, on_damage: OnDamage) -> None:
        self.folder, self._log, self._on_damage = folder, folder / _LOG, on_damage

    def workdir_of(self, person: Participant) -> Path:
        return self.folder / "participants" / person.folder

    def check_free(self) -> None:
        """Refuses a folder in which the study would overwrite something."""
        if (self.folder / "run.json").exists():
            raise PrescaError(
                f"{self.folder} holds a single run. Give the study another --workdir."
            )
        journal.read(self._log, STUDY)
        for path in (self.folder / LINKS, self.folder / ANSWERS):
            if not self._may_replace(path):
                raise PrescaError(
                    f"{path} is not as this study wrote it, and would be overwritten. Rename it, "
                    "or choose another --workdir."
                )

    def enrol(self, people: Sequence[Participant]) -> None:
        journal.append(self._log, STUDY, *([] if self._log.exists() else self._unlogged()))
        latest = {each["folder"]: each for each in self._entries() if "folder" in each}
        for person in people:
            if latest.get(person.folder, {}).get("condition") != person.condition:
                rows = answer_rows(self.workdir_of(person), self._on_damage)
                given = {str(row["round"]): row["number"] + 1 for row in rows}
                about = {"participant": person.label, "condition": person.condition}
                journal.append(self._log, STUDY, about | {"folder": person.folder, "given": given})

    def answers_csv(self) -> str:
        """Of everyone who ever answered, whether or not they are still on the list."""
        enrolments = collections.defaultdict(list)
        for entry in (each for each in self._entries() if "folder" in each):
            enrolments[entry["folder"]].append(entry)
        rows = []
        for name in dict.fromkeys([*enrolments, *self._folders()]):
            try:
                own = answer_rows(self.folder / "participants" / name, self._on_damage)
            except PrescaError as error:
                self._on_damage(error)
                continue
            for row in own:
                then = _enrolment_at(row, enrolments[name])
                person = row["participant"] or then.get("participant", "")
                rows.append(row | {"participant": person, "condition": then.get("condition", "")})
        return table_of(rows)

    def write(self, name: str, text: str) -> Path:
        """Under a numbered name, if someone has put a file of their own there meanwhile."""
        usual = self.folder / name
        others = (usual.with_stem(f"{usual.stem}-{number}") for number in itertools.count(2))
        path = next(filter(self._may_replace, itertools.chain([usual], others)))
        journal.append(self._log, STUDY, {"table": _digest(text.encode())})
        write_text(path, text)
        return path

    def _may_replace(self, path: Path) -> bool:
        if not path.is_file():
            return not path.exists()
        entries = self._entries() if self._log.exists() else self._unlogged()
        return {"table": _digest(path.read_bytes())} in entries

    def _entries(self) -> list[dict[str, Any]]:
        return list(filter(None, journal.salvage(self._log, STUDY, self._on_damage)))

    def _folders(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob("participants/*/.token"))

    def _unlogged(self) -> list[dict[str, Any]]:
        """The entries of a study that began before there was a log, from its own tables."""
        headers = {
            LINKS: "participant,condition,link,workdir",
            ANSWERS: "participant,round,number,",
        }
        entries: list[dict[str, Any]] = []
        for name, header in headers.items() if self._folders() else ():
            path = self.folder / name
            if path.is_file() and (content := path.read_bytes()).startswith(header.encode()):
                entries.append({"table": _digest(content)})
                links = csv.DictReader(io.StringIO(read_text(path))) if name == LINKS else ()
                entries += [
                    {key: row[key] for key in ("participant", "condition")}
                    | {"folder": Path(row["workdir"] or "").name, "given": {}}
                    for row in links
                ]
        return entries


def _enrolment_at(row: dict[str, Any], enrolments: Sequence[dict[str, Any]]) -> dict[str, Any]:
    before = [e for e in enrolments if e["given"].get(str(row["round"]), 0) <= row["number"]]
    return before[-1] if before else enrolments[0] if enrolments else {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
