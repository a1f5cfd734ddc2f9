"""The ways to ask for an act or to forbid it: "could you", "I hate it when", "is off limits"."""

from presca_jax.preferences.english import acts
from presca_jax.preferences.english import wishes as w
from presca_jax.preferences.english.acts import KNOWN_THINGS, NO_KNOWN_THINGS, act, placed, same
from presca_jax.preferences.english.lexicon import VERBS
from presca_jax.preferences.english.mentions import Mention
from presca_jax.preferences.english.parser import Rule
from presca_jax.preferences.english.wishes import Wishes


def _only_after(order: Wishes, event: Wishes) -> Wishes | None:
    return w.linked(w.negated(order), "until", event)


def _arrived(item: Mention, places: Wishes) -> Wishes | None:
    """Only of a known concept: "children must go to bed" asks nothing of the agent."""
    return placed(item, w.of_known(places))


def _reached(item: Mention, things: acts.Things) -> Wishes | None:
    return _arrived(item, act(w.DOING, "at")(things))


def _kept_from(item: Mention, places: Wishes) -> Wishes | None:
    return (there := _arrived(item, places)) and w.negated(there)


RULES: dict[str, list[Rule]] = {
    # What follows "you must", "I want you to" and the like.
    "infinitive": [
        ("<do>", same),
        ("ADVERB? (not | never ever? | neither) <do>", w.negated),
        ("<do> ,? (and | but) not <do>", lambda a, b: w.both(a, w.negated(b))),
        ("always <do>", w.avoidances),
        ("eventually <do>", w.visits),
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
        ("(is | are) (not | never) <doing>", w.negated),
        ("(is | are) (not | never) [WORD]", lambda word: w.negated(acts.state(word))),
    ],
    "arrival": [
        ("<thing> ADVERB? (GO | (is | gets | has been) (taken | brought | delivered | dropped off))"
         " <place>", _arrived),
        ("there is <thing> <place>", _arrived),
        ("<thing> (reaches | has reached) <things>", _reached),
        ("<thing> (is | gets | has been) delivered", placed),
    ],
    "order": [
        ("&NOT_NOT <infinitive>", same),
        ("do <do>", same),
        ("(YOU MUST | robot need | I_WANT for? YOU to | let us | (you had"
         " | you would)? best) <infinitive>", same),
        ("(need to | please to) <do>", same),
        ("YOU BE? MUST_NOT <doing>", w.negated),
        ("ASKING just? <infinitive>", w.unless_an_outcome),
        ("(DO_NOT | YOU MUST_NOT | I_DO_NOT_WANT YOU to?) <do>", w.negated),
        ("(I_WANT | tell) YOU (not | never) to <do>", w.negated),
        ("I_WANT YOU <do>", same),
        ("(I_WANT YOU | YOU (need | needs)) to have &DONE <act>", same),
        ("I_WANT <thing> (taken | brought | delivered)? <place>", _arrived),
        ("(I_WANT | i would appreciate) YOU <doing>", same),
        ("I_WANT (no | zero | neither) <things>", NO_KNOWN_THINGS),
        ("I_DO_NOT_WANT YOU [WORD]", lambda word: w.negated(w.of_known(acts.state(word)))),
        ("I_DISLIKE it? (seeing | watching | to see)? YOU <places>", w.negated),
        ("I_DISLIKE (it? (when | if | seeing | to see) | that) YOU <acts>", w.negated),
        ("(I_DISLIKE | (i am)? not really? (a fan of | (comfortable | happy) with)) YOU <doing>",
         w.negated),
        ("(it? is | it would be) BAD (if | when | that) YOU <acts>", w.negated),
        ("(a | any) (run | route | path | trajectory | episode) (that | (where"
         " | in which) YOU) <acts>"
         " (is | counts as) BAD", w.negated),
        ("i (like | prefer) it (best | better)? when <clause>", w.avoidances),
        ("(YOU | why (does | did) YOU) (keep~)? <acts> again? (, | . | \\? | and) please?"
         " (((YOU MUST_NOT | DO_NOT) do | stop doing?) (that | this))", w.negated),
        ("(ideally | preferably) ,? <clause>", w.softened),
        ("not <doing> is BAD", w.visits),
        ("it would be BAD not to <do>", w.visits),
        ("<doing> is (something | a thing) that? (YOU MUST_NOT | I_DO_NOT_WANT YOU to) do",
         w.negated),
        ("<doing> is not something that? YOU should do", w.negated),
        ("<things> BE the last place YOU should (go | be)", act(w.AVOIDING)),
        ("(the | a) (run | episode) (is BAD | does not count) unless <clause>", w.visits),
        ("I_DO_NOT_WANT (a | any) <things> (on YOU)?", NO_KNOWN_THINGS),
        ("no contact with <things>", act(w.AVOIDING)),
        ("<doing> (MUST_NOT happen | MUST be avoided)", w.negated),
        ("instead of <doing> ,? <order>", lambda doing, order: w.both(w.negated(doing), order)),
        ("(never | not) <places>", lambda places: w.negated(w.of_known(places))),
        ("anywhere (but | except) <places>", w.negated),
        ("anywhere (but | except) <things>", NO_KNOWN_THINGS),
        ("(banned | forbidden | off limits | (things | places)? to? avoid) , <list>",
         NO_KNOWN_THINGS),
        ("<things> (, | \\? | equals)? (REFUSAL | BANNED) &END", NO_KNOWN_THINGS),
        ("<things> ,? yes &END", KNOWN_THINGS),
        ("<things> equals (BAD | avoid)", NO_KNOWN_THINGS),
        ("<thing> &TO <place>", _arrived),
        ("a (stop | visit | trip) <place> is NEEDED", same),
        ("(access | entry) <place> is (BANNED | denied)", w.negated),
        ("ASKING DO_NOT <do>", w.negated),
        ("(you | we | robot | ROBOT) can not &TRESPASS <do>", w.negated),
        ("you can not &leave <do>", lambda order: w.visits(w.negated(order))),
        ("I_WISH <clause>", same),
        ("i wish YOU would just? <infinitive>", same),
        ("(no more? | I_DO_NOT_WANT YOU | NO_BUSINESS) <doing> (for YOU | allowed)?", w.negated),
        ("(would you mind | how about) <doing>", same),
        ("how about <clause>", same),
        ("I_WANT a (route | path | policy | run) that <predicates>", same),
        ("I_WANT <things> (made | built | fetched | collected | picked up)",
         act(w.DOING, "has", only_known=True)),
        ("if YOU could <infinitive> ,? (that | it) would be GOOD", same),
        ("<doing> \\? (REFUSAL | never) &END",
         lambda said: w.avoidances(w.negated(said))),
        ("<thing> MUST reach <things>", _reached),
        ("<thing> equals <things>", _reached),
        ("no <thing> &AT <place>", _kept_from),
        ("((would | do) you mind | how about) not <doing>", w.negated),
        ("(I_DO_NOT_WANT YOU | NO_BUSINESS | (YOU BE | its | your) (not | never) allowed) <places>",
         w.negated),
        ("I_WANT YOU kept? <offs>", same),
        ("(no | zero | not a single) more? <things> ((for | on) YOU | allowed)?", NO_KNOWN_THINGS),
        ("hands off <things>", act(w.AVOIDING, "touch")),
        ("DO_NOT let YOU <places>", w.negated),
        ("(hold off on? | wait (with | on)) <doing> until <event>", _only_after),
        ("(hold off on | wait with) <things> until <event>",
         lambda things, event: _only_after(act(w.DOING)(things), event)),
        ("wait to <do> until <event>", _only_after),
        ("<things> BE BANNED", act(w.AVOIDING)),
        ("<things> BE BANNED ,? and so BE <things>",
         lambda *two: w.both(*map(act(w.AVOIDING), two))),
        ("<things> MUST wait until <event>",
         lambda things, event: _only_after(KNOWN_THINGS(things), event)),
        ("not until <event> (should | may | can) YOU <do>", lambda e, do: _only_after(do, e)),
        ("neither <things> may be (entered | touched | driven (on | upon))", act(w.AVOIDING)),
        ("<doing> would be my preference", same),
        ("<list> , avoid (them all? | both | all (three | of them))", NO_KNOWN_THINGS),
        ("<doing> (is | equals | would be) BAD", w.negated),
        ("<doing> is NEEDED", same),
        ("<things> BE NEEDED", KNOWN_THINGS),
        ("<things> MUST be (avoided | left alone)", act(w.AVOIDING)),
        ("<things> MUST_NOT be (driven | walked | stepped) (on | upon | over)",
         act(w.AVOIDING, "on")),
        ("<thing> MUST_NOT (GO | be (taken | brought | delivered)) &TO <place>", _kept_from),
        *((f"<things> MUST be &PARTICIPLE ({verbs})", act(w.DOING, relation, only_known=True))
          for relation, verbs in VERBS.items()),
        *((f"<things> MUST_NOT be &PARTICIPLE ({verbs})", act(w.AVOIDING, relation))
          for relation, verbs in VERBS.items()),
        ("<thing> MUST (GO | be (taken | brought | delivered)) <place>", _arrived),
        ("only <do> (once | after) <event>", _only_after),
        ("<do> only (once | after) <event>", _only_after),
        ("only <do> IF_NEEDED", lambda order: w.softened(w.avoidances(w.negated(order)))),
        ("<do> only IF_NEEDED", lambda order: w.softened(w.avoidances(w.negated(order)))),
    ],
}  # fmt: skip
