"""From `--prefer` and `--vocabulary` to the floors that the robot keeps off."""

from pathlib import Path

from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError, unknown
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from presca_jax.navigation.terrain.floor_env import APPEARANCE
from presca_jax.preferences.language import Preference
from presca_jax.teaching.backends.robot import floors_to_avoid


def open_vocabulary(folder: str | Path) -> Vocabulary:
    """A vocabulary's folder, or the workdir of a teaching."""
    is_workdir = (Path(folder) / "run.json").is_file()
    return Vocabulary(Path(folder) / "concepts" if is_workdir else folder)


def office_versions(vocabulary: Vocabulary, name: str) -> list[int]:
    versions = vocabulary.versions(name)
    return [v for v in versions if vocabulary.describe(name, v)["appearance"] == APPEARANCE]


def load_avoided(prefer: str | None, folder: str | Path | None) -> AvoidedTerrain | None:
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
    return AvoidedTerrain(tuple(classifiers), names)


def concept_inputs(prefer: str | None, folder: str | None) -> dict[str, Path]:
    names = Preference.parse(prefer).concepts if prefer and folder else ()
    return {f"the concept {name}": open_vocabulary(str(folder)).folder / name for name in names}
