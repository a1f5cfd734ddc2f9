"""What a sentence was taken to mean, or the question that it raises."""

import contextlib
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

from presca_jax.errors import PrescaError
from presca_jax.preferences.english import acts, thesaurus
from presca_jax.preferences.english.clauses import AmbiguousError, UnsayableError, clauses_of
from presca_jax.preferences.english.concepts import Concepts, Similarity
from presca_jax.preferences.english.drafts import Drafts
from presca_jax.preferences.english.grammar import RULES
from presca_jax.preferences.english.lexicon import CLASSES, PLACES
from presca_jax.preferences.english.mentions import NO_NOUNS
from presca_jax.preferences.english.parser import (
    TooManyParsesError,
    matches,
    meanings_of,
    without,
    words_in,
)
from presca_jax.preferences.english.restatement import quoted, restate
from presca_jax.preferences.english.spelling import corrections, words_of
from presca_jax.preferences.equivalence import are_equivalent
from presca_jax.preferences.language import Clause, Preference

MAX_CHARACTERS = 500
_MOST_CORRECTIONS = 12
_ADVICE = (
    "It can avoid something, keep to it or do it, with a condition, a count of times, a deadline "
    "in steps or a cost. Try something like “Stay off the carpet if you can” or “Only cross the "
    "grass with boots on”. To name something new exactly, join its words, as in “avoid near_lava”."
)
_NOT_FOUND = f"I could not find a preference in that, or not one that I can follow. {_ADVICE}"
_POLARITY = (
    "I am not sure what that asks for. Should the robot avoid {}, or make it true? "
    f"If neither, please say it another way. {_ADVICE}"
)
_AMBIGUOUS = "That could mean: {} Or it could mean: {} Please give each part a sentence of its own."
_EACH_OR_BOTH = (
    "Does that rule out each of them, or only the two at once? Please say “or”, or “at the same "
    "time”, or give each part a sentence of its own."
)
_CONTRADICTION = "That is both for and against {0}. Should the robot avoid {0}, or make it true?"
_TOO_LONG = f"Please use at most {MAX_CHARACTERS} characters, and a few things with short names."
_AN_ORDER = r"""(WORD | , | .)* (not | no | never | without | please | want | skip | forget | hate
    | stop GERUND | MUST | AVOID | SHUN | BANNED | STAY (off | out | away | clear) | or | nor
    | unless | after | before | until | while | if | always | only) (WORD | , | . | \?)*"""
_VOCABULARY = NO_NOUNS | words_in(
    [*CLASSES.values(), *PLACES.values(), *(rule[0] for each in RULES.values() for rule in each)]
)


class Reading(NamedTuple):
    """Either a preference or a question. `about` is the concept whose polarity is in doubt."""

    preference: Preference | None
    question: str | None = None
    about: str | None = None


def read_preference(
    sentence: str, known: Iterable[str], similarity: Similarity | None = None
) -> Reading:
    """It is read only if the grammar consumes every word, and to one meaning.

    Phrases that mean none of the `known` concepts become the names of new ones. `similarity` is
    called only then.
    """
    if len(sentence) > MAX_CHARACTERS:
        return Reading(None, _TOO_LONG)
    concepts, words = Concepts(known), words_of(sentence)
    try:
        found = _as_typed(sentence, concepts.names | {word for word in words if "_" in word})
        found = found or _despite_slips(words, concepts, similarity)
    except (PrescaError, TooManyParsesError):
        return Reading(None, _TOO_LONG)
    except AmbiguousError:
        return Reading(None, _EACH_OR_BOTH)
    if found:
        first = found[0]
        if other := next((each for each in found if not are_equivalent(first, each)), None):
            return Reading(None, _AMBIGUOUS.format(restate(first), restate(other)))
        if name := _contradicted(first):
            return Reading(None, _CONTRADICTION.format(quoted(name)), name)
        return Reading(first)
    match list(concepts.named_in(words)):
        case [only]:
            return Reading(None, _POLARITY.format(quoted(only)), only)
    return Reading(None, _NOT_FOUND)


