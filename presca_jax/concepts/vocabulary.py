"""A folder of learned concepts. Every version is a folder of its own, written once."""

import errno
import shutil
from pathlib import Path
from typing import Any

from flax import traverse_util

from presca_jax.concepts.concept import Concept, Examples
from presca_jax.concepts.frugal.rules import RuleClassifier
from presca_jax.concepts.names import canonical
from presca_jax.concepts.paper.classifier import ConvClassifier
from presca_jax.errors import PrescaError, unknown
from presca_jax.storage import checkpoints
from presca_jax.storage.files import Format, damaged, digest_array, scratch_beside

CONCEPT = Format("presca concept")
_CLASSIFIERS: dict[str, Any] = {each.kind: each for each in (ConvClassifier, RuleClassifier)}


class Vocabulary:
    """Safe for several processes at once: none overwrites what another stored."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if self.folder.is_file():
            raise PrescaError(f"The vocabulary {folder} is a file. Give a folder.")

    def names(self) -> list[str]:
        return sorted({path.parent.name for path in self._stored("*")})

    def versions(self, name: str) -> list[int]:
        return sorted(int(path.name[1:]) for path in self._stored(canonical(name)))

    def describe(self, name: str, version: int | None = None) -> dict[str, Any]:
        """All that is stored about a concept but its arrays; by default, its latest version."""
        path = self._path(name, version)
        return checkpoints.read_description(path, CONCEPT) | {"version": int(path.name[1:])}

    def load(self, name: str, version: int | None = None) -> Concept:
        path = self._path(name, version)
        about = checkpoints.read_description(path, CONCEPT)
        tree = traverse_util.unflatten_dict(checkpoints.load_arrays(path, CONCEPT), sep=".")
        try:
            classifier = _CLASSIFIERS[about["classifier"]].from_arrays(tree["classifier"])
            details = (about[key] for key in ("appearance", "causes", "notes"))
            return Concept(path.parent.name, classifier, Examples(**tree["examples"]), *details)
        except (KeyError, TypeError) as error:
            raise damaged(path, f"it lacks {error}") from error

    def add(self, concept: Concept) -> int:
        """Stores a new version, unless this very one is there already, and returns its number."""
        name = canonical(concept.name)
        about = {
            "classifier": concept.classifier.kind,
            "frame_shape": list(concept.examples.frames.shape[1:]),
            "positives": int(concept.examples.labels.sum()),
            "negatives": int((~concept.examples.labels).sum()),
            "examples_digest": "".join(map(digest_array, concept.examples)),
        } | {key: getattr(concept, key) for key in ("appearance", "causes", "notes")}
        tree = {"classifier": concept.classifier, "examples": concept.examples}
        while True:
            latest = max(self.versions(name), default=0)
            if latest and self._is_stored(name, latest, about):
                return latest
            try:
                checkpoints.save_tree(self.folder / name / f"v{latest + 1}", CONCEPT, tree, about)
                return latest + 1
            except OSError as error:
                lost_race = error.errno in (errno.ENOTEMPTY, errno.EEXIST)
                if not lost_race:
                    raise

    def remove(self, name: str) -> None:
        """Deletes every version."""
        folder = self._path(name, None).parent
        shutil.rmtree(folder.rename(scratch_beside(folder)))

    def _is_stored(self, name: str, version: int, about: dict[str, Any]) -> bool:
        try:
            return self.describe(name, version) == about | {"version": version}
        except PrescaError:  # a damaged version must not block its replacement
            return False

    def _stored(self, name: str) -> list[Path]:
        found = self.folder.glob(f"{name}/v*")
        return [p for p in found if p.name[1:].isdecimal() and not p.parent.name.startswith(".")]

    def _path(self, name: str, version: int | None) -> Path:
        if not (versions := self.versions(name)):
            raise unknown("stored concept", canonical(name), self.names())
        if version is not None and version not in versions:
            raise unknown(f"version of {name}", str(version), map(str, versions))
        return self.folder / canonical(name) / f"v{version or versions[-1]}"
