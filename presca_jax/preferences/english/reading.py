"""What a sentence was taken to mean, in the preference language and in plain words."""

from collections.abc import Iterable
from typing import NamedTuple

from presca_jax.errors import PrescaError
from presca_jax.preferences.english import idioms
from presca_jax.preferences.english.grammar import clauses_of
from presca_jax.preferences.english.lexicon import AVOIDING, NEGATORS, OMITTING, WANTING
from presca_jax.preferences.english.mentions import Concepts, Matcher
from presca_jax.preferences.english.phrases import UnsureError, phrases_of
from presca_jax.preferences.english.spelling import words_of
from presca_jax.preferences.language import MAX_CLAUSES, Preference

MAX_CHARACTERS = 500
_EXAMPLES = (
    "Try something like “Stay off the carpet”, “Get the plank before you go into storage” or "
    "“Don’t go near the cat while you carry the food”."
)
_QUESTIONS = {
    "polarity": "Should the robot avoid {}, or make it true? Please say it more simply.",
    "no_wish": f"I could not find a wish in that. {_EXAMPLES}",
    "permission": "That allows something, and asks for nothing. Should the robot avoid it, or be "
    f"sure to do it? {_EXAMPLES}",
    "beyond": "The robot can avoid something (always, until or while something else is true), or "
    "do something (at some point, or before something else). It cannot count, keep time, choose "
    f"between wishes or follow other conditions. {_EXAMPLES}",
    "too_long": f"Please use at most {MAX_CHARACTERS} characters, for up to {MAX_CLAUSES} wishes.",
}
_RESTATEMENTS = {
    ("avoid", None): "Never let {} be true.",
    ("visit", None): "Make {} true at some point.",
    ("visit", "before"): "Make {} true, and do so before {} is.",
    ("avoid", "until"): "Do not let {} be true until {} has been.",
    ("avoid", "while"): "Do not let {} be true while {} is.",
}


class Reading(NamedTuple):
    """Either a preference or a question. `about` is the concept whose polarity is in doubt."""

    preference: Preference | None
    question: str | None = None
    about: str | None = None


def read_wish(sentence: str, known: Iterable[str], by_meaning: Matcher | None = None) -> Reading:
    """Phrases that mean none of the `known` concepts become the names of new ones."""
    if len(sentence) > MAX_CHARACTERS:
        return Reading(None, _QUESTIONS["too_long"])
    concepts = Concepts(known, by_meaning)
    try:
        clauses = clauses_of(
            phrases_of(idioms.plain(words_of(sentence, concepts.key_of)), concepts)
        )
        return Reading(Preference.parse(str(Preference(tuple(clauses)))))
    except UnsureError as unsure:
        about = unsure.concept if unsure.doubt == "polarity" else None
        return Reading(None, _QUESTIONS[unsure.doubt].format(_quoted(about or "")), about)
    except PrescaError:
        return Reading(None, _QUESTIONS["too_long"])


def gives_an_order(text: str) -> bool:
    """Whether what should be the name of a concept is itself for or against something."""
    words = idioms.plain(words_of(text[:MAX_CHARACTERS], ())).split()
    return len(words) > 1 and bool(set(words) & (NEGATORS | AVOIDING | OMITTING | WANTING))


def restate(preference: Preference) -> str:
    return " ".join(
        _RESTATEMENTS[clause.verb, clause.link].format(*map(_quoted, clause.concepts))
        for clause in preference.clauses
    )


def _quoted(name: str) -> str:
    return f"“{name.replace('_', ' ')}”"
