"""The grammar's predicates: things, what can be true of them, and what is done with them."""

import functools
from collections.abc import Callable

from presca_jax.preferences.english import drafts as d
from presca_jax.preferences.english.concepts import Concepts
from presca_jax.preferences.english.drafts import Draft, Drafts, Modifier, Phrase, Polarity, same
from presca_jax.preferences.english.lexicon import EXITS, PLACES, STATES, VERBS
from presca_jax.preferences.english.mentions import IT, Mention, Words, is_noun
from presca_jax.preferences.english.parser import Rule, matches

_NO_BARE_THING = "(PAST | GERUND) WORD* | VERB WORD+ | CHARGE | stop | finish | return"
_CHARGER = Mention(("charger",), "at", may_be_new=False)
_PASSIVE = Mention(d.SUBJECT)


def related(relation: str, things: Phrase) -> Phrase:
    def of_one(thing: Mention) -> Mention:
        is_doubtful = relation in ("has", "take", "make") and thing.is_bare  # as in "take heart"
        return thing._replace(relation=relation, may_be_new=thing.may_be_new and not is_doubtful)

    return d.mapped(of_one, things)


def act(
    polarity: Polarity, relation: str = "", aspect: str = "event", *, only_known: bool = False
) -> Callable[[Phrase], Drafts]:
    def made(things: Phrase) -> Drafts:
        phrase = related(relation, things) if relation else things
        phrase = d.any_of(phrase) if polarity[0] == "forbid" else phrase
        return (Draft(*polarity, d.known(phrase) if only_known else phrase, aspect),)

    return made


def being(phrase: Phrase) -> Drafts:
    return (Draft(*d.DOING, phrase, "state"),)


def keeping(phrase: Phrase) -> Drafts:
    return (Draft(*d.AVOIDING, d.denied(phrase), "state"),)


def absent(relation: str, things: Phrase) -> Phrase:
    return d.denied(d.any_of(related(relation, things)))


def _leaving(phrase: Phrase) -> Drafts:
    return (Draft(*d.DOING, phrase, "exit"),)


def _exit(relation: str) -> Callable[[Phrase], Drafts]:
    return lambda things: _leaving(absent(relation, d.known(things)))


def _going(verb: Words, place: Phrase) -> Drafts:
    """To walk on the grass is a state, and to step onto it an event."""
    relations = {each.relation for each in d.mentions_in(place)}
    is_state = matches("TRAVEL", verb) and "at" not in relations
    is_state |= relations == {"is"} and matches("go~", verb)
    return (Draft(*d.DOING, place, "state" if is_state else "event"),)


def _thing(article: Words, words: Words) -> Mention | None:
    may_be_new = bool(article) or not matches(_NO_BARE_THING, words)
    may_be_new &= not matches("(the | that | this) (room | area | place | spot)", article + words)
    is_bare = not article and not (len(words) == 1 and words[0].endswith("s"))
    return Mention(words, is_bare=is_bare, may_be_new=may_be_new) if is_noun(words) else None


def _part(part: Words, whole: Words) -> Mention | None:
    return Mention((*part, "of", *whole)) if is_noun(part) and is_noun(whole) else None


def _listed(first: Mention, joint: Words, rest: Phrase) -> Phrase | None:
    """In "avoid the mud and hurry", a bare word is more likely a verb than a new thing."""
    operator = {"and": "and", "as": "and", "or": "or", "nor": "or"}.get(joint[-1])
    if isinstance(rest, d.Compound):
        if operator not in (None, rest.operator):
            return None
        operator = rest.operator
    rest = d.mapped(lambda m: d.known(m) if m.is_bare and not first.is_bare else m, rest)
    return d.combined(operator, first, rest) if operator else None


def _state(words: Words) -> Mention:
    is_verb = matches("PAST | GERUND", words)
    return Mention(words, "is", may_be_new=matches("CONDITION", words), is_verb=is_verb)


