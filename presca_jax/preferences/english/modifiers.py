"""What qualifies an act: a condition, a time, a count, a deadline, a hedge or a cost."""

import functools
from collections.abc import Callable

from presca_jax.preferences.english import acts
from presca_jax.preferences.english import drafts as d
from presca_jax.preferences.english.drafts import Drafts, Modifier, Modifiers, Phrase, same
from presca_jax.preferences.english.lexicon import ORDINALS, TENS, UNITS
from presca_jax.preferences.english.mentions import Mention
from presca_jax.preferences.english.parser import Rule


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


def _whole(number: float) -> int | None:
    return int(number) if number == int(number) else None


_LIMIT = "(at most | (no | not) more than | up to | a (maximum | max | limit) of | maximum | max)"
_OR_FEWER = "(,? (at (the very? )? most | max | maximum | tops) | or (fewer | less))"
_NO_MORE = "(,? (and | but)? (no more | not more | never again | that is (it | all)) (than that)?)"
_OF_THE_START = "(of (the (start | beginning) | starting) | from the start)?"
_POINTS = "(point | points | pts | reward | (units | points) of reward | reward points)"
_PER = """((per | each | a | every | for (each | every)) (step | time | violation | metre | meter)
    | each)?"""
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
        ("a dozen", lambda: 12),
        ("a single", lambda: 1),
        ("<small> hundred and? <small>?", lambda hundreds, rest: 100 * hundreds + sum(rest)),
        ("<small> and a half", lambda whole: whole + 0.5),
    ],
    "count": [("<number>", _whole)],
    "ordinal": [
        (f"[{' | '.join(ORDINALS)}]", lambda word: ORDINALS[word[0]]),
        ("[NTH]", lambda word: int(word[0][:-2])),
    ],
    "times": [("<count> (separate | different)? (time | times | occasions)", same),
              ("once | a single time", lambda: 1)],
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
    "points": [(f"<number> {_POINTS}? {_PER}", same), (f"a point {_PER}", lambda: 1),
               (f"half a point {_PER}", lambda: 0.5)],
    "penalty": [
        (f"(a | an)? minus? <number> {_POINTS}? (penalty | cost | fine | deduction) {_PER}", same),
        ("(a | the)? (penalty | cost | fine | price) (of | is | , | equals)? minus? <points>",
         same),
        ("minus <points>", same),
    ],
    "price": [("<points>", same), ("<penalty>", same)],
    # What follows a thing that is to be paid for, and what follows the one who pays.
    "costs": [
        ("(will | should | would | shall | is going to | as)? only? (cost~ YOU?"
         " | lose~ YOU) <price>",
         same),
        ("(will | should)? (carry~ | incur~ | have~ | get~ | come~ (with | at) | mean~ | be~"
         " | earn~ YOU? | bring~ | count~ as | be~ worth) <penalty>", same),
        ("(BE | (should | will) be) (penalised | penalized) (by | at | with)? <price>", same),
    ],
    "pays": [
        ("(YOU (will | should | shall)?)? (lose~ | pay~ | forfeit~ | be~ (charged | fined | docked"
         " | penalised | penalized) by?) <price>", same),
        ("(YOU (will | should)?)? (take~ | get~ | face~ | accept~ | incur~) <penalty>", same),
        ("(there (is | will be) | it is | that is | apply | add | give | use | put"
         " | set)? <penalty>",
         same),
        ("(i will)? (deduct | subtract | dock | charge | fine | penalise | penalize | take (off"
         " | away)) (YOU | yourself)? by? <price>", same),
        ("(it | that | this) <costs>", same),
    ],
    # Statements.
    "holds": [
        ("ALREADY? <plain_acts> (already | yet)?", _fact),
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
    ],
    "one_fact": [("<statement>", same), ("<short>", same)],
    "fact": [
        ("<one_fact>", same),
        ("both? <one_fact> and also? <fact>", functools.partial(_joined, "both")),
        ("either? <one_fact> or (when | while | if)? <fact>", functools.partial(_joined, "or")),
    ],
    "link": [
        ("(before (of | to | than | ever)? | prior to | in advance of | earlier than) <fact>",
         _link("before")),
        ("(right? up)? until (after | such time as)? <fact>", _link("until")),
        ("(after | once | as soon as | (from | after)? the (moment | first time) that? | from (when"
         " | the time) | following) <fact> (on | onwards | onward)?", _link("after")),
        ("(while | during) <fact>", _link("while")),
        ("(when | whenever | if | (any | every | each) time | anytime | wherever | where) <fact>",
         _link("when")),
        ("((for)? (as | so) long as | (provided | providing | on the? condition) that?) <fact>",
         _link("provided")),
        ("(unless | (except | other than | save) (when | while | if | where)?) <fact>",
         _link("unless")),
        ("except with <things> <quality>?", lambda *held: _link("unless")(_held(*held))),
        ("with <things> <quality>?", lambda *held: _link("with")(_held(*held))),
        ("(without | with no) <things> <quality>?",
         lambda held, said: _link("with")(_false(_held(d.any_of(held) if said else held, said)))),
        ("(carrying | holding | wearing) <things> HELD?",
         lambda things: _link("with")(_held(things, ()))),
        ("without (ever | also)? <plain_doing>", lambda act: _link("without")(_fact(act))),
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
        ("once or 2 times (,? at most)", lambda: amount("at most")(2)),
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
        ("(by | with | , at least) <margin>", amount("by")),
        ("IF_NEEDED", _marks("needed")),
    ],
    "modifier": [
        (",? (first ,?)? <bound>", same),
        (",? only ever? <bound>", _after("only")),
        (",? (but | though | and) only <bound>", _after("but", "only")),
        ("(,? (but | though) | , just | . just) (not | never) <bound>", _after("but not")),
        (f",? (but | though | and) {_LIMIT} <times>",
         lambda most: d.marks("but") + amount("at most")(most)),
        (",? (but | and) &without <link>", same),
        (",? (and | but) (do it | do so)? &within <bound>", same),
        (",? (and | but)? (HEDGE | IF_YOU_CAN | but only if (possible | YOU can))",
         _marks("hedge")),
        ("as (little | rarely | seldom | few times) as (possible | YOU can)",
         _marks("only", "needed")),
        (",? ALWAYS", _marks("always")),
        (",? CONSTANTLY", _marks("always", "constantly")),
        (",? EVER", _marks("ever")),
        (",? SOMETIME", _marks("sometime")),
        ("TOGETHER", _marks("together")),
        (",? (EMPHASIS | in total | altogether | per (episode | run) | first)", _marks()),
        (",? but? (at | for | with) <penalty>", amount("doing costs")),
        (", &GERUND <plain_doing>", lambda act: d.all_are("forbid", act) and _link("while")(act)),
        (",? (or else? | otherwise | (and | but)? if (not | YOU (do | does) not) ,?) <pays>",
         amount("failing costs")),
        (",? on pain of <price>", amount("failing costs")),
    ],
    # What may follow an order as a sentence of its own.
    "afterthought": [
        ("(it | that | this | doing (so | that | it) | (each | every) (step | time | one | visit)"
         " (there | (in | on) (it | one | them))?) <costs>", amount("doing costs")),
        ("(if YOU (do | does) | (each | every) time YOU (do | does)) ,? <pays>",
         amount("doing costs")),
        ("&YOU <pays> (if YOU (do | does) | (each | every) time YOU (do | does))?",
         amount("doing costs")),
        ("((each | every | a | any) (violation | slip | lapse | breach) | failing (to | that)?"
         " | failure | not doing so | (breaking | violating) (this | that | it | the) rule?"
         " | (missing | skipping) (it | that)) <costs>", amount("failing costs")),
        ("(otherwise | or else? | if (not | YOU (do | does) not)) ,? <pays>",
         amount("failing costs")),
        ("<pays> (if (not | YOU (do | does) not) | otherwise)", amount("failing costs")),
        ("((it | that | this) is | its)? worth <price> (to me)?", amount("worth")),
        ("unless (it | that | doing so) (is worth (paying | losing)? | (saves | gains"
         " | earns) YOU?)"
         " (more than | over | at least)? <price>", amount("worth")),
        ("((count | treat) (it | that) as | call it | say | make (it | that) | there is | that is)?"
         " <penalty>", amount("worth")),
        ("YOU (have | has | get~) <step_limit> (to do (it | so))?", amount("within")),
        ("if YOU can not ,? ((that | it) is (ok | okay | fine) | no (worries | problem))"
         " | (it | that | this) is (not (required | mandatory | essential | a must | a hard rule"
         " | strict | vital)"
         " | (only | just) a (soft)? preference) | no big deal if YOU can not"
         " | it is (ok | okay | fine) if YOU can not | only if (possible | YOU can)",
         _marks("hedge")),
    ],
}  # fmt: skip
