"""Which stored concept marks the ground, for the simulator and for `Navigator`."""

from collections.abc import Collection

from presca_jax.concepts.concept import RECORDED, REGION, Concept
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError
from presca_jax.navigation.maps.floor_view import SIDE_PX
from presca_jax.navigation.terrain.floor_env import APPEARANCE

_FROM_ABOVE = (SIDE_PX, SIDE_PX, 3)


class OtherWorldError(PrescaError):
    """No version of a concept was learned on what the robot sees."""


def ground_concept(
    vocabulary: Vocabulary,
    name: str,
    *,
    allow_unsettled: Collection[str] = (),
    has_camera: bool = False,
    up_to: int | None = None,
) -> Concept:
    """The newest version that may steer, or the newest `up_to` a given one.

    With a camera, one from photographs, or from recorded views from above, will do too.
    """

    def fits(concept: Concept) -> bool:
        if up_to is not None and (concept.version or 0) > up_to:
            return False
        is_recorded = concept.appearance == RECORDED and concept.frame_shape == _FROM_ABOVE
        suits_a_camera = is_recorded or concept.classifier.kind == REGION
        return concept.appearance == APPEARANCE or (has_camera and suits_a_camera)

    if found := vocabulary.steering(name, fits, allow_unsettled=allow_unsettled):
        return found[0]
    remedy = (
        "Learn it from the robot's own frames, with `presca learn --frames`."
        if has_camera
        else f'Teach it here: presca teach --env=office --prefer="avoid {name}" '
        f"--vocabulary={vocabulary.folder} --relearn"
    )
    raise OtherWorldError(
        f"{name} was learned in another world, so it cannot mark the ground. {remedy}"
    )
