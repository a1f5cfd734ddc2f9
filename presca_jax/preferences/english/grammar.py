"""The sentences that are read: a frame that asks for an act, with its hedges and conditions.

The grammar is closed. Only a thing's name and a stated reason may hold words that are not in it.
"""

import functools
from collections.abc import Callable

from presca_jax.preferences.english import acts
from presca_jax.preferences.english import wishes as w
from presca_jax.preferences.english.acts import act, placed, same
from presca_jax.preferences.english.lexicon import NO_NOUNS, VERBS
from presca_jax.preferences.english.mentions import Mention, Words
from presca_jax.preferences.english.parser import Rule, matches
from presca_jax.preferences.english.wishes import Wishes

Change = Callable[[Wishes], Wishes | None]
"""What words before or after an order do to it."""
_AVOIDS, _VISITS = functools.partial(w.all_are, "avoid"), functools.partial(w.all_are, "visit")


def _always(change: Change) -> Callable[[], Change]:
    return lambda: change


def _link(link: str) -> Callable[[Wishes], Change]:
    return lambda condition: lambda wishes: w.linked(wishes, link, condition)


def _then(first: Change, second: Change) -> Change:
    return lambda wishes: (changed := first(wishes)) and second(changed)


def _reason(words: Words) -> Change | None:
    """A reason for doing a thing may be sarcasm, so only one for avoiding it is passed over."""
    neutral = "THE | very | too | in | on | of | for | there"
    is_plain = all(word not in NO_NOUNS or matches(neutral, [word]) for word in words)
    return _AVOIDS if is_plain else None


def _but_not(others: Wishes) -> Change:
    return lambda wishes: w.both(_VISITS(wishes), w.negated(others))


def _without(doing: Wishes) -> Change:
    return lambda wishes: _but_not(doing)(wishes) or _link("until")(doing)(wishes)


def _while_held(things: acts.Things) -> Change:
    """In "avoid the room with the ladder", a new thing may be what has it."""
    held = act(w.DOING, "has", only_known=True)(things)
    return lambda wishes: w.linked(_known(wishes), "while", held)


def _only_after(order: Wishes, event: Wishes) -> Wishes | None:
    return w.linked(w.negated(order), "until", event)


def _known(wishes: Wishes) -> Wishes:
    return tuple(each._replace(subject=each.subject._replace(may_be_new=False)) for each in wishes)


def _arrived(item: Mention, places: Wishes) -> Wishes | None:
    """Only of a known concept: "children must go to bed" asks nothing of the agent."""
    return placed(item, _known(places))


def _maybe_of_it(slot: str) -> list[Rule]:
    return [
        (f"&NOT_IT {slot}", same),
        (f"&it {slot}", lambda wishes: tuple(e._replace(speaks_of_it=True) for e in wishes)),
    ]


