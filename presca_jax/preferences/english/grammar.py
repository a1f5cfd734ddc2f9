"""From a wish's phrases to clauses. Whatever it cannot account for makes it ask."""

import dataclasses

from presca_jax.preferences.english import idioms
from presca_jax.preferences.english import lexicon as lex
from presca_jax.preferences.english.phrases import Phrase, Stance, UnsureError
from presca_jax.preferences.english.references import resolved
from presca_jax.preferences.language import Clause

_FIRST, _LATER = {"first", "firstly"}, {"second", "secondly", "later", "last", "lastly"}
_CARRYING = {
    "with",
    "carry",
    "hold",
    "bring",
    "take",
    "carrying",
    "holding",
    "together",
    "hauling",
    "having",
}


def clauses_of(phrases: list[Phrase]) -> list[Clause]:
    phrases = _sayable(resolved(_without_permissions(phrases)))
    clauses: list[Clause] = []
    group: list[int] = []  # the clauses that a link would qualify
    fronted, last, passed = None, None, []
    for at, phrase in enumerate(phrases):
        names, joints = [each.concept for each in phrase.mentions], set(phrase.joints)
        if not names or phrase.is_reason:
            last = None if "." in joints else last
            continue
        if phrase.link:
            if implied := _stance_by_omission(phrases, at):
                group = [len(clauses)]
                clauses.append(_clause(implied, names, phrase))
            elif _is_fronted(phrases, at):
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
        is_next = _comes_next(phrase, last) or any("in_order" in each.words for each in phrases)
        if is_next and group and stance == "visit" == clauses[group[-1]].verb:
            earlier = last.mentions[0].concept if last else ""
            if clauses[group[-1]].link:
                clauses.append(Clause("visit", earlier))
                group = [len(clauses) - 1]
            _qualify(clauses, group, dataclasses.replace(phrase, joints=("before",)))
        elif "together" in phrase.words and len(names) == 1 and len(group) == 1:
            _qualify(clauses, group, dataclasses.replace(phrase, joints=("while",), words=[]))
        else:
            is_listed = phrase.stance == "none" or "or" in joints
            group = [*(group if is_listed else ()), len(clauses)]
            clauses.append(_clause(stance, names, phrase))
            if fronted:
                _qualify(clauses, group, fronted)
        fronted, last = None, dataclasses.replace(phrase, stance=stance)
    _check_whole(clauses, [*passed, fronted] if fronted else passed)
    ordered = {c.subject for c in clauses if c.link == "before"}
    return [c for c in clauses if c != Clause("visit", c.subject) or c.subject not in ordered]


def _comes_next(phrase: Phrase, last: Phrase | None) -> bool:
    is_after_first = last is not None and not last.link and bool(_FIRST & set(last.words))
    return is_after_first or "then" in phrase.joints or bool(_LATER & set(phrase.words))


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
        is_denied = bool(set(phrase.words) & lex.NEGATORS)
        if is_denied and verb == "avoid" and link in ("while", "if") and not (had or more):
            clauses[at] = Clause(verb, subject, "until", other)
        elif had or more or (is_denied and link != "until"):
            raise UnsureError("beyond")
        elif verb == "visit" and link == "before":
            clauses[at] = Clause(verb, subject, link, other)
        elif verb == "avoid" and link in ("before", "until", "unless", "without"):
            clauses[at] = Clause(verb, subject, "until", other)
        elif verb == "avoid" and link in ("while", "when", "if"):
            clauses[at] = Clause(verb, subject, "while", other)
        else:
            raise UnsureError("beyond")


def _stance_by_omission(phrases: list[Phrase], at: int) -> Stance | None:
    """For "come back without a scratch", and "do not come back without a plank"."""
    main = phrases[at - 1]
    if phrases[at].link not in ("without", "unless") or phrases[at].joints[0] == ".":
        return None
    if any(each.is_known for each in main.mentions) or set(phrases[at].words) & lex.NEGATORS:
        return None
    if set(main.words) & (lex.NEGATORS | lex.AVOIDING):
        return None if main.mentions else "visit"
    return "avoid" if phrases[at].link == "without" else None


