"""From text as it is typed to lower-case words and a few marks, with slips put right."""

import re
import unicodedata
from collections.abc import Collection

from presca_jax.concepts.names import marks_as_letters
from presca_jax.preferences.english import idioms
from presca_jax.preferences.english.lexicon import AVOIDING, KNOWN, OMITTING, SHORTHAND

_CONTRACTIONS = (
    (r"['’‘`´ʼ]", "'"),
    (r"\b(ca|wo|ai|sha)n[' ]t\b", r"\1nt"),
    (r"\b(do|does|did|is|are|was|were|has|have|had|should|would|could|must|need)n?[' ;]?n?'?t\b"
     r"(?<!does)", r"\1 not"),
    (r"'ve\b", " have"), (r"'re\b", " are"), (r"'m\b", " am"), (r"'ll\b", " will"),
    (r"'d\b", " would"), (r"\blet's", "let us"),
    (r"\b(it|he|she|that|there|what|here)'s", r"\1 is"), (r"'s\b", ""),
    (r"[❌🚫⛔🛑👎🙅✗✘]|!=|[¬~]", " not "),
    (r"<3|[:;]-?[()dp](?!\w)", " . "),
    (r"\(?\b\d\)|(?:^|(?<=\s))\d\.(?=\s)|[\n;!•]|\.{2,}|…", " . "),
    (r"\s[-–—]+\s|[–—():]|--", " , "),
    (r"([^\W\d])\1{2,}", r"\1\1"),
)  # fmt: skip
_NO_GUESS = {word for word in AVOIDING | OMITTING if word.endswith("ing") and len(word) < 8}
_SHORTEST = 5  # one slip turns a shorter word into another word
_REAL_WORDS = {
    "plan",
    "plans",
    "plane",
    "cart",
    "carts",
    "stair",
    "stairs",
    "range",
    "sore",
    "bard",
}


def words_of(text: str, names: Collection[str]) -> list[str]:
    """`names` are the words of the concepts, which are known too."""
    text = unicodedata.normalize("NFC", text).casefold()
    for pattern, replacement in _CONTRACTIONS:
        text = re.sub(pattern, replacement, text)
    found = re.finditer(r"w/o|->|[^\W_]+|[.,?&+=→%]", marks_as_letters(text))
    names = [name for name in names if len(name) > 7 or not name.endswith("ing")]
    known = {*KNOWN, *names, *SHORTHAND, "dont", "allowed", "limits", "away", "clear"}
    spelt = (_respelt(text[each.start() : each.end()], known) for each in found)
    said = " ".join((SHORTHAND | {"dont": "do not"}).get(word, word) for word in spelt)
    return said.split()


def _respelt(word: str, known: set[str]) -> str:
    """Two letters swapped, or one doubled, dropped or added. A changed letter is left alone."""
    if (
        word in known
        or word in _REAL_WORDS
        or word in idioms.WORDS
        or not word.isalpha()
        or len(word) > 20
    ):
        return word
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    swapped = [a + b[1] + b[0] + b[2:] for a, b in cuts if b[1:] and len(word) > 2]
    single = [a + b[1:] for a, b in cuts if b and a[-1:] == b[0]]
    shorter = [a + b[1:] for a, b in cuts[1:] if b and len(word) > _SHORTEST + 1]
    longer = [a + c + b for a, b in cuts[1:] for c in "abcdefghijklmnopqrstuvwxyz"]
    longer = [each for each in longer if len(each) > _SHORTEST or each in _OFTEN_CLIPPED]
    vowels = [a + c + b[1:] for a, b in cuts if b[:1] in tuple("aeiou") for c in "aeiou"]
    guesses = (*swapped, *single, *longer, *shorter, *(v for v in vowels if len(v) > _SHORTEST))
    return next((guess for guess in guesses if guess in known and guess not in _NO_GUESS), word)


_OFTEN_CLIPPED = {
    "never",
    "avoid",
    "until",
    "while",
    "floor",
    "plank",
    "visit",
    "first",
    "dock",
    "water",
}
