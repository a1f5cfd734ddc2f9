"""Which clauses a draft means. Each force and modifier has its meaning here, and nowhere else."""

from collections.abc import Iterator

from presca_jax.preferences.conditions import Condition, Formula, names_in, negated
from presca_jax.preferences.english import drafts as d
from presca_jax.preferences.english.concepts import Concepts
from presca_jax.preferences.english.drafts import Compound, Draft, Modifier, Phrase
from presca_jax.preferences.english.mentions import Mention
from presca_jax.preferences.language import Clause

_AT_ONCE = ("while", "when", "with", "where", "provided")
"""The links that name something true at the same step."""
_AMOUNTS = ("within", "more than", "at most", "times", "by")
_COSTS = ("doing costs", "failing costs", "worth")
_AFTER_ONLY = dict.fromkeys(_AT_ONCE, "unless") | {
    "after": "until", "before": "after", "until": "after", "times": "more than",
    "at most": "more than",
}  # fmt: skip
"""To do something only after an event is never to do it until then, and so on."""


class UnsayableError(Exception):
    """This parse of the sentence has no meaning in the language. Another may."""


class AmbiguousError(Exception):
    """This parse has two meanings, so no other may be taken."""


def clauses_of(draft: Draft, concepts: Concepts) -> list[Clause]:
    kinds = {each.kind for each in draft.modifiers}
    links = [_timed(m) for m in draft.modifiers if m.phrase or m.kind in _AMOUNTS]
    if kinds & {"thereafter", "again"}:  # "if it rains, stay in from then on"
        links = [m._replace(kind="after") if m.kind == "when" else m for m in links]
    if "thereafter" in kinds and draft.force != "forbid":
        kinds.add("always")
    costs = [each.amount for each in draft.modifiers if each.kind in _COSTS]
    is_soft = bool(costs or kinds & {"hedge", "needed"})
    _require(len(costs) <= 1 and (is_soft or "mild" not in kinds))
    _require(not ("joint" in kinds and is_soft))  # a hedge at the end belongs to the last act
    _check_adjuncts(draft, links, concepts)

    if ban := _as_ban(draft, links, kinds, concepts):
        clauses = list(_bans(*ban, kinds, concepts))
    else:
        _require(not kinds & {"doing costs", "needed"})
        clauses = list(_visits(draft, links, kinds, concepts))
        _require(not (is_soft and "without" in kinds))
    for each in clauses:
        _require(each.other != each.subject)
    return [c._replace(is_hard=not is_soft, cost=costs[0] if costs else None) for c in clauses]


def _require(is_so: object) -> None:
    if not is_so:
        raise UnsayableError


def _timed(link: Modifier) -> Modifier:
    """What has happened is not what holds now: "if you have charged" is "after you charge"."""
    if link.aspect == "past" and link.phrase and link.kind in (*_AT_ONCE, "unless"):
        is_denial = d.is_denial(link.phrase)
        kind = "after" if (link.kind == "unless") == is_denial else "until"
        return Modifier(kind, d.denied(link.phrase) if is_denial else link.phrase, "past")
    return link


def _check_adjuncts(draft: Draft, links: list[Modifier], concepts: Concepts) -> None:
    """In "the cat on the mat" and "the room with the key", the words may describe the thing."""
    relations = _relations(draft.phrase, concepts)
    for link in links:
        if link.kind in ("with", "where") and not d.is_denial(link.phrase):
            _relations(d.known(draft.phrase), concepts)
        if link.kind == "where" and link.phrase and "place" in _relations(link.phrase, concepts):
            _require(relations == {"state"} or (relations == {"has"} and draft.aspect == "state"))


