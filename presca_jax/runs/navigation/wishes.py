"""From `--prefer` and `--vocabulary` to the floors that the robot keeps off."""

from pathlib import Path
from typing import Any

import numpy as np

from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError, unknown
from presca_jax.navigation import flooring
from presca_jax.navigation.aversion import Aversion, marked_cells, metres_on, spoken
from presca_jax.navigation.episode import State
from presca_jax.navigation.floor_env import APPEARANCE
from presca_jax.navigation.world import World
from presca_jax.preferences.language import Preference


def floors_to_avoid(preference: Preference) -> tuple[str, ...]:
    for clause in preference.clauses:
        if clause.verb != "avoid" or clause.link:
            form = " ".join(filter(None, (clause.verb, "X", clause.link, clause.link and "Y")))
            raise PrescaError(
                f"The robot does not support `{form}`, as in `{clause}`. It takes only `avoid X`, "
                "joined by `and`."
            )
    return preference.concepts


def open_vocabulary(folder: str | Path) -> Vocabulary:
    """A vocabulary's folder, or the workdir of a teaching."""
    is_workdir = (Path(folder) / "run.json").is_file()
    return Vocabulary(Path(folder) / "concepts" if is_workdir else folder)


def office_versions(vocabulary: Vocabulary, name: str) -> list[int]:
    versions = vocabulary.versions(name)
    return [v for v in versions if vocabulary.describe(name, v)["appearance"] == APPEARANCE]


def load_aversion(prefer: str | None, folder: str | Path | None) -> Aversion | None:
    if not prefer:
        return None
    names = floors_to_avoid(Preference.parse(prefer))
    teach = f'presca teach --env=office --prefer="{prefer}" --vocabulary={folder or "DIR"}'
    if not folder:
        raise PrescaError(f"--prefer needs --vocabulary. To make one: {teach}")
    vocabulary, classifiers = open_vocabulary(folder), []
    for name in names:
        if not vocabulary.versions(name):
            raise PrescaError(f"{unknown('stored concept', name, vocabulary.names())} Try: {teach}")
        if not (versions := office_versions(vocabulary, name)):
            raise PrescaError(
                f"{name} was learned in another world, so the robot cannot recognise it. "
                f"Teach it here: {teach} --relearn"
            )
        classifiers.append(vocabulary.load(name, versions[-1]).classifier)
    return Aversion(tuple(classifiers), names)


def concept_inputs(prefer: str | None, folder: str | None) -> dict[str, Path]:
    names = Preference.parse(prefer).concepts if prefer and folder else ()
    return {f"the concept {name}": open_vocabulary(str(folder)).folder / name for name in names}


def account_for(end: State, world: World, avoid: Aversion) -> dict[str, Any]:
    """What the robot says that it crossed and, where floors have a ground truth, its score."""
    assert end.revealed.marks is not None
    path, crossed_m, notes = np.asarray(end.path)[: int(end.step) + 1], {}, []
    for bit, name in enumerate(avoid.names):
        floor = marked_cells(end.revealed.marks, bit)
        crossed_m[name] = round(metres_on(floor, path), 2)
        ends = [role for role in ("start", "goal") if floor[*np.asarray(getattr(world, role))]]
        notes += [f"The {role} lies on {spoken(name)}." for role in ends]
        if crossed_m[name]:
            notes.append(f"It found no way around {spoken(name)}, and crossed {crossed_m[name]} m.")
    truth = flooring.true_floor(world, avoid.names)
    return {
        "crossed_m": crossed_m,
        "notes": notes,
        "could_keep_off": None if truth is None else flooring.can_keep_off(world, truth),
        "kept_off": None if truth is None else not metres_on(truth, path),
    }
