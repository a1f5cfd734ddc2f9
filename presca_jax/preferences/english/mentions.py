"""Which concepts a few words speak of: known ones by their words or meaning, else a new one."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from presca_jax.concepts.names import MAX_LENGTH
from presca_jax.preferences.english import lexicon
from presca_jax.preferences.english.lexicon import GENERIC, KNOWN, PLACES, inflections

Matcher = Callable[[str, Sequence[str]], str | None]
"""Gives the concept that a phrase means, if it is one of these."""
_LONGEST_PHRASE = 3
_INTRODUCING = lexicon.DETERMINERS | PLACES | {"avoid", "no", "visit", "of", "from", "nor"}
_VERBS = {"go", "enter", "get", "grab", "fetch", "find", "touch", "cross", "reach", "carrying"}
_NO_THING = re.compile(
    r"^(?:(?!build|land|ceil|rail|park|spr|sw?ing)\w+ing|day|company|job|run|game|level|episode|chance|reason|idea|favou?r|home|done|hurt"
    r"|stuck|lost|ready|business|question|mess|trouble|damage|problem|know|learn|test|thought|moment|while|rush)$"
)
_PREPOSITIONS = {"in": "in into inside enter out", "on": "on onto over across", "at": "at to visit"}
_PREPOSITIONS |= {"near": "near next close beside by approach", "has": "pick grab fetch hold carry"}


class Mention(NamedTuple):
    concept: str
    places: tuple[int, ...]
    is_known: bool = True


class Concepts:
    def __init__(self, names: Iterable[str], by_meaning: Matcher | None = None) -> None:
        self.names, self._by_meaning = sorted(set(names)), by_meaning
        self._keys = {name: _key_words(name) for name in self.names}
        keys = sorted({key for each in self._keys.values() for key in each})
        synonyms = {w: k for k in keys for w in lexicon.SYNONYMS.get(k, "").split()}
        roots = synonyms | {k.removesuffix("s") or k: k for k in keys} | {k: k for k in keys}
        self.key_of = {form: key for root, key in roots.items() for form in inflections(root)}
        self.key_of |= roots

    def known_in(self, words: Sequence[str]) -> list[Mention]:
        """Names with more words come first, so "the broken ladder" is not also "the ladder"."""
        left = {at: self.key_of[word] for at, word in enumerate(words) if word in self.key_of}
        found = []
        for name in sorted(self.names, key=lambda name: -len(self._keys[name])):
            while (keys := self._keys[name]) and keys <= set(left.values()):
                choices = ([at for at in left if left[at] == key] for key in sorted(keys))
                places = min(itertools.product(*choices), key=lambda ats: max(ats) - min(ats))
                found.append(Mention(name, tuple(sorted(places))))
                left = {at: key for at, key in left.items() if at not in places}
        for at, key in left.items():
            owners = [name for name in self.names if key in self._keys[name]]
            is_alone = all(each in KNOWN | GENERIC for each in words[max(at - 1, 0) : at + 2]
                           if each not in self.key_of)  # fmt: skip
            if len(owners) == 1 and is_alone:
                found.append(Mention(owners[0], (at,)))
        merged: dict[str, tuple[int, ...]] = {}
        for name, places, _ in sorted(found, key=lambda mention: mention.places):
            merged[name] = merged.get(name, ()) + places
        # In "the cat scratches you", the cat is only who does it.
        events = [name for name in merged if re.fullmatch(r"[^_]+ed", name)]
        is_placed = {"near", "next", "close", "beside"} & set(words)
        return [Mention(name, merged[name]) for name in (merged if is_placed else events or merged)]

    def new_in(self, words: Sequence[str]) -> list[Mention]:
        """The first run of unknown words that stands where a thing would."""
        is_new = [word not in KNOWN and not word.endswith("ly") for word in words]
        for at in range(1, len(words) - 1):  # as in "the waiting area" and "the stop sign"
            is_modifier = words[at].endswith("ing") or words[at] in ("stop", "skip", "play", "rest")
            if (
                words[at - 1] == "the"
                and is_modifier
                and (is_new[at + 1] or words[at + 1] in GENERIC)
            ):
                is_new[at] = is_new[at + 1] = True
        for is_unknown, run in itertools.groupby(range(len(words)), is_new.__getitem__):
            places = tuple(run)
            before = words[places[0] - 1] if places[0] else ""
            phrase = " ".join(words[at] for at in places)
            is_thing = before in _INTRODUCING or (before in _VERBS and not words[places[-1] + 2 :])
            is_thing = is_thing and not _NO_THING.search(phrase) and phrase not in GENERIC
            is_verb = before == "to" and set(words[places[-1] + 1 :]) & lexicon.DETERMINERS
            is_short = len(places) <= _LONGEST_PHRASE and len(phrase) < MAX_LENGTH - 5
            if is_unknown and is_thing and is_short and not is_verb:
                if meant := self._by_meaning and self._by_meaning(phrase, self.names):
                    return [Mention(meant, places)]
                said = set(words[: places[0]])
                lead = [p for p, cues in _PREPOSITIONS.items() if said & set(cues.split())][-1:]
                return [Mention("_".join([*lead, *phrase.split()]), places, is_known=False)]
        return []


def _key_words(name: str) -> set[str]:
    words = set(name.split("_"))
    telling = words - PLACES - lexicon.DETERMINERS - {"has", "is", "of", "holding", "with"}
    return telling - GENERIC or telling or words
