"""`presca vocabulary`: list, show and remove stored concepts."""

from collections.abc import Sequence

from presca_jax.concepts.concept import PHOTOGRAPHS
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.errors import PrescaError, unknown


def manage(folder: str | None, words: Sequence[str]) -> str:
    if not folder:
        raise PrescaError("--vocabulary is required: the folder of concepts.")
    vocabulary = Vocabulary(folder)
    if not vocabulary.folder.is_dir():
        raise PrescaError(f"There is no folder {folder}. `presca teach --vocabulary` creates one.")
    action, *rest = words or ["list"]
    if (action := action.lower()) == "list":
        return "\n".join(_row(vocabulary, name) for name in vocabulary.names()) or "No concepts."
    if action not in ("show", "remove"):
        raise unknown("action", action, ("list", "show", "remove"))
    if not rest:
        raise PrescaError(f"Name the concept: presca vocabulary {action} NAME.")
    if action == "remove":
        vocabulary.remove(" ".join(rest))
        return f"Removed every version of {' '.join(rest)}."
    name, at, version = " ".join(rest).partition("@")
    if at and not version.isdecimal():
        raise PrescaError(f"A version is a number, as in {name}@1.")
    about = vocabulary.describe(name, int(version) if at else None)
    about = {"versions": vocabulary.versions(name)} | about | about["notes"]
    hidden = ("notes", "examples_digest", "classifier_digest")
    return "\n".join(f"{key:<22}{value}" for key, value in about.items() if key not in hidden)


def _row(vocabulary: Vocabulary, name: str) -> str:
    try:
        about = vocabulary.describe(name)
    except PrescaError as error:
        return f"{name:<24}{error}"
    examples = f"{about['positives']} yes, {about['negatives']} no"
    if "agreement" in about["notes"] and about["appearance"] != PHOTOGRAPHS:
        examples = "distilled"
    if (verdict := about["notes"].get("verdict", "learned")) != "learned":
        examples += f" ({verdict.replace('_', ' ')})"
    return (
        f"{name:<24}version {about['version']:<4}{about['notes'].get('method', ''):<13}{examples}"
    )
