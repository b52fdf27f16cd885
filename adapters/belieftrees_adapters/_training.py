"""Train a fresh copy of the user's estimator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import Pipeline

from belieftrees_adapters._models import is_from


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
    labels = np.unique(y, return_inverse=True)[1] if _needs_codes(estimator) else np.asarray(y)
    estimator.fit(X, labels, **weights)


def _needs_codes(estimator: Any) -> bool:
    """XGBoost takes only the labels 0, 1, 2, ...; `read_model` puts the user's back."""
    if isinstance(estimator, Pipeline):
        return _needs_codes(estimator.steps[-1][1])
    if _is_search(estimator):
        return _needs_codes(estimator.estimator)
    return is_from(estimator, "xgboost", "XGBModel")


def _is_search(estimator: Any) -> bool:
    return hasattr(estimator, "refit") and hasattr(estimator, "estimator")


def _weight_argument(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    return _weight_argument(estimator.estimator) if _is_search(estimator) else "sample_weight"
