"""Readers that turn each library's trained models into the neutral `Ensemble`."""

import sys
from typing import Any

from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_regressor
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier

from belieftrees._wrappers import unwrap
from belieftrees_adapters._ensemble import Ensemble
from belieftrees_adapters._models._bagging import Bagging
from belieftrees_adapters._models._forest import Forest
from belieftrees_adapters._models._histogram import HistGradientBoosting
from belieftrees_adapters._models._labels import infer_classes, name_classes
from belieftrees_adapters._models._lightgbm import LightGBM
from belieftrees_adapters._models._sklearn_boosting import AdaBoost, GradientBoosting
from belieftrees_adapters._models._xgboost import XGBoost


def read_model(model: Any, labels: NDArray[Any] | None = None, *, classes: Any = None) -> Ensemble:
    """Read a trained classifier, looking through Pipelines, searches and `FrozenEstimator`.

    A model that was trained on 0, 1, 2, ... takes the names in `classes`. Failing those, one that
    cannot know its labels takes `labels`, the sorted distinct values of y.
    """
    transformers, inner = unwrap(model)
    ensemble = _read(inner)
    ensemble.transformers = transformers
    if classes is not None:
        name_classes(ensemble, classes)
    elif labels is not None:
        infer_classes(ensemble, labels)
    return ensemble


def _read(model: Any) -> Ensemble:
    name = type(model).__name__
    if isinstance(model, BaseEstimator) and is_regressor(model):
        raise TypeError(f"{name} is a regressor; cautious sets need a classifier")
    if hasattr(model, "predict_set"):
        raise TypeError(f"expected the tree model itself; for a fitted {name}, pass its estimator_")
    if isinstance(model, DecisionTreeClassifier | RandomForestClassifier | ExtraTreesClassifier):
        return Forest(model)
    if isinstance(model, BaggingClassifier):
        return Bagging(model)
    if isinstance(model, AdaBoostClassifier):
        return AdaBoost(model)
    if isinstance(model, GradientBoostingClassifier):
        return GradientBoosting(model)
    if isinstance(model, HistGradientBoostingClassifier):
        return HistGradientBoosting(model)
    if is_from(model, "xgboost", "XGBModel", "Booster"):
        return XGBoost(model)
    if is_from(model, "lightgbm", "LGBMClassifier", "Booster"):
        return LightGBM(model)
    raise TypeError(
        f"{name} is not a supported tree classifier; use a tree ensemble of scikit-learn, XGBoost "
        "or LightGBM, or give its leaves to LeafCounts"
    )


def is_from(model: Any, library: str, *types: str) -> bool:
    """Test the type without importing the library: whoever holds such a model has loaded it."""
    module = sys.modules.get(library)
    return any(isinstance(model, getattr(module, name, ())) for name in types)
