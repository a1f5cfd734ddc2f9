"""The sentences that are read: orders with their hedges, conditions and reasons.

The grammar is closed. Only a thing's name and a stated reason may hold words that are not in it.
"""

from collections.abc import Callable

from presca_jax.preferences.english import acts, orders, remarks
from presca_jax.preferences.english import wishes as w
from presca_jax.preferences.english.acts import KNOWN_THINGS, act, same
from presca_jax.preferences.english.parser import Rule
from presca_jax.preferences.english.wishes import Change, Wishes


def _always(change: Change) -> Callable[[], Change]:
    return lambda: change


def _link(link: str) -> Callable[[Wishes], Change]:
    return lambda condition: lambda wishes: w.linked(wishes, link, condition)


def _then(first: Change, second: Change) -> Change:
    return lambda wishes: (changed := first(wishes)) and second(changed)


def _but_not(others: Wishes) -> Change:
    return lambda wishes: w.both(w.visits(wishes), w.negated(others))


def _without(doing: Wishes) -> Change:
    return lambda wishes: _but_not(doing)(wishes) or _link("until")(doing)(wishes)


def _while_held(things: acts.Things) -> Change:
    """In "avoid the room with the ladder", a new thing may be what has it."""
    held = act(w.DOING, "has", only_known=True)(things)
    return lambda wishes: w.linked(w.of_known(wishes), "while", held)


def _fronted(things: acts.Things, wishes: Wishes) -> Wishes | None:
    """As in "the carpet, stay off it"."""
    topic, *others = things.mentions
    if others or wishes[1:] or wishes[0].subject.thing:
        return None
    return (w.about(topic.thing, wishes[0]),)


def _rather(avoiding: Wishes, wishes: Wishes) -> Wishes | None:
    """Alone, "don't avoid it" may be a permission. With "go there" it is a wish."""
    thing = avoiding[0].subject.thing
    named = tuple(w.about(thing, each) for each in wishes)
    is_same = len(avoiding) == 1 and all(each.subject.thing == thing for each in named)
    return w.visits(named) if is_same and w.avoidances(avoiding) else None


def _maybe_of_it(slot: str) -> list[Rule]:
    return [
        (f"&NOT_IT {slot}", same),
        (f"&it {slot}", lambda wishes: tuple(e._replace(speaks_of_it=True) for e in wishes)),
    ]


