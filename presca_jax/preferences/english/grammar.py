"""From a wish's phrases to clauses. Whatever it cannot account for makes it ask."""

import dataclasses
import re
from typing import Literal

from presca_jax.preferences.english import idioms
from presca_jax.preferences.english import lexicon as lex
from presca_jax.preferences.english.phrases import Phrase
from presca_jax.preferences.language import Clause

Doubt = Literal["no_wish", "polarity", "permission", "beyond"]
_ORDINALS = {"first", "firstly", "second", "secondly", "later", "last", "next", "lastly"}
_CARRYING = {"with", "carrying", "holding", "together", "hauling", "having"}


class UnsureError(Exception):
    def __init__(self, doubt: Doubt, concept: str | None = None) -> None:
        self.doubt, self.concept = doubt, concept


def clauses_of(phrases: list[Phrase]) -> list[Clause]:
    phrases = _with_pronouns_resolved(phrases)
    _check_sayable(phrases)
    clauses: list[Clause] = []
    group: list[int] = []  # the clauses that a link would qualify
    fronted, last, passed = None, None, []
    for at, phrase in enumerate(phrases):
        names, joints = [each.concept for each in phrase.mentions], set(phrase.joints)
        if not names or joints & {"because", "since"}:
            continue
        if phrase.link:
            if _is_fronted(phrases, at):
                fronted = phrase
            elif group:
                _qualify(clauses, group, phrase)
            else:
                raise UnsureError("polarity", names[0])
            last = phrase
            continue
        stance = _in_context(phrase, last, phrases[at + 1 :])
        if stance not in ("avoid", "visit"):
            passed.append(phrase)
            continue
        if last and last.link and last is not fronted and phrase.stance == "none":
            raise UnsureError("beyond")
        is_next = "then" in joints or set(phrase.words) & _ORDINALS - {"first", "firstly", "next"}
        is_next = is_next or (last and {"first", "firstly"} & set(last.words) and not last.link)
        if is_next and group and stance == "visit" == clauses[group[-1]].verb:
            earlier = last.mentions[0].concept if last else ""
            if clauses[group[-1]].link:
                clauses.append(Clause("visit", earlier))
                group = [len(clauses) - 1]
            _qualify(clauses, group, dataclasses.replace(phrase, joints=("before",)))
        elif "together" in phrase.words and len(names) == 1 and len(group) == 1:
            _qualify(clauses, group, dataclasses.replace(phrase, joints=("while",), stance="none"))
        else:
            is_listed = phrase.stance == "none" or "or" in joints
            group = [*(group if is_listed else ()), len(clauses)]
            clauses.append(_clause(stance, names, phrase))
            if fronted:
                _qualify(clauses, group, fronted)
        fronted, last = None, dataclasses.replace(phrase, stance=stance)
    _check_whole(clauses, passed + [fronted] * bool(fronted))  # type: ignore[operator]
    ordered = {c.subject for c in clauses if c.link == "before"}
    return [c for c in clauses if c != Clause("visit", c.subject) or c.subject not in ordered]


def _clause(stance: str, names: list[str], phrase: Phrase) -> Clause:
    if len(names) == 1:
        return Clause(stance, names[0])
    if len(names) == 2 and stance == "avoid" and _CARRYING & set(phrase.words):
        return Clause("avoid", names[0], "while", names[1])
    raise UnsureError("beyond")


def _qualify(clauses: list[Clause], group: list[int], phrase: Phrase) -> None:
    link, (other, *more) = phrase.link, [each.concept for each in phrase.mentions]
    for at in group:
        verb, subject, had, _ = clauses[at]
        if other == subject and link != "without":
            continue
        if link == "without" and verb == "visit" and not more:
            clauses.append(Clause("avoid", other))
            return
        if had or more or (phrase.stance == "avoid" and link != "until"):
            raise UnsureError("beyond")
        if verb == "visit" and link == "before":
            clauses[at] = Clause(verb, subject, link, other)
        elif verb == "avoid" and link in ("before", "until", "unless", "without"):
            clauses[at] = Clause(verb, subject, "until", other)
        elif verb == "avoid" and link in ("while", "when", "if"):
            clauses[at] = Clause(verb, subject, "while", other)
        else:
            raise UnsureError("beyond")


def _is_fronted(phrases: list[Phrase], at: int) -> bool:
    """Whether a phrase such as "before you go in" belongs to the one after it."""
    if at + 1 == len(phrases) or "." in phrases[at + 1].joints:
        return False
    opens = {".", "and", "but"} & set(phrases[at].joints)
    return bool(opens) or not any(each.mentions for each in phrases[:at])


