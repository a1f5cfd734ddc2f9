"""The sentences that are read: orders, with what comes before, after and between them.

The grammar is closed. Only a thing's name and a stated reason may hold words that are not in it.
"""

from collections.abc import Callable

from presca_jax.preferences.english import acts, modifiers, orders, remarks
from presca_jax.preferences.english import drafts as d
from presca_jax.preferences.english.acts import KNOWN_THINGS, act
from presca_jax.preferences.english.drafts import Drafts, Modifiers, Phrase, same
from presca_jax.preferences.english.mentions import Mention
from presca_jax.preferences.english.parser import Rule
from presca_jax.preferences.english.remarks import Change


def _modifying(run: Modifiers) -> Change:
    """What follows two requests belongs to the last, which has taken it already."""

    def change(drafts: Drafts) -> Drafts | None:
        return None if run and drafts[1:] else d.modified(drafts, run)

    return change


def _changed(drafts: Drafts, changes: tuple[Change, ...]) -> Drafts | None:
    done: Drafts | None = drafts
    for change in changes:
        done = done and change(done)
    return done


def _but_not(others: Phrase) -> Change:
    """ "Take the ladder, not the plank" says the same of both things."""

    def change(drafts: Drafts) -> Drafts | None:
        first = drafts[0].phrase
        if drafts[1:] or drafts[0].force != "require" or not isinstance(first, Mention):
            return None
        banned = act(d.AVOIDING, first.relation)(others)
        return None if first.item or drafts[0].modifiers else d.both(drafts, banned)

    return change


def _also(opening: tuple[Modifiers, ...], things: Phrase, runs: tuple[Modifiers, ...]) -> Change:
    """In "avoid the mud at cost 2 and the sand at cost 1", the second verb is left out."""

    def change(drafts: Drafts) -> Drafts | None:
        kinds = {each.kind for each in drafts[-1].modifiers}
        again = d.likewise(drafts[-1]._replace(modifiers=()), things)
        if not again or "only" in kinds or not (opening or (kinds and any(runs))):
            return None
        return d.joined(drafts, d.modified((again,), *opening, *runs))

    return change


def _the_same_for(things: Phrase) -> Change:
    def change(drafts: Drafts) -> Drafts | None:
        again = d.likewise(drafts[0], things)
        return (*drafts, again) if again and not drafts[1:] else None

    return change


def _meanwhile(ban: Drafts) -> Change:
    """As in "go to the dock, keeping off the grass"."""
    return lambda order: d.both(d.all_are("require", order), d.all_are("forbid", ban))


def _lifted(drafts: Drafts) -> Drafts | None:
    """ "After that it is fine" says again what "until" has said."""
    return drafts if any(each.kind == "until" for each in drafts[-1].modifiers) else None


def _fronted(run: Modifiers, drafts: Drafts | None) -> Drafts | None:
    return d.modified(drafts, run, is_fronted=True)


def _conditional(run: Modifiers, drafts: Drafts) -> Drafts | None:
    """At the start of a sentence, "once" is no count, and "beat the boss" no condition."""
    said = run[0]
    is_bare = said.kind == "where" and any(m.relation == "is" for m in d.mentions_in(said.phrase))
    return None if is_bare or said.kind == "times" else _fronted(run, drafts)


def _topic(topic: Mention, drafts: Drafts) -> Drafts | None:
    """As in "the carpet, stay off it"."""
    if drafts[1:] or any(each.thing for each in d.mentions_in(drafts[0].phrase)):
        return None
    return (d.about(topic.thing, drafts[0]),)


def _rather(avoiding: Drafts, drafts: Drafts) -> Drafts | None:
    """Alone, "don't avoid it" may be a permission. With "go there" it is a request."""
    thing = next(d.mentions_in(avoiding[0].phrase)).thing
    named = tuple(d.about(thing, each) for each in drafts)
    is_same = all(m.thing == thing for each in named for m in d.mentions_in(each.phrase))
    return d.all_are("require", named) if is_same and d.all_are("forbid", avoiding) else None


def _of_the_agent(drafts: Drafts) -> Drafts:
    """Where the sentence calls the robot "it", so do its conditions."""

    def sure(phrase: Phrase | None) -> Phrase | None:
        return phrase and d.mapped(lambda said: said._replace(is_either=False), phrase)

    return tuple(
        each._replace(modifiers=tuple(m._replace(phrase=sure(m.phrase)) for m in each.modifiers))
        for each in drafts
    )


def _marks(*kinds: str) -> Callable[[], Modifiers]:
    return lambda: d.marks(*kinds)


