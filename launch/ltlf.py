"""Compares the automaton with flloat, an outside library for LTL on finite traces.

    python -m launch.ltlf

Each random preference is translated to an LTLf formula, and both judge random episodes.
"""

import functools

import numpy as np
from absl import app, flags
from flloat import ltlf

from launch.random_preferences import sample_preference
from presca_jax.preferences.automaton import compile_preference, to_symbols
from presca_jax.preferences.conditions import Condition
from presca_jax.preferences.language import Clause

_PREFERENCES = flags.DEFINE_integer("preferences", 500, "how many to draw")
_EPISODES = flags.DEFINE_integer("episodes", 20, "for each, of 1 to 8 steps")
_NAMES = "a", "b", "c"
Not, Next, Always, Eventually = ltlf.LTLfNot, ltlf.LTLfNext, ltlf.LTLfAlways, ltlf.LTLfEventually


def both(*parts: ltlf.LTLfFormula) -> ltlf.LTLfFormula:
    return ltlf.LTLfAnd(parts)


def either(*parts: ltlf.LTLfFormula) -> ltlf.LTLfFormula:
    return ltlf.LTLfOr(parts)


def proposition(condition: Condition) -> ltlf.LTLfFormula:
    if isinstance(condition, str):
        return ltlf.LTLfAtomic(condition)
    combine = {"not": Not, "and": both, "or": either}[condition.operator]
    return combine(*map(proposition, condition.operands))


def formula(clause: Clause) -> ltlf.LTLfFormula:
    c, d = proposition(clause.subject), proposition(clause.other or clause.subject)
    repeats = range(int(clause.amount or 0))
    in_time = functools.reduce(lambda later, _: either(c, Next(later)), repeats, c)
    too_often = functools.reduce(
        lambda later, _: Eventually(both(c, Eventually(both(Not(c), later)))),
        repeats,
        Eventually(c),
    )
    return {
        ("avoid", None): Always(Not(c)),
        ("always", None): Always(c),
        ("visit", None): Eventually(c),
        ("visit", "before"): ltlf.LTLfUntil([Not(d), both(c, Not(d))]),
        ("avoid", "until"): either(ltlf.LTLfUntil([Not(c), d]), Always(Not(c))),
        ("avoid", "while"): Always(Not(both(c, d))),
        ("avoid", "unless"): Always(either(Not(c), d)),
        ("avoid", "after"): Always(either(Not(d), Always(Not(c)))),
        ("visit", "within"): in_time,
        ("visit", "at most"): Not(too_often),
    }[clause.verb, clause.link]


def main(_: list[str]) -> None:
    rng, verdicts = np.random.default_rng(0), []
    for _number in range(_PREFERENCES.value):
        preference = sample_preference(rng, _NAMES, steps=(0, 6))
        automaton, formulas = compile_preference(preference), list(map(formula, preference.clauses))
        for steps in rng.integers(1, 9, _EPISODES.value):
            truth = rng.random((steps, len(_NAMES))) < rng.uniform(0.1, 0.6)
            symbols = to_symbols(preference, dict(zip(_NAMES, truth.T, strict=True)), (steps,))
            trace = [dict(zip(_NAMES, row, strict=True)) for row in truth.tolist()]
            theirs = all(each.truth(trace, 0) for each in formulas)
            verdicts.append((automaton.accepts(symbols), theirs))
    ours, theirs = np.array(verdicts).T
    print(f"{(ours == theirs).sum()} of {len(ours)} verdicts agree; {theirs.sum()} are met")


if __name__ == "__main__":
    app.run(main)
