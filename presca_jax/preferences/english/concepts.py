"""Which concept a mention means: a known one with its relation and its thing, else a new one."""

import functools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from presca_jax.preferences.conditions import Condition, names_in, negated
from presca_jax.preferences.english import thesaurus
from presca_jax.preferences.english.mentions import Mention, Words
from presca_jax.preferences.english.parser import matches
from presca_jax.preferences.english.thesaurus import paraphrased, stems

Similarity = Callable[[str, str], float]
_SAME, _LEAD, _DOUBTFUL = 0.75, 0.05, 0.5  # red is 0.72 from blue, and a lawn 0.82 from grass

_BEFORE_A_THING = {
    "in": "in inside within entered", "on": "on crossing", "at": "at reached visited visiting",
    "near": "near next_to beside by close_to too_close_to adjacent_to",
    "has": "has have holding holds carrying carries got collected picked_up grasping with",
    "wear": "wearing wears", "touch": """touching touches touched hit hitting bumped bumping
        collided_with colliding_with crashed_into in_contact_with""",
    "under": "under below beneath", "above": "above over", "past": "past passed beyond",
    "not on": "off", "not in": "out_of outside", "not near": "far_from away_from",
    "not has": "without",
}  # fmt: skip
_AFTER_A_THING = {
    "near": "near nearby close adjacent", "has": """held collected carried grasped picked_up in_hand
        aboard onboard on_board""",
    "wear": "on worn equipped active activated running lit engaged enabled recording sounding",
    "at": "reached visited", "touch": "contact touched hit collision",
    "not wear": "off",
}  # fmt: skip
_FITS = {
    "any": "in on at near has touch under above -, wear", "away": "near, in on at touch has -",
    "is": "-", "in": "in, -, on at, wear", "on": "on, -, in at", "off": "on, in at -, touch",
    "through": "in on, -, at", "across": "on in above, -", "at": "at, in on -, near",
    "above": "above", "below": "under", "under": "under",
    "near": "near", "beside": "near", "has": "has, wear, -", "wear": "wear, has, -",
    "touch": "touch, has on in -, at", "hit": "touch, -", "use": "has on at in wear -",
    "arrive": "at in on", "take": "has, on in at", "make": "has, -",
}  # fmt: skip
"""The relations in a name that what was said can stand for, best first. "-" is none."""
_AREAS = "area zone region section part bit patch spot tile square cell field pool"
_GROUNDS = "floor ground room lane side water road surface terrain space line way"
_NEW_PREFIX = {
    "any": "", "away": "", "is": "", "through": "in", "across": "on", "off": "on",
    "beside": "near", "wear": "wearing",
}  # fmt: skip


class _Name(NamedTuple):
    """`ladder_at_dock` has an item, a relation and a thing. `off_road` is a denied `on_road`."""

    name: str
    item: Words
    relation: str
    thing: Words
    is_denied: bool = False


