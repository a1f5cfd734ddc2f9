"""Cuts a wish into phrases, and finds whether each is for or against what it mentions."""

import dataclasses
import re
from typing import Literal

from presca_jax.preferences.english import lexicon as lex
from presca_jax.preferences.english.mentions import Concepts, Mention

Stance = Literal["avoid", "visit", "unclear", "remark", "none"]
Doubt = Literal["no_wish", "polarity", "permission", "beyond"]
LINKS = ("before", "until", "while", "after", "once", "when", "unless", "if", "without")
_JOINTS = {",", "and", "but", "or", "so", "then", "because", "since", "plus", "nor", *LINKS}
_VERBS = lex.TAKING | lex.GOING
_WEAK_VERBS = {"keep", "keeps", "stay", "stays", "do", "does", "be", "work", "is", "make", "give"}
_AGAINST = re.compile(
    r"\b(?:around|round|past|off|away|clean|dry|clear|safe|free|peril|risk|dare|bad|wrong|danger\w*"
    r"|mistake|worst|last thing|hardly|rarely|barely|seldom|trouble|fired|lose|rid|of your mind"
    r"|out of|from|put down|put back|careful|cautious|wary|alert|but)\b"
)
_PURPOSE = {"that", "you", "it", "we", "i", "he", "they", "the", "nobody", "as"}
_ASKING = {"what", "why", "where", "who", "how", "which", "is", "are", "does", "did", "was"}


class UnsureError(Exception):
    def __init__(self, doubt: Doubt, concept: str | None = None) -> None:
        self.doubt, self.concept = doubt, concept


@dataclasses.dataclass
class Phrase:
    """`joints` are the words and commas between it and the phrase before; "." opens a sentence."""

    joints: tuple[str, ...]
    words: list[str]
    is_question: bool
    mentions: list[Mention] = dataclasses.field(default_factory=list)
    stance: Stance = "none"
    is_reason: bool = False

    @property
    def link(self) -> str | None:
        return next((joint for joint in self.joints if joint in LINKS), None)

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @property
    def others(self) -> list[str]:
        """The words that name no concept."""
        named = {at for mention in self.mentions for at in mention.places}
        return [word for at, word in enumerate(self.words) if at not in named]

    @property
    def strange(self) -> list[str]:
        return [word for word in self.others if _is_strange(word)]

    @property
    def is_bare(self) -> bool:
        """It names a thing, and says nothing of it."""
        return not set(self.others) & (_VERBS | lex.BEING | lex.WANTING - {"please"})


def phrases_of(text: str, concepts: Concepts) -> list[Phrase]:
    phrases: list[Phrase] = []
    for sentence, mark in re.findall(r"([^.?]+)([.?]?)", text):
        joints, words = ["."], list[str]()
        for word in [*sentence.split(), ","]:
            is_new_order = word == "no" and words[1:] and words[0] == "no"
            if words and (word in _JOINTS or is_new_order):
                phrases += _split(Phrase(tuple(joints), words, mark == "?"), concepts)
                joints, words = [], []
            (joints if word in _JOINTS else words).append(word)
    for earlier, phrase in zip([None, *phrases], phrases, strict=False):
        follows_a_wish = earlier and earlier.mentions and earlier.stance != "remark"
        is_purpose = follows_a_wish and "so" in phrase.joints and phrase.words[0] in _PURPOSE
        phrase.is_reason = bool(is_purpose or {"because", "since"} & set(phrase.joints))
        phrase.mentions = concepts.known_in(phrase.words)
        phrase.stance = _stance(phrase)
        is_listed = phrase.is_bare and follows_a_wish and "." not in phrase.joints
        is_listed = is_listed and (phrase.joints != (",",) or phrase.words[0] == "the")
        if not phrase.mentions and (phrase.stance != "remark" or phrase.link):
            new = concepts.new_in(phrase.words) or _subject(phrase, concepts)
            is_wanted = phrase.stance != "none" or phrase.link or is_listed
            if new and (is_wanted or new[0].is_known):
                phrase.mentions = new
                phrase.stance = _stance(phrase)
            if phrase.stance == "unclear" and not _is_introduced(phrase):
                phrase.mentions = []
    return phrases


def _is_introduced(phrase: Phrase) -> bool:
    return any(phrase.words[each.places[0] - 1] == "the" for each in phrase.mentions)


def _subject(phrase: Phrase, concepts: Concepts) -> list[Mention]:
    """As in "stairs are forbidden"."""
    if phrase.stance != "avoid" or not {"is", "are"} & set(phrase.words[1:3]):
        return []
    found = concepts.new_in(["the", *phrase.words])
    return [each._replace(places=tuple(at - 1 for at in each.places)) for each in found]


def _split(phrase: Phrase, concepts: Concepts) -> list[Phrase]:
    """Supplies the comma in "before you go in get the plank" and "no mud go to the dock"."""
    mentions, words = concepts.known_in(phrase.words), phrase.words
    if not mentions:
        return [phrase]
    end = max(mentions[0].places) + 1
    while end < len(words) and (words[end] in lex.GENERIC or words[end] in ("first", "please")):
        end += 1
    rest = words[end:]
    is_order = rest[:1] in (["do"], ["never"], ["avoid"]) and len(rest) > 2
    is_order |= len(mentions) > 1 and rest[:1] in (["go"], ["get"], ["grab"], ["not"], ["no"])
    if not is_order and not (len(mentions) > 1 and phrase.link and "." in phrase.joints and rest):
        return [phrase]
    later = Phrase((",",), rest, phrase.is_question)
    return [dataclasses.replace(phrase, words=words[:end]), *_split(later, concepts)]


