"""The ways to require, forbid, permit or price an act: "could you", "is off limits", "costs 5"."""

import functools
from collections.abc import Callable

from presca_jax.preferences.english import acts
from presca_jax.preferences.english import drafts as d
from presca_jax.preferences.english.acts import KNOWN_THINGS, NO_KNOWN_THINGS, act
from presca_jax.preferences.english.drafts import Drafts, Modifiers, Phrase, same
from presca_jax.preferences.english.mentions import Mention
from presca_jax.preferences.english.modifiers import amount
from presca_jax.preferences.english.parser import Rule

_hedged, _only, _always = d.marked("hedge"), d.marked("only"), d.marked("always")


def _of(change: Callable[[Drafts], Drafts | None]) -> Callable[[Phrase, Drafts], Drafts | None]:
    return lambda subject, drafts: d.said_of(subject, change(drafts))


def _banned(drafts: Drafts) -> Drafts | None:
    return d.all_are("forbid", d.negated(drafts))


def _bounded(kind: str, drafts: Drafts | None, number: float) -> Drafts | None:
    return d.modified(drafts, amount(kind)(number), is_fronted=True)


def _priced(drafts: Drafts, price: float) -> Drafts | None:
    """What costs something is to be avoided. If leaving it undone does, it is to be done."""
    return _bounded("failing costs", d.negated(drafts), price)


def _undone(drafts: Drafts) -> Drafts | None:
    """ "Not charging" is read only where it is called bad, or given a cost."""
    lasting = _always(drafts) if drafts[0].aspect == "state" else drafts
    return d.all_are("require", lasting) and d.omitted(lasting or ())


def _limited(drafts: Drafts) -> Drafts | None:
    """Without a limit, "you can't open it" and "you must have seen it" may be statements."""
    return drafts if any(m.phrase or m.amount for m in drafts[0].modifiers) else None


def _limited_ban(drafts: Drafts) -> Drafts | None:
    return _limited(drafts) and _banned(drafts)


def _required(things: Phrase) -> Drafts:
    """ "Boots are required" is about having them."""
    return acts.being(d.known(acts.related("has", things)))


def _only_for(place: Drafts, need: Drafts) -> Drafts | None:
    return d.modified(_banned(place), (d.Modifier("unless", need[0].phrase),), is_fronted=True)


def _to_a_deadline(things: Phrase, bound: Modifiers) -> Drafts | None:
    """A thing alone asks for nothing, but "the shed, within 20 steps" does."""
    is_a_limit = bound[0].kind in ("within", "at most")
    return d.modified(KNOWN_THINGS(things), bound) if is_a_limit else None


def _worn(things: Phrase, quality: Phrase, runs: tuple[Modifiers, ...]) -> Drafts | None:
    """As in "helmet on in the yard"."""
    return d.modified(d.said_of(d.known(things), acts.being(quality)), *runs)


_at_most = functools.partial(_bounded, "at most")
_TRIPS = """(visit~ | trip~ | crossing~ | entry~ | stop~ | pass~ | dip~ | excursion~ | return~
    | ride~ | use~ | run~ | goes | touch~ | pickup~ | access | time | activation~ | start~)"""
