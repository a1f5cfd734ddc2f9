"""The grammar's predicates: things, and what is done with them, each with its own polarity."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from presca_jax.preferences.english import wishes as w
from presca_jax.preferences.english.lexicon import PLACES, VERBS
from presca_jax.preferences.english.mentions import Mention, Words, is_noun
from presca_jax.preferences.english.parser import Rule, matches
from presca_jax.preferences.english.wishes import Polarity, Wish, Wishes

_IT = Mention(())
_THERE = (Wish(*w.DOING, _IT),)
_NO_BARE_THING = "(PAST | GERUND) WORD* | VERB WORD+ | CHARGE | stop | finish | return"


class Things(NamedTuple):
    mentions: tuple[Mention, ...]
    joint: str = "and"


def same(value: Any) -> Any:
    return value


def act(
    polarity: Polarity, relation: str = "any", *, only_known: bool = False
) -> Callable[[Things], Wishes]:
    return functools.partial(_wishes, polarity, relation, only_known)


def state(words: Words) -> Wishes:
    return (Wish(*w.DOING, Mention(words, "is", may_be_new=matches("CONDITION", words))),)


def placed(item: Mention, places: Wishes = _THERE) -> Wishes | None:
    """It is the item that is to be there, and not the agent."""

    def moved(place: Mention) -> Mention:
        return place._replace(item=item.thing, may_be_new=place.may_be_new and not item.is_bare)

    return tuple(p._replace(subject=moved(p.subject)) for p in places) if item.thing else None


def _wishes(polarity: Polarity, relation: str, only_known: bool, things: Things) -> Wishes:
    verb, negated_verb = polarity
    is_held = relation in ("has", "take", "make")
    if things.joint == "or" and verb == "visit":
        verb = None
    if things.joint == "both" or (is_held and things.joint == "and" and things.mentions[1:]):
        negated_verb = None  # it may only be not to have them together

    def related(thing: Mention) -> Mention:
        is_doubtful = only_known or (is_held and thing.is_bare)  # as in "take heart"
        return thing._replace(relation=relation, may_be_new=thing.may_be_new and not is_doubtful)

    return tuple(Wish(verb, negated_verb, related(thing)) for thing in things.mentions)


def _thing(article: Words, words: Words) -> Mention | None:
    may_be_new = bool(article) or not matches(_NO_BARE_THING, words)
    is_bare = not article and not (len(words) == 1 and words[0].endswith("s"))
    return Mention(words, is_bare=is_bare, may_be_new=may_be_new) if is_noun(words) else None


def _part(part: Words, whole: Words) -> Mention | None:
    return Mention((*part, "of", *whole)) if is_noun(part) and is_noun(whole) else None


def _listed(first: Mention, joint: Words, rest: Things) -> Things | None:
    """In "avoid the mud and hurry", a bare word is more likely a verb than a new thing."""
    if joint == (",",) and len(rest.mentions) == 1:
        return None
    later = (
        each._replace(may_be_new=each.may_be_new and (first.is_bare or not each.is_bare))
        for each in rest.mentions
    )
    return Things((first, *later), "or" if joint[-1] in ("or", "nor") else rest.joint)


def _worded(polarity: Polarity) -> Callable[[Words, Things], Wishes]:
    """The verb becomes part of the concept's name."""
    return lambda verb, things: act(polarity, "_".join(verb))(things)


def _carried(item: Mention, places: Wishes) -> Wishes | None:
    held = item._replace(relation="has")
    return tuple(Wish(*w.ONLY_FORBIDDEN, held, "while", place.subject) for place in places)


def _together(acts: Wishes) -> Wishes | None:
    if len(acts) != 2 or not w.all_are("visit", acts) or acts[0].link or acts[1].link:
        return None
    return (Wish(*w.ONLY_FORBIDDEN, acts[0].subject, "while", acts[1].subject),)


def _unless_omitted(acts: Wishes) -> Wishes:
    return tuple(each._replace(verb=None, negated_verb=each.verb) for each in acts)


def _coordinated(name: str, form: str) -> list[Rule]:
    """Acts whose verbs all have one form."""
    return [
        (f"{form} <act>", same),
        (f"{form} <act> TOGETHER", _together),
        (f"{form} <act> and <{name}>", w.both),
        (f"{form} <act> ,? (or | nor) <{name}>", w.either),
        (f"{form} <act> , <{name}> ,? (or | nor) <{name}>", lambda a, b, c: w.either(a + b, c)),
    ]


