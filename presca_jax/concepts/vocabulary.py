"""A folder of learned concepts. Every version is a folder of its own, written once."""

import collections
import contextlib
import dataclasses
import itertools
import tempfile
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import jax
from flax import traverse_util

from presca_jax.concepts.concept import AFTER_LEARNING, Concept, Examples
from presca_jax.concepts.learners.registry import CLASSIFIERS
from presca_jax.concepts.names import canonical
from presca_jax.errors import PrescaError, unknown
from presca_jax.storage import checkpoints, migrations
from presca_jax.storage.files import (
    DamagedError,
    Digest,
    Format,
    damaged,
    digest_array,
    digest_path,
    remove_scratch,
)

CONCEPT = Format(
    "presca concept",
    version=4,  # storage/migrations.py reads the classifiers of earlier ones
    cure="Delete that version's folder to use the one before it, or teach it again with --relearn.",
)


class UnsettledError(PrescaError):
    """A concept that is only a guess was asked to steer."""


def steering(versions: Sequence[Concept], allow_unsettled: Collection[str]) -> list[Concept]:
    """Those versions of one concept that may steer. If there are some and none may, it refuses."""
    named = [allow_unsettled] if isinstance(allow_unsettled, str) else allow_unsettled
    allowed = [each for each in versions if each.is_settled or each.name in map(canonical, named)]
    if versions and not allowed:
        newest = versions[0]
        go_on = "`presca learn`, on the same vocabulary, goes on from its answers"
        raise UnsettledError(
            f"{newest.subject} is `{newest.verdict}`, and not `learned`, so it may not steer. "
            f"{go_on if newest.version else 'Learn it with more questions, or in other play'}. "
            f"To use the guess as it is: allow_unsettled={newest.name}."
        )
    return allowed