def _worded(polarity: Polarity) -> Callable[[Words, Phrase], Drafts]:
    """The verb becomes part of the concept's name."""
    return lambda verb, things: act(polarity, "_".join(verb))(things)


def _moved(item: Phrase, drafts: Drafts) -> Drafts | None:
    """In "take it there", "it" is not the agent."""
    surely = d.rephrased(lambda p: d.mapped(lambda m: m._replace(is_either=True), p), drafts)
    return d.said_of(item, surely, is_moved=True)


def _allowed(acts: Drafts) -> Drafts | None:
    """ "Let it fall" asks for nothing, while "don't let it fall" does."""
    if any(each.negated_force != "forbid" for each in acts):
        return None
    return tuple(each._replace(force=None) for each in acts)


def _kept(item: Phrase, quality: Phrase) -> Drafts | None:
    return d.said_of(item, keeping(quality), is_moved=True)


def carried(item: Phrase, place: Phrase) -> Drafts:
    """ "Don't take the key into the cave" is about the two at once."""
    held = d.known(related("has", item))
    return (Draft(*d.ONLY_FORBIDDEN, held, "state", (Modifier("while", place),)),)


def _delivered(item: Phrase, place: Phrase) -> Drafts:
    both = d.Compound("both", (d.known(related("has", item)), d.known(place)))
    return (Draft(*d.ONLY_ASKED, both, "event", d.marks("together")),)


def _done_to(doing: Drafts, things: Phrase) -> Drafts | None:
    """To "mop the carpet" is to be mopping while on it."""
    place = Modifier("while", d.known(related("at", things)))
    return (
        d.modified(d.with_aspect("event", doing), (place,)) if doing[0].aspect == "state" else None
    )


def at_a_distance(polarity: Polarity, metres: float, things: Phrase) -> Drafts | None:
    drafts = act(polarity)(d.any_of(related("away", things)))
    return d.modified(drafts, (Modifier("by", amount=metres),))


def coordinated(operator: str, first: Drafts, second: Drafts) -> Drafts | None:
    """Acts that share what is said before and after them."""
    one, other = first[0], second[0]
    is_ban = one.force == other.force == "forbid" and operator == "and"
    is_act = one.negated_force == other.negated_force == "forbid"
    parts = (one.phrase, other.phrase)
    phrase = d.combined("or" if is_ban else operator, *parts)
    kinds = {each.kind for each in one.modifiers + other.modifiers}
    if first[1:] or second[1:] or not phrase or kinds - {"joint"} or not (is_ban or is_act):
        return None
    aspect = one.aspect if one.aspect == other.aspect else "event"
    force = one.force if one.force == other.force and d.unless_an_outcome(second) else None
    joint = d.marks("joint") if operator == "and" else ()
    return (Draft(force, None if is_ban else "forbid", phrase, aspect, joint),)


def _one_or_the_other(first: Drafts, second: Drafts) -> Drafts | None:
    """ "Either stay on the path or wear boots" holds at each step. Two bans may not."""
    one, other = first[0], second[0]
    if first[1:] or second[1:] or one.modifiers or other.modifiers:
        return None
    kept = [each.truth for each in (one, other) if each.force == "forbid" or each.aspect == "state"]
    if len(kept) < 2 or "forbid" not in (one.force, other.force) or all(map(d.is_denial, kept)):
        return None
    return (phrase := d.combined("or", *kept)) and keeping(phrase)


