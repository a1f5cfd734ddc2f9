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

MAX_PRICE, MAX_MARGIN_M = 100.0, 20.0
_MOST_FLOORS = 8  # a square's marks fill one byte
_FOLLOWED = "`avoid X`, `always X`, `avoid X while Y`, `avoid X unless Y` and `avoid X by N m`"


class Ground(NamedTuple):
    concepts: tuple[str, ...]
    is_broken: Bool[np.ndarray, " symbols"]
    """The automaton's one row. Bit i of a symbol is the truth of `concepts[i]`."""
    is_hard: bool
    price: float | None
    """The metres that each metre on it adds. Without one, it is hard or `if possible`."""
    margin_m: float = 0.0

    @property
    def is_plain(self) -> bool:
        """Whether it lies just where one concept holds."""
        return self.is_broken.tolist() == [False, True] and not self.margin_m


def symbols_of(truth: Sequence[Any]) -> Any:
    return sum(each.astype(np.int32) << bit for bit, each in enumerate(truth))


def grounds_of(clauses: Iterable[Clause], *, is_on_board: bool = False) -> dict[str, Ground]:
    """By a name that could follow `avoid`. A union of concepts gives one for each of them.

    On board, a robot also makes plain visits, which the caller has taken out.
    """
    found: dict[str, Ground] = {}
    for clause in clauses:
        if (bare := clause.without_distance).forbidden is None:
            raise _unsupported(clause, is_on_board)
        if (margin_m := clause.amount or 0.0) > MAX_MARGIN_M:
            raise PrescaError(f"The robot keeps a distance of at most {MAX_MARGIN_M:g} m.")
        if (price := clause.cost) and price > MAX_PRICE:
            raise PrescaError(
                f"The robot takes a cost of up to {MAX_PRICE:g}. For more than that, end "
                f"`{clause}` with `if possible` instead."
            )
        names = (alone := Preference((bare,))).concepts
        row = compile_preference(alone).broken[0, :, 0]
        parts = [bit for bit in range(len(names)) if row[1 << bit]]
        is_union = (row == (np.arange(len(row)) & sum(1 << bit for bit in parts) > 0)).all()
        if is_union and not margin_m and (price is None or len(parts) == 1):
            plain = np.array([False, True])
            new = {names[bit]: Ground((names[bit],), plain, clause.is_hard, price) for bit in parts}
        else:
            name = f"{bare.forbidden} by {margin_m:g} m" if margin_m else str(bare.forbidden)
            new = {name: Ground(names, row, clause.is_hard, price, margin_m)}
        found |= {name: _stricter(each, found.get(name)) for name, each in new.items()}
    return found


def _stricter(ground: Ground, other: Ground | None) -> Ground:
    """Of two clauses about the same ground. Prices add up."""
    if other and ground.price is not None and other.price is not None:
        return ground._replace(price=ground.price + other.price)
    return max(ground, other or ground, key=lambda each: (each.is_hard, each.price is None))


def _unsupported(clause: Clause, is_on_board: bool) -> PrescaError:
    after = {None: "", "within": "N steps", "at most": "N times"}.get(clause.link, "Y")
    form = " ".join(filter(None, (clause.verb, "X", clause.link, after)))
    if clause.verb == "visit" and not isinstance(clause.subject, str) and not clause.link:
        form = f"visit {clause.subject}"
    followed = f"{_FOLLOWED}, and `visit X` of one name with no cost" if is_on_board else _FOLLOWED
    return PrescaError(
        f"The robot does not support `{form}`, as in `{clause}`. It follows only {followed}."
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
        is_one = ground._replace(margin_m=0.0).is_plain
        return own[0] if is_one else Combined(own, jnp.asarray(ground.is_broken))

    prices = {name: each.price for name, each in grounds.items() if each.price is not None}
    if_possible = tuple(n for n, each in grounds.items() if not each.is_hard and n not in prices)
    classified = tuple(map(classifier_of, grounds.values()))
    margins_m = tuple((name, each.margin_m) for name, each in grounds.items() if each.margin_m)
    return AvoidedTerrain(classified, tuple(grounds), if_possible, tuple(prices.items()), margins_m)
