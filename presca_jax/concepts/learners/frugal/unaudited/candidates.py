"""The concepts under consideration: every term, and formulas grown from the likeliest."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Float, Int

from presca_jax.concepts.learners.frugal.colours.arithmetic import Library, compute, padded
from presca_jax.concepts.learners.frugal.colours.catalogue import Catalogue
from presca_jax.concepts.learners.frugal.extents import Extents
from presca_jax.concepts.learners.frugal.prior import CausalPrior, Weights
from presca_jax.concepts.learners.frugal.teacher_model import Answer, Control
from presca_jax.concepts.learners.frugal.unaudited.belief import Belief, Evidence
from presca_jax.concepts.learners.frugal.unaudited.classifier import (
    MAX_TERMS,
    Probing,
    RuleClassifier,
)

_JOIN_WEIGHT = 0.02
_PARENTS, _PARTNERS, _CHILDREN = 3, 1500, 48


class Formula(NamedTuple):
    """Read from the left: `((terms[0] joins[0] terms[1]) joins[1] terms[2])`, and so on."""

    terms: tuple[int, ...]
    joins: tuple[np.ufunc, ...] = ()

    def evaluate(self, values: Sequence[np.ndarray]) -> np.ndarray:
        result = values[0]
        for join, value in zip(self.joins, values[1:], strict=True):
            result = join(result, value)
        return result


def score_joins(
    library: Library,
    parents: Bool[np.ndarray, "answers parents"],
    partners: Bool[np.ndarray, "answers partners"],
    evidence: Evidence,
) -> Float[np.ndarray, "parents 2 partners"]:
    """The log likelihood of each parent's "and", then its "or", with each partner."""
    joined = [each for one in parents.T[..., None] for each in (one & partners, one | partners)]
    scores = [library.logsumexp(evidence.log_likelihood(each), axis=0) for each in joined]
    return library.np.stack(scores).reshape(parents.shape[1], 2, -1)


class Candidates:
    """The first candidates are the catalogue's terms, in its order."""

    def __init__(self, catalogue: Catalogue, plain: Weights, causal: CausalPrior | None) -> None:
        self._catalogue, self._causal = catalogue, causal
        self._formulas = [Formula((term,)) for term in range(len(plain))]
        self._plain = plain
        self._bits = np.packbits(catalogue.extent, axis=0).T.copy()
        self._distinct = {row.tobytes() for row in self._bits}
        self._partners = np.argsort(-plain, kind="stable")[:_PARTNERS]
        self.log_prior = self._log_prior(plain, catalogue.extent)

    def at(self, rows: Sequence[int]) -> Bool[np.ndarray, "rows candidates"]:
        byte, bit = np.divmod(np.asarray(rows, int), 8)
        return (self._bits[:, byte] >> (7 - bit) & 1).astype(bool).T

    def extent(self, chosen: Int[np.ndarray, " chosen"]) -> Bool[np.ndarray, "chosen frames"]:
        frames = len(self._catalogue.extent)
        return np.unpackbits(self._bits[chosen], axis=1, count=frames).view(bool)

    def grow(self, belief: Belief, answers: Sequence[Answer], controls: Sequence[Control]) -> None:
        """Joins the likeliest candidates with one more term, where that fits the answers."""
        ranked = np.argsort(-belief.candidates, kind="stable")[: 4 * _PARENTS]
        parents = [each for each in ranked if len(self._formulas[each].terms) < MAX_TERMS]
        predicted, partners = self.at([answer.row for answer in answers]), self._partners
        parents = parents[:_PARENTS]
        rivals = padded(predicted[:, parents], 0), padded(predicted[:, partners], 0, 1)
        fits: Any = compute(score_joins, *rivals, Evidence.of(answers, controls)) if parents else []
        bits, plain = [], []
        for parent, by_join in zip(parents, fits, strict=True):
            for join, fit in zip((np.bitwise_and, np.bitwise_or), by_join, strict=True):
                weight = self._plain[parent] * _JOIN_WEIGHT * self._plain[partners]
                score = fit[: len(partners)] + np.log(weight)
                for best in np.argsort(-score, kind="stable")[:_CHILDREN]:
                    child = join(self._bits[parent], self._bits[partners[best]])
                    is_trivial = np.bitwise_count(child).sum() % len(self._catalogue.extent) == 0
                    if not is_trivial and child.tobytes() not in self._distinct:
                        self._distinct.add(child.tobytes())
                        terms, joins = self._formulas[parent]
                        self._formulas.append(Formula((*terms, partners[best]), (*joins, join)))
                        bits.append(child)
                        plain.append(weight[best])
        if bits:
            self._bits = np.concatenate([self._bits, bits])
            self._plain = np.append(self._plain, plain)
            extent = self.extent(np.arange(-len(bits), 0)).T
            self.log_prior = np.append(self.log_prior, self._log_prior(np.array(plain), extent))

    def classifier(self, chosen: int, probing: Probing) -> RuleClassifier:
        formula = self._formulas[chosen]
        count = len(formula.terms)
        voters = map(self._catalogue.voters, formula.terms)
        rules, votes = jax.tree.map(lambda *parts: np.stack(parts), *voters)
        table = formula.evaluate([np.arange(1 << count) >> term & 1 for term in range(count)])
        return jax.device_put(RuleClassifier(probing, rules, votes, table.astype(bool)))  # type: ignore[arg-type]

    def _log_prior(self, plain: Weights, extent: np.ndarray) -> Float[np.ndarray, " candidates"]:
        return np.log(
            plain * self._causal.factor(Extents.packing(extent)) if self._causal else plain
        )