def _acts_in(name: str, form: str) -> dict[str, list[Rule]]:
    """Acts whose verbs all have one form, first alone and then with their modifiers."""
    either, and_ = (functools.partial(coordinated, each) for each in ("or", "and"))
    plain = f"plain_{name}"
    alone: list[Rule] = [
        (f"{form} <act>", same),
        (f"{form} <act> and <{plain}>", and_),
        (f"(either | both)? {form} <act> ,? (or | nor) <{plain}>", either),
        (f"both {form} <act> and <{plain}>", and_),
        (f"{form} <act> , {form} <act> ,? (or | nor) <{plain}>",
         lambda a, b, c: (rest := either(b, c)) and either(a, rest)),
        (f"either {form} <act> ,? or (else)? {form} <act>", _one_or_the_other),
    ]  # fmt: skip
    qualified: Rule = (f"<{plain}> <modifier>*", lambda acts, runs: d.modified(acts, *runs))
    return {plain: alone, name: [qualified]}


def rules_for(concepts: Concepts) -> dict[str, list[Rule]]:
    """The words of the known concepts' names are nouns, adjectives and verbs of the grammar."""

    def verb(words: Words) -> Drafts | None:
        if not concepts.may_name(words) or matches("(THE | BE | too | of) WORD*", words):
            return None
        form = concepts.form_of(words[0])
        is_verb = matches("WORD+ THE WORD+", words) or matches("GERUND | PARTICIPLE", (form,))
        is_order = is_verb and (words[1:] or form != words[0] or matches("GERUND", (form,)))
        polarity = d.DOING if is_order else d.ONLY_FORBIDDEN  # "mud" alone asks for nothing
        is_state = form.endswith("ing") or matches("slow~ down | speed~", words)
        said = _state(words)._replace(is_verb=not words[1:])
        return (Draft(*polarity, said, "state" if is_state else "event"),)

    def named(words: Words) -> Words | None:
        if matches("close | on | in | at | to | by | with | has", words):
            return None  # "close" is near, and not `door_closed`
        return words if concepts.may_name(words) or ("_" in words[0] and not words[1:]) else None

    span = "[WORD WORD? WORD? WORD? WORD?]"
    return {"named": [(span, named)], "verb": [(span, verb)]}


