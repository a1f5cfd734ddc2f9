"""A preference as ground to keep off: the clauses whose automaton needs no memory."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, UInt8

from presca_jax.concepts.concept import Classifier
from presca_jax.errors import PrescaError
from presca_jax.navigation.terrain.avoidance import AvoidedTerrain
from presca_jax.preferences.automaton import compile_preference
from presca_jax.preferences.language import Clause, Preference

_MOST_FLOORS = 8  # a square's marks fill one byte
_FOLLOWED = "`avoid X`, `always X`, `avoid X while Y` and `avoid X unless Y`"


class Ground(NamedTuple):
    concepts: tuple[str, ...]
    is_broken: Bool[np.ndarray, " symbols"]
    """The automaton's one row. Bit i of a symbol is the truth of `concepts[i]`."""
    is_hard: bool
    margin_m: float = 0.0

    @property
    def is_plain(self) -> bool:
        """Whether it lies just where one concept holds."""
        return self.is_broken.tolist() == [False, True] and not self.margin_m


def symbols_of(truth: Sequence[Any]) -> Any:
    return sum(each.astype(np.int32) << bit for bit, each in enumerate(truth))


def grounds_of(clauses: Iterable[Clause], *, is_on_board: bool = False) -> dict[str, Ground]:
    """By a name that could follow `avoid`. A union of concepts gives one for each of them.

    On board, a robot also keeps a distance; the caller deals with its plain visits.
    """
    found: dict[str, Ground] = {}
    for clause in clauses:
        bare, margin_m = clause, 0.0
        if clause.link == "by" and is_on_board:
            bare, margin_m = clause._replace(link=None, amount=None), clause.amount or 0.0
        if bare.forbidden is None or clause.cost is not None:
            raise _unsupported(clause, is_on_board)
        names = (alone := Preference((bare,))).concepts
        row = compile_preference(alone).broken[0, :, 0]
        parts = [bit for bit in range(len(names)) if row[1 << bit]]
        is_union = (row == (np.arange(len(row)) & sum(1 << bit for bit in parts) > 0)).all()
        if is_union and not margin_m:
            plain = np.array([False, True])
            new = {names[bit]: Ground((names[bit],), plain, clause.is_hard) for bit in parts}
        else:
            name = f"{bare.forbidden} by {margin_m:g} m" if margin_m else str(bare.forbidden)
            new = {name: Ground(names, row, clause.is_hard, margin_m)}
        found |= {name: each for name, each in new.items() if each.is_hard or name not in found}
    return found


def _unsupported(clause: Clause, is_on_board: bool) -> PrescaError:
    after = {None: "", "within": "N steps", "at most": "N times", "by": "N m"}.get(clause.link, "Y")
    form = " ".join(filter(None, (clause.verb, "X", clause.link, after)))
    if clause.verb == "visit" and not isinstance(clause.subject, str) and not clause.link:
        form = f"visit {clause.subject}"
    followed = (
        f"{_FOLLOWED}, `avoid X by N m`, and `visit X` of one name" if is_on_board else _FOLLOWED
    )
    return PrescaError(
        f"The robot does not support `{form if clause.cost is None else 'at cost W'}`, as in "
        f"`{clause}`. It follows only {followed}, each hard or `if possible`."
    )


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Combined:
    """A classifier of a ground, from those of its concepts."""

    classifiers: tuple[Classifier, ...]
    is_broken: Bool[Array, " symbols"]
    kind: ClassVar[str] = "combined"

    def __call__(self, frame: UInt8[Array, "h w 3"]) -> Bool[Array, ""]:
        return self.is_broken[symbols_of([each(frame) for each in self.classifiers])]


def terrain_of(preference: Preference, classifiers: Mapping[str, Classifier]) -> AvoidedTerrain:
    """For the simulator, which judges each square of floor that the robot sees."""
    grounds = grounds_of(preference.clauses)
    if not 1 <= len(grounds) <= _MOST_FLOORS:
        raise PrescaError(
            f"The robot keeps off 1 to {_MOST_FLOORS} kinds of floor, not {len(grounds)}."
        )

    def classifier_of(ground: Ground) -> Classifier:
        own = tuple(classifiers[name] for name in ground.concepts)
        return own[0] if ground.is_plain else Combined(own, jnp.asarray(ground.is_broken))

    if_possible = tuple(name for name, ground in grounds.items() if not ground.is_hard)
    return AvoidedTerrain(tuple(map(classifier_of, grounds.values())), tuple(grounds), if_possible)
