"""What qualifies an act: a condition, a time, a count, a deadline, a hedge or a cost."""

import functools
from collections.abc import Callable

from presca_jax.preferences.english import acts
from presca_jax.preferences.english import drafts as d
from presca_jax.preferences.english.drafts import Drafts, Modifier, Modifiers, Phrase, same
from presca_jax.preferences.english.lexicon import ORDINALS, TENS, UNITS
from presca_jax.preferences.english.mentions import Mention, Words
from presca_jax.preferences.english.parser import Rule, matches


def _link(kind: str) -> Callable[[Drafts | None], Modifiers | None]:
    return lambda fact: (Modifier(kind, fact[0].truth, fact[0].aspect),) if fact else None


def amount(kind: str, offset: int = 0) -> Callable[[float], Modifiers]:
    return lambda number: (Modifier(kind, amount=number + offset),)


def _marks(*kinds: str) -> Callable[[], Modifiers]:
    return lambda: d.marks(*kinds)


def _after(*kinds: str) -> Callable[[Modifiers], Modifiers]:
    return lambda modifiers: d.marks(*kinds) + modifiers


def _fact(drafts: Drafts | None, aspect: str | None = None) -> Drafts | None:
    """One statement, in which only its truth and its aspect are left."""
    if not drafts or any(m.kind != "joint" for each in drafts for m in each.modifiers):
        return None
    truths = tuple(each.truth for each in drafts)
    truth = d.Compound("both", truths) if truths[1:] else truths[0]
    return (d.Draft(*d.DOING, truth, aspect or drafts[0].aspect),)


def _false(fact: Drafts | None) -> Drafts | None:
    """ "Is not on the grass and wet" may deny the first or both."""
    if not fact or d.operands_of(fact[0].phrase, "and")[1:] or d.is_denial(fact[0].phrase):
        return None
    return (fact[0]._replace(phrase=d.denied(fact[0].phrase)),)


def _joined(operator: str, first: Drafts, second: Drafts) -> Drafts | None:
    aspect = first[0].aspect if first[0].aspect == second[0].aspect else "event"
    phrase = d.combined(operator, first[0].phrase, second[0].phrase)
    if any(d.operands_of(second[0].phrase, each)[1:] for each in {"or", "both"} - {operator}):
        return None  # "a and b or c"
    return phrase and (d.Draft(*d.DOING, phrase, aspect),)


def _of(subject: Phrase, fact: Drafts) -> Drafts | None:
    """In "avoid the cat when it is on the carpet", "it" may not be the robot."""

    def doubted(said: Mention) -> Mention:
        is_either = fact[0].aspect == "state" and said.relation not in ("is", "has", "wear")
        may_be_new = said.may_be_new and said.relation != "is"
        return said._replace(is_either=is_either, may_be_new=may_be_new)

    return _fact(d.said_of(subject, d.rephrased(functools.partial(d.mapped, doubted), fact)))


def _held(things: Phrase, quality: tuple[Phrase, ...]) -> Drafts | None:
    """ "With boots", "with boots on", "with the door open"."""
    if quality:
        return _fact(d.said_of(things, acts.being(quality[0])))
    return acts.being(d.known(acts.related("has", things)))


def _price(before: Words, number: float, after: Words) -> float | None:
    """One of the words must say that the points are lost."""
    return number if matches("WORD* LOSS WORD*", before + after) else None


def _whole(number: float) -> int | None:
    return int(number) if number == int(number) else None


_LIMIT = """(at (the very?)? most | (no | not | never) more than | up to | a (maximum | max | limit
    | cap) of | (maximum | max) of?)"""
_OR_FEWER = "(,? (at (the very? )? most | max | maximum | tops) | or (fewer | less))"
_NO_MORE = """((, | .)? (and | but)? ((no | not any? | never) more (than that)? | never again | that
    is (it | all | the limit | your lot) | do not (go over | exceed) (it | that)))"""