class Concepts:
    def __init__(self, names: Iterable[str], similarity: Similarity | None = None) -> None:
        self.names = set(names)
        self._known = [each for name in sorted(self.names) for each in _parts_of(name)]
        self._similarity = similarity
        own = {word for name in self.names for word in stems(tuple(name.split("_")))}
        things = {word for each in self._known for word in paraphrased(each.item + each.thing)}
        self._stems = own | thesaurus.related(things)
        self.meant_by = functools.cache(self._meant_by)

    def may_name(self, words: Words) -> bool:
        """Whether all the words could be part of a way to say a known concept."""
        if len(words) == 1 and words[0] in self.names:
            return True
        return bool(stems(words[-1:]) or words[1:]) and set(stems(words) or ("",)) <= self._stems

    def form_of(self, verb: str) -> str:
        """The word of a known name that this verb stands for, as "leaning" for "lean"."""
        wanted = paraphrased(stems((verb,)))
        words = (word for name in sorted(self.names) for word in name.split("_"))
        return next((word for word in words if paraphrased(stems((word,))) == wanted), "")

    def kind_of(self, name: str) -> str:
        relation = _parts_of(name)[0].relation
        return {"-": "state", "wear": "state", "has": "has"}.get(relation, "place")

    def named_in(self, words: Sequence[str]) -> set[str]:
        """Longer phrases come first, so "the broken ladder" is not also "the ladder"."""
        names, left = set(), list(words)
        for length in (3, 2, 1):
            for at in range(len(left) - length + 1):
                said = Mention(tuple(left[at : at + length]), may_be_new=False)
                if self.may_name(said.thing) and (found := self.meant_by(said)):
                    names |= set(names_in(found))
                    left[at : at + length] = "." * length
        return names

    def _meant_by(self, said: Mention, *, is_denied: bool = False) -> Condition | None:
        """None if it could be several, or is too doubtful to be a new one.

        `is_denied` says that the agent is held to it: "keep it slow" then rules out `fast`.
        """
        if said.item == ("it",):
            other = said._replace(item=said.antecedent, may_be_new=False)
            if said.antecedent and (found := self.meant_by(other, is_denied=is_denied)):
                return found
            if said.is_either and (said.antecedent or not said.thing):
                return None
            return self.meant_by(said._replace(item=()), is_denied=is_denied)
        if not said.thing:  # as in "deliver the ladder"
            item = paraphrased(stems(said.item))
            names = {each.name for each in self._known if paraphrased(each.item) == item}
            return names.pop() if item and len(names) == 1 else None
        if len(said.thing) == 1 and "_" in said.thing[0] and not said.item:  # typed as a name
            return said.thing[0] if said.relation in ("any", "away", "at", "is") else None
        for conditions in self._candidates(said, is_denied):
            if conditions:
                return conditions.pop() if len(conditions) == 1 else None
        if said.item and matches("BODY", said.item) and not self._is_another(said.item):
            return self.meant_by(said._replace(item=()), is_denied=is_denied)
        return self._new(said) if said.may_be_new else None

    def _candidates(self, said: Mention, is_denied: bool) -> Iterator[set[Condition]]:
        """The concepts that it may mean, from the most literal to the least."""
        item, thing = stems(said.item), stems(said.thing)
        if said.relation == "is":
            item, thing = (), item + thing
        tiers = [each.split() for each in _FITS.get(said.relation, said.relation).split(",")]
        if said.is_verb:
            tiers += [["wear"], ["at"]]
        for is_same in (_is_literally, _is_loosely, _is_short_for):
            for relations in tiers:
                fitting = [
                    each
                    for each in self._known
                    if each.relation in relations
                    and is_same(thing, each.thing)
                    and (is_same(item, each.item) if item else _is_agent(each.item))
                    and (is_same != _is_short_for or self._is_unshared(thing, each))
                ]
                # With both `on_road` and `off_road` known, the one that needs no "not" is meant.
                best = [each for each in fitting if each.is_denied == is_denied] or fitting
                yield {negated(each.name) if each.is_denied else each.name for each in best}
        if not any("-" in each for each in tiers):
            return
        states, words = [each for each in self._known if each.relation == "-"], _loosely(thing)
        if said.relation in ("is", "any"):  # "don't lean" is about `pole_leaning`
            acts = [each for each in states if re.search(r"_\w+(ing|ed)$", each.name)]
            yield {each.name for each in acts if _loosely(each.thing[-1:]) == words and not item}
        turned = [
            sorted([*words[:at], opposite, *words[at + 1 :]])
            for at, word in enumerate(words)
            for opposite in thesaurus.opposites(word, with_far_ends=is_denied)
        ]
        yield {negated(k.name) for k in states if _loosely(k.thing) in turned and not item}

    def _is_unshared(self, thing: Words, known: _Name) -> bool:
        """Whether the words can be short for this thing alone."""
        others = (each for each in self._known if each.thing != known.thing)
        is_shared = any(_is_short_for(thing, each.thing) for each in others)
        return thing == known.thing or (known.relation != "-" and not is_shared)

    def _is_another(self, thing: Words) -> bool:
        """A car is the agent, unless there is a concept such as `near_car`."""
        return any(k.relation != "-" and k.thing == stems(thing) for k in self._known)

    def _new(self, said: Mention) -> str | None:
        """What resembles a known concept may be another way to say it, so it is not taken."""
        is_exact = bool(said.item) or said.relation == "beside" or said.relation not in _FITS
        for each in self._known:
            could_be_meant = not each.item and (each.relation == "-" or not is_exact)
            if (could_be_meant and _resembles(said.thing, each)) or _resembles(said.item, each):
                return None
        known = {word for each in self._known for word in paraphrased(each.thing)}
        for word in paraphrased(stems(said.thing))[-1:]:
            if known & set(thesaurus.opposites(word, with_far_ends=False)):
                return None  # "the shade", where `in_sunlight` is known
        states = {word for each in self._known if each.relation == "-" for word in each.thing}
        if said.relation not in _FITS and thesaurus.stem(said.relation) in states:
            return None  # "mop the carpet", where `mop_down` is known
        if said.relation == "wear" and not matches("WORD* CLOTHES", said.thing):
            return None  # "with the sprinklers on"
        prefix = _NEW_PREFIX.get(said.relation, said.relation)
        name = "_".join(filter(None, (*said.item, prefix, *said.thing)))
        return name if is_exact or not self._similarity else self._by_meaning(said, name)

    def _by_meaning(self, said: Mention, new: str) -> str | None:
        assert self._similarity
        cosines, phrase = {}, " ".join(said.thing)
        for each in self._known:
            if each.item or {stems(said.thing), each.thing} <= thesaurus.SYNONYMS.keys():
                continue  # the thesaurus has both, and tells them apart
            words = [w for w in each.name.split("_") if thesaurus.stem(w) in each.thing]
            cosines[each] = self._similarity(phrase, " ".join(words))
        best, second, *_ = sorted([*cosines.values(), 0.0, 0.0], reverse=True)
        if best < _DOUBTFUL:
            return new
        nearest = max(cosines, key=cosines.__getitem__)
        fits = nearest.relation in _FITS[said.relation].replace(",", "").split()
        # Words that share a part, as "upstairs" and "downstairs", lie close.
        is_one_word = len(said.thing) == 1 and phrase[-4:] not in nearest.name
        is_same = best >= _SAME and best - second >= _LEAD and not nearest.is_denied
        return nearest.name if is_same and fits and is_one_word else None