def _is_fronted(phrases: list[Phrase], at: int) -> bool:
    """Whether a phrase such as "before you go in" belongs to the one after it."""
    if at + 1 == len(phrases) or "." in phrases[at + 1].joints:
        return False
    opens = {".", "and", "but"} & set(phrases[at].joints)
    return bool(opens) or not any(each.mentions for each in phrases[:at])


def _in_context(phrase: Phrase, last: Phrase | None, later: list[Phrase]) -> Stance:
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
    is_ordered = "then" in joints or bool((_FIRST | _LATER) & set(phrase.words))
    is_ordered |= any({"before", "then"} & set(each.joints) for each in later[:1])
    if not phrase.strange and is_ordered and before != "avoid":
        return "visit"
    if later and "together" in later[0].words and later[0].stance == "avoid":
        return "avoid"
    is_listed = not phrase.strange if before == "visit" else phrase.is_bare
    if before and is_listed and len(phrase.strange) < 2 and not joints & {"but", "then"}:
        return before
    for following in later:  # "the carpet and the wet floor are forbidden"
        if not phrase.is_bare or not {"and", "nor"} & set(following.joints):
            break
        if following.stance == "avoid" and {"are", "is"} & set(following.words):
            return "avoid"
    is_sent = len(phrase.mentions[0].places) > 1 and "to" in phrase.others
    return "visit" if is_sent and len(phrase.strange) < 2 and not phrase.is_question else "none"


def _without_permissions(phrases: list[Phrase]) -> list[Phrase]:
    """ "The carpet is fine, but keep off the mud" is a wish about mud."""

    def allows(phrase: Phrase) -> bool:
        text = " ".join(phrase.others)
        is_allowed = phrase.stance in ("none", "remark") and idioms.ALLOWING.search(text)
        return bool(idioms.PERMISSION.search(text) or (is_allowed and phrase.mentions))

    kept = [phrase for phrase in phrases if not allows(phrase)]
    allowed = {each.concept for phrase in phrases if allows(phrase) for each in phrase.mentions}
    avoided = {
        each.concept for phrase in kept if phrase.stance == "avoid" for each in phrase.mentions
    }
    if len(kept) < len(phrases) and (not avoided or avoided & allowed):
        raise UnsureError("permission")
    return kept


def _sayable(phrases: list[Phrase]) -> list[Phrase]:
    for earlier, phrase in zip([None, *phrases], phrases, strict=False):
        is_wish = phrase.mentions and phrase.stance != "remark" and not phrase.is_reason
        beyond = idioms.BEYOND_THE_LANGUAGE.search(phrase.text)
        is_emphasis = beyond and beyond[0] in ("always", "all the", "every", "each", "whole time")
        if beyond and is_wish and not (is_emphasis and phrase.stance == "avoid"):
            raise UnsureError("beyond")
        is_choice = "either" in phrase.words[:-1]
        if is_wish and (is_choice or (phrase.stance == "visit" and "only" in phrase.words)):
            raise UnsureError("beyond")
        is_condition = phrase.link in ("until", "unless", "if", "after", "while", "when", "before")
        is_attached = earlier and earlier.mentions and "." not in phrase.joints
        is_attached = is_attached or (phrase.link != "if" and "." in phrase.joints)
        if is_condition and is_attached and not phrase.mentions:
            raise UnsureError("beyond")
    return phrases


def _check_whole(clauses: list[Clause], passed: list[Phrase]) -> None:
    """A concept that was mentioned and not used may have been half of the wish."""
    used = {name for clause in clauses for name in clause.concepts}
    for phrase in passed:
        unused = [each.concept for each in phrase.mentions if each.concept not in used]
        is_part = "and" in phrase.joints or set(phrase.words) & lex.TAKING - lex.BEING
        if unused and (phrase.stance != "remark" or is_part or not clauses):
            raise UnsureError("no_wish" if phrase.stance == "remark" else "polarity", unused[0])
    if not clauses:
        raise UnsureError("no_wish")
    for clause in clauses:
        if clause.verb == "visit" and Clause("avoid", clause.subject) in clauses:
            raise UnsureError("polarity", clause.subject)