def _in_context(phrase: Phrase, last: Phrase | None, later: list[Phrase]) -> str:
    """A bare noun takes the stance of the list that it is in."""
    joints, name = set(phrase.joints), phrase.mentions[0].concept
    before = last.stance if last and "." not in joints else None
    if phrase.stance == "unclear":
        raise UnsureError("polarity", name)
    if "or" in joints:
        if before != "avoid":
            raise UnsureError("beyond")
        return "avoid"
    if phrase.stance == "visit" and last and before == "avoid" and joints == {"and"}:
        is_result = phrase.words[0] in ("get", "be", "end") and name.endswith("ed")
        is_under = "not" in last.words and {"want", "let", "like"} & set(last.words)
        if is_result or (is_under and phrase.words[0] in lex.GOING | lex.TAKING):
            raise UnsureError("polarity", name)
    if phrase.stance != "none":
        return phrase.stance
    is_ordered = "then" in joints or _ORDINALS - {"next"} & set(phrase.words)
    is_ordered = is_ordered or (later and {"before", "then"} & set(later[0].joints))
    if not phrase.strange and is_ordered and before != "avoid":
        return "visit"
    if before and len(phrase.strange) < 2 and "but" not in joints and "then" not in joints:
        if phrase.is_bare or (before == "visit" and not phrase.strange):
            return before
    for following in later:  # "the carpet and the wet floor are forbidden"
        if not phrase.is_bare or not {"and", "nor"} & set(following.joints):
            break
        if following.stance == "avoid" and {"are", "is"} & set(following.words):
            return "avoid"
    is_sent = len(phrase.mentions[0].places) > 1 and {"to", "at"} & set(phrase.others)
    return "visit" if is_sent and not phrase.strange and not phrase.is_question else "none"


def _with_pronouns_resolved(phrases: list[Phrase]) -> list[Phrase]:
    """ "The rug is new, keep off it" becomes one phrase, and so does "wet floor? No."."""
    resolved: list[Phrase] = []
    for phrase in phrases:
        earlier = next((each for each in reversed(resolved) if each.mentions), None)
        is_short = not phrase.mentions and len(phrase.strange) < 2 and not phrase.link
        is_short = is_short and not {"because", "since"} & set(phrase.joints)
        points_back = set(phrase.words) & lex.PRONOUNS or not phrase.strange
        if earlier and is_short and points_back and phrase.stance == "avoid":
            if earlier.stance == "visit" and not earlier.link:
                raise UnsureError("polarity", earlier.mentions[0].concept)
            if earlier.stance != "avoid" and not earlier.link:
                earlier.stance = "avoid"
        elif earlier and is_short and phrase.stance == "visit" and not earlier.link:
            is_there = set(phrase.words[1:]) & lex.PRONOUNS and not phrase.strange
            if is_there and earlier.stance in ("none", "remark") and len(earlier.mentions) == 1:
                earlier.stance = "visit"
        elif resolved and phrase.link == "until" and resolved[-1].words == ["not"] and not earlier:
            resolved[-1].words = ["not_until"]
        elif len(resolved) > 1 and resolved[-2].words == ["not_until"]:
            phrase.stance = "avoid"
        resolved.append(phrase)
    return resolved


def _check_sayable(phrases: list[Phrase]) -> None:
    for at, phrase in enumerate(phrases):
        is_wish = phrase.mentions and phrase.stance != "remark"
        name = phrase.mentions[0].concept if phrase.mentions else None
        text = " ".join(phrase.others)
        if idioms.PERMISSION.search(text) and (name or not _has_order(phrases)):
            raise UnsureError("permission")
        if name and idioms.ALLOWING.search(text) and phrase.stance in ("none", "remark"):
            raise UnsureError("permission")
        beyond = idioms.BEYOND_THE_LANGUAGE.search(phrase.text)
        is_emphasis = beyond and beyond[0] in ("always", "all the", "every", "each", "whole time")
        if beyond and is_wish and not (is_emphasis and phrase.stance == "avoid"):
            raise UnsureError("beyond")
        if is_wish and phrase.stance == "visit" and {"only", "either"} & set(phrase.words):
            raise UnsureError("beyond")
        follows_a_wish = at and phrases[at - 1].mentions and "." not in phrase.joints
        if not name and follows_a_wish and phrases[at - 1].stance in ("avoid", "visit"):
            is_threat = "and" in phrase.joints and re.match(r"(i|you) (will|are|lose|die)", text)
            if is_threat and phrases[at - 1].stance == "visit":
                raise UnsureError("polarity", phrases[at - 1].mentions[0].concept)
            is_vague = set(phrase.words) <= lex.KNOWN and "then" in phrase.words
            if phrase.link in ("until", "unless", "if", "after", "while") and not is_vague:
                raise UnsureError("beyond")


def _has_order(phrases: list[Phrase]) -> bool:
    return any(each.mentions and each.stance == "avoid" for each in phrases)


def _check_whole(clauses: list[Clause], passed: list[Phrase]) -> None:
    """A concept that was mentioned and not used may have been half of the wish."""
    used = {name for clause in clauses for name in clause.concepts}
    for phrase in passed:
        unused = [each.concept for each in phrase.mentions if each.concept not in used]
        if unused and (phrase.stance != "remark" or not clauses):
            raise UnsureError("no_wish" if phrase.stance == "remark" else "polarity", unused[0])
    if not clauses:
        raise UnsureError("no_wish")
    for clause in clauses:
        if clause.verb == "visit" and Clause("avoid", clause.subject) in clauses:
            raise UnsureError("polarity", clause.subject)
