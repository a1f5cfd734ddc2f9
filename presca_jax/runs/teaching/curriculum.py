"""Decides, before anyone is asked anything, what must be learned and from which causal chain."""

from typing import NamedTuple

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.names import canonical
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError, unknown
from presca_jax.navigation.flooring import FLOORS
from presca_jax.preferences.automaton import check_satisfiable
from presca_jax.preferences.language import Preference
from presca_jax.runs.navigation.wishes import floors_to_avoid
from presca_jax.runs.teaching.world import World


class Curriculum(NamedTuple):
    preference: Preference
    stored: dict[str, Concept]
    """The concepts that are taken from the vocabulary."""
    chains: list[tuple[str, ...]]
    """One for each concept to learn, in order; just the concept if there is no causal hint."""


def plan_curriculum(world: World, vocabulary: Vocabulary | None) -> Curriculum:
    config, causes = world.config, world.causes
    preference = Preference.parse(config.prefer)
    if world.is_office:
        floors_to_avoid(preference)
    offered = set(vocabulary.names()) if vocabulary else set()
    if config.relearn:
        offered -= set(preference.concepts)
    recognised = offered | set(world.names)
    known = None if config.known is None else canonical(config.known or "none")
    if known not in (None, "none", *recognised):
        raise unknown("concept", str(known), recognised)
    is_simulated = config.teacher.lower() == "simulated"
    for name in (*preference.concepts, *sorted(causes.concepts if config.causes else ())):
        if is_simulated and name not in recognised:
            raise unknown("concept", name, recognised)
    check_satisfiable(preference, causes)

    targets = [name for name in preference.concepts if name not in offered and name != known]
    if world.is_office and known in set(preference.concepts) - {*FLOORS, *offered}:
        raise PrescaError(f"The robot can avoid {known} only once it is taught. Drop --known.")
    anchors = [{known}] if known else [offered, set(world.names) - set(preference.concepts)]
    chains = [
        next(filter(None, (causes.chain(target, each) for each in anchors)), (target,))
        for target in targets
    ]
    hintless = [chain[0] for chain in chains if len(chain) == 1]
    was_hinted = (
        known not in (None, "none") and causes.equations and known not in preference.concepts
    )
    if hintless and (config.method != "frugal" or (was_hinted and hintless == targets)):
        goal = known if known not in (None, "none") else "a known concept"
        raise PrescaError(
            f"No causal path leads from {hintless[0]} to {goal} (causes: {str(causes) or 'none'}). "
            f"Name one of its effects with --known, add the links with --causes, or learn it "
            "with no hint: --known=none --method=frugal."
        )
    needed = offered & {*preference.concepts, *(chain[-1] for chain in chains)}
    stored = {name: _reusable(vocabulary, name, world) for name in sorted(needed) if vocabulary}
    return Curriculum(preference, stored, sorted(chains, key=len))


def _reusable(vocabulary: Vocabulary, name: str, world: World) -> Concept:
    """The latest version that was learned on this art."""
    for version in reversed(vocabulary.versions(name)):
        about = vocabulary.describe(name, version)
        fits = tuple(about["frame_shape"]) == world.frame_shape
        if fits and about["appearance"] == world.appearance:
            return vocabulary.load(name, version)
    sizes = ["{}×{}".format(*shape) for shape in (about["frame_shape"], world.frame_shape)]
    cause = "other art" if fits else f"frames of {sizes[0]} pixels, and these are {sizes[1]}"
    raise PrescaError(
        f"The stored concept {name} was learned on {cause}. Pass --relearn to teach it here too, "
        "or use another --vocabulary."
    )