_OF_THE_START = "(of (the (start | beginning) | starting) | from the start)?"
_TIMES = "(time | times | occasion | occasions | visit~ | trip~ | goes | entry~ | crossing~ | use~)"
_TIMING = """(YOU | have~ | got | get~ | only | just | the | your | a | deadline | limit | budget
    | time | is | of | taking | using | in | within | to do (it | so | that) | for (it | that)
    | make it | do (it | so | that) | that is all | i will give | i am giving | allow~ | quickly
    | fast | ,)*"""
_THAT_IS = """(it | that | this | is | its | which | i | know | consider | treat | as | would be
    | more | like)*"""
_IF_NOT = """if (not | (you | it) (can not | do not | does not) (manage it? | make it | avoid it)?
    | (it | that) is not possible | NO_CHOICE)"""
RULES: dict[str, list[Rule]] = {
    # Numbers.
    "small": [
        (f"[{' | '.join(UNITS)}]", lambda word: UNITS[word[0]]),
        (f"[{' | '.join(TENS)}]", lambda word: TENS[word[0]]),
        (f"[{' | '.join(TENS)}] [{' | '.join(list(UNITS)[1:10])}]",
         lambda tens, units: TENS[tens[0]] + UNITS[units[0]]),
    ],
    "number": [
        ("[DIGITS]", lambda digits: float(digits[0])),
        ("<small>", same),
        ("a? hundred", lambda: 100),
        ("a? dozen", lambda: 12),
        ("half a dozen", lambda: 6),
        ("a? thousand | one thousand", lambda: 1000),
        ("a single", lambda: 1),
        ("<small> hundred and? <small>?", lambda hundreds, rest: 100 * hundreds + sum(rest)),
        ("<small> and a half", lambda whole: whole + 0.5),
    ],
    "count": [("<number>", _whole)],
    "ordinal": [
        (f"[{' | '.join(ORDINALS)}]", lambda word: ORDINALS[word[0]]),
        ("[NTH]", lambda word: int(word[0][:-2])),
    ],
    "times": [(f"<count> (separate | different)? {_TIMES}", same), ("once or 2 times", lambda: 2),
              ("ONCE | a single time", lambda: 1)],
    "steps": [("<count> STEPS", same)],
    "length": [
        ("<number> METRES", same),
        ("(a | one) full? METRES", lambda: 1),
        ("half a METRES | a half METRES", lambda: 0.5),
        ("a METRES and a half", lambda: 1.5),
        ("<number> (cm | centimetres | centimeters | centimetre | centimeter)", lambda n: n / 100),
    ],
    "margin": [
        ("(at least | more than | no (less | closer) than | a minimum of | a good)? <length>"
         " (or more)? (of? GAP)?", same),
        ("a (safe | safety | minimum)? GAP of (at least)? <length>", same),
        ("(a | at least a) <length> (safety | wide)? GAP", same),
    ],
    "limit": [
        (f"{_LIMIT} <count>", same),
        (f"<count> {_OR_FEWER}", same),
        ("(fewer | less) than <count>", lambda count: count - 1),
    ],
    "step_limit": [
        (f"{_LIMIT}? <steps> {_OR_FEWER}?", same),
        ("<count> or (fewer | less) STEPS", same),
        ("(under | (fewer | less) than) <steps>", lambda steps: steps - 1),
    ],
    "points": [("<number>", same), ("a &point", lambda: 1), ("half a &point", lambda: 0.5)],
    "price": [("(a | an | minus)* <points> PRICING*", same)],
    "penalty": [
        ("[PRICING*] <points> [PRICING*]", _price),
        ("[PRICING* LOSS] , <points> [PRICING*]", _price),
    ],
    # Statements.
    "holds": [
        ("ALREADY? <plain_acts> (already | yet | even once)?", _fact),
        ("BE ALREADY? <qualities> (already | yet)?", lambda quality: acts.being(quality)),
        ("BE ALREADY? <plain_doing>", lambda doing: _fact(doing, "state")),
        ("BE (not | no longer) ALREADY? <qualities> yet?", lambda said: _false(acts.being(said))),
        ("BE (not | no longer) ALREADY? <plain_doing>", lambda act: _false(_fact(act, "state"))),
        ("((do | does) not | no longer) ALREADY? <plain_acts> yet?",
         lambda act: _false(_fact(act))),
        ("(have | has) ALREADY? &DONE <plain_acts> (already | first | once | at least once)?",
         lambda act: _fact(act, "past")),
        ("(have | has) (not | never) ALREADY? &DONE <plain_acts> yet?",
         lambda act: _false(_fact(act, "past"))),
        ("(have | has) no <things> <quality>?", lambda *held: _false(_held(*held))),
        ("(have | has) not got <things> <quality>? yet?", lambda *held: _false(_held(*held))),
        ("(first | ever) <plain_acts>", lambda act: _fact(act, "past")),
        ("<plain_acts> (first | beforehand)", lambda act: _fact(act, "past")),
        ("lack~ <things>", lambda things: _false(_held(things, ()))),
    ],
    "all_hold": [
        ("<holds>", same),
        ("<holds> and <all_hold>", functools.partial(_joined, "both")),
        ("either? <holds> or <all_hold>", functools.partial(_joined, "or")),
    ],
    "statement": [
        ("<subject> <all_hold>", _of),
        ("(its | your) <qualities>", acts.being),
        ("(its | your) <plain_doing>", lambda doing: _fact(doing, "state")),
        ("there BE <things> <quality>?", _held),

        ("YOU (see~ | notice~ | find~) that? <statement>", same),
        ("there BE no <things> <quality>?", lambda *held: _false(_held(*held))),
        ("no <things> BE <quality>", lambda things, said: _false(_held(things, (said,)))),
        ("<named> (is true | holds)", lambda name: acts.being(Mention(name, may_be_new=False))),
    ],
    # With the subject left out, as in "while on the grass" and "before crossing it".
    "short": [
        ("ALREADY? <qualities>", lambda said: acts.being(d.known(said))),
        ("ALREADY? <plain_doing> first?", _fact),
        ("not <qualities>", lambda said: _false(acts.being(said))),
        ("not <plain_doing>", lambda doing: _false(_fact(doing))),
        ("having first? &DONE <plain_acts> first?", lambda act: _fact(act, "past")),
        ("<things>", acts.KNOWN_THINGS),
        ("<things> <quality>", lambda things, said: _held(d.known(things), (said,))),
        ("THE? first? <occurrence>", _fact),
    ],
    "held": [
        ("<things> <quality>?", _held),
        ("<things> <quality> and with? <held>",
         lambda things, said, rest: (one := _held(things, (said,))) and _joined("both", one, rest)),
    ],
    "one_fact": [("<statement>", same), ("<short>", same)],
    "fact": [
        ("<one_fact>", same),
        ("both? <one_fact> and also? <fact>", functools.partial(_joined, "both")),
        ("either? <one_fact> or (when | while | if)? <fact>", functools.partial(_joined, "or")),
    ],
    "link": [
        ("(before (of | to | than | ever)? | prior to | in advance of | earlier than"
         " | sooner than) <fact>",
         _link("before")),
        ("(right? up)? until (after | such time as)? <fact>", _link("until")),
        ("ahead of <plain_doing>", lambda act: _link("before")(_fact(act))),
        ("ahead of THE first <occurrence>", lambda act: _link("before")(_fact(act))),
        ("(after | once | as soon as | (from | after)? the (moment | first time) that? | from (when"
         " | the time) | following | the (second | instant | minute) | upon"
         " | ever since) <fact> (on | onwards"
         " | onward)?", _link("after")),
        ("(while | during | at the same time (as | that)) <fact>", _link("while")),
        ("(when | whenever | if | (any | every | each) time | anytime | wherever | where"
         " | in case of | (at | in) (any | a | every)? (time | times | state"
         " | step | moment) (when | where | that | in which)) <fact>",
         _link("when")),
        ("((for)? (as | so) long as | (provided | providing | on the? condition) that?) <fact>",
         _link("provided")),
        ("(unless | (except | other than | save) (when | while | if | where)?) <fact>",
         _link("unless")),
        ("except with <held>", _link("unless")),
        ("with <held>", _link("with")),
        ("anywhere (but | except | other than) (in | on | at)? <things>",
         lambda things: (Modifier("unless", d.known(things)),)),
        ("(without | with no) <things> <quality>?",
         lambda held, said: _link("with")(_false(_held(d.any_of(held) if said else held, said)))),
        ("(carrying | holding | wearing) <things> HELD?",
         lambda things: _link("with")(_held(things, ()))),
        ("without (ever | also)? <plain_doing> (at all | at any (point | time))?",
         lambda act: _link("without")(_fact(act))),
        ("without (first | having first?) <plain_acts> first?",
         lambda act: _link("without")(_fact(act, "event"))),
        ("without <plain_doing> first", lambda act: _link("without")(_fact(act, "event"))),
        ("&NOT_BY <places>", lambda place: (Modifier("where", d.known(place)),)),
        ("&OUT <off>", lambda place: (Modifier("where", d.known(place)),)),

        ("around <things>", lambda near: (Modifier("where", d.known(acts.related("near", near))),)),
        ("DEGREE? <named>",
         lambda words: (Modifier("where", Mention(words, "is", (), False, False)),)),
        ("((in order)? to | if YOU (want~ | wish~ | BE going | BE) to) <plain_do>",
         lambda act: _link("to")(_fact(act, "state"))),
    ],
    "bound": [
        ("<link>", same),
        ("on? more (often)? than <times>", amount("more than")),
        ("<count> or more times", amount("times")),
        ("<times>", amount("times")),
        ("(for)? a <ordinal> time", amount("times")),
        (f"(on | for)? {_LIMIT} <times>", amount("at most")),
        (f"(only | just)? <times> ({_OR_FEWER} | {_NO_MORE} | only)", amount("at most")),
        ("just <times>", amount("at most")),
        ("<times> ,? (and | but)? (not | never) a? <ordinal> time?",
         lambda most, nth: amount("at most")(most) if nth == most + 1 else None),
        ("<times> ,? (and | but)? (not | never) <times>",
         lambda most, more: amount("at most")(most) if more == most + 1 else None),
        ("once and once only | only the once", lambda: amount("at most")(1)),
        ("<count> or fewer times", amount("at most")),
        ("(fewer | less) than <times>", amount("at most", -1)),
        (f"(within | in | inside of? | using) (the (first | next))? <step_limit> {_OF_THE_START}",
         amount("within")),
        ("(during | with a (deadline | limit) of | deadline ,?) (the first)? <steps>",
         amount("within")),
        ("(by | (no | not) later than | (on | at) or before) STEPS <count> (at the latest)?",
         amount("within")),
        ("(by | no later than) THE <ordinal> STEPS (at the latest)?", amount("within")),
        ("before <steps> (are (up | over) | have (passed | elapsed | gone by) | pass)",
         amount("within")),
        ("before STEPS <count>", amount("within", -1)),
        ("within <count> &END", amount("within")),
        ("(by | within) the <count> STEPS (mark | limit)", amount("within")),
        ("(within | on | with) a <steps> (limit | budget | deadline)", amount("within")),
        ("before YOU have? (use~ up? | take~) <steps>", amount("within")),

        ("(by | with | , at least) <margin>", amount("by")),
        ("IF_NEEDED", _marks("needed")),
    ],
    "modifier": [
        (",? (first ,?)? <bound>", same),
        (",? only ever? <bound>", _after("only")),
        ("(, | .)? (but | though | and) only (do (it | so | that))? <bound>",
         _after("but", "only")),
        ("((, | .)? (but | though) | , just | . just) (not | never) <bound>", _after("but not")),
        ("(, | .)? (but | though | and) (do (it | so) | keep it to)? <bound>",
         lambda most: d.marks("but") + most if most[0].kind == "at most" else None),
        ("(, | .)? (but | though | and)? (do not | never) do (it | so | that) <bound>",
         _after("but not")),
        (",? (but | and) &without <link>", same),
        (",? (and | but) &within <bound>", same),
        ("(,? (and | but) (do (it | so | that) | have it) | (, | .) (it | that) MUST (come | happen"
         " | be done)) &IN_TIME <bound>", same),
        (". ALWAYS &END", _marks("always")),
        (". EVER &END", _marks("ever")),
        (",? (and | but)? (HEDGE | IF_YOU_CAN) though?", _marks("hedge")),
        ("as (little | rarely | seldom | few times) as (possible | YOU can)",
         _marks("only", "needed")),
        (",? ALWAYS", _marks("always")),
        (",? CONSTANTLY", _marks("always", "constantly")),
        (",? EVER", _marks("ever")),
        (",? AGAIN", _marks("ever", "again")),
        (",? THEREAFTER", _marks("thereafter")),
        (",? SOMETIME", _marks("sometime")),
        ("TOGETHER", _marks("together")),
        (",? (EMPHASIS | in total | altogether | per (episode | run) | first)", _marks()),
        ("(, | .)? ANY_ONE", _marks("any one")),
        (",? but? for <penalty>", amount("doing costs")),
        (",? but? (at | with) <penalty>", amount("worth")),
        (",? but? (if | as long as) YOU (BE (willing | prepared | happy) to)? &pay <penalty>",
         amount("doing costs")),
        (",? not? even (if | when | while | after | with | without | though | for | to)"
         " NO_LINK+ &END",
         _marks("ever")),
        (",? (even if | no matter | regardless | however | whatever it) NO_LINK+ &END", _marks()),
        (",? (or else? | otherwise | (and | but)? if (not | YOU (do | does) not) ,?) <penalty>",
         amount("failing costs")),
        (",? on pain of <price>", amount("failing costs")),
    ],
    # What may follow an order as a sentence of its own.
    "afterthought": [
        ("(doing (so | that | it) | (each | every | any) (step | time | one | visit | touch"
         " | entry)?"
         " (spent? (there | (in | on | near) (it | one | them)))?) <penalty>",
         amount("doing costs")),
        ("<penalty> (for | per) (each | every)? step (there | (in | on | near) (it | one | them))",
         amount("doing costs")),
        ("((it | that) is)? <points> (point | points)? (per | a | each) (step | time | violation)",
         amount("doing costs")),
        ("(if YOU (do | does) | (each | every) time YOU (do | does)) ,? <penalty>",
         amount("doing costs")),
        ("<penalty> ((if | when | whenever) YOU (do | does) | YOU (do | does))?",
         amount("doing costs")),
        ("((each | every | a | any) (violation | slip | lapse | breach) | failing (to | that)?"
         " | failure | not doing so | (breaking | violating) (this | that | it | the) rule?"
         " | (missing | skipping) (it | that | the deadline) | being late | (each"
         " | every | any) (extra | additional | further) (one | time | visit | trip)) <penalty>",
         amount("failing costs")),
        ("(otherwise | or else? | if (not | YOU (do | does) not)) ,? <penalty>",
         amount("failing costs")),
        ("<penalty> (if (not | YOU (do | does) not) | otherwise)", amount("failing costs")),
        ("((it | that | this) is | its)? worth <price> (to me)?", amount("worth")),
        ("unless (it | that | doing so) (is worth (paying | losing)? | (saves | gains"
         " | earns) YOU?)"
         " (more than | over | at least)? <price>", amount("worth")),
        ("&A_PENALTY <penalty>", amount("worth")),
        ("<penalty> (for | per) (each | every)? (extra | additional) (one | time | visit | trip)",
         amount("failing costs")),
        (f"{_TIMING} <step_limit> {_TIMING}", amount("within")),
        (f"{_THAT_IS} NO_MUST ,? ({_IF_NOT})? | {_IF_NOT} ,? {_THAT_IS} NO_MATTER"
         f" | {_THAT_IS} NO_MATTER {_IF_NOT} | only (HEDGE | IF_YOU_CAN)"
         " | (you (can | may) | it is FINE to)? (do | go (INTO | over | there) it?"
         " | (use | cross | take | enter) (it | them))? IF_NEEDED"
         " | do not (give up | fail) (over | for | because of) (it | that)", _marks("hedge")),
    ],
}  # fmt: skip
