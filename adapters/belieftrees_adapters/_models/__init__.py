"""Readers that turn each library's trained models into the neutral `Ensemble`."""

from typing import Any

from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_regressor
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from belieftrees._wrappers import unwrap
from belieftrees_adapters._ensemble import Ensemble
from belieftrees_adapters._models._forest import Forest


def read_model(model: Any, labels: NDArray[Any] | None = None) -> Ensemble:
    """Read a trained classifier, looking through Pipelines, searches and `FrozenEstimator`.

    `labels` are the user's names for the classes of a model that was trained on 0, 1, 2, ...
    """
    transformers, inner = unwrap(model)
    if isinstance(inner, BaseEstimator) and is_regressor(inner):
        raise TypeError(f"{type(inner).__name__} is a regressor; cautious sets need a classifier")
    if not isinstance(
        inner, DecisionTreeClassifier | RandomForestClassifier | ExtraTreesClassifier
    ):
        raise TypeError(f"{type(inner).__name__} is not a supported tree classifier")
    ensemble = Forest(inner)
    ensemble.transformers = transformers
    return ensemble
