"""A preference in plain words, for the person to confirm."""

from presca_jax.preferences.conditions import Condition
from presca_jax.preferences.language import Clause, Preference

_FORMS = {
    ("avoid", None): "never let {subject} be true",
    ("always", None): "keep {subject} true at every step",
    ("visit", None): "make {subject} true at some point",
    ("visit", "before"): "make {subject} true, and do so before {other} is",
    ("visit", "within"): "make {subject} true within the first {steps}",
    ("visit", "at most"): "let {subject} become true at most {times}, or not at all",
    ("avoid", "until"): "do not let {subject} be true until {other} has been",
    ("avoid", "while"): "do not let {subject} be true while {other} is",
    ("avoid", "unless"): "let {subject} be true only while {other} is too",
    ("avoid", "after"): "once {other} has been true, never let {subject} be true from then on",
    ("avoid", "by"): "keep at least {amount:g} m from wherever {subject} is true",
}


def restate(preference: Preference) -> str:
    return " ".join(map(_restated, preference.clauses))


def quoted(name: str) -> str:
    return f"“{name.replace('_', ' ')}”"


def _restated(clause: Clause) -> str:
    amount = clause.amount or 0
    text = _FORMS[clause.verb, clause.link].format(
        subject=_in_words(clause.subject),
        other=clause.other and _in_words(clause.other),
        amount=amount,
        steps="step" if amount == 1 else f"{amount:.0f} steps",
        times={1: "once", 2: "twice"}.get(int(amount), f"{amount:.0f} times"),
    )
    if clause.is_hard:
        return f"{text[0].upper()}{text[1:]}, even if that means giving up."
    if clause.cost is None:
        return f"If the goal can still be reached, {text}."
    return f"Unless it is worth losing {clause.cost:g} of reward for each violation, {text}."


def _in_words(condition: Condition, *, is_inner: bool = False) -> str:
    if isinstance(condition, str):
        return quoted(condition)
    parts = [_in_words(each, is_inner=True) for each in condition.operands]
    if condition.operator == "not":
        return f"not {parts[0]}" if is_inner else f"the opposite of {parts[0]}"
    text = f" {condition.operator} ".join(parts)
    if is_inner:
        return f"({text})"
    return f"either {text}" if condition.operator == "or" else f"{text} together"
