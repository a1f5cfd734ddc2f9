"""The numbers on which a term may set a limit: what each is, how to compute it, and its words."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

Variable = int | tuple[int, int] | None
"""A component; the angle whose sine and cosine are two components; or the number 1."""
Sum = tuple[tuple[Variable, float], ...]
"""Variables, each with its factor."""
_HUGE = 1e15


class Measure(NamedTuple):
    """A function, by its name in `_KINDS`, of one or more sums."""

    kind: str
    sums: tuple[Sum, ...]

    def __call__(self, components: Any, library: Any = np) -> Any:
        """The first axis of `components` runs over them."""

        def value(variable: Variable) -> Any:
            if isinstance(variable, tuple):
                return library.arctan2(components[variable[0]], components[variable[1]])
            return 1.0 if variable is None else components[variable]

        sums = [sum(factor * value(each) for each, factor in own) for own in self.sums]
        return _KINDS[self.kind][0](library, sums)

    def words(self, names: Sequence[str]) -> str:
        def name(variable: Variable) -> str:
            if isinstance(variable, tuple):
                return "the angle with sine {} and cosine {}".format(*(names[n] for n in variable))
            return "" if variable is None else names[variable]

        sums = [sum_in_words([(name(each), factor) for each, factor in own]) for own in self.sums]
        _, whole, each, joint = _KINDS[self.kind]
        return whole.format(joint.join(map(each.format, sums)))


def _turn(library: Any, sums: list[Any]) -> Any:
    return sums[0] - 2 * np.pi * library.round(sums[0] / (2 * np.pi))


def _squares(_: Any, sums: list[Any]) -> Any:
    return sum(each * each for each in sums)


def _extreme(name: str, each: Callable[[Any], Any] = lambda x: x) -> Callable[..., Any]:
    return lambda library, sums: functools.reduce(getattr(library, name), map(each, sums))


_KINDS: dict[str, tuple[Callable[[Any, list[Any]], Any], str, str, str]] = {
    "sum": (lambda _, sums: sums[0], "{}", "{}", ""),
    "size": (lambda _, sums: abs(sums[0]), "{}", "{}", ""),
    "turn": (_turn, "{}", "{}", ""),
    "turn_size": (lambda *each: abs(_turn(*each)), "{}", "{}", ""),
    "length": (lambda *each: _squares(*each) ** 0.5, "the length of ({})", "{}", ", "),
    "squares": (_squares, "({})", "({})²", " + "),
    "least": (_extreme("minimum"), "the least of ({})", "{}", ", "),
    "most": (_extreme("maximum"), "the greatest of ({})", "{}", ", "),
    "most_size": (_extreme("maximum", abs), "the largest of ({})", "{}", ", "),
    "product": (lambda _, sums: sums[0] * sums[1], "{}", "({})", " × "),
    "sines": (lambda library, sums: sum(map(library.sin, sums)), "({})", "sin({})", " + "),
    "cosines": (lambda library, sums: sum(map(library.cos, sums)), "({})", "cos({})", " + "),
}
"""How each is computed; and the words for the whole, for each sum, and between two sums."""
SIZES = ("size", "turn_size", "most_size")
"""A limit on one of these reads "beyond ±" or "within ±"."""


def sum_in_words(parts: Sequence[tuple[str, float]]) -> str:
    text = ""
    for name, factor in parts:
        number = f"{abs(factor):.3g}"
        each = number if not name else name if number == "1" else f"{number} × {name}"
        text += f" {'−' if factor < 0 else '+'} {each}"
    return text.removeprefix(" + ").strip()


class Substitutes(NamedTuple):
    """What stands for a component that is not a finite number."""

    typical: Float[Any, " components"]
    low: Float[Any, " components"]
    high: Float[Any, " components"]

    @classmethod
    def fit(cls, observations: Float[np.ndarray, "rows components"]) -> "Substitutes":
        """NaN is read as the median of play, and an infinity as well beyond all that play met."""
        is_finite = np.abs(observations) < _HUGE
        finite = np.where(is_finite, observations, np.where(is_finite.any(axis=0), np.nan, 0))
        low, high = np.nanmin(finite, axis=0), np.nanmax(finite, axis=0)
        reach = np.where(high > low, high - low, 1 + np.abs(high))
        return cls(*np.array([np.nanmedian(finite, axis=0), low - reach, high + reach], np.float32))

    def __call__(self, vector: Any, library: Any = np) -> Any:
        vector = library.where(vector > _HUGE, self.high, vector)
        vector = library.where(vector < -_HUGE, self.low, vector)
        return library.where(library.isnan(vector), self.typical, vector)
