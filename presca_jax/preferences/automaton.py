"""A preference as a small automaton that reads, at each state, which concepts hold."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from presca_jax.concepts.causes import CausalModel
from presca_jax.errors import PrescaError
from presca_jax.preferences.language import Clause, Preference


class Automaton(NamedTuple):
    """Starts in memory 0. Bit i of a symbol is the truth of `preference.concepts[i]`.

    Each clause that needs it keeps one bit of memory: the flag of section 4.5.
    """

    next_memory: Int[np.ndarray, "memories symbols"]
    violations: Int[np.ndarray, "memories symbols"]
    owed: Int[np.ndarray, " memories"]
    """How many visits are still to be made. Each is a violation when the episode ends."""
    hard_violations: Int[np.ndarray, "memories symbols"]
    hard_owed: Int[np.ndarray, " memories"]
    """The parts of those two that are due to hard clauses."""

    @property
    def has_soft_clauses(self) -> bool:
        return bool(
            (self.violations > self.hard_violations).any() or self.owed[0] > self.hard_owed[0]
        )

    def breaks_hard(self, memory: Any, symbol: Any, is_goal: Any) -> Any:
        """Whether a state breaks a hard clause. At the goal, so does a visit that was not made."""
        is_owing = self.hard_owed[self.next_memory[memory, symbol]] > 0
        return (self.hard_violations[memory, symbol] > 0) | (is_goal & is_owing)

    def cost(self, memory: Any, symbol: Any, is_last: Any) -> Any:
        """The violations in a state, which in an episode's last include the visits not made."""
        owed = self.owed[self.next_memory[memory, symbol]]
        return self.violations[memory, symbol] + is_last * owed

    @property
    def worst(self) -> np.int32:
        """The symbol with the most violations and, among those, the fewest visits made."""
        owed = self.owed[self.next_memory]
        return np.int32(np.lexsort((owed.sum(0), self.violations.sum(0)))[-1])

    def flags(self, memory: Any) -> Any:
        """The memory's bits, as floats along a new last axis."""
        bits = np.arange(len(self.owed).bit_length() - 1, dtype=np.int32)
        return (memory[..., None] >> bits & 1).astype(np.float32)

    def read(self, symbols: Int[np.ndarray, " steps"]) -> tuple[int, int]:
        """How many of the steps break the preference, and how many visits are still owed."""
        memory = broken = 0
        for symbol in symbols:
            broken += bool(self.violations[memory, symbol])
            memory = self.next_memory[memory, symbol]
        return broken, int(self.owed[memory])

    def accepts(self, symbols: Int[np.ndarray, " steps"]) -> bool:
        return not any(self.read(symbols))


def compile_preference(preference: Preference) -> Automaton:
    """The finite automaton that counts violations, step by step.

    It reads a *symbol*, whose bit i says whether `preference.concepts[i]` holds. Its *memory*
    records which of the awaited concepts have held so far, and starts at 0.
    """
    flags = list(dict.fromkeys(filter(None, map(_awaited, preference.clauses))))
    memory, symbol = np.indices((1 << len(flags), 1 << len(preference.concepts)), np.int32)
    holds = {name: symbol >> bit & 1 for bit, name in enumerate(preference.concepts)}
    seen = {name: memory >> bit & 1 for bit, name in enumerate(flags)}

    def count(clauses: Iterable[Clause]) -> tuple[np.ndarray, np.ndarray]:
        violations, owed = np.zeros_like(memory), np.zeros_like(memory)
        for verb, x, link, y, _ in clauses:
            if verb == "visit":
                owed += 1 - seen[x]
            if y is None:
                violations += holds[x] if verb == "avoid" else 0
            elif link == "before":
                violations += holds[y] & ~seen[x]
            elif link == "until":
                violations += holds[x] & ~(seen[y] | holds[y])
            else:
                violations += holds[x] & holds[y]
        return violations, owed[:, 0]

    newly_seen = sum(holds[name] << bit for bit, name in enumerate(flags))
    counts = *count(preference.clauses), *count(preference.hard.clauses)
    return Automaton(memory | newly_seen, *counts)


def _awaited(clause: Clause) -> str | None:
    if clause.verb == "visit":
        return clause.subject
    return clause.other if clause.link == "until" else None


def to_symbols(
    preference: Preference, holds: Mapping[str, Bool[np.ndarray, "*shape"]], shape: tuple[int, ...]
) -> Int[np.ndarray, "*shape"]:
    bits = (holds[name].astype(np.int32) << bit for bit, name in enumerate(preference.concepts))
    return sum(bits, np.zeros(shape, np.int32))


def check_satisfiable(preference: Preference, causes: CausalModel) -> None:
    """Refuses a preference that no behaviour could meet, naming the fewest clauses that clash.

    A clause that ends in `if possible` gives way, so it clashes with none.
    """
    preference = preference.hard
    if _is_satisfiable(preference, causes):
        return
    for size in range(1, len(preference.clauses) + 1):
        for clauses in itertools.combinations(preference.clauses, size):
            if not _is_satisfiable(clash := Preference(clauses), causes):
                is_causal = _is_satisfiable(clash, CausalModel({}))
                reason = f", given the causes ({causes})" if is_causal else ""
                raise PrescaError(
                    f"The preference contradicts itself: nothing can {clash}{reason}. "
                    "Drop or change a clause."
                )


def _is_satisfiable(preference: Preference, causes: CausalModel) -> bool:
    """Searches over memories, and over which concepts have held so far.

    A concept can hold only once one of its causes could have. Causes outside the preference count
    as possible unless they too are ruled out.
    """
    automaton, names = compile_preference(preference), preference.concepts
    symbols = np.arange(1 << len(names))
    seen, frontier = {(0, 0)}, [(0, 0)]
    while frontier:
        memory, held = frontier.pop()
        if not automaton.owed[memory]:
            return True
        not_yet = [name for bit, name in enumerate(names) if not held >> bit & 1]
        blocked = sum(
            1 << bit
            for bit, name in enumerate(names)
            if name in not_yet and name in causes.ruled_out_by(set(not_yet) - {name})
        )
        allowed = symbols[(automaton.violations[memory] == 0) & (symbols & blocked == 0)]
        reached = zip(
            automaton.next_memory[memory, allowed].tolist(), (allowed | held).tolist(), strict=True
        )
        fresh = set(reached) - seen
        seen |= fresh
        frontier += fresh
    return False
