"""From text as it is typed to lower-case words and marks. What it does not know, it keeps."""

import functools
import re
import unicodedata
from collections.abc import Set

from spellchecker import SpellChecker

from presca_jax.concepts.names import marks_as_letters

_POINT = "_point_"  # a decimal point, for as long as full stops are being found
_REWRITES = (
    (r"^\s*[-=]+(?!\d)|</?(?:b|i|u|em|strong)>", " "),  # a bullet, or emphasis in pasted text
    (r"['’‘`´ʼ]", "'"), (r"^\s*1[.)] ", " "), (r"(?<=[\n.;]) ?[2-8][.)] (?=[a-z])", " . "),
    (r"\b([a-z]+?)([a-z])\2{2,}", r"\1\2"),  # pleeeease
    (r"\b(?:can'?t|cannot)\b", "can not"), (r"\bwon'?t\b", "will not"),
    (r"\b(do|does|did|is|are|was|were|has|have|had|should|would|could|must|need)n'?t\b", r"\1 not"),
    (r"'ve\b", " have"), (r"'re\b", " are"), (r"'m\b", " am"), (r"'ll\b", " will"),
    (r"'d better\b", " had better"), (r"'d\b", " would"), (r"\blet's", "let us"),
    (r"'s(?= been| got)", " has"),
    (r"(?<=\w)'s(?= (?:not|too|on|off|in|open|closed|low|high|near)\b)", " is"),
    (r"\b(it|he|she|that|there|what|here)'s", r"\1 is"),
    (r"(?<=\w)'s(?= (?:an?|the|been|got|fine|ok|okay|nearby|around|full|empty)\b)", " is"),
    (r"(?<=\w)'s(?= \w+(?:ing|ed)\b *(?:[,.;!]|so\b))", " is"), (r"\b(stay|keep) of\b", r"\1 off"),
    (r"\bnot aloud\b", "not allowed"), (r"\b(?:a )?(?:couple|pair) of times\b", "2 times"),
    (r"(?<=[a-z]) \+ ", " and "), (r"<=|≤", " at most "), (r"\b(max|dr|mr|mrs)\.", r"\1"),
    (r"(?<=\w)'s\b", "s"), (r"\bw/o\b", "without"), (r"\bw/", "with "), (r"[-=]>|→", " equals "),
    (r"\b(next|go|close|get) 2(?= (?:the|a)\b)", r"\1 to"), (r"\b4(?= me\b)", "for"),
    (r"(?<![\w-])[-−](?=\d)", "minus "), (r"(?<=\d),(?=\d{3}\b)", ""), (r"(?<!\S)\.(?=\d)", "0."),
    (r"\b(\d+)x\b", r"\1 times"), (r"(?<=\d)(?=c?m\b|pts?\b)", " "), (r"\btwice\b", "2 times"),
    (r"\bthrice\b", "3 times"), (r"\btime[ -]?step", "step"), (r"(?<=\d)\.(?=\d)", _POINT),
    (r":-?[()]|<3|[🙏😊😭😻❤]\ufe0f?|[\n;!•.]+", " . "),
    (r"\s[-–—]+\s|[–—():]|--", " , "),
    (r"(?<=\w)-(?=\w)|[\"'“”*]", " "),
    (r",[,\s]*", " , "), (r"[,\s]*\.[.,\s]*", " . "), (r"[.\s]*\?[?.\s]*", " ? "),
)  # fmt: skip
_SHORTHAND = {
    "u": "you", "ur": "your", "n": "and", "&": "and", "+": "and", "b4": "before", "til": "until",
    "till": "until", "whilst": "while", "pls": "please", "plz": "please", "kindly": "please",
    "thx": "thanks", "thru": "through", "outta": "out of", "id": "i would", "em": "them",
    "youve": "you have", "youre": "you are", "lets": "let us", "teh": "the", "gotta": "must",
    "wanna": "want to", "gonna": "going to", "im": "i am", "thats": "that is", "youll": "you will",
    "theyre": "they are", "itll": "it will", "ya": "you", "ty": "thanks", "tysm": "thanks",
    "cuz": "because", "coz": "because", "cos": "because", "bc": "because", "frm": "from",
    "uve": "you have", "yer": "your", "def": "definitely", "ta": "thanks", "theres": "there is",
    "abt": "about", "tho": "though", "ive": "i have", "hes": "it is", "shes": "she is",
    "he": "it", "him": "it", "his": "its", "himself": "itself", "dnt": "do not", "r": "are",
    "outa": "out of", "nxt": "next", "untill": "until", "k": "ok", "wile": "while",
    "wud": "would", "shud": "should", "wen": "when", "hav": "have", "ppl": "people", "w": "with",
    "youd": "you would", "itd": "it would", "nvr": "never", "ure": "you are", "da": "the",
    "firstly": "first", "secondly": "second", "=": "equals",
}  # fmt: skip
_NEGATIONS = "dont cant wont isnt arent doesnt didnt shouldnt wouldnt couldnt mustnt neednt havent"
_LOGIC, _SHORTEST_SLIP = ("xor", "nand", "iff"), 3


@functools.cache
def _dictionary() -> SpellChecker:
    return SpellChecker(distance=1)


def is_english(word: str) -> bool:
    return word in _dictionary() or word.removesuffix("s") in _dictionary()


def corrections(word: str, vocabulary: Set[str]) -> list[str]:
    """What one edit can make of a word that is not English. None is tried near a negation."""
    is_meant = word in vocabulary or word in _LOGIC or is_english(word)
    if is_meant or not word.isalpha() or len(word) < _SHORTEST_SLIP:
        return [word]
    near = _dictionary().edit_distance_1(word)
    if near & set(_NEGATIONS.split()):
        return [word]  # "shouldt" is as near to "should" as to "shouldnt"
    return sorted(_dictionary().known(near & vocabulary)) or [word]


def words_of(text: str) -> list[str]:
    """The last is a full stop or a question mark."""
    text = unicodedata.normalize("NFC", text).casefold() + "."
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    found = (text[slice(*each.span())] for each in re.finditer(r"\w+|\S", marks_as_letters(text)))
    text = " ".join(_SHORTHAND.get(word, word) for word in found)
    return re.sub(rf"(?<=\d){_POINT}(?=\d)", ".", text).lstrip("., ").split()
