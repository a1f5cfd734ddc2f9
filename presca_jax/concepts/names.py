"""Concept names, however they are typed."""

import re

from presca_jax.errors import PrescaError

MAX_LENGTH = 60


def canonical(name: str) -> str:
    """Lower case, with underscores between words. Safe as a file name."""
    result = re.sub(r"[\s_-]+", "_", name.strip().strip("\"'").casefold()).strip("_")
    if not re.fullmatch(rf"\w{{1,{MAX_LENGTH}}}", result):
        raise PrescaError(
            f"{name.strip()[:80]!r} cannot name a concept. Use up to {MAX_LENGTH} letters, "
            "digits, spaces and underscores."
        )
    return result