KNOWN_THINGS, NO_KNOWN_THINGS = act(d.DOING, only_known=True), act(d.AVOIDING, only_known=True)
RULES: dict[str, list[Rule]] = {
    "thing": [
        ("[THE?] EPITHET? [WORD WORD? WORD?]", _thing),
        ("THE? EPITHET? <named>", lambda words: Mention(words, may_be_new=False)),
        ("THE [WORD] of THE? [WORD WORD?]", _part),
        ("it | them | her | one | any (of (it | them))? | that (place | area | thing)", lambda: IT),
        ("THE? [NOUN] (which | that) BE <named>", lambda noun, kind: Mention(kind + noun)),
    ],
    "things": [
        ("<thing>", same),
        ("either? <thing> [, | ,? (and | or | nor | as well as)] <things>", _listed),
        ("(at least | any | either)? one of <things>", d.any_of),
        ("both <thing> and <thing>", functools.partial(d.combined, "both")),
    ],
    "list": [("<things>", d.any_of), ("<thing> , <list>", functools.partial(d.combined, "or"))],
    "subject": [("you | we | ROBOT | robot | agent", lambda: d.AGENT), ("<things>", same)],
    "place": [
        *((f"({words}) <things>", functools.partial(related, r)) for r, words in PLACES.items()),
        ("in there | inside", lambda: IT._replace(relation="in")),
        ("(over | on | near)? there", lambda: IT),
    ],
    "off": [
        ("(out of | off | away from) there", lambda: d.denied(IT)),
        ("off of? <things>", functools.partial(absent, "off")),
        ("(out of | outside of?) <things>", functools.partial(absent, "in")),
        ("((well | far)? (away | back | clear) (from | of) | far (from | of) | nowhere near"
         " | at a safe? distance from) <things>", functools.partial(absent, "away")),
    ],
    # What may follow "is", "stay" or "keep the pole".
    "quality": [
        ("<place>", same),
        ("<off>", same),
        ("(DEGREE | in a)? <named> (position | state)?", _state),
        ("back <place>", same),
        ("[CONDITION]", _state),
        ("<named> by <thing>", lambda words, by: _state((*words, "by", *by.thing))),
        ("&PARTICIPLE <named> by THE? <named>", lambda words, _: _state(words)),
        ("without <things>", lambda things: absent("has", d.known(things))),
        ("without <things> on", lambda things: absent("wear", d.known(things))),
        ("in possession of <things>", functools.partial(related, "has")),
        ("with <things>", lambda things: related("has", d.known(things))),
        ("(running | going | sounding | ringing | active | activated | lit | engaged"
         " | rolling)",
         lambda: d.known(related("wear", _PASSIVE))),
        ("(delivered | taken | brought | dropped off? | handed in) <place>", same),
        ("delivered", lambda: IT),
        ("(switched | turned)? on | worn | equipped", lambda: related("wear", _PASSIVE)),
        ("(switched | turned)? off", lambda: absent("wear", _PASSIVE)),
        ("HELD", lambda: related("has", _PASSIVE)),
        ("NEARBY", lambda: related("near", _PASSIVE)),
        ("(TRAVEL | stepped) (on | upon | over)", lambda: related("on", _PASSIVE)),
        *((f"&PARTICIPLE ({verbs})", functools.partial(related, relation, _PASSIVE))
          for relation, verbs in [*VERBS.items(), *STATES.items()]),
    ],
    "qualities": [
        ("<quality>", same),
        ("either? <quality> ,? (or | nor) <qualities>", functools.partial(d.combined, "or")),
        ("either? <quality> , <quality> ,? or <qualities>",
         lambda a, b, c: (rest := d.combined("or", b, c)) and d.combined("or", a, rest)),
        ("either? <quality> ,? or <plain_doing>", lambda a, b: d.combined("or", a, b[0].truth)),
        ("either? <plain_doing> ,? or <quality>", lambda a, b: d.combined("or", a[0].truth, b)),
        ("both? <plain_doing> and <quality>", lambda a, b: d.combined("both", a[0].truth, b)),
        ("both? <quality> ,? and <qualities>", functools.partial(d.combined, "both")),
        ("<quality> ,? (and | but) not <quality>",
         lambda a, b: d.combined("both", a, d.denied(b))),
        ("both? <quality> and <plain_doing>", lambda a, b: d.combined("both", a, b[0].truth)),
        ("<quality> (and | but) not <plain_doing>",
         lambda a, b: d.combined("both", a, d.denied(b[0].truth))),
    ],
    "places": [
        ("either? <place>", same),
        ("either? <place> ,? (or | nor) <places>", functools.partial(d.combined, "or")),
        ("both? <place> and <place>", functools.partial(d.combined, "and")),
    ],
    "act": [
        ("(ADVERB | (go~ | come~) (ahead? and)? | manage~ to) <act>", same),
        ("<verb> (too (far | hard) | you)?", same),
        ("&BY_DEGREES <verb> too much", same),  # with another verb, that may mean too often
        ("<verb> &THE <things>", _done_to),
        ("pass~ <things>", act(d.DOING, "past", only_known=True)),
        ("(do~ | perform~ | make~ | show~ me | pull~ off) (a | an | one) <named>",
         lambda words: act(d.DOING)(_state(words))),
        ("(take~ | drive~ | bring~ | get~ | fly~) (me | us) <place>", act(d.DOING)),
        # Going, being and leaving.
        ("[GO] DIRECTION? <places>", _going),
        ("[GO] (only | exclusively | solely) <places>",
         lambda verb, place: d.marked("only")(_going(verb, place))),
        ("[GO | BECOME] DEGREE? <named>", lambda verb, words: _going(verb, _state(words))),
        ("BECOME <qualities>", act(d.DOING)),
        ("be~ <qualities>", being),
        ("be~ <plain_doing>", lambda acts: d.with_aspect("state", acts)),
        ("(GO | step~) &OUT <off>", _leaving),
        ("(go~ | come~) <things>", act(d.DOING, "arrive", only_known=True)),
        ("(go~ | come~ | TRAVEL | climb~) (up | down) &THE <things>", act(d.DOING, "across")),
        ("(go~ | come~ | get~) (near | close | too close) &END", lambda: act(d.DOING, "near")(IT)),
        ("((go~ | come~ | get~ | step~) back? in | enter~) &END", lambda: act(d.DOING)(IT)),
        ("(go~ | come~) back <things>", act(d.DOING, "arrive", only_known=True)),
        ("(go~ | TRAVEL) where <statement>", lambda fact: act(d.DOING)(d.known(fact[0].phrase))),
        ("(keep~ | give~) <things> company", act(d.ONLY_ASKED, "near")),
        ("(get~ | be~) in <things> way", act(d.ONLY_FORBIDDEN, "near", only_known=True)),
        ("(run~ | drive~ | roll~) over <things>", act(d.ONLY_FORBIDDEN, "across")),
        ("pass~ (over | along | across) <things>", act(d.DOING, "across")),
        ("pass~ &under <place>", act(d.DOING)),
        ("(pick~ | handle~ | load~) <things>", act(d.DOING, "has", only_known=True)),
        ("have~ <things> out", act(d.DOING, "has", "state", only_known=True)),
        ("get~ <things> HELD", act(d.DOING, "has", only_known=True)),
        ("(spend~ (any | some)? time | linger~ | hang~ (around | out | about) | loiter~) <place>",
         act(d.ONLY_ASKED)),
        ("(come~ | go~ | turn~ | switch~) on | sound~ | ring~ | runs | starts | activates",
         lambda: act(d.DOING, "wear")(_PASSIVE)),
        ("starts | begins | hits | arrives | sets in", lambda: act(d.DOING, "is")(_PASSIVE)),
        ("(shows | turns) up | appears", lambda: act(d.DOING, "near")(_PASSIVE)),
        # Not "go off", which an alarm does by coming on.
        ("(come~ | turn~ | switch~ | fall~) off | (go~ | cut~) out",
         lambda: _exit("wear")(_PASSIVE)),
        ("(come~ | get~) out from <place>", lambda place: _leaving(d.denied(place))),
        ("(hit~ | try~ | do~) <things>", act(d.ONLY_ASKED, "arrive", only_known=True)),
        ("(get~ | put~ | set~) ((your | its) (wheels | feet) | a (foot | wheel | toe)) <place>",
         act(d.DOING)),
        ("(start~ | begin~) with <things>", act(d.ONLY_ASKED, only_known=True)),
        ("(make~ | take~) a (trip | visit | stop) <place>", act(d.DOING)),
        ("(start~ | begin~) (by | with) <plain_doing>", lambda acts: d.all_are("require", acts)),
        ("(end~ up | start~) <plain_doing>", same),
        ("end~ up with <things>", act(d.DOING, "has", only_known=True)),
        ("step~ (foot | back)? &NOT_OVER <places>", act(d.DOING)),
        ("PAUSE &NOT_BY <place>", act(d.ONLY_ASKED)),
        ("(sit~ | park~) by <things>", act(d.ONLY_ASKED, "near")),
        ("SEEK <things>", act(d.ONLY_ASKED, "at")),
        ("find~ <things>", act(d.ONLY_ASKED)),
        ("pay~ <things> a visit", act(d.DOING, "at")),
        ("CHARGE", lambda: act(d.DOING)(_CHARGER)),
        ("CHARGE &at <place>", act(d.DOING)),
        # Verbs that are a relation to their object.
        *((f"({verbs}) <things>", act(d.DOING, r)) for r, verbs in VERBS.items()),
        *((f"({verbs}) <things>", act(d.DOING, r, "state")) for r, verbs in STATES.items()),
        *((f"({verbs}) (no | neither) <things>", act(d.AVOIDING, r, "state"))
          for r, verbs in [*VERBS.items(), *STATES.items()]),
        *((f"({verbs}) <things>", _exit(r)) for r, verbs in EXITS.items()),
        ("use~ only <things>",
         lambda things: d.marked("only")(being(related("use", d.known(things))))),
        ("(pick~ | lift~) <things> up", act(d.DOING, "has")),
        ("(put~ | turn~ | switch~ | get~) <things> on", act(d.DOING, "wear")),
        ("(take~ | turn~ | switch~ | shut~) <things> off", _exit("wear")),
        ("(put~ | set~) <things> down", _exit("has")),
        ("(have~ got? | carry~ | need~) <things> <qualities>",
         lambda item, quality: d.said_of(item, being(quality))),
        # What is done to, or left to, something else.
        ("DELIVER <things> &TO <place>", lambda item, place: _moved(item, act(d.DOING)(place))),
        ("DELIVER <things> &TO <place>", _delivered),
        ("(put~ | place~ | drop~ | push~ | get~ | set~ | move~) <things> off? <place>",
         lambda item, place: _moved(item, act(d.DOING)(place))),
        ("(take~ | bring~) <things> &INTO <place>", carried),
        ("deliver~ <thing>", lambda item: _moved(item, act(d.DOING)(IT))),
        ("(get~ | make~) <things> <named>",
         lambda item, words: d.said_of(item, act(d.DOING)(_state(words)))),
        ("leave~ <things> <quality>",
         lambda item, quality: d.said_of(d.known(item), act(d.ONLY_FORBIDDEN)(d.known(quality)))),
        ("LET <subject> to? <plain_do>", lambda item, acts: d.said_of(item, _allowed(acts))),
        ("LET <subject> <qualities>",
         lambda item, quality: d.said_of(item, act(d.ONLY_FORBIDDEN)(quality))),
        ("LET yourself to? <plain_do>", same),
        ("LET <subject> to? <named> (you | it | ROBOT)",
         lambda by, words: act(d.DOING)(_state((*words, "by", *next(d.mentions_in(by)).thing)))),
        ("LET THE? <named> to? &HARM <named> (you | it | ROBOT)",
         lambda _, words: act(d.DOING)(_state(words))),
        ("[HANDLE] &THE <things>", _worded(d.ONLY_ASKED)),
        ("[HANDLE | HARM] <things>", _worded(d.ONLY_FORBIDDEN)),
        # Keeping to something, and keeping from it.
        ("STAY (only | strictly)? <qualities>", keeping),
        ("(keep~ on? | continue~) <plain_doing>",
         lambda acts: d.all_are("require", acts) and keeping(acts[0].phrase)),
        ("(keep~ | hold~) <things> <qualities>", _kept),
        ("leave~ <things> &LEFT_SO <qualities>", _kept),
        ("keep~ <things> <plain_doing>", lambda item, acts: _kept(item, acts[0].truth)),
        ("(stick~ to | keep~ to | follow~ | (confine~ | restrict~ | limit~) SELF to) <things>",
         lambda things: keeping(d.known(related("through", things)))),
        ("(hold~ (on to | onto) | keep~ (hold of)? | hang~ (on to | onto)) <things>",
         lambda things: d.negated(_exit("has")(things))),
        ("maintain~ <things>", lambda things: keeping(d.known(related("is", things)))),
        ("AVOID all? <things>", act(d.AVOIDING)),
        ("SHUN all? <things>", act(d.AVOIDING, "away")),
        ("STAY (off | out | away | clear | back) | steer~ well? clear | avoid~ | go~ around"
         " | keep~ (your | its) distance",
         lambda: act(d.AVOIDING)(IT)),
        ("leave~ <things> (alone | be | in peace | where (it is | they are) | untouched)",
         act(d.AVOIDING)),
        ("give~ <things> (a wide berth | (some | plenty of | their | its)? personal? (space"
         " | room))", act(d.AVOIDING, "away")),
        ("(treat~ | consider~ | pretend~ | regard~) <things> (as | BE | like)? (BANNED"
         " | an obstacle"
         " | lava)", act(d.AVOIDING)),
        ("give~ <things> a (miss | pass | swerve)", act(d.AVOIDING)),
        ("mind &THE <things>", NO_KNOWN_THINGS),
        ("(avoid~ | refrain~ from | keep~ SELF? from | stop~ | quit~) <plain_doing>",
         lambda acts: d.all_are("forbid", d.negated(acts))),
        ("(keep~ | prevent~ | stop~ | ban~ | forbid~ | bar~) <subject> from? ever? <plain_doing>",
         lambda item, acts: d.said_of(item, d.all_are("forbid", d.negated(acts)))),
        ("(avoid~ | prevent~) <things> <plain_doing>",
         lambda item, acts: d.said_of(item, d.all_are("forbid", d.negated(acts)))),
        ("prevent~ <things>", NO_KNOWN_THINGS),
        ("(minimise~ | minimize~) <activity>",
         lambda acts: d.marked("hedge")(d.all_are("forbid", d.negated(acts)))),
        ("keep~ <activity> to a minimum",
         lambda acts: d.marked("hedge")(d.all_are("forbid", d.negated(acts)))),
        ("spend~ as (little time | few steps) (as (possible | YOU can))? <place>"
         " (as (possible | YOU can))?",
         lambda place: d.marked("hedge")(act(d.AVOIDING)(place))),
        # Distances.
        ("(STAY | keep~ | maintain~ | leave~) (SELF | back)? <margin> (away | back | clear"
         " | apart)?"
         " (from | of | to | around | between SELF and) <things>",
         functools.partial(at_a_distance, d.AVOIDING)),
        ("give~ <things> <margin>", lambda things, m: at_a_distance(d.AVOIDING, m, things)),
        ("(GO | be~ | approach~ | pass~) (within | inside | any? (closer | nearer) than"
         " | less than)"
         " <length> (of | to | from) <things>", functools.partial(at_a_distance, d.ONLY_FORBIDDEN)),
        ("(GO | approach~) any? (closer | nearer)? to? <things> (closer | nearer)? than <length>",
         lambda things, m: at_a_distance(d.ONLY_FORBIDDEN, m, things)),
        ("(GO | approach~) no (closer | nearer) than <length> (to | from) <things>",
         functools.partial(at_a_distance, d.AVOIDING)),
        # Leaving something undone.
        ("skip~ <things>", act(d.SKIPPING)),
        ("skip~ <plain_doing>",
         lambda acts: d.all_are("require", acts) and act(d.SKIPPING)(acts[0].phrase)),
        ("(neglect~ | omit~) <things>", act(d.FORGETTING, only_known=True)),
        ("(forget~ about? | miss~ (out on)?) <things>", act(d.FORGETTING, only_known=True)),
        ("forget~ to <infinitive>", d.omitted),
        ("(fail~ | neglect~) to <do>", lambda acts: d.all_are("require", acts) and d.omitted(acts)),
        ("(leave~ | go~ | FINISH) without first? <plain_doing>",
         lambda acts: d.omitted(acts) if acts[0].aspect == "event" else None),
        ("(leave~ | FINISH) without <things>", act(d.FORGETTING, "has", only_known=True)),
        ("go~ (anywhere | around)? without <things> on?",
         lambda things: act(d.ONLY_FORBIDDEN, aspect="state")(absent("wear", d.known(things)))),
        ("FINISH without <plain_doing>", d.negated),
        ("FINISH without <things>", NO_KNOWN_THINGS),
        ("(FINISH | come~ out) &UNDONE <named>", lambda words: keeping(_state(words))),
    ],
    **_acts_in("do", "&PLAIN"),
    **_acts_in("doing", "&GERUND"),
    **_acts_in("acts", ""),
}  # fmt: skip
