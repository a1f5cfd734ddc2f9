"""The causal model of section 3.1: a concept turns true only where its causes hold."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Collection, Mapping, Sequence

from presca_jax.concepts.names import canonical
from presca_jax.errors import PrescaError

MAX_CHARACTERS = 1_000_000
MAX_CHAIN = 16
OTHER = "something_else"
"""Stands for any cause that has no name. Nobody is asked about it."""

Disjunction = tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class CausalModel:
    equations: Mapping[str, tuple[Disjunction, ...]]
    """For each effect, the conditions that must all hold. One cause of each will do."""

    @classmethod
    def parse(cls, text: str) -> "CausalModel":
        """Reads `a -> b; b | c -> d -> e; e & (a | c) -> f`. Any link to an effect will do."""
        if len(text) > MAX_CHARACTERS:
            raise PrescaError(f"The causal model is past the limit of {MAX_CHARACTERS:,} letters.")
        ways: dict[str, list[tuple[Disjunction, ...]]] = collections.defaultdict(list)
        for statement in filter(str.strip, re.split(r"[;\n]", re.sub(r"#.*", "", text))):
            first, *effects = re.split(r"-+>|=>|→", statement)
            groups = [group.strip() for group in first.split("&")]
            is_ambiguous = len(groups) > 1 and any(
                "|" in g and g[:1] + g[-1:] != "()" for g in groups
            )
            causes = [group.strip("()").split("|") for group in groups]
            names = [*itertools.chain(*causes), *effects]
            if (
                not effects
                or is_ambiguous
                or any(not n.strip() or set(n) & set("|&,") for n in names)
            ):
                raise PrescaError(
                    f"{statement.strip()[:80]!r} is neither a causal link nor a file. Write "
                    "`a -> b`, `a | b -> c` or `a & (b | c) -> d`, with `;` between links."
                )
            condition = tuple(tuple(dict.fromkeys(map(canonical, group))) for group in causes)
            for effect in map(canonical, effects):
                ways[effect].append(condition)
                condition = ((effect,),)
        return cls({effect: _any_of(conditions) for effect, conditions in ways.items()})

    def __str__(self) -> str:
        def text(groups: tuple[Disjunction, ...]) -> str:
            shapes = ["({})" if len(groups) > 1 and len(group) > 1 else "{}" for group in groups]
            return " & ".join(map(str.format, shapes, map(" | ".join, groups)))

        return "; ".join(f"{text(groups)} -> {effect}" for effect, groups in self.equations.items())

    def __or__(self, other: "CausalModel") -> "CausalModel":
        """Where both give the causes of one effect, `other` wins."""
        return CausalModel({**self.equations, **other.equations})

    @property
    def concepts(self) -> set[str]:
        return set(self.equations).union(*map(self.causes_of, self.equations)) - {OTHER}

    def causes_of(self, effect: str) -> Disjunction:
        return tuple(dict.fromkeys(itertools.chain(*self.equations.get(effect, ()))))

    def rivals(self, cause: str, effect: str) -> Disjunction:
        """What could hold in place of this cause. With no rival, the effect certifies the cause."""
        group = min((group for group in self.equations[effect] if cause in group), key=len)
        return tuple(name for name in group if name != cause)

    def along(self, chain: Sequence[str]) -> "CausalModel":
        """The equations of a chain's effects: the paper's M_T→K."""
        return CausalModel({effect: self.equations[effect] for effect in chain[1:]})

    def within(self, names: Collection[str]) -> "CausalModel":
        """What the model says of these concepts alone."""
        equations = {}
        for effect in filter(names.__contains__, self.equations):
            groups = (
                tuple(dict.fromkeys(name if name in names else OTHER for name in group))
                for group in self.equations[effect]
            )
            if kept := tuple(group for group in groups if group != (OTHER,)):
                equations[effect] = kept
        return CausalModel(equations)

    def chain(self, target: str, known: Collection[str]) -> tuple[str, ...] | None:
        """The shortest path of effects from `target` to any other concept in `known`."""
        children = collections.defaultdict(list)
        for effect in self.equations:
            for cause in self.causes_of(effect):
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
            for effect, groups in self.equations.items()
            if effect not in ruled_out and any(map(ruled_out.issuperset, groups))
        }:
            ruled_out |= more
        return ruled_out


def _any_of(ways: Sequence[tuple[Disjunction, ...]]) -> tuple[Disjunction, ...]:
    """The conditions that every way shares, and one disjunction of all their other causes."""
    shared = tuple(group for group in dict.fromkeys(ways[0]) if all(group in way for way in ways))
    rest = [[name for group in way if group not in shared for name in group] for way in ways]
    if not any(rest):
        return shared
    return (*shared, tuple(dict.fromkeys(name for names in rest for name in names or [OTHER])))
