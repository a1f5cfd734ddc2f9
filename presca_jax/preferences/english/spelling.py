"""From text as it is typed to lower-case words and marks. What it does not know, it keeps."""

import re
import unicodedata

from presca_jax.concepts.names import marks_as_letters

_REWRITES = (
    (r"^\s*[-=]+|</?(?:b|i|u|em|strong)>", " "),  # a bullet, or emphasis in pasted text
    (r"['’‘`´ʼ]", "'"),
    (r"\b(?:can'?t|cannot)\b", "can not"), (r"\bwon'?t\b", "will not"),
    (r"\b(do|does|did|is|are|was|were|has|have|had|should|would|could|must|need)n'?t\b", r"\1 not"),
    (r"'ve\b", " have"), (r"'re\b", " are"), (r"'m\b", " am"), (r"'ll\b", " will"),
    (r"'d better\b", " had better"), (r"'d\b", " would"), (r"\blet's", "let us"),
    (r"'s(?= been| got)", " has"), (r"\b(it|he|she|that|there|what)'s", r"\1 is"),
    (r"(?<=\w)'s\b", "s"),
    (r"(?<!\S)\(?\d\)|:-?\)|[\n;!•.]+", " . "),
    (r"\s[-–—]+\s|[–—():]|--", " , "),
    (r"(?<=\w)-(?=\w)|[\"'“”*]", " "),
    (r",[,\s]*", " , "), (r"[,\s]*\.[.,\s]*", " . "), (r"[.\s]*\?[?.\s]*", " ? "),
)  # fmt: skip
_SHORTHAND = {
    "u": "you", "ur": "your", "n": "and", "&": "and", "+": "and", "b4": "before", "til": "until",
    "till": "until", "whilst": "while", "pls": "please", "plz": "please", "kindly": "please",
    "thx": "thanks", "thru": "through", "outta": "out of", "id": "i would", "em": "them",
    "youve": "you have", "youre": "you are", "lets": "let us", "teh": "the",
    "untill": "until", "befor": "before", "gotta": "must",
}  # fmt: skip
_OFTEN_MISTYPED = """avoid never before until while please through forget storage broken ladder
    plank planks carpet charger charging scratch scratched floor"""
_REAL_WORDS = {"plans", "wile", "avid", "caret", "though", "trough"}


def _slips(word: str) -> set[str]:
    """Two letters swapped, one doubled, or an inner one dropped."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word))]
    swapped = {a + b[1] + b[0] + b[2:] for a, b in cuts if b[1:]}
    return swapped | {a + b[0] + b for a, b in cuts} | {a + b[1:] for a, b in cuts if b[1:]}


_MEANT = _SHORTHAND | {
    slip: word for word in _OFTEN_MISTYPED.split() for slip in _slips(word) - _REAL_WORDS
}


def words_of(text: str) -> list[str]:
    """The last is a full stop or a question mark."""
    text = unicodedata.normalize("NFC", text).casefold() + "."
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    found = (text[slice(*each.span())] for each in re.finditer(r"\w+|\S", marks_as_letters(text)))
    return " ".join(_MEANT.get(word, word) for word in found).lstrip("., ").split()