def gives_an_order(text: str) -> bool:
    """Whether what should be the name of a concept is itself an order, or holds words of logic."""
    words = words_of(text[:MAX_CHARACTERS])
    return len(words) > 2 and matches(_AN_ORDER, words)


def _as_typed(sentence: str, names: set[str]) -> list[Preference]:
    """The preference language is read as itself, where its names are surely names."""
    try:
        preference = Preference.parse(sentence)
    except PrescaError:
        return []
    return [preference] if set(preference.concepts) <= names else []


def _despite_slips(
    words: list[str], concepts: Concepts, similarity: Similarity | None
) -> list[Preference]:
    """The readings of every way to correct it. A corrected word may not name a new concept."""
    nouns = {word for name in concepts.names for word in name.split("_")}
    nouns |= {word for word in thesaurus.WORDS if concepts.may_name((word,))}
    vocabulary = _VOCABULARY | nouns | {f"{noun}s" for noun in nouns}
    choices = [corrections(word, vocabulary) for word in words]
    changed = {each for choice in choices for each in choice} - set(words)
    if changed and math.prod(map(len, choices)) <= _MOST_CORRECTIONS:
        spellings = (words_of(" ".join(each)) for each in itertools.product(*choices))
        if found := [p for each in spellings for p in _readings(each, concepts, similarity)]:
            new = {each: "_".join(set(each.concepts) - concepts.names) for each in found}
            return [each for each in found if changed.isdisjoint(new[each].split("_"))]
    return _readings(words, concepts, similarity)


def _readings(
    words: list[str], concepts: Concepts, similarity: Similarity | None
) -> list[Preference]:
    rules = RULES | acts.rules_for(concepts)
    parses = meanings_of(words, rules, "text")
    found = _best(parses, concepts)
    plain = words_of(" ".join(without(", FILLER+ , | FILLER", words)))
    if not found and plain != words:
        parses = meanings_of(plain, rules, "text")
        found = _best(parses, concepts)
    if similarity and found and set(found[0].concepts) - concepts.names:
        return _best(parses, Concepts(concepts.names, similarity))
    return found


def _best(parses: Iterable[Drafts], concepts: Concepts) -> list[Preference]:
    """Those with the fewest new concepts, and then the most known ones: where `running` is known,
    "don't run on the grass" is about it."""
    found = set()
    for drafts in parses:
        with contextlib.suppress(UnsayableError):
            found.add(_preference(drafts, concepts))
    rank = {p: (len(set(p.concepts) - concepts.names), -len(p.concepts)) for p in found}
    best = (each for each in found if rank[each] == min(rank.values()))
    return sorted(best, key=lambda each: (len(str(each)), str(each)))


def _preference(drafts: Drafts, concepts: Concepts) -> Preference:
    clauses = [clause for draft in drafts for clause in clauses_of(draft, concepts)]
    # In "avoid the mud; each step in it costs 2", the second part prices the first.
    priced = [_hardened(each) for each in clauses if each.cost is not None]
    clauses = [c for c in clauses if c.cost is not None or _hardened(c) not in priced]
    preference = Preference.parse(str(Preference(tuple(clauses))))
    remarked = concepts.named_in([word for draft in drafts for word in draft.remarks])
    if not remarked <= set(preference.concepts):
        raise UnsayableError
    return preference


def _hardened(clause: Clause) -> Clause:
    return clause._replace(is_hard=True, cost=None)


def _contradicted(preference: Preference) -> str | None:
    """A ban beside a visit, or beside a looser ban, may be a retraction or an exception."""
    banned = {c.subject for c in preference.clauses if c.verb == "avoid" and not c.link}
    for clause in preference.clauses:
        is_looser = clause.verb != "avoid" or clause.link in ("unless", "until")
        if is_looser and isinstance(clause.subject, str) and clause.subject in banned:
            return clause.subject
    return None