class Vocabulary:
    """Safe for several processes at once: none overwrites what another stored.

    A saved agent, or the workdir of `learn` or `teach`, is one too. It offers its own concepts, and
    what is added goes beside them, so that the run keeps the versions that it had.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if self.folder.is_file():
            raise PrescaError(f"The vocabulary {folder} is a file. Give a folder.")

    def names(self) -> list[str]:
        return sorted({_name_of(path) for path in self._stored()})

    def versions(self, name: str) -> list[int]:
        return sorted(self._versions(name))

    def describe(self, name: str, version: int | None = None) -> dict[str, Any]:
        """All that is stored about a concept but its arrays; by default, its latest version."""
        path = self._path(name, version)
        return checkpoints.read_description(path, CONCEPT) | {"version": int(path.name[1:])}

    def load(self, name: str, version: int | None = None) -> Concept:
        path = self._path(name, version)
        about = checkpoints.read_description(path, CONCEPT)
        tree = traverse_util.unflatten_dict(checkpoints.load_arrays(path, CONCEPT), sep=".")
        try:
            kind, arrays = migrations.classifier(about["classifier"], tree["classifier"])
            classifier = CLASSIFIERS[kind].from_arrays(arrays)
            details = (about[key] for key in ("appearance", "causes", "notes"))
            concept = Concept(_name_of(path), classifier, Examples(**tree["examples"]), *details)
            return dataclasses.replace(concept, version=int(path.name[1:]))
        except (KeyError, TypeError) as error:
            raise damaged(path, f"it lacks {error}", CONCEPT) from error

    def newest_first(self, name: str) -> Iterator[Concept]:
        return (self.load(name, version) for version in reversed(self.versions(name)))

    def steering(
        self,
        name: str,
        fits: Callable[[Concept], bool] = lambda _: True,
        *,
        allow_unsettled: Collection[str] = (),
    ) -> list[Concept]:
        """The versions that may steer an agent or a robot, among those that `fits`, newest first.

        An unsettled one may only if `allow_unsettled` names it, and is refused where no other
        fits. The list is empty only if no version fits at all.
        """
        self._path(name, None)
        return steering(list(filter(fits, self.newest_first(name))), allow_unsettled)

    def digest(self, name: str) -> Digest:
        """Identifies all the versions of a concept, by content."""
        return Digest(digest_path(*sorted(self._versions(name).values())))

    def fingerprints(self, *, with_distilled: bool = True) -> dict[str, set[str]]:
        """By concept, a digest of each version's description, which is alike in any vocabulary."""
        found = collections.defaultdict(set)
        for path in self._stored():
            if with_distilled or not _is_distilled(path):
                found[_name_of(path)].add(checkpoints.digest_description(path))
        return dict(found)

    def add(self, concept: Concept) -> int:
        """Stores a new version, unless this very one is the latest, and returns its number."""
        name = canonical(concept.name)
        arrays = getattr(concept.classifier, "to_arrays", lambda: concept.classifier)()
        about = {
            "classifier": concept.classifier.kind,
            "frame_shape": list(concept.examples.frames.shape[1:]),
            "positives": int(concept.examples.labels.sum()),
            "negatives": int((~concept.examples.labels).sum()),
            "examples_digest": "".join(map(digest_array, concept.examples)),
            "classifier_digest": digest_array(list(map(digest_array, jax.tree.leaves(arrays)))),
        } | {key: getattr(concept, key) for key in ("appearance", "causes", "notes")}
        with self._locked(name):
            latest = max(self.versions(name), default=0)
            if latest and self._is_stored(name, latest, about):
                return latest
            folder = self.folder / (self._path(name, latest).parent.name if latest else name)
            number = next(n for n in itertools.count(latest + 1) if not (folder / f"v{n}").exists())
            tree = {"classifier": arrays, "examples": concept.examples}
            checkpoints.save_tree(folder / f"v{number}", CONCEPT, tree, about)
            return number

    def remove(self, name: str) -> None:
        """Deletes every version, and nothing else that lies in the concept's folder."""
        self._path(name, None)
        with self._locked(name):
            for link in {path.parent for path in self._stored(name) if path.parent.is_symlink()}:
                link.unlink()  # the versions are another vocabulary's
            for path in sorted(self._stored(name), key=lambda path: int(path.name[1:])):
                checkpoints.remove(path)
                with contextlib.suppress(OSError):  # it is not empty
                    path.parent.rmdir()

    def check_writable(self) -> None:
        """Refuses, before any question is asked, a folder that could not take the concept."""
        folder = self.folder.absolute()
        try:
            nearest = next(each for each in (folder, *folder.parents) if each.exists())
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise PrescaError(
                f"Cannot write to the vocabulary {self.folder}: {error.strerror}. Give a "
                "--vocabulary that you can write to, such as a copy of this one."
            ) from error

    @contextlib.contextmanager
    def _locked(self, name: str) -> Iterator[None]:
        """Not with a workdir's lock, since one folder may be both."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self.folder / ".vocabulary.lock", mode=0o666):  # people share it
            remove_scratch(self.folder / canonical(name))
            yield

    def _is_stored(self, name: str, version: int, about: dict[str, Any]) -> bool:
        try:
            stored = self.describe(name, version)
        except DamagedError:  # a damaged version must not block its replacement
            return False
        stored.setdefault("classifier_digest", about["classifier_digest"])
        is_same = stored == about | {"version": version}
        return is_same and checkpoints.is_whole(self._path(name, version), CONCEPT)

    def _stored(self, name: str | None = None) -> list[Path]:
        """The folders of the versions, and none of a user's that is only named like one."""
        is_a_run = any((self.folder / each).is_file() for each in ("run.json", "agent.npz"))
        of_a_run = self.folder.glob("concepts/*/v*") if is_a_run else ()
        name = name and canonical(name)
        return [
            path
            for path in (*of_a_run, *self.folder.glob("*/v*"))
            if path.name[1:].isdecimal()
            and not path.parent.name.startswith(".")
            and name in (None, _name_of(path))
            and checkpoints.is_checkpoint(path, CONCEPT)
        ]

    def _versions(self, name: str) -> dict[int, Path]:
        return {int(path.name[1:]): path for path in self._stored(canonical(name))}

    def _path(self, name: str, version: int | None) -> Path:
        if not (versions := self._versions(name)):
            raise unknown("stored concept", canonical(name), self.names())
        if version is not None and version not in versions:
            raise unknown(f"version of {name}", str(version), map(str, sorted(versions)))
        return versions[version or max(versions)]


def open_vocabulary(vocabulary: str | Path | Vocabulary) -> Vocabulary:
    """One that exists."""
    if not isinstance(vocabulary, Vocabulary):
        vocabulary = Vocabulary(vocabulary)
    if not vocabulary.folder.is_dir():
        raise PrescaError(f"There is no vocabulary in {vocabulary.folder}.")
    return vocabulary


def _is_distilled(version: Path) -> bool:
    """Whether it only gives an earlier version another quick network."""
    try:
        notes = checkpoints.read_description(version, CONCEPT).get("notes", ())
    except DamagedError:
        return False
    return "agreement" in notes and AFTER_LEARNING not in notes


def _name_of(version: Path) -> str:
    """Some file systems hand back names decomposed."""
    return unicodedata.normalize("NFC", version.parent.name)
