"""The teaching page's first step: a wish in the person's words, and the config that it leads to."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from presca_jax.concepts.causes import OTHER, CausalModel
from presca_jax.concepts.names import MAX_LENGTH, canonical
from presca_jax.concepts.vocabulary import Vocabulary
from presca_jax.envs.observations import as_pictures
from presca_jax.errors import PrescaError
from presca_jax.preferences.english.reading import MAX_CHARACTERS, gives_an_order
from presca_jax.preferences.english.restatement import restate
from presca_jax.preferences.language import MAX_CLAUSES, Clause, Preference
from presca_jax.runs.teaching import interpret
from presca_jax.runs.teaching.config import TeachConfig
from presca_jax.runs.teaching.setup import Setup

_EXAMPLES = 3


class Link(msgspec.Struct):
    cause: str
    effect: str
    is_only_way: bool


class Choice(msgspec.Struct):
    prefer: str
    links: list[Link] = []
    said: Annotated[str, msgspec.Meta(max_length=MAX_CHARACTERS)] = ""


def form_for(setup: Setup, vocabulary: Vocabulary | None) -> dict[str, Any] | None:
    """What is left for the person to say, if the flags have not said it all."""
    config = setup.config
    stored = [] if config.relearn or not vocabulary else vocabulary.names()
    asks_links = config.causes is None and config.known is None
    known = [canonical(config.known)] if config.known else []
    form = {
        "stored": [name for name in (*stored, *known) if name != "none"],
        "effects": sorted({*stored, *setup.names}),
        "asks_links": asks_links,
        "prefer": config.prefer,
        "only_avoids": setup.backend.only_avoids,
    }
    if not config.prefer:
        return form
    concepts = Preference.parse(config.prefer).concepts
    unlinked = [n for n in concepts if n not in {*stored, *setup.causes.concepts}]
    return form | {"unlinked": unlinked} if asks_links and unlinked else None


def reading_of(sentence: str, setup: Setup, learned: Collection[str] = ()) -> dict[str, Any]:
    known = {*interpret.known_names(setup), *learned}
    try:
        reading = interpret.read(sentence, known, setup.config.language_model)
    except PrescaError:  # a person on the page cannot fetch the model, and most wishes need none
        reading = interpret.read(sentence, known, "none")
    clauses = reading.preference.clauses if reading.preference else ()
    return interpret.described(sentence, reading, known) | {
        "clauses": list(map(_for_the_form, clauses)),
        "about": reading.about,
        "matched": sorted(known & {name for each in clauses for name in each.concepts}),
        "is_beyond": not all(map(setup.backend.can_follow, clauses)),
        "is_an_order": gives_an_order(sentence) and not _names_one_of(sentence, known),
    }


def _for_the_form(clause: Clause) -> dict[str, Any]:
    """The form has boxes for a concept or two. Any other clause is kept whole, as its `text`."""
    is_named = isinstance(clause.subject, str) and isinstance(clause.other, str | None)
    fits = is_named and clause.amount is None and clause.cost is None
    if fits:
        return {
            field: getattr(clause, field)
            for field in ("verb", "subject", "link", "other", "is_hard")
        }
    return {
        "text": str(clause),
        "words": restate(Preference((clause,))),
        "concepts": clause.concepts,
    }


def _names_one_of(text: str, names: set[str]) -> bool:
    return "_".join(text.casefold().split()) in names


def examples_of(name: str, setup: Setup, vocabulary: Vocabulary | None) -> np.ndarray:
    """A few frames side by side in which it holds. They are shown, and never learned from."""
    frames = np.zeros(0)
    if vocabulary and name in vocabulary.names():
        examples = vocabulary.load(name).examples
        frames = as_pictures(examples.frames[examples.labels][:_EXAMPLES])
    elif name in setup.names:
        seen = setup.explorer.seen
        if len(true := seen[setup.table.holds(setup.names[name], seen)]):
            frames = setup.explorer.frames(
                true[np.linspace(0, len(true) - 1, _EXAMPLES, dtype=int)]
            )
    if not len(frames):
        raise PrescaError("There is no such picture.")
    return np.concatenate(np.pad(frames, [(0, 0), (0, 0), (1, 1), (0, 0)], constant_values=255), 1)


def checked_config(
    choice: Choice, shown: Setup, vocabulary: Vocabulary | None, workdir: Path
) -> TeachConfig:
    """A choice that cannot work is refused."""
    try:
        setup = Setup(_config_for(choice, shown), workdir)
        preference, stored, chains, _ = setup.curriculum(vocabulary)
        if chains and vocabulary:
            vocabulary.check_writable()
        acquisition = setup.acquisition(preference)
        for chain in chains:
            acquisition.check_met(chain, {name: stored[name].classifier for name in stored})
    except PrescaError as error:
        raise PrescaError(for_a_participant(str(error))) from error
    return setup.config


def _config_for(choice: Choice, setup: Setup) -> TeachConfig:
    config, causes = setup.config, setup.causes
    try:
        Preference.parse(config.prefer or choice.prefer)
    except PrescaError as error:
        typed = choice.prefer[:200].partition(" ")[2].replace("_", " ")
        raise PrescaError(
            f"The robot cannot use “{typed}”. Fill in every box of up to {MAX_CLAUSES} wishes, "
            f"each with a short name: up to {MAX_LENGTH} letters, digits and spaces."
        ) from error
    for link in choice.links:
        cause, effect = canonical(link.cause), canonical(link.effect)
        others = [name for name in causes.causes_of(effect) if name != cause]
        rivals = () if link.is_only_way else others or (OTHER,)
        causes |= CausalModel({effect: ((cause, *rivals),)})
    prefer = config.prefer or choice.prefer
    return msgspec.structs.replace(config, prefer=prefer, causes=str(causes) or "none", say=None)


def for_a_participant(message: str) -> str:
    """Without the advice about flags, which only whoever started the page can follow."""
    sentences = re.split(r"(?<=\.)\s+", message)
    kept = [each for each in sentences if not re.search(r"(?<!\w)--\w", each)]
    return " ".join(kept).replace("`", "") or "Please tell the person running this."
