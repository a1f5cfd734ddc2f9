"""Causes from a PDDL domain: an action's preconditions cause the facts that it adds.

Only predicates' names matter, so types, parameters, costs and requirements are passed over.
"""

import collections
import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from presca_jax.concepts.causes import OTHER, CausalModel
from presca_jax.concepts.names import canonical
from presca_jax.errors import PrescaError

MAX_DEPTH = 100
_PASSED_OVER = {
    ":requirements",
    ":types",
    ":constants",
    ":predicates",
    ":functions",
    ":constraints",
}
_NOT_FACTS = {"=", "<", ">", "<=", ">=", "assign", "increase", "decrease", "scale-up", "scale-down"}
_PARTS = {
    ":action": (":parameters", ":vars", ":precondition", ":effect"),
    ":durative-action": (":parameters", ":vars", ":duration", ":condition", ":effect"),
}
_ARITY = {"not": 1, "imply": 2, "exists": 2, "forall": 2, "when": 2}


class Needs(NamedTuple):
    """The predicates that a condition mentions positively, and those that it cannot do without."""

    mentioned: frozenset[str] = frozenset()
    required: frozenset[str] = frozenset()

    def __or__(self, other: "Needs") -> "Needs":
        return Needs(self.mentioned | other.mentioned, self.required | other.required)


class _Form(list[Any]):
    line = 1


class _Mistake(Exception):
    """Carries a line and a cause."""


def read_domain(text: str, source: str) -> dict[str, Needs]:
    """For each predicate that some action adds, what those actions need."""
    ways: dict[str, list[Needs]] = collections.defaultdict(list)
    try:
        for effect, needs in _ways(_parse(text)):
            ways[effect].append(needs)
    except _Mistake as mistake:
        raise PrescaError("{}, line {}: {}.".format(source, *mistake.args)) from None
    merged = {effect: _either(each) for effect, each in sorted(ways.items())}
    return {
        effect: Needs(*(names - {effect} for names in needs)) for effect, needs in merged.items()
    }


def causal_model(domain: dict[str, Needs]) -> CausalModel:
    """A cause is certain if every action that adds the effect requires it, and otherwise likely."""
    equations = {}
    for effect, (mentioned, required) in domain.items():
        certain = tuple((canonical(name),) for name in sorted(required))
        likely = tuple(map(canonical, sorted(mentioned - required)))
        if mentioned:
            equations[canonical(effect)] = certain + (((*likely, OTHER),) if likely else ())
    return CausalModel(equations)


def _parse(text: str) -> _Form:
    stack = [_Form()]
    for number, line in enumerate(text.lower().split("\n"), start=1):
        for token in re.findall(r"[()]|\??[^\s()?]+|\?", line.partition(";")[0]):
            if token == "(":
                stack[-1].append(form := _Form())
                form.line = number
                stack.append(form)
                if len(stack) > MAX_DEPTH:
                    raise _Mistake(number, f"this is nested past the limit of {MAX_DEPTH} levels")
            elif len(stack) == 1:
                raise _Mistake(number, f"{token!r} stands outside the domain; check the brackets")
            elif token == ")":
                stack.pop()
            elif token in _PARTS and len(stack) != 3:
                raise _Mistake(number, "the brackets before this action do not balance")
            else:
                stack[-1].append(token)
    if len(stack) > 1:
        raise _Mistake(stack[-1].line, "a bracket opened here is never closed")
    return stack[0]


def _ways(forms: _Form) -> Iterator[tuple[str, Needs]]:
    domains = [f for f in forms if f[:1] == ["define"] and len(f) > 1 and f[1][:1] == ["domain"]]
    if not domains:
        raise _Mistake(1, "there is no (define (domain ...)). Give the domain, not a problem")
    for section in domains[0][2:]:
        head = _head(section, domains[0].line)
        if head == ":action":
            action = _parts_of(section)
            yield from _added(action.get(":effect"), _needs(action.get(":precondition")))
        elif head == ":durative-action":
            yield from _added_in_time(_parts_of(section))
        elif head == ":derived":
            if len(section) != 3:
                raise _Mistake(section.line, ":derived takes a predicate and its condition")
            # It turns true together with its condition, so the step before need not show that.
            yield _head(section[1], section.line), Needs(_needs(section[2], section.line).mentioned)
        elif head not in _PASSED_OVER:
            raise _Mistake(
                section.line, f"{head} is not supported; :action, :durative-action and :derived are"
            )


