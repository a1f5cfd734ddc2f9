"""From `--prefer` and `--vocabulary` to the floors that the robot keeps off."""

from collections.abc import Collection
from pathlib import Path

from presca_jax.errors import PrescaError, unknown
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from presca_jax.navigation.terrain.grounds import grounds_of, terrain_of
from presca_jax.preferences.language import Preference


def load_avoided(
    prefer: str | None, folder: str | Path | None, allow_unsettled: Collection[str] = ()
) -> AvoidedTerrain | None:
    if not prefer:
        return None
    # These load every learner, which takes longer than a short trip.
    from presca_jax.concepts.vocabulary import open_vocabulary
    from presca_jax.navigation.terrain.stored import ground_concept

    grounds_of((preference := Preference.parse(prefer)).clauses)  # refuses the other forms
    teach = f'presca teach --env=office --prefer="{prefer}" --vocabulary={folder or "DIR"}'
    if not folder:
        raise PrescaError(f"--prefer needs --vocabulary. To make one: {teach}")
    vocabulary, classifiers = open_vocabulary(folder), {}
    for name in preference.concepts:
        if not vocabulary.versions(name):
            raise PrescaError(f"{unknown('stored concept', name, vocabulary.names())} Try: {teach}")
        concept = ground_concept(vocabulary, name, allow_unsettled=allow_unsettled)
        classifiers[name] = concept.classifier
    return terrain_of(preference, classifiers)


def concept_inputs(prefer: str | None, folder: str | None) -> dict[str, str]:
    if not (prefer and folder):
        return {}
    from presca_jax.concepts.vocabulary import Vocabulary

    names = Preference.parse(prefer).concepts
    return {f"the concept {name}": Vocabulary(folder).digest(name) for name in names}