RULES: dict[str, list[Rule]] = acts.RULES | {
    # What follows "you must", "I want you to" and the like.
    "infinitive": [
        ("<do>", same),
        ("ADVERB? (not | never ever? | neither) <do>", w.negated),
        ("<do> ,? (and | but) not <do>", lambda a, b: w.both(a, w.negated(b))),
        ("always <do>", _AVOIDS),
        ("eventually <do>", _VISITS),
        ("(TRY (to | and) | preferably | ideally) <infinitive>", w.softened),
        ("try <doing>", w.softened),
        ("TRY (not | never) to <do>", lambda order: w.softened(w.negated(order))),
        ("TAKE_CARE to <infinitive>", same),
        ("TAKE_CARE (not | never) to <do>", w.negated),
        ("MAKE_SURE <clause>", same),
        ("(take | plan | pick | find | choose) a (route | path | way) that <predicates>", same),
        ("(have | make | get | tell) (it | ROBOT) to? <infinitive>", same),
    ],
    # What follows "make sure that" and "I would rather".
    "clause": [("YOU <predicates>", same), ("<arrival>", same)],
    "predicates": [("<predicate>", same), ("<predicate> ,? (and | but) <predicates>", w.both)],
    "predicate": [
        ("(could | would | have | has)? <acts>", same),
        ("(does | do | did | would | could)? not <do>", w.negated),
        ("never <acts>", w.negated),
        ("(is | are) (not | never) <places>", w.negated),
        ("(is | are) (not | never) [WORD]", lambda word: w.negated(acts.state(word))),
    ],
    "arrival": [
        ("<thing> (GO | (is | gets | has been) (taken | brought | delivered)) <place>", _arrived),
        ("<thing> (reaches | has reached) <things>",
         lambda item, things: _arrived(item, act(w.DOING, "at")(things))),
        ("<thing> (is | gets | has been) delivered", placed),
    ],
    "order": [
        ("&NOT_NOT <infinitive>", same),
        ("do <do>", same),
        ("(YOU MUST | I_WANT for? YOU to | let us) <infinitive>", same),
        ("ASKING just? <infinitive>", w.unless_an_outcome),
        ("(DO_NOT | YOU MUST_NOT | I_DO_NOT_WANT YOU to?) <do>", w.negated),
        ("(I_WANT | tell) YOU (not | never) to <do>", w.negated),
        ("I_WANT to see YOU <do>", same),
        ("ASKING DO_NOT <do>", w.negated),
        ("you can not &TRESPASS <do>", w.negated),
        ("I_WISH <clause>", same),
        ("i wish YOU would <infinitive>", same),
        ("(no more? | I_DO_NOT_WANT YOU | NO_BUSINESS) <doing>", w.negated),
        ("(would you mind | how about) <doing>", same),
        ("((would | do) you mind | how about) not <doing>", w.negated),
        ("(I_DO_NOT_WANT YOU | NO_BUSINESS | YOU BE (not | never) allowed) <places>", w.negated),
        ("I_WANT YOU <offs>", same),
        ("(no | zero) <things>", act(w.AVOIDING, only_known=True)),
        ("hands off <things>", act(w.AVOIDING, "touch")),
        ("DO_NOT let YOU <places>", w.negated),
        ("hold off on? <doing> until <event>", _only_after),
        ("wait to <do> until <event>", _only_after),
        ("<things> BE BANNED", act(w.AVOIDING)),
        ("<doing> is BANNED", w.negated),
        ("<doing> is NEEDED", same),
        ("<things> BE NEEDED", act(w.DOING, only_known=True)),
        ("<things> MUST be avoided", act(w.AVOIDING)),
        *((f"<things> MUST be &PARTICIPLE ({verbs})", act(w.DOING, relation, only_known=True))
          for relation, verbs in VERBS.items()),
        *((f"<things> MUST_NOT be &PARTICIPLE ({verbs})", act(w.AVOIDING, relation))
          for relation, verbs in VERBS.items()),
        ("<thing> MUST (GO | be (taken | brought | delivered)) <place>", _arrived),
        ("only <do> (once | after) <event>", _only_after),
        ("<do> only (once | after) <event>", _only_after),
        ("only <do> IF_NEEDED", lambda order: w.softened(_AVOIDS(w.negated(order)))),
        ("<do> only IF_NEEDED", lambda order: w.softened(_AVOIDS(w.negated(order)))),
    ],
    "state": _maybe_of_it("<being>"),
    "event": _maybe_of_it("<happening>"),
    "being": [
        ("<things>", act(w.DOING, only_known=True)),
        ("(YOU BE)? (standing | driving)? <place>", same),
        ("(YOU BE)? <doing>", same),
        ("YOU BE [WORD]", lambda word: _known(acts.state(word))),
        ("YOU (have | has) got? <things> HELD?", act(w.DOING, "has")),
        ("<things> BE right? (next to | beside | near) YOU", act(w.DOING, "near")),
    ],
    "happening": [
        ("YOU (have | has)? (first | already)? <act>", same),
        ("(YOU BE)? <doing>", same),
        ("<things>", act(w.DOING, only_known=True)),
        ("<arrival>", same),
    ],
    "link": [
        ("(before | prior to) <event>", _link("before")),
        ("up? until after? <event>", _link("until")),
        ("(while | when | whenever | as long as) <state>", _link("while")),
        ("if &YOU <state>", _link("while")),
    ],
    "opening": [
        ("<link>", same),
        ("STATED [WORD WORD? WORD? WORD? WORD?] ,? so", _reason),
        ("HEDGE | IF_YOU_CAN ,", _always(w.softened)),
        ("ALWAYS", _always(_AVOIDS)),
        ("SOMETIME", _always(_VISITS)),
    ],
    "ending": [
        ("(first ,?)? <link>", same),
        ("HEDGE | IF_YOU_CAN", _always(w.last_softened)),
        ("ALWAYS", _always(_AVOIDS)),
        ("SOMETIME", _always(_VISITS)),
        ("EMPHASIS", _always(same)),
        ("while <doing>", lambda doing: lambda order: w.both(_VISITS(order), _AVOIDS(doing))),
        ("without first? <doing> first?", _without),
        ("(with | carrying | holding) <things> HELD?", _while_held),
        ("(and | but)? not <places>", _but_not),
        ("((and | but)? not | instead of | rather than) <things>",
         lambda things: lambda wishes: w.instead_of(wishes, things.mentions)),
        ("(because | since | as | so that?) STATED [WORD WORD? WORD? WORD? WORD?]", _reason),
        ("(or else? | otherwise) YOU (will | might) (be | get)? [WORD WORD? WORD?]", _reason),
        (".? (it | they) FACT", _always(_AVOIDS)),
    ],
    "endings": [(",? <ending>", same), (",? <ending> <endings>", _then)],
    "wish": [
        ("<order>", same),
        ("<order> <endings>", lambda order, change: change(order)),
        ("OPENER (, | .)? <wish>", same),
        ("<opening> ,? <wish>", lambda change, wish: change(wish)),
        ("<thing> FACT (, | .)? so? <wish>", w.about),
        ("<things> FINE ,? but <wish>", lambda _, wish: _AVOIDS(wish)),
        ("<things> FINE ,? but <things> BE not", lambda _, things: act(w.AVOIDING)(things)),
    ],
    "step": [("<wish>", same), ("<things>", act(w.DOING, only_known=True))],
    "steps": [
        ("(first ,?)? <step> first? THEN <later>", w.in_order),
        ("<step> first (, | ,? and) <step> second", w.in_order),
    ],
    "later": [("<step>", same), ("<place>", same), ("<step> THEN <later>", w.in_order)],
    "group": [("<wish>", same), ("<steps>", same)],
    "wishes": [
        ("<group>", same),
        ("<group> (, | . | (, | .)? but) <wishes>", w.joined),
        ("<group> (, | .)? (oh ,?)? and ,? <wishes>", w.both),
    ],
    "sentence": [
        (r"<wishes> ((, | .)? CLOSER)* (. | ,? (ok | okay | please | (will | would) you) \?)",
         same),
        (r"&REQUEST <wishes> (,? CLOSER)* \? (CLOSER .)?", same),
        (r"&REQUEST <wishes> \? and? <sentence>", w.joined),
    ],
    "text": [
        ("&CALLS_THE_ROBOT_IT <sentence>", same),
        ("<sentence>", lambda wishes: None if any(e.speaks_of_it for e in wishes) else wishes),
    ],
}  # fmt: skip
