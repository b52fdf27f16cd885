"""Calibration on rows that are no fair sample: weighted, lacking a class, or repeated."""

import warnings

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from xgboost import XGBClassifier

import belieftrees as bt
from belieftrees.adapters import CautiousForestClassifier as Cautious
from tests.models import problem


def rare_class():
    X, y = make_classification(13_000, 10, n_informative=5, weights=[0.95], random_state=0)
    return X[:3000], y[:3000], X[3000:], y[3000:]


def test_a_class_balanced_forest_is_calibrated_on_the_rare_class_too():
    X, y, X_new, y_new = rare_class()
    forest = RandomForestClassifier(50, class_weight="balanced", min_samples_leaf=5)
    auto = Cautious(forest, rule="auto", random_state=0).fit(X, y)
    assert auto.predict_proba(X_new)[:, 1].mean() == pytest.approx(y_new.mean(), abs=0.015)
    conformal = Cautious(forest, rule="conformal", coverage=0.99, random_state=0).fit(X, y)
    assert bt.metrics.coverage(y_new, conformal.predict_set(X_new)) > 0.982


def test_a_wrapped_forest_that_never_leaves_a_class_out_asks_for_held_out_rows():
    X, y, X_new, y_new = rare_class()
    forest = RandomForestClassifier(30, class_weight="balanced", random_state=0).fit(X, y)
    clf = Cautious.from_trained(forest, X, y, rule="auto")
    if y[forest.estimators_samples_[0]].mean() < 0.3:  # Older versions draw rows evenly.
        assert clf.calibration_.source == "out-of-bag"
        return
    with pytest.raises(NotFittedError, match="calibrate.*fair sample"):
        clf.predict_set(X_new)
    assert clf.calibrate(X_new, y_new).calibration_.source == "held-out"


@pytest.mark.parametrize("n_trees", [1, 3, 10, 100])
@pytest.mark.parametrize("weighted", [False, True])
def test_few_trees_and_mild_weights_leave_a_fair_sample(n_trees, weighted):
    X, y = problem()
    clf = Cautious(RandomForestClassifier(n_trees), rule="auto", random_state=0)
    assert clf.fit(X, y, 1 + y / 4 if weighted else None).calibration_.source == "out-of-bag"


@pytest.mark.parametrize(("chosen", "source"), [(False, "cross-validated"), (True, "out-of-bag")])
def test_a_search_is_judged_by_the_model_that_it_chose(chosen, source):
    search = GridSearchCV(RandomForestClassifier(9, bootstrap=not chosen), {"bootstrap": [chosen]})
    assert Cautious(search, rule="auto").fit(*problem()).calibration_.source == source


def test_a_class_without_calibration_rows_is_left_uncorrected():
    X, y = make_classification(4000, 8, n_informative=6, n_classes=3, random_state=0)
    forest = RandomForestClassifier(50, random_state=0).fit(X[:1000], y[:1000])
    held, absent = 1000 + np.flatnonzero(y[1000:2000] < 2), X[2000:][y[2000:] == 2]
    clf = Cautious.from_trained(forest, rule="auto")
    with pytest.warns(UserWarning, match="no row of class 2"):
        clf.calibrate(X[held], y[held])
    plain = Cautious.from_trained(forest, rule="ndc").predict_set(absent)
    assert np.mean(clf.predict_set(absent), axis=0)[2] > np.mean(plain, axis=0)[2] - 0.05
    assert clf.calibration_.class_offsets[2] == 0
    with pytest.warns(UserWarning, match="no row of class 2"):
        clf.set_params(rule="conformal").calibrate(X[held], y[held])


def test_rows_that_coincide_by_chance_keep_the_guarantee():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(900, 5))
    y = X[:, 0] + X[:, 1] + rng.integers(2, size=900) > 2
    with warnings.catch_warnings(action="error", category=UserWarning):
        clf = Cautious(XGBClassifier(n_estimators=9, n_jobs=1), rule="conformal").fit(X, y)
    assert clf.calibration_.guarantee == "finite-sample"