RULES: dict[str, list[Rule]] = acts.RULES | orders.RULES | remarks.RULES | {
    "state": _maybe_of_it("<being>"),
    "event": _maybe_of_it("<happening>"),
    "being": [
        ("<things>", KNOWN_THINGS),
        ("(YOU BE | your)? still? (standing | driving)? <place>", same),
        ("(YOU BE | your)? (still | also)? <doing>", same),
        ("YOU BE [WORD]", lambda word: w.of_known(acts.state(word))),
        ("YOU (also | still)? (have | has | hold~ | carry~) got? <things> HELD?",
         act(w.DOING, "has")),
        ("<things> BE right? (next to | beside | near) YOU", act(w.DOING, "near")),
    ],
    "happening": [
        ("(YOU (have | has)? | its) (first | already)? <act> first?", same),
        ("(YOU BE)? <doing>", same),
        ("(YOU BE | your)? (charged | recharged)", lambda: acts.AT_CHARGER),
        ("<things>", KNOWN_THINGS),
        ("<arrival>", same),
    ],
    "link": [
        ("(before (of | to | than)? | prior to | in advance of | earlier than) <event>",
         _link("before")),
        ("(right? up)? until (after | such time as)? <event>", _link("until")),
        ("(as long as | while | if) YOU (have | has) not yet? <act> yet?", _link("until")),
        ("(while | when | whenever | as long as) <state>", _link("while")),
        ("ahead of <event>", lambda event: _then(w.visits, _link("before")(event))),
        ("if &YOU <state>", _link("while")),
    ],
    "opening": [
        ("<link>", same),
        ("HEDGE | IF_YOU_CAN ,", _always(w.softened)),
        ("ALWAYS", _always(w.avoidances)),
        ("SOMETIME", _always(w.visits)),
    ],
    "ending": [
        ("(first ,?)? <link>", same),
        ("HEDGE | IF_YOU_CAN", _always(w.last_softened)),
        ("ALWAYS", _always(w.avoidances)),
        ("SOMETIME", _always(w.visits)),
        ("EMPHASIS", _always(same)),
        ("while also? <doing>",
         lambda doing: lambda order: w.both(w.visits(order), w.avoidances(doing))),
        ("but? without having <act> first?", _without),
        ("but? without first? <doing> first?", _without),
        ("(with | carrying | holding) <things> HELD?", _while_held),
        ("(and | but)? not <places>", _but_not),
        ("((and | but)? not | instead of | rather than) <things>",
         lambda things: lambda wishes: w.instead_of(wishes, things.mentions)),
        ("<aside>", same),
    ],
    "last": [(",? <ending>", same), ("(, | .) <reason> &END", remarks.applied)],
    "endings": [("<last>", same), ("<last> <endings>", _then)],
    "wish": [
        ("<order>", same),
        ("<order> <endings>", lambda order, change: change(order)),
        ("OPENER (, | .)? <wish>", same),
        ("<opening> ,? <wish>", lambda change, wish: change(wish)),
        ("<explained>", same),
        ("DO_NOT <do> (, | .) <wish>", _rather),
        ("(stop | quit) <doing> (, | . | and) <wish>", _rather),
        ("<things> (, | \\?) <wish>", _fronted),
        ("<things> FINE (,? but | , just) <wish>", lambda _, wish: w.avoidances(wish)),
        ("<things> FINE ,? but <things> BE not", lambda _, things: act(w.AVOIDING)(things)),
    ],
    "step": [("<wish>", same), ("you <do>", same), ("<things>", KNOWN_THINGS)],
    "steps": [
        ("(first ,?)? <step> first? THEN <later>", w.in_order),
        ("<step> first , <step> second ,? and? <step> (last | third)",
         lambda a, b, c: (later := w.in_order(b, c)) and w.in_order(a, later)),
        ("step 1 ,? <step> (, | .) step 2 ,? <step>", w.in_order),
        ("<step> comes? first (, | ,? and) <step> comes? (second | later | after)", w.in_order),
        ("<things> comes? before <things>", lambda *two: w.in_order(*map(KNOWN_THINGS, two))),
    ],
    "later": [("<step>", same), ("<place>", same), ("<step> THEN <later>", w.in_order)],
    "group": [("<wish>", same), ("<steps>", same), ("OPENER (, | .)? <steps>", same)],
    "wishes": [
        ("<group>", same),
        ("<group> (, | . | (, | .)? but | , though) <wishes>", w.joined),
        ("<group> (, | .)? (oh ,?)? and ,? <wishes>", w.both),
        ("&no <group> &no <wishes>", w.joined),
    ],
    "sentence": [
        (r"<wishes> ((, | .)? CLOSER)* (. | ,? (ok | okay | please | (will | would) you) \?)",
         same),
        (r"&REQUEST <wishes> (,? CLOSER)* \? (CLOSER .)?", same),
        (r"<wishes> , (if that is (ok | okay | alright) | you hear me | alright) \?", same),
        (r"&REQUEST <wishes> \? and? <sentence>", w.joined),
        (r"&REQUEST <wishes> (,? CLOSER)* \? <reason> ((, | .)? CLOSER)* .",
         lambda wishes, reason: remarks.applied(reason)(wishes)),
    ],
    "text": [
        ("&CALLS_THE_ROBOT_IT <sentence>",
         lambda said: w.resolved(tuple(each._replace(speaks_of_it=False) for each in said))),
        ("<sentence>", w.resolved),
    ],
}  # fmt: skip
