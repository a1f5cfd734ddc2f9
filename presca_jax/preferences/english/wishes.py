"""What a part of a sentence asks for, and how parts combine. None means that they do not."""

from collections.abc import Callable
from typing import NamedTuple

from presca_jax.preferences.english.mentions import Mention, Words
from presca_jax.preferences.language import MAX_CLAUSES

Polarity = tuple[str | None, str | None]
"""A predicate's verb in the preference language when it is asked for, and when it is forbidden."""
DOING: Polarity = ("visit", "avoid")
AVOIDING: Polarity = ("avoid", None)  # "don't avoid it" may only be a permission
SKIPPING: Polarity = ("avoid", "visit")
FORGETTING: Polarity = (None, "visit")
ONLY_ASKED: Polarity = ("visit", None)  # "don't sit on it" does not forbid crossing it
ONLY_FORBIDDEN: Polarity = (None, "avoid")  # the language cannot ask for one thing or another


class Wish(NamedTuple):
    verb: str | None
    negated_verb: str | None
    subject: Mention
    link: str | None = None
    other: Mention | None = None
    is_hard: bool = True
    follows_and: bool = False
    speaks_of_it: bool = False
    """In "avoid the cat when it is on the carpet", "it" may not be the robot."""
    remarks: Words = ()
    """Its reasons. A concept that only they name may be a wish that was missed."""


Wishes = tuple[Wish, ...]
Change = Callable[[Wishes], Wishes | None]
"""What words before or after an order do to it."""


def all_are(verb: str, wishes: Wishes | None) -> Wishes | None:
    return wishes if wishes and all(wish.verb == verb for wish in wishes) else None


def avoidances(wishes: Wishes | None) -> Wishes | None:
    return all_are("avoid", wishes)


def visits(wishes: Wishes | None) -> Wishes | None:
    return all_are("visit", wishes)


def of_known(wishes: Wishes) -> Wishes:
    return tuple(each._replace(subject=each.subject._replace(may_be_new=False)) for each in wishes)


def negated(wishes: Wishes) -> Wishes | None:
    if not all(wish.negated_verb for wish in wishes):
        return None
    return tuple(wish._replace(verb=wish.negated_verb, negated_verb=None) for wish in wishes)


def softened(wishes: Wishes | None) -> Wishes | None:
    return wishes and tuple(wish._replace(is_hard=False, negated_verb=None) for wish in wishes)


def last_softened(wishes: Wishes) -> Wishes | None:
    """A hedge that comes after several acts is about the last."""
    start = max((at for at, wish in enumerate(wishes) if wish.follows_and), default=0)
    return joined(wishes[:start], softened(wishes[start:]))


def joined(first: Wishes | None, second: Wishes | None) -> Wishes | None:
    if first is None or second is None or len(first + second) > MAX_CLAUSES:
        return None
    return first + second


def unless_an_outcome(wishes: Wishes) -> Wishes | None:
    """To "go near it and get scratched" may be a warning, and "can you get hurt?" a question."""
    return None if wishes[0].verb == "visit" and wishes[0].subject.relation == "is" else wishes


def both(first: Wishes | None, second: Wishes | None) -> Wishes | None:
    if not second or not unless_an_outcome(second):
        return None
    return joined(first, (second[0]._replace(follows_and=True), *second[1:]))


def either(first: Wishes, second: Wishes) -> Wishes | None:
    return tuple(wish._replace(verb=None) for wish in joined(first, second) or ()) or None


def instead_of(wishes: Wishes, others: tuple[Mention, ...]) -> Wishes | None:
    if len(wishes) > 1 or wishes[0].verb != "visit" or wishes[0].link or wishes[0].subject.item:
        return None
    relation = wishes[0].subject.relation
    return both(wishes, tuple(Wish(*AVOIDING, o._replace(relation=relation)) for o in others))


def linked(wishes: Wishes | None, link: str, condition: Wishes) -> Wishes | None:
    """To avoid a thing before another is to avoid it until then."""
    event, *more = condition
    if not wishes or more or event.verb != "visit" or event.link or any(w.link for w in wishes):
        return None
    if all_are("avoid", wishes):
        link = "until" if link == "before" else link
    elif link != "before" or not all_are("visit", wishes):
        return None
    return tuple(
        w._replace(
            negated_verb=None, link=link, other=event.subject, speaks_of_it=event.speaks_of_it
        )
        for w in wishes
    )


def in_order(first: Wishes, later: Wishes) -> Wishes | None:
    earlier = linked(all_are("visit", first), "before", (later[0]._replace(link=None),))
    return joined(earlier, later if later[0].link else later[1:])


def about(thing: Words, wish: Wish) -> Wish:
    """A pronoun stands for the thing, which must be known: "the floor is wet" is not any floor."""
    subject = wish.subject
    if thing and subject.item == ("it",):
        subject = subject._replace(item=thing)
    elif not subject.thing and not subject.item:
        subject = subject._replace(thing=thing, may_be_new=False)
    return wish._replace(subject=subject)


def resolved(wishes: Wishes) -> Wishes:
    """Pronouns stand for what came before them, if that is one thing."""
    done: list[Wish] = []
    for wish in wishes:
        said = [each for earlier in done for each in (earlier.subject, earlier.other) if each]
        things = {words for each in said for words in (each.thing, each.item) if words}
        done.append(about(things.pop(), wish) if len(things) == 1 else wish)
    return tuple(done)
