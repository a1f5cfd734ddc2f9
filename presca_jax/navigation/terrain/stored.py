"""Which stored concept marks the ground, for the simulator and for `Navigator`."""

from collections.abc import Collection

from presca_jax.concepts.concept import REGION, Concept
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.navigation.terrain.floor_env import APPEARANCE


def is_of_floors(concept: Concept) -> bool:
    """Whether it was taught on the simulator's view of the floor from above."""
    return concept.appearance == APPEARANCE


def ground_concept(
    vocabulary: Vocabulary,
    name: str,
    *,
    allow_unsettled: Collection[str] = (),
    has_camera: bool = False,
) -> Concept:
    """The newest version that may steer. With a camera, one from photographs will do too."""

    def fits(concept: Concept) -> bool:
        return is_of_floors(concept) or (has_camera and concept.classifier.kind == REGION)

    if found := vocabulary.steering(name, fits, allow_unsettled=allow_unsettled):
        return found[0]
    remedy = (
        "Learn it from the robot's own frames, with `presca learn --frames`."
        if has_camera
        else f'Teach it here: presca teach --env=office --prefer="avoid {name}" '
        f"--vocabulary={vocabulary.folder} --relearn"
    )
    raise PrescaError(
        f"{name} was learned in another world, so it cannot mark the ground. {remedy}"
    )
