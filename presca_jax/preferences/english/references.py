"""Joins a phrase that names nothing to the one it speaks of: "the rug is new, keep off it"."""

import re

from presca_jax.preferences.english import lexicon as lex
from presca_jax.preferences.english.phrases import Phrase, UnsureError

_THREAT = re.compile(r"(?:i|you|it|there) (?:will|are|is|lose|die|fail|get)\b")


def resolved(phrases: list[Phrase]) -> list[Phrase]:
    """Changes the phrases in place."""
    for at, phrase in enumerate(phrases):
        if phrase.mentions or phrase.is_reason:
            continue
        earlier = [each for each in phrases[:at] if each.mentions and not each.is_reason]
        following = phrases[at + 1] if phrases[at + 1 :] else None
        is_joined = following and following.mentions and "." not in following.joints
        if phrase.link:
            if len(earlier) > 1 and not phrase.strange and set(phrase.words) & lex.TAKING:
                phrase.mentions = [earlier[-2].mentions[0]._replace(places=())]
        elif following and is_joined and not following.link and _is_heading(phrase, following):
            following.stance = phrase.stance
        elif earlier:
            _refer_back(phrase, earlier)
        elif (
            following and is_joined and phrase.words[-1] in ("not", "never") and not following.link
        ):
            raise UnsureError("polarity", following.mentions[0].concept)
    return phrases


def _is_heading(phrase: Phrase, following: Phrase) -> bool:
    """As in "forbidden: carpet, puddles"."""
    is_for_a_list = following.stance == "none" and following.is_bare and following.joints == (",",)
    is_wanted = phrase.stance == "visit" and phrase.words[-1] in lex.WANTING - {"please"}
    is_for_or_against = is_wanted or phrase.stance == "avoid"
    is_whole = set(phrase.words) & (lex.PRONOUNS - {"these", "it"}) or phrase.words == ["no"]
    return is_for_a_list and is_for_or_against and not phrase.strange and not is_whole


def _refer_back(phrase: Phrase, earlier: list[Phrase]) -> None:
    last = earlier[-1]
    if last.link and earlier[1:] and phrase.stance == "avoid":
        last = earlier[-2]
    if last.stance == "visit" and "and" in phrase.joints and _THREAT.match(phrase.text):
        raise UnsureError("polarity", last.mentions[0].concept)
    is_observed = re.match(r"(?:it|he|she|the robot) (?:never|does not|will not)", last.text)
    if is_observed and (phrase.stance == "visit" or not set(phrase.words) & lex.WANTING):
        raise UnsureError("polarity", last.mentions[0].concept)
    points_back = bool(set(phrase.words[1:]) & lex.PRONOUNS)
    if len(phrase.strange) > points_back:
        return
    if phrase.stance == "avoid":
        if last.stance == "visit" and not last.link:
            raise UnsureError("polarity", last.mentions[0].concept)
        if last.link in ("if", "when"):
            last.joints = tuple(joint for joint in last.joints if joint != last.link)
        last.stance = last.stance if last.link else "avoid"
        if {"all", "both", "either"} & set(phrase.words):
            for each in earlier:
                each.stance = "avoid" if each.stance == "none" else each.stance
    elif phrase.stance == "visit" and points_back and not phrase.strange:
        if last.stance == "avoid" and phrase.words[0] in ("go", "get", "take"):
            raise UnsureError("polarity", last.mentions[0].concept)
        is_open = last.stance != "avoid" and len(last.mentions) == 1 and not last.link
        last.stance = "visit" if is_open else last.stance
