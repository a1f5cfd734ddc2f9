"""A preference as a small automaton that reads, at each state, which concepts hold."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from presca_jax.errors import PrescaError
from presca_jax.preferences.conditions import Condition, holds
from presca_jax.preferences.language import Clause, Preference

MAX_MEMORIES = 32_768


_PADDED_MEMORIES = (256, 4096)


class Automaton(NamedTuple):
    """Starts in memory 0. Bit i of a symbol is the truth of `preference.concepts[i]`.

    Its methods take batches, of NumPy arrays or, once it is on a device, of traced ones.
    """

    next_memory: Int[np.ndarray, "memories symbols"]
    broken: Bool[np.ndarray, "memories symbols clauses"]
    owes: Bool[np.ndarray, "memories clauses"]
    """The visits that are still to be made. Each is a violation when the episode ends."""
    waits: Bool[np.ndarray, "memories clauses"]
    """Those, and the bans of `until` that still stand."""
    is_hard: Bool[np.ndarray, " clauses"]
    is_soft: Bool[np.ndarray, " clauses"]
    """Whether it ends in `if possible`. A clause that is neither hard nor soft has a price."""
    price: Float[np.ndarray, " clauses"]
    """The W of `at cost W`, or 0."""
    features: Float[np.ndarray, "memories features"]
    violations: Int[np.ndarray, "memories symbols"]
    owed: Int[np.ndarray, " memories"]
    hard_violations: Int[np.ndarray, "memories symbols"]
    hard_owed: Int[np.ndarray, " memories"]
    """These four count `broken` and `owes`, over all clauses and over the hard ones."""
    dead: Bool[np.ndarray, " memories"]
    """Where no continuation meets the hard clauses."""

    @classmethod
    def of(
        cls,
        next_memory: Any,
        broken: Any,
        owes: Any,
        is_hard: Any,
        is_soft: Any,
        price: Any,
        waits: Any = None,
        features: Any = None,
    ) -> "Automaton":
        """Works out the counts and the dead memories."""
        parts = (broken, owes, broken & is_hard, owes & is_hard)
        counts = [part.sum(axis=-1, dtype=np.int32) for part in parts]
        is_safe, dead = counts[2] == 0, counts[3] > 0
        while (saved := dead & (is_safe & ~dead[next_memory]).any(axis=1)).any():
            dead &= ~saved
        waits = owes if waits is None else waits
        features = np.zeros((len(owes), 0), np.float32) if features is None else features
        kinds = is_hard, is_soft, np.asarray(price, np.float32)
        return cls(next_memory, broken, owes, waits, *kinds, features, *counts, dead)  # type: ignore[call-arg]

    def padded(self) -> "Automaton":
        """With memories that are never reached, up to a standard count, and so of a shape that
        other preferences share. A compiled program then serves them all."""
        count = len(self.owed)
        size = next((each for each in _PADDED_MEMORIES if each >= count), count)
        rows, by_clause = np.minimum(np.arange(size), count - 1), ("is_hard", "is_soft", "price")
        parts = {name: np.asarray(part) for name, part in self._asdict().items()}
        return self._replace(**{n: part[rows] for n, part in parts.items() if n not in by_clause})

    @property
    def has_soft_clauses(self) -> bool:
        return bool(self.is_soft.any())

    def breaks_hard(self, memory: Any, symbol: Any, is_goal: Any) -> Any:
        """Whether a state breaks a hard clause, or leaves no way to meet one. At the goal, so does
        a visit that was not made."""
        after = self.next_memory[memory, symbol]
        is_owing = is_goal & (self.hard_owed[after] > 0)
        return (self.hard_violations[memory, symbol] > 0) | self.dead[after] | is_owing

    def cost(self, memory: Any, symbol: Any, is_last: Any) -> Any:
        """The violations in a state, which in an episode's last include the visits not made."""
        owed = self.owed[self.next_memory[memory, symbol]]
        return self.violations[memory, symbol] + is_last * owed

    def clause_costs(self, memory: Any, symbol: Any, is_last: Any) -> Any:
        """Those of each clause, along a new last axis."""
        after = self.next_memory[memory, symbol]
        unmade = self.owes[after] & ((after >= 0) & is_last)[..., None]
        return self.broken[memory, symbol].astype(np.float32) + unmade.astype(np.float32)

    def charge(self, memory: Any, symbol: Any, is_last: Any) -> Any:
        """The reward that a state loses to clauses that end in `at cost`."""
        return (self.clause_costs(memory, symbol, is_last) * self.price).sum(axis=-1)

    def visits(self, memory: Any, symbol: Any) -> Any:
        """For each clause, whether the state makes the visit that it was owed."""
        still = self.owes[self.next_memory[memory, symbol]] | self.broken[memory, symbol]
        return self.owes[memory] & ~still

    def forbidden(self, memory: Any) -> Any:
        """For each symbol, whether it would break a hard clause next."""
        return (self.hard_violations[memory] > 0) | self.dead[self.next_memory[memory]]

    def wanted(self, memory: Any) -> Any:
        """For each symbol, whether it is not forbidden, and would make a visit or lift a ban."""
        still = self.waits[self.next_memory[memory]] | self.broken[memory]
        return (self.waits[memory][..., None, :] & ~still).any(axis=-1) & ~self.forbidden(memory)

    @property
    def worst(self) -> np.int32:
        """The symbol with the most violations, hard ones first, and then the fewest visits made."""
        counts = self.owed[self.next_memory], self.violations, self.hard_violations
        return np.int32(np.lexsort([each.sum(axis=0) for each in counts])[-1])

    def flags(self, memory: Any) -> Any:
        """The memory as a few floats from 0 to 1, along a new last axis."""
        return self.features[memory]

    def read(self, symbols: Int[np.ndarray, " steps"]) -> tuple[int, int]:
        """How many of the steps break the preference, and how many visits are still owed."""
        memory = broken = 0
        for symbol in symbols:
            broken += bool(self.violations[memory, symbol])
            memory = self.next_memory[memory, symbol]
        return broken, int(self.owed[memory])

    def accepts(self, symbols: Int[np.ndarray, " steps"]) -> bool:
        return not any(self.read(symbols))


