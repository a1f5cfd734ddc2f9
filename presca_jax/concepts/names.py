"""Concept names, however they are typed."""

import re
import unicodedata

from presca_jax.errors import PrescaError

MAX_LENGTH = 60
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"
_FOLDED_DOTTED_I = "i\N{COMBINING DOT ABOVE}"


def canonical(name: str) -> str:
    """Lower case and composed, with underscores between words. Safe as a file name."""
    folded = unicodedata.normalize("NFC", name).casefold().replace(_FOLDED_DOTTED_I, "i")
    result = re.sub(r"[\s_-]+", "_", folded.strip().strip("\"'")).strip("_")
    result = unicodedata.normalize("NFC", result)
    if not (
        re.match(r"\w", result) and re.fullmatch(rf"\w{{1,{MAX_LENGTH}}}", marks_as_letters(result))
    ):
        raise PrescaError(
            f"{name.strip()[:80]!r} cannot name a concept. Use up to {MAX_LENGTH} letters, "
            "digits, spaces and underscores."
        )
    return result


def marks_as_letters(text: str) -> str:
    """Text of the same length in which `\\w` also matches accents, vowel signs and joiners."""
    return "".join(
        "a" if unicodedata.category(each) in ("Mn", "Mc") or each in _JOINERS else each
        for each in text
    )