def _as_ban(
    draft: Draft, links: list[Modifier], kinds: set[str], concepts: Concepts
) -> tuple[Phrase, list[Modifier]] | None:
    """What must not hold and when, unless the draft asks for a visit."""
    phrase, force, said = draft.phrase, draft.force, {each.kind for each in links}
    relations = _relations(phrase, concepts)
    is_state = draft.aspect == "state"
    if not force and draft.negated_force == "forbid" and "only" in kinds:
        force = "permit"
    _require(force)
    if force == "forbid":
        _require(not kinds & {"only", "but not", "sometime", "needed", "any one"})
        _require(draft.is_negated or not said & {"times", "more than"})
        _require(not draft.is_negated or "constantly" not in kinds)  # "don't wear it all the time"
        # It may start without, and "don't leave until" is about one step.
        if draft.aspect == "exit":
            _require(bool(links) == _is_carried(phrase))
        if not d.is_denial(phrase):  # "if you step in mud" may mean while, or ever after
            _require(not any(each.kind == "when" and each.aspect == "event" for each in links))
        return phrase, links
    _require("ever" not in kinds or "only" in kinds)
    if "but" in kinds and force == "require" and said & {"at most", "times"}:
        _require("sometime" in kinds)  # "go there, but only twice" may or may not ask for a visit
    if "but not" in kinds:
        _require(force == "permit" and links and "only" not in kinds)
        return phrase, links
    is_manner = relations == {"place"} and said and said <= {"with", "where"} and "always" in kinds
    if "only" in kinds or is_manner or (force == "permit" and "provided" in said):
        if not links and "needed" not in kinds:
            _require(is_state and force == "require" and relations == {"place"})
            return d.denied(phrase), []
        _require(len(links) <= 1 and said <= _AFTER_ONLY.keys())
        return phrase, [each._replace(kind=_AFTER_ONLY[each.kind]) for each in links]
    if said == {"at most"} and "sometime" not in kinds:
        return phrase, [each._replace(kind="more than") for each in links]
    if force == "permit" or "needed" in kinds:
        _require(kinds & {"doing costs", "worth"})
        return phrase, links
    is_lasting = "always" in kinds or said & {"when", "where", "until", "unless", "to"}
    if said == {"while"} and relations != {"place"}:
        is_lasting = True
    if is_state and is_lasting and not said & {"before", "within", "with", "without", "provided"}:
        _require("sometime" not in kinds)
        return d.denied(phrase), [m._replace(kind="while") if m.kind == "to" else m for m in links]
    return None


def _bans(
    phrase: Phrase, links: list[Modifier], kinds: set[str], concepts: Concepts
) -> Iterator[Clause]:
    """A clause has one link, so all but the last become part of what is banned."""
    if isinstance(phrase, Compound) and phrase.operator == "and" and "together" not in kinds:
        _condition(phrase, concepts)
        if "joint" in kinds or _relations(phrase, concepts) != {"place"}:
            raise AmbiguousError  # each of them, or only the two at once
        phrase = Compound("or", phrase.operands)
    elif "together" in kinds and not links:
        _require(isinstance(phrase, Compound) and phrase.operator != "or")
    links = sorted(map(_of_a_ban, links), key=lambda link: link.kind not in ("while", "unless"))
    for link in links[:-1]:
        _require(link.kind in ("while", "unless"))
        assert link.phrase
        other = link.phrase if link.kind == "while" else d.denied(link.phrase)
        phrase = Compound("both", (phrase, other))
    last = links[-1] if links else None
    if last and last.kind == "more than":
        yield Clause("visit", _condition(phrase, concepts), "at most", amount=int(last.amount))
        return
    for part in d.operands_of(phrase, "or"):
        yield from _linked(_condition(part, concepts), last, concepts)


def _of_a_ban(link: Modifier) -> Modifier:
    """The same link, in the words of the language."""
    if link.kind in _AT_ONCE:
        link = link._replace(kind="while")
    if link.kind == "without":
        link = link._replace(kind="unless" if link.aspect == "state" else "until")
    if link.kind == "while" and link.phrase and d.is_denial(link.phrase):
        return Modifier("unless", d.denied(link.phrase))
    if link.kind == "times":
        link = Modifier("more than", amount=link.amount - 1)
    _require(link.kind not in ("within", "at most", "to") and link.amount >= 0)
    _require(link.kind != "unless" or link.aspect == "state")
    return link._replace(kind="until") if link.kind == "before" else link


