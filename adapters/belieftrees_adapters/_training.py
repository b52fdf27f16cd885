"""Train a fresh copy of the user's estimator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import Pipeline


def fresh_estimator(estimator: Any, random_state: Any, n_jobs: int | None) -> Any:
    """Clone the estimator, and seed every part of it if there is a `random_state`."""
    if estimator is None:
        return RandomForestClassifier(random_state=random_state, n_jobs=n_jobs)
    estimator = clone(estimator)
    if random_state is not None:
        names = [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]
        estimator.set_params(**dict.fromkeys(names, random_state))
    return estimator


def train(estimator: Any, X: Any, y: NDArray[Any], sample_weight: NDArray[Any] | None) -> None:
    weights = {} if sample_weight is None else {_weight_argument(estimator): sample_weight}
    estimator.fit(X, np.asarray(y), **weights)


def _weight_argument(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    return "sample_weight"
