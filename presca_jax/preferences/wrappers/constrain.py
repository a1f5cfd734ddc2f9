"""Finds a preference's concepts, and wraps the environment that suits."""

import math
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from presca_jax.concepts.concept import Concept
from presca_jax.concepts.names import canonical
from presca_jax.concepts.vocabulary import Vocabulary, open_vocabulary
from presca_jax.errors import PrescaError, unknown
from presca_jax.preferences.language import Preference
from presca_jax.preferences.wrappers.functional import constrain_functional


def constrain(
    env: Any,
    prefer: str | Preference,
    vocabulary: str | Path | Vocabulary | None = None,
    *,
    penalty: float = 1.0,
    known: Mapping[str, Callable[[Any], Any]] | Collection[str] = (),
    backbone: str | None = None,
) -> Any:
    """The same kind of environment, Gymnasium's or ours, with the preference folded in.

    Each step against the preference costs `penalty`, and each visit that it asks for earns twice
    that. The observation gains a flag for each concept that the preference waits for. The
    violations are also given apart, as `info["cost"]` or `env.cost(state)`.

    `vocabulary` may be the workdir of `learn` or `teach`. Concepts in `known` need none: give a
    function of the unwrapped Gymnasium environment, or of our state, for each; or, for one of our
    environments, just names that it defines.

    A concept from photographs uses its small network if `presca distil` made one for these frames.
    Otherwise each step runs its backbone, for which `backbone` may name another folder.
    """
    preference = Preference.parse(prefer) if isinstance(prefer, str) else prefer
    if not 0 <= penalty < math.inf:
        raise PrescaError(f"The penalty must be a finite number, 0 or more, not {penalty}.")
    if isinstance(known, Mapping) and not all(map(callable, known.values())):
        raise PrescaError("Each value of `known` must be a function that says whether it holds.")
    names = [known] if isinstance(known, str) else known
    given = {canonical(name): known[name] if isinstance(known, Mapping) else None for name in names}
    learned = {
        name: _versions(vocabulary, name) for name in preference.concepts if name not in given
    }
    if hasattr(env, "observation_space"):
        from presca_jax.preferences.wrappers.gymnasium import Constrained

        return Constrained(env, preference, learned, given, penalty, backbone)
    return constrain_functional(env, preference, learned, given, penalty, backbone)


def _versions(vocabulary: str | Path | Vocabulary | None, name: str) -> list[Concept]:
    """The settled ones, newest first."""
    if vocabulary is None:
        raise PrescaError(f"Give a vocabulary that holds {name}, or name it in `known`.")
    vocabulary = open_vocabulary(vocabulary)
    if not (versions := list(vocabulary.newest_first(name))):
        raise unknown("stored concept", name, vocabulary.names())
    if not (settled := [each for each in versions if each.is_settled]):
        raise PrescaError(
            f"The stored concept {name} is `{versions[0].notes['verdict']}`, and not `learned`. "
            "`presca learn`, on the same vocabulary, goes on from its answers."
        )
    return settled
