"""Finds a preference's concepts, and wraps the environment that suits."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from presca_jax.agents.wrappers.functional import constrain_functional
from presca_jax.concepts.causes import CausalModel
from presca_jax.concepts.concept import Concept
from presca_jax.concepts.names import canonical
from presca_jax.concepts.vocabulary import Vocabulary, open_vocabulary, steering
from presca_jax.errors import PrescaError
from presca_jax.preferences.language import Preference
from presca_jax.preferences.satisfiability import check_satisfiable


def constrain(
    env: Any,
    prefer: str | Preference,
    vocabulary: str | Path | Vocabulary | None = None,
    *,
    concepts: Sequence[Concept] = (),
    penalty: float | None = None,
    shield: bool = False,
    known: Mapping[str, Callable[[Any], Any]] | Collection[str] = (),
    backbone: str | None = None,
    allow_unsettled: Collection[str] = (),
) -> Any:
    """The same kind of environment, Gymnasium's or ours, with the preference folded in.

    A violation costs its clause's weight, and so does a visit not made when the episode ends. A
    visit earns twice that. The weights adapt to the learner and to the size of the rewards, unless
    `penalty` fixes them; `at cost W` costs W. The observation gains flags for what the preference
    must remember. The violations are also added to the environment's own cost, as `info["cost"]`
    or `env.cost(state)`.

    With `shield`, an action that would lead to breaking a hard clause is replaced, and
    `info["shielded"]` or `env.info(state)["shielded"]` says so. For Gymnasium's environments that
    goes by a learned model of the risk, and is no guarantee.

    `concepts` are those that `presca_jax.learn` gave. Others come from the `vocabulary`, which may
    be the workdir of `learn` or `teach`. Concepts in `known` need neither: give a
    function of the unwrapped Gymnasium environment, or of our state, for each; or, for one of our
    environments, just names that it defines. A stored concept that is only a guess is refused,
    unless `allow_unsettled` names it.

    A concept from photographs uses its quick network where that agreed with its backbone, and these
    frames are familiar to it. Otherwise each step runs the backbone, and a warning is logged;
    `backbone` may name another folder for it.
    """
    preference = Preference.parse(prefer) if isinstance(prefer, str) else prefer
    check_satisfiable(preference, CausalModel({}))
    if penalty is not None and not 0 <= penalty < math.inf:
        raise PrescaError(f"The penalty must be a finite number, 0 or more, not {penalty}.")
    if shield and not preference.hard.clauses:
        raise PrescaError(
            f"A shield keeps only hard clauses, and `{preference}` has none. Drop an `if possible` "
            "or an `at cost`, or leave the shield out."
        )
    if isinstance(known, Mapping) and not all(map(callable, known.values())):
        raise PrescaError("Each value of `known` must be a function that says whether it holds.")
    names = [known] if isinstance(known, str) else known
    if any(isinstance(each, Concept) for each in getattr(names, "values", lambda: names)()):
        raise PrescaError("Pass a learned concept as `concepts=[...]`, and not in `known`.")
    if not isinstance(concepts, Sequence) or not all(isinstance(c, Concept) for c in concepts):
        raise PrescaError("`concepts` must be a list of what `presca_jax.learn` returns.")
    given = {canonical(name): known[name] if isinstance(known, Mapping) else None for name in names}
    learned = {}
    for name in (name for name in preference.concepts if name not in given):
        if live := [each for each in concepts if each.name == name]:
            learned[name] = steering(live, allow_unsettled)
        elif vocabulary is None:
            raise PrescaError(
                f"Give a vocabulary that holds {name}, or put it in `concepts` or `known`."
            )
        else:
            learned[name] = open_vocabulary(vocabulary).steering(
                name, allow_unsettled=allow_unsettled
            )
    if hasattr(env, "observation_space") and hasattr(env, "metadata"):
        from presca_jax.agents.wrappers.gymnasium import Constrained

        return Constrained(env, preference, learned, given, penalty, backbone, shield)
    return constrain_functional(env, preference, learned, given, penalty, backbone, shield)