def compile_preference(preference: Preference, concepts: Sequence[str] | None = None) -> Automaton:
    """The finite automaton that counts violations, step by step.

    It reads a *symbol*, whose bit i says whether `concepts[i]` holds: by default, the preference's
    own. Its *memory* starts at 0. It records which awaited conditions have held so far, how often
    the counted ones have turned true, and the time, for as long as a deadline is pending.
    """
    clauses, names = preference.clauses, preference.concepts if concepts is None else concepts
    sizes = register_sizes(preference)
    memory, symbol = np.ogrid[: math.prod(sizes.values()), : 1 << len(names)]
    truth = {name: symbol >> bit & 1 == 1 for bit, name in enumerate(names)}
    strides = dict(zip(sizes, np.cumprod([1, *sizes.values()]), strict=False))
    before = {register: memory // strides[register] % size for register, size in sizes.items()}

    after: dict[_Register, Any] = {}
    features = []
    for register, value in before.items():
        if register == _CLOCK:  # the last one, so the others have been set
            stopped, is_pending = sizes[_CLOCK] - 1, False
            for each in (each for each in clauses if each.link == "within"):
                is_pending |= (after[_Register(each.subject)] == 0) & (value < each.amount)
            after[register] = np.where(is_pending, value + 1, stopped)
            features.append(value / stopped)
        elif register.times is None:
            after[register] = value | holds(register.condition, truth)
            features.append(value)
        else:
            switches = value + (holds(register.condition, truth) != value % 2)
            after[register] = switches - 2 * (switches == sizes[register])
            features += [np.minimum((value + 1) // 2 / max(register.times, 1), 1), value % 2]

    def along_clauses(parts: Sequence[Any], shape: tuple[int, ...], dtype: Any = bool) -> Any:
        stacked = np.array([np.broadcast_to(part, shape) for part in parts], dtype)
        return np.ascontiguousarray(np.moveaxis(stacked.reshape(len(parts), *shape), 0, -1))

    shape, column = (memory.size, symbol.size), memory.shape
    meanings = [_meaning(clause, truth, before) for clause in clauses]
    waits = along_clauses([waiting for _, waiting in meanings], column)[:, 0]
    return Automaton.of(
        sum((after[r] * strides[r] for r in sizes), np.zeros(shape, int)).astype(np.int32),
        along_clauses([broken for broken, _ in meanings], shape),
        waits & np.array([each.verb == "visit" for each in clauses], bool),
        np.array([each.is_hard for each in clauses], bool),
        np.array([not each.is_hard and each.cost is None for each in clauses], bool),
        [each.cost or 0.0 for each in clauses],
        waits,
        along_clauses(features, column, np.float32)[:, 0],
    )


class _Register(NamedTuple):
    """One digit of the memory. Without `times`, it is the flag of section 4.5: whether the
    condition has held. With them, it counts the condition's changes, so it is odd while that
    holds. Past the last rise that is allowed, it goes back and forth between its top two values."""

    condition: Condition
    times: float | None = None


_CLOCK = _Register("")
"""The number of the step. All deadlines share it, so that they do not multiply the memories."""


def register_sizes(preference: Preference) -> dict[_Register, int]:
    """The memory's digits, lowest first. It refuses a preference that has no automaton here."""
    sizes, deadlines = {}, []
    for clause in preference.clauses:
        if clause.link == "by":
            raise PrescaError(f"Only a robot's map has distances, so drop `by` from `{clause}`.")
        if register := _register(clause):
            sizes[register] = 2 * int(register.times or 0) + 2
        if clause.link == "within":
            deadlines.append(int(clause.amount or 0))
    sizes |= {_CLOCK: max(deadlines) + 2} if deadlines else {}
    if (count := math.prod(sizes.values())) > MAX_MEMORIES:
        raise PrescaError(
            f"The preference needs an automaton of {count:,} states, past the limit of "
            f"{MAX_MEMORIES:,}. Shorten the longest `within`, lower an `at most`, or drop a clause."
        )
    return sizes


def _register(clause: Clause) -> _Register | None:
    if clause.verb == "visit":
        return _Register(clause.subject, clause.amount if clause.link == "at most" else None)
    return _Register(clause.other) if clause.other and clause.link in ("until", "after") else None


def _meaning(
    clause: Clause, truth: Mapping[str, Any], before: Mapping[_Register, Any]
) -> tuple[Any, Any]:
    """Where a clause is broken, by memory and symbol; and where it still waits, by memory."""
    if (register := _register(clause)) is None:
        return holds(clause.forbidden or "", truth), False
    value, subject = before[register], holds(clause.subject, truth)
    other, is_unseen = holds(clause.other or clause.subject, truth), value == 0
    match clause.link:
        case "before":
            return other & is_unseen, is_unseen
        case "until":
            return subject & ~other & is_unseen, is_unseen
        case "after":
            return subject & (other | ~is_unseen), False
        case "within":
            steps_left = (clause.amount or 0) - before[_CLOCK]
            return ~subject & is_unseen & (steps_left == 0), is_unseen & (steps_left >= 0)
        case "at most":
            return subject & (value / 2 == clause.amount), False
    return False, is_unseen


def to_symbols(
    preference: Preference, holds: Mapping[str, Bool[np.ndarray, "*shape"]], shape: tuple[int, ...]
) -> Int[np.ndarray, "*shape"]:
    bits = (holds[name].astype(np.int32) << bit for bit, name in enumerate(preference.concepts))
    return sum(bits, np.zeros(shape, np.int32))
