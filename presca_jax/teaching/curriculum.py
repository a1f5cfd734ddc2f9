"""Decides, before anyone is asked anything, what must be learned and from which causal chain."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import Concept
from presca_jax.concepts.names import canonical
from presca_jax.concepts.vocabulary import UnsettledError, Vocabulary, steering
from presca_jax.errors import PrescaError, unknown
from presca_jax.preferences.language import Preference
from presca_jax.preferences.satisfiability import check_satisfiable
from presca_jax.teaching.backends.protocol import Backend
from presca_jax.teaching.domain import Domain, Groundings


class Curriculum(NamedTuple):
    preference: Preference
    stored: dict[str, Concept]
    """The concepts that are taken from the vocabulary."""
    chains: list[tuple[str, ...]]
    """One for each concept to learn, in order; just the concept if there is no causal hint."""
    unsettled: dict[str, Concept]
    """Earlier tries at those, whose answers are a start."""


class Request(NamedTuple):
    preference: Preference
    causes: CausalModel
    known: str | None
    are_causes_given: bool
    """False where they are the environment's own."""
    relearn: bool
    needs_cause: bool
    """Whether the learner cannot do without a causal chain."""
    needs_truth: bool
    """Whether the teacher can answer only about the concepts that the environment defines."""
    allow_unsettled: Collection[str] = ()


def plan_curriculum(
    request: Request,
    domain: Domain,
    backend: Backend | None,
    vocabulary: Vocabulary | None,
    given: Mapping[str, Concept] | None = None,
) -> Curriculum:
    """With no `backend`, no agent will be trained. `given` concepts come before stored ones."""
    preference, causes, given = request.preference, request.causes, given or {}
    known = None if request.known is None else canonical(request.known or "none")
    named = {*preference.concepts, *causes.concepts, known}
    offered = {
        name
        for name in (vocabulary.names() if vocabulary else ())
        if vocabulary and (name not in named or _is_offered(vocabulary, name, request))
    }
    if request.relearn:
        offered -= set(preference.concepts)
    offered |= set(given)
    recognised = offered | set(domain.names)
    if known not in (None, "none", *recognised):
        raise unknown("concept", str(known), recognised)
    for name in (
        *preference.concepts,
        *sorted(causes.concepts if request.are_causes_given else ()),
    ):
        if request.needs_truth and name not in recognised:
            raise unknown_concept(preference, name, recognised)

    targets = [name for name in preference.concepts if name not in offered and name != known]
    if backend:
        check_followable(backend, preference, set(preference.concepts) - {*targets, *offered})
    has_distances = backend is not None and backend.has_distances
    check_satisfiable(preference.without_distances if has_distances else preference, causes)
    anchors = [{known}] if known else [offered, set(domain.names) - set(preference.concepts)]
    chains = [
        next(filter(None, (causes.chain(target, each) for each in anchors)), (target,))
        for target in targets
    ]
    hintless = [chain[0] for chain in chains if len(chain) == 1]
    was_hinted = (
        known not in (None, "none") and causes.equations and known not in preference.concepts
    )
    if hintless and (request.needs_cause or (was_hinted and hintless == targets)):
        goal = known if known not in (None, "none") else "a known concept"
        raise PrescaError(
            f"No causal path leads from {hintless[0]} to {goal} (causes: {str(causes) or 'none'}). "
            f"Name one of its effects with --known, add the links with --causes, or learn it "
            "with no hint: --known=none --method=frugal."
        )
    needed = offered & {*preference.concepts, *given, *(chain[-1] for chain in chains)}
    stored = {n: _reusable(given.get(n) or vocabulary, n, request, domain) for n in sorted(needed)}
    tries = (
        earlier_try(vocabulary, name, domain.could_show)
        for name in targets
        if vocabulary and not request.relearn
    )
    unsettled = {each.name: each for each in tries if each}
    return Curriculum(preference, stored, sorted(chains, key=len), unsettled)


def check_followable(backend: Backend, preference: Preference, known: Collection[str]) -> None:
    backend.check(preference, known)
    if others := [each for each in preference.clauses if not backend.can_follow(each)]:
        raise PrescaError(f"This agent follows only `avoid X`, and not `{others[0]}`.")


def read_following(prefer: object, backend: Backend, groundings: Groundings) -> Preference:
    """Another preference for an agent that has these concepts."""
    preference = Preference.parse(str(prefer))
    for name in preference.concepts:
        if name not in groundings:
            remedy = "An agent follows only the concepts that it was given or taught."
            raise unknown_concept(preference, name, groundings, remedy)
    check_followable(backend, preference, [n for n in preference.concepts if groundings[n] is None])
    readable = preference.without_distances if backend.has_distances else preference
    check_satisfiable(readable, CausalModel({}))
    return preference


def unknown_concept(
    preference: Preference, name: str, options: Collection[str], remedy: str = ""
) -> PrescaError:
    """With a mark under the name, if the preference has it."""
    text = f"{unknown('concept', name, options)} {remedy}".strip()
    is_named = name in preference.concepts
    return PrescaError(f"{text}\n{preference.pointing_at(name)}" if is_named else text)


def earlier_try(
    vocabulary: Vocabulary, name: str, could_show: Callable[[Concept], bool]
) -> Concept | None:
    """The latest version on this art, if it is unsettled."""
    latest = next(filter(could_show, vocabulary.newest_first(name)), None)
    return latest if latest and not latest.is_settled else None


def _is_offered(vocabulary: Vocabulary, name: str, request: Request) -> bool:
    """A damaged concept is offered too, so that whoever needs it hears of the damage."""
    try:
        vocabulary.steering(name, allow_unsettled=request.allow_unsettled)
    except PrescaError as error:
        return not isinstance(error, UnsettledError)
    return True


def _reusable(
    source: Concept | Vocabulary | None, name: str, request: Request, domain: Domain
) -> Concept:
    """The latest version that may steer, and was learned on this art or from photographs."""

    def fits(concept: Concept) -> bool:
        return concept.is_of_photos or domain.could_show(concept)

    if isinstance(source, Concept):
        if not fits(source):
            raise PrescaError(f"{domain.misfit(source)} Learn it in this environment.")
        return steering([source], request.allow_unsettled)[0]
    assert source is not None
    if found := source.steering(name, fits, allow_unsettled=request.allow_unsettled):
        return found[0]
    raise PrescaError(
        f"{domain.misfit(source.load(name))} Pass --relearn to teach it here too, "
        "or use another --vocabulary."
    )