RULES: dict[str, list[Rule]] = {
    "thing": [
        ("[THE?] EPITHET? [WORD WORD? WORD?]", _thing),
        ("THE [WORD] of THE? [WORD WORD?]", _part),
        ("it | them", lambda: _IT),
    ],
    "things": [
        ("<thing>", lambda thing: Things((thing,))),
        ("<thing> [, | ,? (and | or | nor)] <things>", _listed),
        ("both <thing> and <thing>", lambda *things: Things(things, "both")),
    ],
    "place": [
        *((f"({words}) <things>", act(w.DOING, relation)) for relation, words in PLACES.items()),
        ("in there", lambda: (Wish(*w.DOING, _IT._replace(relation="in")),)),
    ],
    "places": [("<place>", same), ("<place> ,? (or | nor) <places>", w.either)],
    "off": [
        ("off of? <things>", act(w.AVOIDING, "off")),
        ("(out of | outside of?) <things>", act(w.AVOIDING, "in")),
        ("(away from | clear of) <things>", act(w.AVOIDING)),
    ],
    "offs": [("<off>", same), ("<off> ,? and <offs>", w.joined)],
    "act": [
        ("(ADVERB | (go~ | come~) and?) <act>", same),
        ("GO (right | straight)? <places>", same),
        ("step~ &NOT_OVER <places>", same),
        (
            "PAUSE &NOT_BY <place>",
            lambda places: tuple(p._replace(negated_verb=None) for p in places),
        ),
        *((f"({words}) <things>", act(w.DOING, relation)) for relation, words in VERBS.items()),
        *((f"({words}) neither <things>", act(w.AVOIDING, rel)) for rel, words in VERBS.items()),
        ("pick~ <things> up", act(w.DOING, "has")),
        ("(have~ | carry~) <things> HELD", act(w.DOING, "has")),
        ("(sit~ | park~) by <things>", act(w.ONLY_ASKED, "near")),
        ("SEEK <things>", act(w.ONLY_ASKED, "at")),
        ("find~ <things>", act(w.ONLY_ASKED)),
        ("pay~ <things> a visit", act(w.DOING, "at")),
        ("DELIVER <thing> &TO <place>", placed),
        ("(take~ | bring~ | carry~) <thing> &INTO <place>", _carried),
        ("(put~ | place~) <thing> <place>", placed),
        ("deliver~ <thing>", placed),
        ("(get~ (yourself | itself)? | be~ | become~) [WORD]", state),
        ("let~ (it | them | THE CAT) (scratch | claw) SELF", lambda: state(("scratched",))),
        ("(get~ | be~) (scratched | clawed) by THE? CAT", lambda: state(("scratched",))),
        (
            "CHARGE (at THE (charger | charging station))?",
            lambda: (Wish(*w.DOING, Mention(("charger",), "at")),),
        ),
        ("[HANDLE] &THE <things>", _worded(w.ONLY_ASKED)),
        ("[HANDLE | HARM | MANNER] <things>", _worded(w.ONLY_FORBIDDEN)),
        ("AVOID all? <things>", act(w.AVOIDING)),
        ("KEEP <offs>", same),
        ("KEEP (off | out | away | clear)", lambda: (Wish(*w.AVOIDING, _IT),)),
        ("keep~ <thing> <offs>", placed),
        ("leave~ <things> (alone | be | in peace | where it is)", act(w.AVOIDING)),
        ("give~ <things> (a wide berth | (some | plenty of) (space | room))", act(w.AVOIDING)),
        ("(avoid~ | refrain~ from | keep~ from) <doing>", w.negated),
        ("(stop~ | quit~) <doing>", lambda acts: w.all_are("avoid", w.negated(acts))),
        ("skip~ <things>", act(w.SKIPPING)),
        ("(forget~ | miss~) <things>", act(w.FORGETTING, only_known=True)),
        ("(forget~ | fail~) to <infinitive>", _unless_omitted),
        ("treat~ <things> as BANNED", act(w.AVOIDING)),
        ("FINISH without <doing>", w.negated),
        ("FINISH without <things>", act(w.SKIPPING, only_known=True)),
    ],
    "do": _coordinated("do", "&PLAIN"),
    "doing": _coordinated("doing", "&GERUND"),
    "acts": _coordinated("acts", ""),
}
