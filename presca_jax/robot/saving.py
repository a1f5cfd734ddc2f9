"""A `Navigator` on disk: one file of what never changes, and a small one that is replaced."""

import collections
import json
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from flax import traverse_util

from presca_jax.concepts.concept import Classifier
from presca_jax.concepts.learners.registry import CLASSIFIERS
from presca_jax.errors import PrescaError
from presca_jax.navigation.estimators.checkpoint import (
    Checkpoint,
    checkpoint_arrays,
    checkpoint_from,
)
from presca_jax.navigation.onboard.areas import Area
from presca_jax.navigation.priors.known_map import KnownMap
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from presca_jax.robot.preference import RobotPreference
from presca_jax.robot.zones import ZonePart
from presca_jax.storage import checkpoints, files, migrations

_CURE = "Restore the folder from a copy, or move it away to begin afresh."
STATE, PARTS = (
    files.Format("presca navigator", cure=_CURE),
    files.Format("presca navigator parts", cure=_CURE),
)
STATE_FILE, _ABOUT = "navigator.npz", "about"
Tree = dict[str, Any]
"""Of arrays. The entry `about` is JSON."""


class Saver:
    def __init__(self) -> None:
        self._parts_name = f"parts-{uuid.uuid4().hex[:12]}.npz"
        self._digest = ""

    def save(self, folder: Path, state: Tree, parts: Callable[[], Tree]) -> None:
        """At any moment, the folder holds a whole state with the parts that it names."""
        if folder.is_file():
            raise PrescaError(f"{folder} is a file. Give a folder to save in.")
        if not (
            (own := folder / self._parts_name).is_file() and files.digest_path(own) == self._digest
        ):
            _write(own, PARTS, parts())
            self._digest = files.digest_path(own)
        about = state[_ABOUT] | {"parts": self._parts_name}
        _write(folder / STATE_FILE, STATE, state | {_ABOUT: about})
        for path in folder.glob(f"parts-{'[0-9a-f]' * 12}.npz"):
            if path.name != self._parts_name:
                path.unlink(missing_ok=True)


def read_state(folder: Path) -> Tree:
    if not (folder / STATE_FILE).exists():
        raise PrescaError(
            f"{folder} holds no saved navigator. Give the folder of `Navigator.save`."
        )
    return _read(folder / STATE_FILE, STATE)


def parts_of(
    checkpoint: Checkpoint,
    prefer: str | None,
    preference: RobotPreference,
    settings: Any,
    plan: KnownMap | None,
) -> Tree:
    zones = [(name, part) for name, parts in preference.zones.items() for part in parts]
    classifiers, avoid = preference.marks.classifiers, checkpoint.avoid
    about = {
        "settings": msgspec.to_builtins(settings),
        "prefer": prefer,
        "zones": [(name, part.grade) for name, part in zones],
        "concepts": list(classifiers),
        "avoid": avoid and [avoid.names, avoid.if_possible, avoid.prices, avoid.margins_m],
    }
    return {
        _ABOUT: about,
        "checkpoint": checkpoint_arrays(checkpoint),
        "zones": numbered(part.area.to_arrays() for _, part in zones),
        "concepts": numbered(map(_classifier_arrays, classifiers.values())),
        "plan": plan.to_arrays() if plan else {},
    }


def arguments_from(folder: Path) -> dict[str, Any]:
    """Those of the `Navigator` that was saved."""
    parts = _read(path := folder / Path(read_state(folder)[_ABOUT]["parts"]).name, PARTS)
    about, zones = parts[_ABOUT], collections.defaultdict(list)
    for (name, grade), arrays in zip(about["zones"], listed(parts.get("zones", {})), strict=True):
        zones[name].append(ZonePart(Area.from_arrays(arrays), grade))
    stored = map(_classifier_from, listed(parts.get("concepts", {})))
    classifiers = dict(zip(about["concepts"], stored, strict=True))
    checkpoint = checkpoint_from(path, traverse_util.flatten_dict(parts["checkpoint"], sep="."))
    if about["avoid"]:
        names, if_possible, *amounts = map(tuple, about["avoid"])
        own, pairs = (
            tuple(map(classifiers.__getitem__, names)),
            (tuple(map(tuple, a)) for a in amounts),
        )
        checkpoint = checkpoint._replace(avoid=AvoidedTerrain(own, names, if_possible, *pairs))
    given = {"prefer": about["prefer"], "vocabulary": classifiers, "zones": zones}
    given["plan"] = KnownMap.from_arrays("plan", parts["plan"]) if "plan" in parts else None
    return {"checkpoint": checkpoint, **given, **about["settings"]}


def _classifier_arrays(classifier: Classifier) -> Tree:
    CLASSIFIERS[classifier.kind]  # refuses one that could not be opened again
    return {classifier.kind: getattr(classifier, "to_arrays", lambda: classifier)()}


def _classifier_from(arrays: Tree) -> Classifier:
    kind, own = migrations.classifier(*next(iter(arrays.items())))
    return CLASSIFIERS[kind].from_arrays(own)


def numbered(values: Any) -> Tree:
    """A list as a tree, whose keys need no escaping as a user's names would."""
    return {str(number): value for number, value in enumerate(values)}


def listed(tree: Mapping[str, Any]) -> list[Any]:
    return [tree[key] for key in sorted(tree, key=int)]


def _write(path: Path, form: files.Format, tree: Tree) -> None:
    named = checkpoints.named_leaves(tree | {_ABOUT: json.dumps(tree[_ABOUT])})
    files.write_npz(path, form, {name: np.asarray(leaf) for name, leaf in named.items()})


def _read(path: Path, form: files.Format) -> Tree:
    tree = traverse_util.unflatten_dict(files.read_npz(path, form), sep=".")
    return tree | {_ABOUT: json.loads(tree[_ABOUT].item())}
