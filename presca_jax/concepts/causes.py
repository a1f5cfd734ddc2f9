"""The causal model of section 3.1: a concept turns true only where one of its causes holds."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Collection, Mapping

from presca_jax.concepts.names import canonical
from presca_jax.errors import PrescaError

MAX_CHARACTERS = 1_000_000
MAX_CHAIN = 16


@dataclasses.dataclass(frozen=True)
class CausalModel:
    parents: Mapping[str, tuple[str, ...]]
    """For each effect, the disjunction of its causes."""

    @classmethod
    def parse(cls, text: str) -> "CausalModel":
        """Reads `a -> b; b | c -> d -> e`. Links to one effect add up to a disjunction."""
        if len(text) > MAX_CHARACTERS:
            raise PrescaError(f"The causal model is past the limit of {MAX_CHARACTERS:,} letters.")
        parents: dict[str, dict[str, None]] = collections.defaultdict(dict)
        for statement in filter(str.strip, re.split(r"[;\n]", re.sub(r"#.*", "", text))):
            stages = [stage.split("|") for stage in re.split(r"-+>|=>|→", statement)]
            is_whole = len(stages) > 1 and all(map(str.strip, itertools.chain(*stages)))
            if not is_whole or any(len(stage) > 1 for stage in stages[1:]) or "," in statement:
                raise PrescaError(
                    f"Cannot read the cause {statement.strip()[:80]!r}. Write `a -> b`, or "
                    "`a | b -> c` where either will do, with `;` between links."
                )
            for causes, (effect,) in itertools.pairwise(stages):
                parents[canonical(effect)] |= dict.fromkeys(map(canonical, causes))
        return cls({effect: tuple(causes) for effect, causes in parents.items()})

    def __str__(self) -> str:
        return "; ".join(f"{' | '.join(c)} -> {effect}" for effect, c in self.parents.items())

    def __or__(self, other: "CausalModel") -> "CausalModel":
        """Where both give the causes of one effect, `other` wins."""
        return CausalModel({**self.parents, **other.parents})

    @property
    def concepts(self) -> set[str]:
        return set(self.parents).union(*self.parents.values())

    def along(self, chain: Collection[str]) -> "CausalModel":
        """The equations of a chain's effects: the paper's M_T→K."""
        return CausalModel({effect: self.parents[effect] for effect in list(chain)[1:]})

    def chain(self, target: str, known: Collection[str]) -> tuple[str, ...] | None:
        """The shortest path of effects from `target` to any other concept in `known`."""
        children = collections.defaultdict(list)
        for effect, causes in self.parents.items():
            for cause in causes:
                children[cause].append(effect)
        paths: collections.deque[tuple[str, ...]] = collections.deque([(target,)])
        seen = {target}
        while paths and len(path := paths.popleft()) <= MAX_CHAIN:
            for effect in children[path[-1]]:
                if effect in seen:
                    continue
                if effect in known:
                    return (*path, effect)
                seen.add(effect)
                paths.append((*path, effect))
        return None

    def ruled_out_by(self, never: Collection[str]) -> set[str]:
        """The concepts that can never turn true if those in `never` never hold."""
        ruled_out = set(never)
        while more := {
            effect
            for effect, causes in self.parents.items()
            if effect not in ruled_out and ruled_out.issuperset(causes)
        }:
            ruled_out |= more
        return ruled_out