def _linked(banned: Condition, link: Modifier | None, concepts: Concepts) -> Iterator[Clause]:
    """In the form that reads most simply."""
    operator, operands = banned if isinstance(banned, Formula) else ("", ())
    if link is None and operator == "not":
        yield Clause("always", negated(banned))
    elif link is None and operator == "and" and len(operands) == 2:
        yield Clause("avoid", operands[0], "while", operands[1])
    elif link is None:
        yield Clause("avoid", banned)
    elif link.phrase is None:
        _require(operator != "not")
        yield Clause("avoid", banned, link.kind, amount=link.amount)
    elif link.kind == "unless":
        forbidding = _condition(link.phrase, concepts, is_denied=True)
        yield Clause("avoid", banned, "unless", forbidding)
    elif link.kind == "while" and operator == "not":
        yield Clause("avoid", _condition(link.phrase, concepts), "unless", negated(banned))
    else:
        events = _events(link, concepts)
        _require(link.kind == "until" or len(events) == 1)
        yield from (Clause("avoid", banned, link.kind, each) for each in events)


def _visits(
    draft: Draft, links: list[Modifier], kinds: set[str], concepts: Concepts
) -> Iterator[Clause]:
    phrase = draft.phrase
    for link in [each for each in links if each.kind in ("while", "with", "without")]:
        assert link.phrase
        links.remove(link)
        if link.kind == "without" or (link.kind == "while" and d.is_denial(link.phrase)):
            banned = link.phrase if link.kind == "without" else d.denied(link.phrase)
            yield from _bans(banned, [], set(), concepts)
        else:
            _require(not d.is_denial(link.phrase))
            _require(draft.aspect == "event" or "sometime" in kinds or links)
            phrase, kinds = Compound("and", (phrase, link.phrase)), kinds | {"together"}
    if not links and "sometime" not in kinds:
        # "Wear boots" and "get off the grass" may mean once, or always.
        is_worn = any(each.relation in ("wear", "is") for each in d.mentions_in(draft.phrase))
        is_lasting = draft.aspect == "state" and (is_worn or d.is_denial(phrase))
        is_undone = draft.aspect == "exit" and not isinstance(_condition(phrase, concepts), str)
        _require(not is_undone and not is_lasting and "always" not in kinds)
    parts = (phrase,) if "together" in kinds else d.operands_of(phrase, "and", "both")
    for subject in (_condition(each, concepts) for each in parts):
        if all(each.kind == "at most" for each in links):
            yield Clause("visit", subject)
        for link in links:
            _require(link.kind in ("before", "within", "at most") and link.amount >= 0)
            if link.phrase is None:
                yield Clause("visit", subject, link.kind, amount=int(link.amount))
                continue
            event, *others = _events(link, concepts)
            _require(not others)
            yield Clause("visit", subject, "before", event)


def _events(link: Modifier, concepts: Concepts) -> list[Condition]:
    """Two places are visited one after the other, while two things can be held at once."""
    assert link.phrase
    are_places = "place" in _relations(link.phrase, concepts)
    are_apart = link.aspect != "state" and (are_places or link.kind == "before")
    parts = d.operands_of(link.phrase, "and", "both") if are_apart else (link.phrase,)
    return [_condition(each, concepts) for each in parts]


def _condition(phrase: Phrase, concepts: Concepts, *, is_denied: bool = False) -> Condition:
    if isinstance(phrase, Mention):
        condition = concepts.meant_by(phrase, is_denied=is_denied)
        if condition is None:
            raise UnsayableError
        return condition
    if phrase.operator == "not":
        return negated(_condition(phrase.operands[0], concepts, is_denied=not is_denied))
    operands = tuple(_condition(each, concepts, is_denied=is_denied) for each in phrase.operands)
    return Formula("or" if phrase.operator == "or" else "and", operands)


def _relations(phrase: Phrase, concepts: Concepts) -> set[str]:
    """Of "place", "has" and "state", the kinds of concept that it names."""
    conditions = (_condition(each, concepts, is_denied=True) for each in d.mentions_in(phrase))
    return {concepts.kind_of(name) for each in conditions for name in names_in(each)}


def _is_carried(phrase: Phrase) -> bool:
    return any(each.relation == "has" for each in d.mentions_in(phrase))
