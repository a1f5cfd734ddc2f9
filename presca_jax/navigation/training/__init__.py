"""One trainer, one store of experience, and a recipe for each kind of estimator."""
