"""The learners by `--method`, and their classifiers by the kind that a vocabulary stores."""

from typing import Any

from presca_jax.concepts.learners.frugal import learner as frugal
from presca_jax.concepts.learners.paper.learner import PaperLearner
from presca_jax.concepts.learners.photos.classifier import RegionClassifier
from presca_jax.concepts.learners.protocol import Learner
from presca_jax.errors import PrescaError
from presca_jax.plugins import Registry, require, require_pytree

LEARNERS: Registry[Learner] = Registry("method")
CLASSIFIERS: Registry[Any] = Registry("kind of classifier")
_BUILT_IN = {
    "frugal": frugal.FrugalLearner(),
    "paper": PaperLearner(augment=True),
    "paper_cstar": PaperLearner(augment=False),
}
_BUILT_IN_CLASSIFIERS: set[Any] = {
    *(learner.classifier for learner in _BUILT_IN.values()),
    *frugal.CLASSIFIERS,
    RegionClassifier,
}


def register_learner(method: str, learner: Learner) -> None:
    """Offers `learner` as `--method`, and lets vocabularies open what it learns."""
    if isinstance(learner, type):
        raise PrescaError(f"Register an instance: {learner.__name__}(), not {learner.__name__}.")
    require(learner, Learner, "settings", "classifier")
    is_stepped = type(learner).ask is not Learner.ask
    require(learner, Learner, *(("begin", "ask", "conclude") if is_stepped else ("learn",)))
    if learner.classifier not in _BUILT_IN_CLASSIFIERS:
        require(learner.classifier, None, "kind", "from_arrays")
        require_pytree(learner.classifier)
        CLASSIFIERS.add(learner.classifier.kind, learner.classifier)
    LEARNERS.add(method, learner)


for _method, _learner in _BUILT_IN.items():
    LEARNERS.add(_method, _learner, is_built_in=True)
for _classifier in _BUILT_IN_CLASSIFIERS:
    CLASSIFIERS.add(_classifier.kind, _classifier, is_built_in=True)
