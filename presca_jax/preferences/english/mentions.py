"""Which concept a mention means: a known one with its relation and its thing, else a new one."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from presca_jax.preferences.english.nouns import NO_NOUNS, SYNONYMS
from presca_jax.preferences.english.parser import matches

Words = tuple[str, ...]
Matcher = Callable[[str, Sequence[str]], str | None]
"""Gives the phrase that means the same as the first, if it is one of these."""

_PREFIXES = {
    "in": "in inside", "on": "on", "at": "at", "near": "near next_to beside by close_to",
    "has": "has have holding holds carrying",
}  # fmt: skip
_RELATION_OF = {prefix: relation for relation, all_ in _PREFIXES.items() for prefix in all_.split()}
_NAME = re.compile(rf"(?:is_)?(?:(?:(.+?)_)??({'|'.join(_RELATION_OF)})_)?(?:the_)?(.+)")
_FITS = {
    "any": ("", "in", "on", "at", "near", "has"),
    "is": ("",),
    "in": ("in", ""),
    "on": ("on", ""),
    "off": ("on", "in", "at", ""),
    "through": ("in", "on", ""),
    "across": ("on", "in", ""),
    "at": ("at", "in", "on", "near", ""),
    "touch": ("has", "on", ""),
    "use": ("has", "on", "at", "in", ""),
    "arrive": ("at", "in", "on"),
    "take": ("has",),
    "make": ("has",),
}
"""The relations in a concept's name that what was said can stand for. Others must be the same."""
_NEW_PREFIX = {"any": "", "is": "", "through": "in", "across": "on", "off": "on"}


class Mention(NamedTuple):
    """`thing` is empty for a pronoun. `item` is what stands in the relation, if not the agent."""

    thing: Words
    relation: str = "any"
    item: Words = ()
    is_bare: bool = False
    """Nothing like "the" shows that it is a noun."""
    may_be_new: bool = True


IT = Mention(())


def is_noun(words: Words) -> bool:
    is_adverb_or_verb = re.search(r"...(?<!bel|jel|mil|mbl)ly$|..[^eb]ed$", words[-1])
    return not (is_adverb_or_verb or NO_NOUNS & set(words) or any(w[0].isdigit() for w in words))


class Concepts:
    def __init__(self, names: Iterable[str], by_meaning: Matcher | None = None) -> None:
        self._known = {name: _mention_in(name) for name in sorted(names)}
        self._by_meaning = by_meaning

    def meant_by(self, said: Mention) -> str | None:
        """None if it could be several, or is too doubtful to be a new one."""
        if not said.thing:
            names = [n for n, known in self._known.items() if _is_same(said.item, known.item)]
            return names[0] if said.item and len(names) == 1 else None
        if "_" in said.thing[0] and said.relation in ("any", "at") and not said.item:
            return None if said.thing[1:] else said.thing[0]  # it is typed as a name
        if said.thing[-1] == "one":  # as in "the broken one"
            names = [
                n
                for n, k in self._known.items()
                if k.thing[:-1] == said.thing[:-1] and _fits(said, k)
            ]
            return names[0] if len(names) == 1 else None
        new = "_".join(
            filter(None, (*said.item, _NEW_PREFIX.get(said.relation, said.relation), *said.thing))
        )
        if new in self._known:
            return new
        fitting = {name: known for name, known in self._known.items() if _fits(said, known)}
        for found in (
            [name for name in fitting if name == "_".join(said.thing)],
            [name for name, known in fitting.items() if said.thing == known.thing],
            [name for name, known in fitting.items() if _is_same(said.thing, known.thing)],
            [name for name, known in fitting.items() if _is_area_of(said.thing, known)],
        ):
            if found:
                return found[0] if len(found) == 1 else None
        if not said.may_be_new or self._has_a_word_too_many(said.thing):
            return None
        if said.relation == "take" and self.meant_by(Mention(said.thing, may_be_new=False)):
            return None  # to take the carpet may be to go over it
        return self._nearest(said.thing, fitting) or new

    def named_in(self, words: Sequence[str]) -> set[str]:
        """Longer phrases come first, so "the broken ladder" is not also "the ladder"."""
        names, left = set(), list(words)
        for length in (3, 2, 1):
            for at in range(len(left) - length + 1):
                if name := self.meant_by(Mention(tuple(left[at : at + length]), may_be_new=False)):
                    names.add(name)
                    left[at : at + length] = "." * length
        return names

    def _has_a_word_too_many(self, thing: Words) -> bool:
        """In "the cat food" and "the carpet upstairs", the last word may be a noun or not."""
        things = [known.thing for known in self._known.values()]
        is_known = [any(_is_same(thing[:n], each) for each in things) for n in range(1, 4)]
        return any(is_known[: len(thing) - 1]) and not is_known[-1]

    def _nearest(self, thing: Words, fitting: dict[str, Mention]) -> str | None:
        """Only for one word. Those that share a part, as "upstairs" and "downstairs", lie close."""
        phrases = {" ".join(known.thing): name for name, known in fitting.items()}
        phrases = {phrase: name for phrase, name in phrases.items() if thing[0][-4:] not in phrase}
        if not self._by_meaning or len(thing) > 1 or not phrases:
            return None
        return phrases.get(self._by_meaning(thing[0], list(phrases)) or "")


def _mention_in(name: str) -> Mention:
    found = _NAME.fullmatch(name)
    item, prefix, thing = found.groups("") if found else ("", "", name)
    relation = _RELATION_OF.get(prefix, "")
    return Mention(tuple(thing.split("_")), relation, tuple(filter(None, item.split("_"))))


def _fits(said: Mention, known: Mention) -> bool:
    relations = _FITS.get(said.relation, (said.relation,))
    if said.relation in ("in", "on") and matches("GROUND", _singular(said.thing)):
        relations = _FITS["through"]
    if said.relation == "has" and known.thing[-1].endswith("ed"):  # as in "get a scratch"
        relations = ("has", "")
    if said.item and said.relation == "on":
        relations = (*relations, "at")
    return known.relation in relations and _is_same(said.item, known.item)


def _is_same(said: Words, known: Words) -> bool:
    synonyms = SYNONYMS.get(" ".join(known))
    return _singular(said) == _singular(known) or bool(
        synonyms and matches(synonyms, _singular(said))
    )


def _is_area_of(said: Words, known: Mention) -> bool:
    """As "the grass area" is of `on_grass`."""
    is_ground = known.relation in ("in", "on", "")
    return is_ground and _singular(said)[-1] == "area" and _is_same(said[:-1], known.thing)


def _singular(words: Words) -> Words:
    last = [re.sub(r"(?<=ch|sh|ss)es$|(?<=x)es$|(?<!s)s$", "", word) for word in words[-1:]]
    return (*words[:-1], *(["area"] if matches("AREA", last) else last))