RULES: dict[str, list[Rule]] = {
    **acts.RULES, **modifiers.RULES, **orders.RULES, **remarks.RULES,
    "ending": [
        ("<modifier>", _modifying),
        ("(, | . | (, | .)? (but | though | and | because | as | since)) <afterthought> though?"
         " &END",
         _modifying),
        ("&unless <afterthought> &END", _modifying),
        (",? ((and | but)? not | instead of | rather than) <things>", _but_not),
        (",? (and | but)? not <places>",
         lambda places: lambda order: d.both(d.all_are("require", order), act(d.AVOIDING)(places))),
        (",? and ,? <opening>? ,? <things> (too | as well)? <modifier>* &END", _also),
        ("(, | .) and? ((the)? same (goes)? (for | with) | likewise | ditto for?) <things>",
         _the_same_for),
        ("(, | .) and? <things> (too | as well | either) &END", _the_same_for),
        (",? and (so | neither | nor) BE <things> &END", _the_same_for),
        (",? or <things> (either | for that matter) &END", _the_same_for),
        (", &GERUND <doing>", _meanwhile),
        (",? with <counted>", lambda most: lambda order: d.both(d.all_are("require", order), most)),
        ("(, | .) ((after that | then) ,? (it | that | they | both) BE FINE | (it | that | they"
         " | both) BE FINE (after that | afterwards)) &END", lambda: _lifted),
        ("(, | .)? <aside>", same),
        ("(, | .) <reason> &END", remarks.applied),
    ],
    "opening": [
        ("HEDGE | IF_YOU_CAN ,", _marks("hedge")),
        ("ALWAYS | CONSTANTLY", _marks("always")),
        ("NO_MUST (,? but | ,)", _marks("hedge")),
        ("SOMETIME", _marks("sometime")),
    ],
    "request": [
        ("<order> <ending>*", _changed),
        ("OPENER (, | .)? <request>", same),
        ("<opening> ,? <request>", _fronted),
        ("<opening> ,? <request> and <request>",
         lambda run, *two: _fronted(run, d.both(*two)) if run == d.marks("hedge") else None),
        ("<explained>", same),
        ("<things> BE not BANNED ,? but <afterthought> &END",
         lambda things, run: d.modified(d.permitted(KNOWN_THINGS(things)), run)),
        ("(DO_NOT | stop | quit) <plain_acts> (, | . | and) <request>", _rather),
        ("((as | and)? for | about | regarding)? <thing> (, | \\?) <request>", _topic),
        ("<things> BE? FINE (,? but | , just) &NOT_NOT <request>",
         lambda _, request: d.all_are("forbid", request)),
        ("<things> BE? FINE ,? but <things> BE not", lambda _, things: act(d.AVOIDING)(things)),
    ],
    # A condition that comes first covers all that "and" joins, up to the next mark.
    "requests": [("<request>", same), ("<request> and <requests>", d.both)],
    "conditional": [
        ("(OPENER (, | .)?)* <bound> ,? then? <requests> &NOT_AND", _conditional),
        ("having &DONE <plain_acts> , <requests> &NOT_AND",
         lambda done, then: _fronted((d.Modifier("after", done[0].truth, "past"),), then)),
        ("(HEDGE | IF_YOU_CAN) , <conditional>", d.marked("hedge")),
    ],
    "step": [("<request>", same), ("you <do>", same), ("<things>", KNOWN_THINGS)],
    "sequence": [
        ("(first ,?)? <step> first? THEN <later>", d.in_order),
        ("<step> first , <step> second ,? and? <step> (last | third)",
         lambda a, b, c: (later := d.in_order(b, c)) and d.in_order(a, later)),
        ("step 1 ,? <step> (, | .) step 2 ,? <step>", d.in_order),
        ("<step> comes? first (, | . | ,? and) <step> comes? (second | later | after | next"
         " | afterwards | after that)", d.in_order),
        ("<activity> (MUST? (come~ | happen~) only? after | only? comes after) <activity>",
         lambda later, first: d.in_order(first, later)),
        ("<activity> (MUST? (come~ | happen~) before | before | MUST? precede~) <activity>",
         d.in_order),
    ],
    "later": [
        ("<step>", same),
        ("<place>", act(d.DOING)),
        ("<step> THEN <later>", d.in_order),
    ],
    "group": [
        ("<request>", same),
        ("<conditional>", same),
        ("(OPENER (, | .)?)* <sequence> (, in that order)?", same),
        ("<step> ,? and <step> (, | .)? in that order", d.in_order),
    ],
    "groups": [
        ("<group>", same),
        ("<group> (, | . | (, | .)? (but | plus | as well as that) | , though | (,"
         " | .) however ,?) &NO_CORRECTION <groups>",
         d.joined),
        ("<group> (, | .)? (oh ,?)? and ,? <groups>", d.both),
        ("&no <group> &no <groups>", d.joined),
    ],
    "sentence": [
        (r"<groups> ((, | .)? CLOSER)* (. | ,? (ok | okay | please | (will | would | could"
         r" | can) you | got it | understood"
         r" | yeah | right | clear) \?)",
         same),
        (r"&REQUEST <groups> (,? CLOSER)* \? (CLOSER .)?", same),
        (r"<groups> , (if that is (ok | okay | alright) | you hear me | alright) \?", same),
        (r"&REQUEST <groups> \? and? <sentence>", d.joined),
        (r"&REQUEST <groups> (,? CLOSER)* \? <reason> ((, | .)? CLOSER)* .",
         lambda drafts, reason: remarks.applied(reason)(drafts)),
    ],
    "text": [
        ("&CALLS_THE_ROBOT_IT <sentence>", lambda said: d.resolved(_of_the_agent(said))),
        ("(must | should) <infinitives> .", d.resolved),
        ("<sentence>", d.resolved),
    ],
}  # fmt: skip
