"""The grammar's predicates: things, and what is done with them, each with its own polarity."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from presca_jax.preferences.english import wishes as w
from presca_jax.preferences.english.lexicon import PLACES, VERBS
from presca_jax.preferences.english.mentions import IT, Mention, Words, is_noun
from presca_jax.preferences.english.parser import Rule, matches
from presca_jax.preferences.english.wishes import Polarity, Wish, Wishes

_THERE = (Wish(*w.DOING, IT),)
AT_CHARGER = (Wish(*w.DOING, Mention(("charger",), "at")),)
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


def placed(item: Mention, places: Wishes = _THERE) -> Wishes:
    """It is the item that is to be there, and not the agent."""

    def moved(place: Mention) -> Mention:
        may_be_new = place.may_be_new and bool(item.thing) and not item.is_bare
        return place._replace(item=item.thing or ("it",), may_be_new=may_be_new)

    return tuple(p._replace(subject=moved(p.subject)) for p in places)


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
        (f"{form} <act> and <place> TOGETHER", lambda *acts: _together(sum(acts, ()))),
        (f"{form} <act> and [CONDITION] TOGETHER", lambda a, word: _together(a + state(word))),
        (f"{form} <act> and <{name}>", w.both),
        (f"{form} <act> ,? (or | nor) <{name}>", w.either),
        (f"{form} <act> , <{name}> ,? (or | nor) <{name}>", lambda a, b, c: w.either(a + b, c)),
    ]


KNOWN_THINGS, NO_KNOWN_THINGS = act(w.DOING, only_known=True), act(w.AVOIDING, only_known=True)
RULES: dict[str, list[Rule]] = {
    "thing": [
        ("[THE?] EPITHET? [WORD WORD? WORD?]", _thing),
        ("THE [WORD] of THE? [WORD WORD?]", _part),
        ("it | them | her | one | any", lambda: IT),
        ("THE? [NOUN] (which | that) is [wet | broken]", lambda noun, kind: Mention(kind + noun)),
        ("THE [NOUN one]", lambda words: Mention(words, may_be_new=False)),
    ],
    "things": [
        ("<thing>", lambda thing: Things((thing,))),
        ("<thing> [, | ,? (and | or | nor)] <things>", _listed),
        ("both <thing> and <thing>", lambda *things: Things(things, "both")),
    ],
    "list": [
        ("<things>", same),
        ("<thing> , <list>", lambda first, rest: Things((first, *rest.mentions))),
    ],
    "place": [
        *((f"({words}) <things>", act(w.DOING, relation)) for relation, words in PLACES.items()),
        ("in there", lambda: (Wish(*w.DOING, IT._replace(relation="in")),)),
        ("(over | on | near)? there", lambda: _THERE),
        ("where (the (floor is | floors) | it is) wet | on (anything | something) wet",
         lambda: (Wish(*w.DOING, Mention(("wet", "floor"))),)),
    ],
    "places": [("<place>", same), ("<place> ,? (or | nor) <places>", w.either)],
    "off": [
        ("(out of | off | away from) there", lambda: (Wish(*w.AVOIDING, IT),)),
        ("off of? <things>", act(w.AVOIDING, "off")),
        ("(out of | outside of?) <things>", act(w.AVOIDING, "in")),
        ("(far? away from | far (from | of) | clear of) <things>", act(w.AVOIDING)),
    ],
    "offs": [("<off>", same), ("<off> ,? and <offs>", w.joined)],
    "act": [
        ("(ADVERB | (go~ | come~) and?) <act>", same),
        ("GO (right | straight | back | around | up )? <places>", same),
        ("(go~ | come~) <things>", act(w.DOING, "arrive", only_known=True)),
        ("(hit~ | try~ | do~) <things>", act(w.ONLY_ASKED, "arrive", only_known=True)),
        ("send~ (it | ROBOT) <place>", same),
        ("(get~ | put~) (your | its) (wheels | feet) <place>", same),
        ("keep~ <things> company", act(w.ONLY_ASKED, "near")),
        ("(start~ | begin~) with <things>", act(w.ONLY_ASKED, only_known=True)),
        ("(make~ | take~)? a (trip | visit | stop) <place>", same),
        ("(start~ | begin~) (by | with) <doing>", lambda acts: w.all_are("visit", acts)),
        ("end~ up <doing>", same),
        ("end~ up with <things>", act(w.DOING, "has", only_known=True)),
        ("step~ &NOT_OVER <places>", same),
        (
            "PAUSE &NOT_BY <place>",
            lambda places: tuple(p._replace(negated_verb=None) for p in places),
        ),
        *((f"({words}) <things>", act(w.DOING, relation)) for relation, words in VERBS.items()),
        *((f"({words}) neither <things>", act(w.AVOIDING, rel)) for rel, words in VERBS.items()),
        ("(pick~ | lift~) <things> up", act(w.DOING, "has")),
        ("(have~ | carry~) <things> HELD", act(w.DOING, "has")),
        ("(sit~ | park~) by <things>", act(w.ONLY_ASKED, "near")),
        ("SEEK <things>", act(w.ONLY_ASKED, "at")),
        ("find~ <things>", act(w.ONLY_ASKED)),
        ("pay~ <things> a visit", act(w.DOING, "at")),
        ("DELIVER <thing> &TO <place>", placed),
        ("(take~ | bring~ | carry~) <thing> &INTO <place>", _carried),
        ("(put~ | place~ | drop~) <thing> off? <place>", placed),
        ("deliver~ <thing>", placed),
        ("(get~ (yourself | itself)? | be~ | become~) [WORD]", state),
        ("let~ (them | THE? CAT) (scratch | claw | swipe) (SELF | him) | get~ swiped"
         " | (sustain~ | suffer~ | take~) (a | any) scratch~ | (get~ | be~) (scratched"
         " | clawed) up | be scratch", lambda: state(("scratched",))),
        ("(FINISH | stay~ | remain~) (unscratched | scratch free)",
         lambda: w.negated(state(("scratched",)))),
        ("let~ it (scratch | claw) SELF", lambda: state(("scratched",))),
        ("(get~ | be~) (scratched | scratch | clawed | mauled) by THE? CAT",
         lambda: state(("scratched",))),
        (
            "CHARGE (at THE (charger | charging station))?",
            lambda: AT_CHARGER,
        ),
        ("[HANDLE] &THE <things>", _worded(w.ONLY_ASKED)),
        ("[HANDLE | HARM | MANNER] <things>", _worded(w.ONLY_FORBIDDEN)),
        ("AVOID all? <things>", act(w.AVOIDING)),
        ("KEEP <offs>", same),
        ("KEEP (off | out | away | clear | off there) | go~ around | keep~ back | keep~ (your"
         " | its) distance", lambda: (Wish(*w.AVOIDING, IT),)),
        ("keep~ <thing> <offs>", placed),
        ("leave~ <things> (alone | be | in peace | where (it is | they are) | untouched)",
         act(w.AVOIDING)),
        ("give~ <things> (a wide berth | (some | plenty of | their | its)? personal? (space"
         " | room))", act(w.AVOIDING)),
        ("(avoid~ | refrain~ from | keep~ from) <doing>", w.negated),
        ("(stop~ | quit~) <doing>", lambda acts: w.all_are("avoid", w.negated(acts))),
        ("skip~ <things>", act(w.SKIPPING)),
        ("(forget~ about? | miss~ (out on)?) <things>", act(w.FORGETTING, only_known=True)),
        ("(forget~ | fail~ | neglect~) to <infinitive>", _unless_omitted),
        ("(leave~ | go~) without <doing>", _unless_omitted),
        ("leave~ without <things>", act(w.FORGETTING, "has", only_known=True)),
        ("treat~ <things> as (BANNED | an obstacle | lava)", act(w.AVOIDING)),
        ("FINISH without <doing>", w.negated),
        ("FINISH without <things>", act(w.SKIPPING, only_known=True)),
    ],
    "do": _coordinated("do", "&PLAIN"),
    "doing": _coordinated("doing", "&GERUND"),
    "acts": _coordinated("acts", ""),
}  # fmt: skip
