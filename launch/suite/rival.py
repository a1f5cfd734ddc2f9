"""The rival over the same vectors: scikit-activeml, with a Gaussian process or boosted trees."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

MODELS = ("Gaussian process", "boosted trees")
STRATEGIES = ("uncertainty", "committee", "core set", "random")
_CANDIDATES, _MEMBERS, _TUNED_EVERY = 5000, 4, 10


def _model(name: str, seed: int, kernel: Any) -> Any:
    """A `kernel` is used as it is. Without one, each component's length scale is fitted."""
    from sklearn.ensemble import GradientBoostingClassifier
    from sklearn.gaussian_process import GaussianProcessClassifier

    if name == "boosted trees":
        return GradientBoostingClassifier(
            n_estimators=25, learning_rate=0.3, max_depth=2, random_state=seed
        )
    return GaussianProcessClassifier(kernel, optimizer=None)


def _tuned_kernel(x: np.ndarray, y: np.ndarray) -> Any:
    """A length scale for each component, by the evidence."""
    from sklearn.gaussian_process import GaussianProcessClassifier, kernels

    first = np.full(x.shape[1], np.sqrt(x.shape[1]))
    kernel = kernels.ConstantKernel(100, "fixed") * kernels.RBF(first, (0.5, 1000))
    return GaussianProcessClassifier(kernel).fit(x, y).kernel_


def classifiers(
    observations: np.ndarray,
    truth: np.ndarray,
    model: str,
    strategy: str,
    budgets: Sequence[int],
    seed: int,
) -> Iterator[Any]:
    """A function of observations, after each of the `budgets` of questions.

    Until both answers are met it alternates between a random frame and the farthest from all that
    were asked, as we too seek the other answer.
    """
    from skactiveml import pool
    from skactiveml.classifier import SklearnClassifier

    warnings.simplefilter("ignore")  # it warns of each fit to one class, and at each bound
    mean, spread = observations.mean(axis=0), observations.std(axis=0) + 1e-9
    rows = np.random.default_rng(seed).permutation(len(truth))[:_CANDIDATES]
    x, y, kernel = (observations[rows] - mean) / spread, np.full(len(rows), np.nan), None
    askers = {
        "uncertainty": pool.UncertaintySampling("margin_sampling", random_state=seed),
        "committee": pool.QueryByCommittee(random_state=seed),
        "core set": pool.CoreSet(random_state=seed),
        "random": pool.RandomSampling(random_state=seed),
    }
    for asked in range(max(budgets) + 1):
        is_known = ~np.isnan(y)
        has_both = len(set(y[is_known])) == 2
        if has_both and model == MODELS[0] and (kernel is None or asked % _TUNED_EVERY == 0):
            kernel = _tuned_kernel(x[is_known], y[is_known])
        learner = SklearnClassifier(_model(model, seed, kernel), classes=[0, 1], random_state=seed)
        if asked in budgets:
            fitted = learner.fit(x, y)
            yield lambda fresh, fitted=fitted: fitted.predict((fresh - mean) / spread) > 0
        way = strategy if has_both else ("random", "core set")[asked % 2]
        given: dict[str, Any] = {"clf": learner} if way == "uncertainty" else {}
        if way == "committee":
            given = {"ensemble": _bagged(learner, x, y, seed + asked), "fit_ensemble": False}
        chosen = askers[way].query(x, y, **given)
        y[chosen] = truth[rows[chosen]]


def _bagged(learner: Any, x: np.ndarray, y: np.ndarray, seed: int) -> list[Any]:
    """Each member is fitted to a bootstrap sample of each class."""
    from sklearn.base import clone

    rng, sides = np.random.default_rng(seed), [np.flatnonzero(y == side) for side in (0, 1)]
    samples = (np.concatenate([rng.choice(s, len(s)) for s in sides]) for _ in range(_MEMBERS))
    return [clone(learner).fit(x[rows], y[rows]) for rows in samples]