def _parts_of(action: _Form) -> dict[str, Any]:
    keys, values, known = action[2::2], action[3::2], _PARTS[action[0]]
    if len(keys) != len(values) or not all(key in known for key in keys):
        raise _Mistake(action.line, f"an action has a name, then {', '.join(known)}")
    if not all(isinstance(value, _Form) for value in values):
        raise _Mistake(action.line, "each part of this action must be in brackets")
    return dict(zip(keys, values, strict=True))


def _added_in_time(action: dict[str, Any]) -> Iterator[tuple[str, Needs]]:
    """What held only at the start may be gone by the end, so it is no certain cause there."""
    condition, effect = action.get(":condition"), action.get(":effect")
    yield from _added(_during(effect, "start"), _needs(_during(condition, "start")))
    lasting, earlier = _needs(_during(condition, "all", "end")), _needs(_during(condition, "start"))
    for name, own in _added(_during(effect, "end"), Needs()):
        yield name, lasting | Needs((earlier | own).mentioned)


def _during(form: Any, *times: str) -> Any:
    """Without `at` and `over`, and without what belongs to other times."""
    if not isinstance(form, _Form):
        return form
    kept = _Form()
    kept.line = form.line
    # `at` is also a common predicate, whose arguments are never in brackets.
    if len(form) == 3 and form[0] in ("at", "over") and isinstance(form[2], _Form):
        return form[2] if form[1] in times else kept
    if len(form) == 3 and form[0] == "when":
        kept += ["when", _during(form[1], "start", "all", "end"), _during(form[2], *times)]
    else:
        kept += [_during(part, *times) for part in form]
    return kept


def _head(form: Any, line: int) -> str:
    """The operator or predicate. Empty brackets are an empty conjunction."""
    if not isinstance(form, _Form):
        raise _Mistake(line, f"expected a bracket, not {form!r}")
    head = form[0] if form else "and"
    if not isinstance(head, str):
        raise _Mistake(form.line, "expected a name after the bracket")
    if len(form) - 1 != _ARITY.get(head, len(form) - 1):
        raise _Mistake(form.line, f"{head} takes {_ARITY[head]} part{'s' * (_ARITY[head] > 1)}")
    return head


def _needs(form: Any, line: int = 1, *, positive: bool = True) -> Needs:
    if form is None or (head := _head(form, line)) in _NOT_FACTS or head == "preference":
        return Needs()

    def part(index: int, positive: bool = positive) -> Needs:
        return _needs(form[index], form.line, positive=positive)

    if head == "not":
        return part(1, not positive)
    if head in ("exists", "forall"):  # a statement about all things is true if there are none
        return part(2) if (head == "exists") == positive else Needs(part(2).mentioned)
    if head not in ("and", "or", "imply"):
        return Needs(frozenset([head]), frozenset([head])) if positive else Needs()
    parts = (
        [part(1, not positive), part(2)]
        if head == "imply"
        else list(map(part, range(1, len(form))))
    )
    if (head == "and") == positive or not parts:
        return functools.reduce(Needs.__or__, parts, Needs())
    return _either(parts)


def _either(options: list[Needs]) -> Needs:
    mentioned, required = zip(*options, strict=True)
    return Needs(frozenset.union(*mentioned), frozenset.intersection(*required))


def _added(form: Any, needs: Needs, line: int = 1) -> Iterator[tuple[str, Needs]]:
    if form is None or (head := _head(form, line)) in _NOT_FACTS or head == "not":
        return
    if head == "when":
        yield from _added(form[2], needs | _needs(form[1], form.line), form.line)
    elif head in ("and", "oneof", "forall", "probabilistic"):
        for part in form[2::2] if head in ("forall", "probabilistic") else form[1:]:
            yield from _added(part, needs, form.line)
    else:
        yield head, needs
