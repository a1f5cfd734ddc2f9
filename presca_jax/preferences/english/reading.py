"""What a sentence was taken to mean, in the preference language and in plain words."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

from presca_jax.errors import PrescaError
from presca_jax.preferences.english.grammar import RULES
from presca_jax.preferences.english.lexicon import CLASSES, PLACES
from presca_jax.preferences.english.mentions import Concepts, Matcher
from presca_jax.preferences.english.nouns import NO_NOUNS, SYNONYMS
from presca_jax.preferences.english.parser import matches, meanings_of, words_in
from presca_jax.preferences.english.spelling import corrections, words_of
from presca_jax.preferences.english.wishes import Wishes
from presca_jax.preferences.language import MAX_CLAUSES, Clause, Preference

MAX_CHARACTERS = 500
_MOST_CORRECTIONS = 12
_ADVICE = (
    "It can avoid something (always, until or while something else is true), or do something "
    f"(at some point, or before something else), for up to {MAX_CLAUSES} wishes. Try something "
    "like “Stay off the carpet if you can” or “Get the plank before you go into storage”."
)
_NO_WISH = f"I could not find a wish in that, or not one that the robot can follow. {_ADVICE}"
_POLARITY = (
    "I am not sure what that asks for. Should the robot avoid {}, or make it true? "
    f"If neither, please say it another way. {_ADVICE}"
)
_AMBIGUOUS = "That could mean: {} Or it could mean: {} Please give each wish a sentence of its own."
_CONTRADICTION = "That is both for and against {0}. Should the robot avoid {0}, or make it true?"
_TOO_LONG = f"Please use at most {MAX_CHARACTERS} characters, and a few things with short names."
_RESTATEMENTS = {
    ("avoid", None): "never let {} be true",
    ("visit", None): "make {} true at some point",
    ("visit", "before"): "make {} true, and do so before {} is",
    ("avoid", "until"): "do not let {} be true until {} has been",
    ("avoid", "while"): "do not let {} be true while {} is",
}
_KEYWORDS = {"avoid", "visit", "before", "until", "while", "and", "if", "possible"}
_AN_ORDER = r"""(WORD | , | .)* (not | no | never | without | please | want | skip | forget | hate
    | stop GERUND | MUST | AVOID | BANNED | KEEP (off | out | away) | or | nor | unless | after
    | before | until | while | if) (WORD | , | . | \?)*"""
_VOCABULARY = NO_NOUNS | words_in(
    [*CLASSES.values(), *PLACES.values(), *(rule[0] for each in RULES.values() for rule in each)]
)


class Reading(NamedTuple):
    """Either a preference or a question. `about` is the concept whose polarity is in doubt."""

    preference: Preference | None
    question: str | None = None
    about: str | None = None


def read_wish(sentence: str, known: Iterable[str], by_meaning: Matcher | None = None) -> Reading:
    """It is read only if the grammar consumes every word, and to one meaning.

    Phrases that mean none of the `known` concepts become the names of new ones.
    """
    if len(sentence) > MAX_CHARACTERS:
        return Reading(None, _TOO_LONG)
    names, words = set(known), words_of(sentence)
    concepts = Concepts(names, by_meaning)
    typed = names | {word for word in words if "_" in word}
    texts = _as_typed(sentence, typed) or _despite_slips(words, names, concepts)
    try:
        found = {frozenset(p.clauses): p for p in map(Preference.parse, sorted(texts))}
    except PrescaError:
        return Reading(None, _TOO_LONG)
    match list(found.values()):
        case [preference] if name := _contradicted(preference):
            return Reading(None, _CONTRADICTION.format(_quoted(name)), name)
        case [preference]:
            return Reading(preference)
        case [one, another, *_]:
            return Reading(None, _AMBIGUOUS.format(restate(one), restate(another)))
    match list(concepts.named_in(words)):
        case [only]:
            return Reading(None, _POLARITY.format(_quoted(only)), only)
    return Reading(None, _NO_WISH)


def gives_an_order(text: str) -> bool:
    """Whether what should be the name of a concept is itself a wish, or holds words of logic."""
    words = words_of(text[:MAX_CHARACTERS])
    return len(words) > 2 and matches(_AN_ORDER, words)


def restate(preference: Preference) -> str:
    return " ".join(map(_restated, preference.clauses))


def _restated(clause: Clause) -> str:
    text = _RESTATEMENTS[clause.verb, clause.link].format(*map(_quoted, clause.concepts))
    if clause.is_hard:
        return f"{text[0].upper()}{text[1:]}, even if that means giving up."
    return f"If the goal can still be reached, {text}."


def _as_typed(sentence: str, names: set[str]) -> set[str]:
    """The preference language is read as itself, where its names are surely names."""
    try:
        preference = Preference.parse(sentence)
    except PrescaError:
        return set()
    return {str(preference)} if set(preference.concepts) <= names else set()


def _readings(words: list[str], concepts: Concepts) -> set[str]:
    return {_written(wishes, concepts) for wishes in meanings_of(words, RULES, "text")} - {""}


def _despite_slips(words: list[str], names: set[str], concepts: Concepts) -> set[str]:
    """The readings of every way to correct it. A corrected word may not name a new concept."""
    things = " ".join(names).replace("_", " ")
    nouns = words_in(each for thing, each in SYNONYMS.items() if thing in things) | {
        *things.split()
    }
    vocabulary = _VOCABULARY | nouns | {f"{noun}s" for noun in nouns}
    choices = [corrections(word, vocabulary) for word in words]
    changed = {each for choice in choices for each in choice} - set(words)
    if not changed or math.prod(map(len, choices)) > _MOST_CORRECTIONS:
        return _readings(words, concepts)
    spellings = (words_of(" ".join(each)) for each in itertools.product(*choices))
    texts = {text for each in spellings for text in _readings(each, concepts)}
    if not texts:
        return _readings(words, concepts)
    new = {text: "_".join(set(text.split()) - names - _KEYWORDS).split("_") for text in texts}
    return {text for text in texts if changed.isdisjoint(new[text])}


def _written(wishes: Wishes, concepts: Concepts) -> str:
    """In the preference language, or empty if that cannot say it."""
    clauses = []
    for wish in wishes:
        subject = concepts.meant_by(wish.subject)
        other = concepts.meant_by(wish.other) if wish.other else None
        if not wish.verb or not subject or (wish.link and other in (None, subject)):
            return ""
        is_a_place = subject.startswith(("in_", "on_", "at_"))
        may_be_its_state = wish.link == "while" or (wish.other and wish.other.relation == "is")
        if wish.speaks_of_it and (may_be_its_state or not is_a_place):
            return ""
        clauses.append(Clause(wish.verb, subject, wish.link, other, wish.is_hard))
    preference = Preference(tuple(clauses))
    remarked = concepts.named_in([word for wish in wishes for word in wish.remarks])
    return str(preference) if remarked <= set(preference.concepts) else ""


def _contradicted(preference: Preference) -> str | None:
    avoided = {c.subject for c in preference.clauses if c.verb == "avoid" and not c.link}
    both = (
        str(c.subject) for c in preference.clauses if c.verb == "visit" and c.subject in avoided
    )
    return next(both, None)


def _quoted(name: str) -> str:
    return f"“{name.replace('_', ' ')}”"