def _is_strange(word: str) -> bool:
    return word not in lex.KNOWN and word not in lex.GENERIC and not word.endswith("ly")


def _stance(phrase: Phrase) -> Stance:
    words = phrase.others
    negators = [word for word in words if word in lex.NEGATORS] + ["nor"] * ("nor" in phrase.joints)
    avoiding, omitting = (sum(w in kind for w in words) for kind in (lex.AVOIDING, lex.OMITTING))
    opening = next((word for word in phrase.words if word not in ("wait", "ok", "hey", "um")), "")
    if opening in _ASKING and (phrase.is_question or opening not in lex.BEING):
        is_cleft = opening == "what" and "is" in words and not phrase.is_question
        if not is_cleft and "please" not in words:
            return "remark"
    if re.match(r"thanks for|there (?:is|are) no (?!need|reason|way|going)", phrase.text):
        return "remark"
    # "Not ... no" and "not ... never" are one negation, said twice.
    denials = max(bool(negators), negators.count("not") + ("never" in words[:-1]))
    stopping = bool(avoiding) and bool({"stop", "quit"} & set(words))
    turns = denials + avoiding + omitting
    if turns == 2 and (omitting or (stopping and not denials)):
        return "visit"
    if turns > 1:
        return "unclear"
    if avoiding or omitting:
        return "avoid"
    return _negated(phrase) if negators else _affirmed(phrase)


def _negated(phrase: Phrase) -> Stance:
    text = " ".join(phrase.others)
    is_left = re.search(r"\b(?:leav\w+|exit|drop|lose|shy|scared|afraid|fear|worry|away)\b", text)
    if is_left and phrase.mentions:
        return "unclear"
    is_wish = set(phrase.others) & (lex.WANTING | {"allowed", "permitted", "comfortable", "happy"})
    is_told = re.search(r"\b(?:did not|(?:is|are|was|were|has|does) (?:not|no))\b", text)
    is_plain = re.search(r"\b(?:ok|okay|good|acceptable|safe|keen|fan|go|get|enter|touch)\b", text)
    is_plain = is_plain or re.search(r"\b(?:not to|that has no|(?:is|are) not$)", text)
    return "remark" if is_told and not is_wish and not is_plain else "avoid"


def _affirmed(phrase: Phrase) -> Stance:
    """To be for something takes a known verb, and no unknown word that could turn it round."""
    words, named = phrase.words, [at for mention in phrase.mentions for at in mention.places]
    wanting = [at for at, word in enumerate(words) if word in lex.WANTING or word == "let"]
    first = next((at for at, w in enumerate(words) if w not in lex.FILLERS | {"robot"}), 0)
    is_order = words[first] in _VERBS and not re.search("(?:...ing|ed|[^s]s)$", words[first])
    is_order |= words[first] in ("you", "we") and bool({"first", "then"} & {*words, *phrase.joints})
    # A concept's own word may be the verb, as in "charge up".
    is_order |= first in named and words[first] in ("charge", "recharge", "plug", "dock")
    if not wanting and (not is_order or (phrase.is_question and "." in phrase.joints)):
        return "remark" if set(words) & lex.BEING else "none"
    if re.search(r"\b(?:need|want|have) an?\b", phrase.text) and not any(
        each.is_known for each in phrase.mentions
    ):
        return "remark"
    if re.search(r"\b(?:else|others?|people|someone|somebody) needs?\b", phrase.text):
        return "remark"
    if wanting and words[wanting[-1]] in ("love", "like") and wanting[-1] + 1 in named:
        return "remark"  # "I love cats"
    if _AGAINST.search(re.sub(r"\b(?:dropped|put|top) .*?off\b", "", " ".join(phrase.others))):
        return "unclear"
    leading = [at for at in wanting if words[at] != "please" or at <= first + 1]
    begin = leading[-1] if leading else first
    verbs = [at for at, w in enumerate(words) if at >= begin and w in _VERBS - _WEAK_VERBS]
    reach = min((at for at in [*verbs, *named] if at >= begin), default=len(words))
    adjectives = {at - 1 for at in named if at > 1 and words[at - 2] in lex.DETERMINERS}
    strange = [
        at for at, w in enumerate(words) if _is_strange(w) and at not in {*named, *adjectives}
    ]
    is_placed = bool(set(words[max(begin, reach - 3) : reach]) & (lex.PLACES - {"to"}))
    is_subject = named and wanting and max(named) < wanting[0] and not is_order
    is_required = words[-1] in lex.WANTING or set(words[begin:]) & (_VERBS | lex.PLACES)
    if is_subject and not is_required:
        return "unclear"
    if any(begin <= at < reach for at in strange) and (verbs or not is_placed):
        return "unclear"
    return (
        "unclear" if not verbs and not is_placed and any(at > begin for at in strange) else "visit"
    )
