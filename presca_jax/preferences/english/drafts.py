"""A preference as far as it has been read, and how its parts combine. None means they cannot."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from presca_jax.preferences.english.mentions import Mention, Words
from presca_jax.preferences.english.parser import matches
from presca_jax.preferences.language import MAX_CLAUSES, MAX_CONCEPTS

Polarity = tuple[str | None, str | None]
"""The force of a predicate as it stands, and after a negation: require, forbid or permit."""
DOING: Polarity = ("require", "forbid")
AVOIDING: Polarity = ("forbid", None)  # "don't avoid it" may only be a permission
SKIPPING: Polarity = ("forbid", "require")
FORGETTING: Polarity = (None, "require")
ONLY_ASKED: Polarity = ("require", None)  # "don't sit on it" does not forbid crossing it
ONLY_FORBIDDEN: Polarity = (None, "forbid")

AGENT = Mention(("you",))
SUBJECT: Words = ("",)
"""In a passive, as "is picked up", it stands for the thing that the subject will supply."""


class Compound(NamedTuple):
    """The operator is "not", "or", "and", or "both", which is an "and" that a ban keeps whole."""

    operator: str
    operands: tuple["Phrase", ...]


Phrase = Mention | Compound


class Modifier(NamedTuple):
    """Words that qualify an act. `clauses.py` gives each kind its meaning."""

    kind: str
    phrase: Phrase | None = None
    aspect: str = "state"
    amount: float = 0


class Draft(NamedTuple):
    force: str | None
    negated_force: str | None
    phrase: Phrase
    aspect: str = "event"
    """"event" (enter it), "state" (be in it), "exit" (leave it) or "past" (have been in it)."""
    modifiers: tuple[Modifier, ...] = ()
    is_negated: bool = False
    remarks: Words = ()
    """Its reasons. A concept that only they name may be a request that was missed."""

    @property
    def truth(self) -> Phrase:
        """What holds of an agent that does this."""
        is_positive = self.force == "require" or self.negated_force == "forbid"
        return self.phrase if is_positive else denied(self.phrase)


Drafts = tuple[Draft, ...]
Modifiers = tuple[Modifier, ...]


def same(value: Any) -> Any:
    return value


def marks(*kinds: str) -> Modifiers:
    return tuple(map(Modifier, kinds))


def is_denial(phrase: Phrase | None) -> bool:
    return isinstance(phrase, Compound) and phrase.operator == "not"


def denied(phrase: Phrase) -> Phrase:
    if isinstance(phrase, Compound) and phrase.operator == "not":
        return phrase.operands[0]
    if isinstance(phrase, Compound) and all(map(is_denial, phrase.operands)):
        dual = "both" if phrase.operator == "or" else "or"
        return Compound(dual, tuple(map(denied, phrase.operands)))
    return Compound("not", (phrase,))


def operands_of(phrase: Phrase, *operators: str) -> tuple[Phrase, ...]:
    is_split = isinstance(phrase, Compound) and phrase.operator in operators
    return phrase.operands if is_split else (phrase,)  # type: ignore[union-attr]


def combined(operator: str, first: Phrase, second: Phrase) -> Phrase | None:
    phrase = Compound(operator, operands_of(first, operator) + operands_of(second, operator))
    return phrase if len(list(mentions_in(phrase))) <= MAX_CONCEPTS else None


def any_of(things: Phrase) -> Phrase:
    """To keep off the grass and the mud is to be on neither."""
    parts = operands_of(things, "and", "both")
    return Compound("or", parts) if parts[1:] else things


def mentions_in(phrase: Phrase | None) -> Iterator[Mention]:
    if isinstance(phrase, Mention):
        yield phrase
    elif phrase:
        yield from (mention for each in phrase.operands for mention in mentions_in(each))


def mapped(change: Callable[[Mention], Phrase], phrase: Phrase) -> Phrase:
    if isinstance(phrase, Mention):
        return change(phrase)
    return Compound(phrase.operator, tuple(mapped(change, each) for each in phrase.operands))


def known(phrase: Phrase) -> Phrase:
    """It may not name a new concept."""
    return mapped(lambda mention: mention._replace(may_be_new=False), phrase)


def rephrased(change: Callable[[Phrase], Phrase], drafts: Drafts) -> Drafts:
    return tuple(each._replace(phrase=change(each.phrase)) for each in drafts)


def said_of(subject: Phrase, drafts: Drafts | None, *, is_moved: bool = False) -> Drafts | None:
    """Of others, only what is known is read: "children must go to bed" asks nothing of the agent.

    A thing that the agent itself moves may be part of a new concept.
    """

    def of_one(item: Mention, said: Mention) -> Mention:
        if said.thing == SUBJECT:
            may_be_new = item.may_be_new and said.relation == "wear"
            return item._replace(relation=said.relation, may_be_new=may_be_new)
        is_agent = not item.thing or matches("BODY", item.thing)
        if said.item and not is_agent:  # someone else is to move it
            return said._replace(item=item.thing + said.item, may_be_new=False)
        may_be_new = said.may_be_new and (is_agent or (is_moved and not item.is_bare))
        return said._replace(item=said.item or item.thing or ("it",), may_be_new=may_be_new)

    def of_all(items: Phrase, phrase: Phrase) -> Phrase:
        return mapped(lambda item: mapped(lambda said: of_one(item, said), phrase), items)

    def changed(draft: Draft) -> Draft:
        if draft.force != "forbid":
            return draft._replace(phrase=of_all(subject, draft.phrase))
        if is_denial(draft.phrase) and not draft.is_negated:  # "keep the lamp or the torch on"
            return draft._replace(phrase=denied(of_all(subject, denied(draft.phrase))))
        return draft._replace(phrase=of_all(any_of(subject), draft.phrase))

    return drafts if not drafts or subject == AGENT else tuple(map(changed, drafts))


def all_are(force: str, drafts: Drafts | None) -> Drafts | None:
    return drafts if drafts and all(each.force == force for each in drafts) else None


def negated(drafts: Drafts | None) -> Drafts | None:
    if not drafts or not all(each.negated_force for each in drafts):
        return None
    return tuple(
        each._replace(force=each.negated_force, negated_force=None, is_negated=True)
        for each in drafts
    )


def omitted(drafts: Drafts) -> Drafts:
    """As in "fail to", which is a request only once it is negated or given a cost."""
    return tuple(each._replace(force=None, negated_force=each.force) for each in drafts)


def permitted(drafts: Drafts) -> Drafts | None:
    if not all(each.negated_force == "forbid" for each in drafts):
        return None
    return tuple(each._replace(force="permit", negated_force=None) for each in drafts)


def with_aspect(aspect: str, drafts: Drafts) -> Drafts:
    return tuple(each._replace(aspect=aspect) for each in drafts)


def modified(drafts: Drafts | None, *runs: Modifiers, is_fronted: bool = False) -> Drafts | None:
    """After "until you cross the bridge", words such as "twice" may belong to either verb."""
    if not drafts:
        return None
    added, before = sum(runs, ()), () if is_fronted else drafts[0].modifiers
    for at, each in enumerate(added):
        is_a_link = each.phrase or each.kind in ("within", "more than", "at most", "times")
        has_a_verb = (m.phrase and m.kind not in ("with", "where") for m in before + added[:at])
        if is_a_link and each.kind != "unless" and any(has_a_verb):
            return None
    return tuple(d._replace(modifiers=tuple(dict.fromkeys(d.modifiers + added))) for d in drafts)


def marked(*kinds: str) -> Callable[[Drafts | None], Drafts | None]:
    return lambda drafts: modified(drafts, marks(*kinds))


def joined(first: Drafts | None, second: Drafts | None) -> Drafts | None:
    if not first or not second or len(first + second) > MAX_CLAUSES:
        return None
    return first + second


def unless_an_outcome(drafts: Drafts | None) -> Drafts | None:
    """To "go near it and get scratched" may be a warning, and "can you get hurt?" a question."""
    if not drafts or drafts[0].force != "require" or drafts[0].modifiers:
        return drafts
    phrase = drafts[0].phrase
    return None if isinstance(phrase, Mention) and matches("CONDITION", phrase.thing) else drafts


def both(first: Drafts | None, second: Drafts | None) -> Drafts | None:
    return joined(first, unless_an_outcome(second))


def in_order(first: Drafts, later: Drafts) -> Drafts | None:
    """A visit that comes later is bounded by the first. A ban that comes later starts with it."""
    if first[1:] or first[0].force != "require":
        return None
    if all_are("forbid", later):
        start = Modifier("after", first[0].phrase, "event")
        return joined(first, modified(later, (start,), is_fronted=True))
    kinds = {each.kind for each in later[0].modifiers}
    if not all_are("require", later) or kinds - {"before"}:
        return None
    earlier = modified(first, (Modifier("before", later[0].phrase, "event"),), is_fronted=True)
    return earlier and earlier + (later if kinds else later[1:])


def about(thing: Words, draft: Draft) -> Draft:
    """A pronoun stands for the thing, which must be known: "the floor is wet" is not any floor."""

    def named(said: Mention) -> Mention:
        if said.item == ("it",):
            return said._replace(antecedent=thing)
        return said if said.thing else said._replace(thing=thing, may_be_new=False)

    modifiers = (m._replace(phrase=m.phrase and mapped(named, m.phrase)) for m in draft.modifiers)
    return draft._replace(phrase=mapped(named, draft.phrase), modifiers=tuple(modifiers))


def likewise(draft: Draft, things: Phrase) -> Draft | None:
    """The same said of other things."""
    said = draft.phrase
    if not isinstance(said, Mention) or said.item or said.relation == "is":
        return None
    phrase = mapped(lambda thing: thing._replace(relation=said.relation), known(things))
    return draft._replace(phrase=any_of(phrase) if draft.force == "forbid" else phrase)


def resolved(drafts: Drafts) -> Drafts:
    """Pronouns stand for the thing that has been named so far, if there is only one."""
    done: list[Draft] = []
    things: set[Words] = set()
    for draft in drafts:
        for phrase in (draft.phrase, *(each.phrase for each in draft.modifiers)):
            for said in mentions_in(phrase):
                if said.item != ("it",):
                    things.add(said.item or said.thing * (said.relation != "is"))
        things.discard(())
        done.append(about(next(iter(things)), draft) if len(things) == 1 else draft)
    return tuple(done)