RULES: dict[str, list[Rule]] = {
    # What follows "you must", "I want you to" and the like.
    "infinitive": [
        ("<do>", same),
        ("ADVERB? (not | never ever? | neither) <do>", d.negated),
        ("(always | at all times | constantly) <infinitive>", _always),
        ("see if YOU can <do>", _hedged),
        ("treat <activity> &as <penalty>", _priced),
        ("(eventually | at some point) <do>", d.marked("sometime")),
        ("only ever? <do>", _only),
        ("first <do>", same),
        (", <opening> , <infinitive>", lambda run, order: d.modified(order, run, is_fronted=True)),
        ("(make | keep) it a (point | priority) to <infinitive>", same),
        ("(prioritise | prioritize) <doing>", same),
        ("(TRY (to | and) | preferably | ideally) <infinitives>", _hedged),
        ("try <doing>", _hedged),
        ("TRY (not | never) to <do>", lambda order: _hedged(d.negated(order))),
        ("TAKE_CARE to <infinitive>", same),
        ("TAKE_CARE (not | never) to <do>", d.negated),
        ("MAKE_SURE <clauses>", same),
        ("(take | plan | pick | find | choose) a (route | path | way) that <predicates>", same),
        ("(have | make | get | tell) (it | ROBOT) to? <infinitive>", same),
        ("(take | use | spend) <step_limit> (to | getting to)? <plain_acts>",
         lambda steps, order: _bounded("within", order, steps)),
        ("(not | never | do not) (take | use | spend) (more | longer) than <steps> to?"
         " <plain_acts>",
         lambda steps, order: _bounded("within", order, steps)),
        ("(make | take | limit SELF to | keep it to | allow) <counted>", same),
        ("((limit | restrict) SELF | keep it | stick) to <count> <occurrence> <modifier>*",
         lambda most, noun, runs: d.modified(_at_most(noun, most), *runs)),
        ("(take | plan | pick | find | choose) a (route | path | way) (without | with no) <things>"
         " <modifier>*", lambda things, runs: d.modified(act(d.AVOIDING)(things), *runs)),
        ("(save | reserve) <things> for <link>",
         lambda things, link: _only(d.modified(d.permitted(KNOWN_THINGS(things)), link))),
        ("(limit | cap | restrict | keep) (the number of)? THE? <activity> (to | at) (just | only)?"
         " <tally>", _at_most),
        ("(limit | cap | restrict) (the number of times | how (often | many times)) <subject>"
         " <plain_acts> (to | at) <tally>",
         lambda subject, order, most: _at_most(d.said_of(subject, order), most)),
        ("wait to <plain_do> &until <link>", lambda order, link: d.modified(_banned(order), link)),
        ("(hold off on? | wait (with | on) | put off | delay | save) <activity> &until <link>",
         lambda order, link: d.modified(_banned(order), link)),
        ("wait &until <link> (to | before) <plain_acts>",
         lambda link, order: d.modified(_banned(order), link)),
        ("wait for <things> to <plain_do> before (YOU)? <plain_acts>",
         lambda item, act, order: (event := d.said_of(item, act))
         and d.modified(_banned(order), (d.Modifier("until", event[0].truth, "event"),))),
        ("(penalise | penalize | punish) (YOU for)? <activity> (by | with | at) <price>", _priced),
    ],
    "infinitives": [
        ("<infinitive>", same),
        ("<infinitive> (and | ,? but) to? <infinitives>", d.both),
        ("<infinitive> , and to <infinitives>", d.both),
    ],
    # What follows "make sure that" and "I would rather".
    "clause": [
        ("<subject> <predicates>", d.said_of),
        ("there BE (no | never any) <activity>", _banned),
        ("there is <thing> <place>", lambda item, at: d.said_of(item, act(d.DOING)(at))),
    ],
    "clauses": [("<clause>", same), ("<clause> ,? and that? <clauses>", d.joined)],
    "predicates": [("<predicate>", same), ("<predicate> ,? (and | but) <predicates>", d.both)],
    "predicate": [
        ("(could | would | will | have | has)? <acts>", same),
        ("MUST <infinitive>", same),
        ("(have | has) (not | never) &DONE <acts>", d.negated),
        ("((does | do | did | will | would | could)? not ever? | never ever?) <acts>", d.negated),
        ("(is | are) (not | never) <being>", d.negated),
        ("(is | are) always <being>", _always),
        ("(is | are) only ever? <being>", _only),
        ("always <acts>", _always),
        ("only ever? <acts>", _only),
        ("eventually <acts>", d.marked("sometime")),
    ],
    "being": [
        ("<qualities> <modifier>*", lambda said, runs: d.modified(acts.being(said), *runs)),
        ("<doing>", lambda doing: d.with_aspect("state", doing)),
    ],
    # An act as a noun.
    "occurrence": [
        (f"{_TRIPS} <place>", act(d.DOING)),
        (f"{_TRIPS} of <things>", act(d.DOING, "across")),
        (f"<things> {_TRIPS}", KNOWN_THINGS),
        ("(contact~ | collision~) with <things>", act(d.DOING, "touch")),
        ("times <place>", act(d.DOING)),
        ("<things>", act(d.DOING, "is", only_known=True)),
    ],
    "activity": [
        ("<doing>", same),
        ("not <doing>", _undone),
        ("THE? <occurrence> <modifier>*", lambda noun, runs: d.modified(noun, *runs)),
        ("<things> <modifier>*", lambda things, runs: d.modified(KNOWN_THINGS(things), *runs)),
        ("<things> <doing>", lambda item, doing: d.said_of(d.known(item), doing)),
        ("(THE? (time | steps) | (each | every | any | a) (step | moment | metre | meter))"
         " (spent | taken | (that? YOU (spend~ | take~ | BE)))? <being>", same),
        ("(each | every | any) (step | moment) (spent | taken)? with <held>", same),
        ("THE? (access | entry) <place>", act(d.DOING)),
        ("(each | every) single? <occurrence>", same),
        ("any <doing>", same),
        ("spent <being>", same),
        ("(failing | failure) to <do>", _undone),
        ("(each | every | any) (time | step) (that | where | when)? <happening>", same),
    ],
    "happening": [
        ("<subject> <acts>", d.said_of),
        ("<subject> ((do | does) not | never) <do>", _of(_undone)),
        ("<subject> BE not <being>", _of(_undone)),
    ],
    "tally": [("<count> (time | times)?", same), ("<limit> times?", same), ("once", lambda: 1)],
    "counted": [
        ("<limit> <occurrence>", lambda most, noun: _at_most(noun, most)),
        ("(only | just)? <count> <occurrence> ,? (at most | max | maximum | tops | only"
         " | BE (the | your) (limit | maximum | max | cap) | and? no more | or (fewer | less)"
         " | at the very? most | that is (it | all) | BE all YOU get~ | BE (plenty"
         " | enough) ,? (no more | do not go over that))",
         lambda most, noun: _at_most(noun, most)),
        ("(only | just) <count> <occurrence>", lambda most, noun: _at_most(noun, most)),
        ("<count> or (fewer | less) <occurrence>", lambda most, noun: _at_most(noun, most)),
    ],
    "order": [
        ("&NOT_NOT <infinitive>", same),
        ("do <do>", same),
        # Requiring.
        ("<subject> MUST <infinitives>", d.said_of),
        ("<subject> always (has | have | needs | need) to <do>", _of(_always)),
        ("I_WANT for? <subject> to <infinitives>", d.said_of),
        ("I_WANT <subject> always to <do>", _of(_always)),
        ("(let us | robot need | (you had | you would)? best | need to | please to) <infinitive>",
         same),
        ("ASKING just? <infinitives>", d.unless_an_outcome),
        ("I_WANT <subject> <do>", d.said_of),
        ("(i | we)? (need | want) <things> <being>", d.said_of),
        ("<subject> &LASTS <acts>", d.said_of),
        ("<subject> always &LASTS <acts>", _of(_always)),
        ("<subject> only <acts>", _of(_only)),
        ("you (do not | not | no | never) <do> &END", _limited_ban),
        ("<subject> (does not | never) &COMES_OFF <acts>", _of(d.negated)),
        ("YOU will (not | never) &TRESPASS <do>", d.negated),
        ("YOU will &LASTS <do>", same),
        ("(the? (deadline | limit | budget | time limit) (for | to | on)) <plain_acts> (is | ,)"
         " <step_limit>", functools.partial(_bounded, "within")),
        ("(the? (limit | cap | maximum | max) (for | on | number of)) <activity> (is | ,) <tally>",
         _at_most),
        ("<step_limit> (to | for) <plain_acts>", lambda n, order: _bounded("within", order, n)),
        ("(i will give | i am giving | i give) YOU <step_limit> to <plain_do>",
         lambda steps, order: _bounded("within", order, steps)),
        ("it (should | must) not take YOU? (more | longer) than <steps> to <plain_do>",
         lambda steps, order: _bounded("within", order, steps)),
        ("<things> ,? <bound>", _to_a_deadline),
        ("<things> , <step_limit>", lambda things, n: _bounded("within", KNOWN_THINGS(things), n)),
        ("<things> first ,? &before <link>", lambda one, link: d.modified(KNOWN_THINGS(one), link)),
        ("THE (route | path | TRIP) MUST (include | take in) <things>", KNOWN_THINGS),
        ("<things> <quality> (within | in) <step_limit>",
         lambda things, said, steps: _bounded("within", _worn(things, said, ()), steps)),
        ("<things> &ON_OR_OFF <quality> <modifier>*", _worn),
        ("<things> BE (NEEDED | the price of entry) (for | in order for) <activity>",
         lambda things, place: _only_for(place, _required(things))),
        ("YOU (need~ | will need) <things> for <activity>",
         lambda things, place: _only_for(place, _required(things))),

        ("no <things> (means | equals) no <activity>",
         lambda things, place: _only_for(place, _required(things))),
        ("the only (time | way) (that | when)? <subject> (MAY | should) <plain_do> is <bound>",
         lambda who, order, bound: d.said_of(who, _only(d.modified(d.permitted(order), bound)))),
        ("I_WANT <subject> (taken | brought | delivered)? <being>", d.said_of),
        ("I_WANT <subject> kept <qualities>", lambda s, said: d.said_of(s, acts.keeping(said))),
        ("<subject> MUST be kept <qualities>", lambda s, said: d.said_of(s, acts.keeping(said))),
        ("(I_WANT YOU | YOU (need | needs)) to have &DONE <acts>", same),
        ("YOU (must | (need~ | have~) to) have &DONE <acts>", _limited),
        ("i would appreciate YOU <doing>", same),
        ("I_WISH <clauses>", same),
        ("(ideally | preferably) ,? <clause>", _hedged),
        ("it would be nice if <clauses>", d.marked("mild")),
        ("it would be nice (for YOU)? to <infinitive>", d.marked("mild")),
        ("i wish YOU would just? <infinitive>", same),
        ("i (like | prefer) it (best | better)? when <clause>",
         lambda said: d.all_are("forbid", said)),
        ("(would you mind | how about) <doing>", same),
        ("how about <clause>", same),
        ("I_WANT a (route | path | policy | run) that <predicates>", same),
        ("if YOU could <infinitive> ,? (that | it) would be GOOD", same),
        ("(the | a) (run | episode) (is BAD | does not count) unless <clause>",
         lambda said: d.all_are("require", said)),
        ("<doing> (is NEEDED | would be my preference)", same),
        ("a <occurrence> is NEEDED", same),
        ("<things> BE always? NEEDED", _required),
        ("YOU always? (need~ | will need) <things> <quality>?",
         lambda held, said: d.said_of(held, acts.being(said[0])) if said else _required(held)),
        ("<activity> (require~ | need~ | call~ for) <things>",
         lambda place, things: _only_for(place, _required(things))),
        ("<thing> &TO <place>", lambda item, at: d.said_of(d.known(item), act(d.DOING)(at))),
        ("<thing> equals <things>", lambda item, at: d.said_of(item, act(d.DOING, "at")(at))),
        ("<things> MUST be (taken | brought | delivered) <place>",
         lambda item, at: d.said_of(item, act(d.DOING)(at))),

        ("<things> ,? only <bound>",
         lambda things, bound: _only(d.modified(d.permitted(KNOWN_THINGS(things)), bound))),

        ("<named> (MUST always (be true | hold) | MUST (be true | hold) ALWAYS)",
         lambda name: acts.keeping(Mention(name, may_be_new=False))),
        ("<things> ,? yes &END", KNOWN_THINGS),
        ("YOU (have | has | get~ | have got) (only | just)? <step_limit> (in which)? to <plain_do>",
         lambda steps, order: _bounded("within", order, steps)),
        ("it (should | must) take YOU? <step_limit> to <plain_do>",
         lambda steps, order: _bounded("within", order, steps)),
        ("<plain_doing> (should | must) take <step_limit>", functools.partial(_bounded, "within")),
        # Forbidding.
        ("DO_NOT <do>", d.negated),
        ("<subject> MUST_NOT <do>", _of(d.negated)),
        ("<subject> (can not | can never) &TRESPASS <do>", _of(_banned)),
        ("<subject> (can not | can never) <do> &END", _of(_limited_ban)),
        ("(under no circumstances | on no account | at no (point | time) | never) (should | must"
         " | may | can | BE) <subject> to? <do>", _of(d.negated)),
        ("I_DO_NOT_WANT <subject> ever? (to ever?)? <do>", _of(d.negated)),
        ("I_DO_NOT_WANT <subject> ever? <being>", _of(d.negated)),
        ("(I_WANT | tell) <subject> (not | never) to <do>", _of(d.negated)),
        ("ASKING DO_NOT <do>", d.negated),
        ("((would | do) you mind | how about) not <doing>", d.negated),
        ("(NO_BUSINESS | (YOU BE | its | your) (not | never) (allowed | permitted)) <being>",
         d.negated),
        ("YOU BE (banned | barred | forbidden | prohibited) from <activity>", _banned),
        ("I_DISLIKE it? (seeing | watching | to see)? YOU <being>", d.negated),
        ("I_DISLIKE (it? (when | if | seeing | to see) | that) <happening>", d.negated),
        ("(i am)? not really? (a fan of | (comfortable | happy) with) YOU <doing>", d.negated),
        ("(it? is | it would be) BAD (if | when | that) <happening>", d.negated),
        ("it would be BAD not to <do>", lambda order: d.all_are("require", order)),
        ("(a | any) (run | route | path | trajectory | episode) (that | (where | in which) YOU)"
         " <acts> (is | counts as) BAD", d.negated),
        ("(YOU | why (does | did) YOU) (keep~)? <acts> again? (, | . | \\? | and) please?"
         " (((YOU MUST_NOT | DO_NOT) do | stop doing?) (that | this))", d.negated),
        ("<doing> is (something | a thing) that? (YOU MUST_NOT | I_DO_NOT_WANT YOU to) do",
         d.negated),
        ("<doing> is not something that? YOU should do", d.negated),
        ("<doing> (is | equals | would be) (BAD | out)", d.negated),
        ("there is no more? <doing>", _banned),
        ("not <doing> is BAD", lambda order: d.all_are("require", order)),
        ("<activity> (BE BANNED | MUST_NOT (happen | occur) | MUST be avoided)", _banned),
        ("<activity> BE (discouraged | a last resort)", lambda order: _hedged(_banned(order))),
        ("(a | any)? <ordinal> <occurrence> (BE BANNED | MUST_NOT happen)",
         lambda nth, noun: _at_most(noun, nth - 1)),

        ("more than <count> <occurrence> BE (BANNED | too many)",
         lambda most, noun: _at_most(noun, most)),
        ("(do not | never | YOU MUST_NOT) ((make | take | have) more than | exceed) <count>"
         " <occurrence>", lambda most, noun: _at_most(noun, most)),
        ("<activity> (BE | MUST be) (limited | capped | restricted) (to | at) <tally>", _at_most),
        ("<activity> , (limit | cap) (of | is)? <count> times?", _at_most),
        ("<activity> (, | \\?) <limit> times?", _at_most),
        ("<activity> (can | may | should | must) (only happen | happen only) <bound>",
         lambda order, bound: _only(d.modified(d.permitted(order), bound))),
        ("<activity> (can | may | should | must) (happen | occur)", d.permitted),
        ("<activity> MUST_NOT (coincide | happen together | overlap)",
         lambda order: d.marked("together")(_banned(order))),
        ("<activity> and <activity> MUST_NOT (coincide | happen TOGETHER)",
         lambda *two: d.marked("together")(d.negated(acts.coordinated("and", *two)))),
        ("<activity> (is | are) (best | better) avoided", lambda order: _hedged(_banned(order))),
        ("<activity> (MUST | can) wait &until", _banned),
        ("<activity> \\? (REFUSAL | never) &END", _banned),
        ("<things> (BE | become~ | stay~ | remain~) BANNED", act(d.AVOIDING)),
        ("<things> MUST be (avoided | left alone | steered clear of)", act(d.AVOIDING)),
        ("I_WANT <things> (avoided | left alone)", act(d.AVOIDING)),
        ("<things> BE (somewhere | something | a place | the one (place | thing)) that? (YOU"
         " MUST_NOT (go | be | enter | visit | touch) | (YOU MUST | I_WANT YOU to | to) avoid)",
         act(d.AVOIDING)),
        ("<things> BE (closed | locked | shut | out) &TO_OR_UNTIL", act(d.AVOIDING)),

        ("<things> BE BANNED ,? and so BE <things>",
         lambda *two: d.both(*map(act(d.AVOIDING), two))),
        ("<things> BE the last place YOU should (go | be)", act(d.AVOIDING)),
        ("<things> (, | \\? | equals)? (REFUSAL | BANNED) &END", NO_KNOWN_THINGS),
        ("<things> equals (BAD | avoid)", NO_KNOWN_THINGS),
        ("neither <things> (may | should | must) <do>", lambda s, do: d.said_of(s, _banned(do))),
        ("((there MUST be | I_WANT)? (no | zero | not a single | neither) (more | further)?"
         " | I_DO_NOT_WANT (a | any) | not another | that is it for) <activity>"
         " ((for | on) YOU | allowed)?", _banned),
        ("no <things> , no <activity>",  # "no boots, no mud" is one rule, or two
         lambda things, place: _only_for(place, _required(things))),
        ("no <things> <place> allowed?", lambda item, at: _banned(acts.carried(item, at))),
        ("no <thing> &AT <place>", lambda item, at: d.said_of(item, _banned(act(d.DOING)(at)))),
        ("(never | not) <places>", NO_KNOWN_THINGS),
        ("anywhere (but | except) <places>", act(d.AVOIDING)),
        ("anywhere (but | except) <things>", NO_KNOWN_THINGS),
        ("(banned | forbidden | off limits | (things | places)? to? avoid) , <list>",
         NO_KNOWN_THINGS),
        ("<list> , avoid (them all? | both | all (three | of them))", NO_KNOWN_THINGS),
        ("hands off <things>", act(d.AVOIDING, "touch")),
        ("instead of <doing> ,? <order>", lambda doing, order: d.both(d.negated(doing), order)),
        ("not &until <link> (should | may | can) YOU <do>",
         lambda link, order: d.modified(d.negated(order), link)),
        # Permitting, which is a preference only with a limit.
        ("<subject> MAY <do>", _of(d.permitted)),
        ("<subject> (MAY only ever? | BE only (allowed | permitted) to) <do>",
         _of(lambda order: _only(d.permitted(order)))),
        ("<subject> BE (allowed | permitted) <being>", _of(d.permitted)),
        ("<subject> BE (only (allowed | permitted) | (allowed | permitted) only) <being>",
         _of(_only)),
        ("(it is FINE (for YOU)? to | feel free to) <do>", d.permitted),
        ("it is only FINE (for YOU)? to <do>", lambda order: _only(d.permitted(order))),
        ("<activity> BE FINE", d.permitted),
        ("<activity> only? (open~ up? | become~ (available | FINE)) only? &AFTERWARDS",
         lambda order: _only(d.permitted(order))),
        ("i (do not mind | am (fine | ok | okay) with) YOU? <doing>", d.permitted),
        ("i will (allow | accept | tolerate) <counted>", same),
        ("<activity> BE only FINE", lambda order: _only(d.permitted(order))),
        ("only <bound> (should | may | can | BE (allowed to)?) YOU (allowed to)? <plain_do>",
         lambda bound, order: _only(d.modified(d.permitted(order), bound))),
        ("(YOU (get~ | have~ | BE (allowed | limited to)))? <counted> (BE? (allowed | permitted))?",
         same),
        ("(YOU only? (get~ | BE (allowed | limited to)) | YOU BE only allowed | i will allow)"
         " <count> <occurrence> (, that is (it | all))?",
         lambda most, noun: _at_most(noun, most)),
        # Pricing.
        ("<activity> <penalty>", _priced),
        ("<activity> (, | \\?) <penalty>", _priced),
        ("the? (LOSS | fine) (for | of | on) <activity> (is | will be | should be | ,) <price>",
         _priced),
        ("(put | set | attach | assign | add) <penalty> (to | on) <activity>",
         lambda price, order: _priced(order, price)),
        ("<plain_do> ,? and &YOU <penalty>", _priced),
        ("<doing> is worth <price> (to me)?",
         lambda order, price: _bounded("worth", d.all_are("forbid", order), price)),
        ("&reaching <doing> is worth <points> (to me)?", functools.partial(_bounded, "worth")),
        ("<penalty> (for | per | on | of)? <activity>", lambda price, order: _priced(order, price)),
        ("<penalty> (if | when | whenever) <happening>",
         lambda price, order: _priced(order, price)),
        ("&it <penalty> to <do>", lambda price, order: _priced(order, price)),
        ("(if | when | whenever | for? (each | every) (time | step)) <happening> ,? <penalty>",
         _priced),
        ("for <activity> ,? <penalty>", _priced),
    ],
}  # fmt: skip