@functools.cache
def _parts_of(name: str) -> list[_Name]:
    """It may also be read as a whole, so that "go off road" finds `off_road`."""
    text = re.sub(r"^((is|are|agent|robot|player|torso|body|moving|going)_)+", "", name)
    text = re.sub(r"_(shut|turned|switched)(?=_(on|off)$)", "", text)
    whole = _Name(name, (), "-", stems(tuple(text.split("_"))))
    splits = [
        (found.start("words"), -len(found["words"]), relation, found)
        for table, pattern in (
            (_BEFORE_A_THING, "(?:(?P<item>.+?)_)??(?P<words>{})_(?P<thing>.+)"),
            (_AFTER_A_THING, "(?P<item>)(?P<thing>.+?)_(?P<words>{})"),
        )
        for relation, all_words in table.items()
        for words in all_words.split()
        if (found := re.fullmatch(pattern.format(words), text))
    ]
    if not splits:
        return [whole]
    *_, relation, found = min(splits, key=lambda each: each[:2])
    item, thing = (
        stems(tuple(filter(None, (found[g] or "").split("_")))) for g in ("item", "thing")
    )
    if item and re.search(r"(ed|en|ht)_by_|low_on_", text):  # `seen_by_guard` is about no place
        return [whole, whole._replace(thing=item)] if found["words"] == "by" else [whole]
    split = _Name(name, item, relation.removeprefix("not "), thing, relation.startswith("not "))
    if relation == "wear" and found["thing"].endswith("er"):  # to spray is `sprayer_on`
        return [split, whole._replace(thing=stems((found["thing"][:-2],)))]
    return [split, whole] if found.end("words") == len(text) else [split]


def _is_literally(said: Words, named: Words) -> bool:
    return sorted(said) == sorted(named)


def _is_loosely(said: Words, named: Words) -> bool:
    return _loosely(said) == _loosely(named) or "".join(said) == "".join(named)


def _is_short_for(said: Words, named: Words) -> bool:
    """ "The pan" is the hot pan, while "the floor" is not the wet floor."""
    is_vague = said[-1:] and said[-1] in stems(tuple(f"{_AREAS} {_GROUNDS}".split()))
    is_its_end = said and paraphrased(said) == paraphrased(named[-len(said) :])
    return _is_loosely(said, named) or bool(is_its_end and not is_vague)


def _is_agent(item: Words) -> bool:
    return not item or matches("BODY", item) or matches("BODY", tuple(f"{each}e" for each in item))


def _resembles(words: Words, known: _Name) -> bool:
    """Whether the head of either phrase is a word of the other. Any word of a state counts."""
    thing, other = _in_short(stems(words)), _in_short(known.thing)
    if not thing or not other:
        return False
    heads = thing if known.relation == "-" else thing[-1:]
    return bool({*heads} & {*other, *known.thing[-1:]}) or other[-1] in thing


def _loosely(words: Words) -> list[str]:
    return sorted(_in_short(words))


def _in_short(words: Words) -> Words:
    """ "The grassy area" is the grass."""
    has_area = (
        words[1:] and words[-1] in stems(tuple(_AREAS.split())) and words not in thesaurus.SYNONYMS
    )
    return paraphrased(words[:-1] if has_area else words)
