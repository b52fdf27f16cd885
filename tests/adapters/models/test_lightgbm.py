import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csc_array
from sklearn.base import clone

from belieftrees.adapters import CautiousForestClassifier
from belieftrees_adapters._models import read_model
from tests.models import (
    categorical_problem,
    check_boosted,
    probabilities_after,
    problem,
    reversed_towns,
    total_gains,
    walk,
)

lightgbm = pytest.importorskip("lightgbm")
from_trained = partial(CautiousForestClassifier.from_trained, rule="cdm_ave")
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def booster(**options):
    return lightgbm.LGBMClassifier(**{"n_estimators": 8, "verbose": -1, "n_jobs": 1} | options)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"boosting_type": "dart"},
        {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1},
        {"data_sample_strategy": "goss", "sigmoid": 0.7},
        {"linear_tree": True},
        {"min_child_samples": 1000},
    ],
    ids=str,
)
def test_leaves_and_scores_are_the_models_own(options, missing, n_classes):
    model = booster(**options).fit(*problem(n_classes, missing=missing))
    X, _ = problem(n_classes, missing=0.1, seed=1)
    ensemble, rows = check_boosted(model, X, model.predict_proba(X))
    np.testing.assert_array_equal(walk(ensemble, rows), ensemble.leaves(rows))
    gains = model.booster_.feature_importance("gain")
    np.testing.assert_allclose(total_gains(ensemble), gains, rtol=1e-5)
    if ensemble.n_rounds > 3 and not ensemble.is_forest:
        early = model.predict_proba(X, num_iteration=3)
        np.testing.assert_allclose(probabilities_after(ensemble, rows, 3), early, atol=1e-9)


def test_one_against_rest_probabilities_are_rescaled():
    X, y = problem()
    model = booster(objective="multiclassova").fit(X, y)
    separate = model.predict_proba(X)
    check_boosted(model, X, separate / separate.sum(axis=1, keepdims=True))


def test_sparse_and_large_integer_input():
    X, y = problem()
    model = booster().fit(X, y)
    check_boosted(model, csc_array(X), model.predict_proba(X))
    X = (X * 10).astype(np.int64) + 2**25
    model = booster().fit(X.astype(float), y)
    check_boosted(model, X, model.predict_proba(X))


def test_early_stopping_and_saved_boosters(tmp_path):
    X, y = problem()
    model = lightgbm.train(
        {"objective": "multiclass", "num_class": 3, "verbose": -1, "learning_rate": 0.6},
        lightgbm.Dataset(X[:200], y[:200]),
        valid_sets=[lightgbm.Dataset(X[200:], y[200:])],
        callbacks=[lightgbm.early_stopping(4, verbose=False)],
        keep_training_booster=True,
    )
    assert model.num_trees() > 3 * model.best_iteration
    model.save_model(tmp_path / "model.txt")
    names = np.array(["a", "b", "c"])
    for given in (model, lightgbm.Booster(model_file=tmp_path / "model.txt")):
        ensemble, _ = check_boosted(given, X, model.predict(X))
        assert len(ensemble.trees) == 3 * model.best_iteration
        clf = from_trained(given, X, names[y])
        assert clf.score(X, names[y]) > 0.75
        assert clone(clf).fit(X, names[y]).predict_set(X) == clf.predict_set(X)


def test_categories_are_matched_by_name_and_columns_checked():
    X, y = categorical_problem()
    model = booster(min_data_per_group=5).fit(X, y)
    given = reversed_towns(X)
    ensemble, _ = check_boosted(model, given, model.predict_proba(X))
    pd.testing.assert_frame_equal(given, reversed_towns(X))
    assert any(tree.categorical.any() for tree in ensemble.trees)
    unseen = X.assign(town=X["town"].cat.rename_categories({"Ath": "Lyon"}))
    check_boosted(model, unseen, model.predict_proba(unseen))

    clf = pickle.loads(pickle.dumps(from_trained(model, X, y)))
    assert clf.score(X, y) > 0.8
    with pytest.raises(ValueError, match="same order"):
        clf.predict_set(X[["town", "flow rate"]])
    with pytest.raises(ValueError, match="never saw as categories"):
        clf.predict_set(X.assign(town=1))
    with pytest.raises(ValueError, match="2 columns of dtype 'category'"):
        clf.predict_set(X.astype("category"))
    assert clf.tree_masses(X.iloc[5]) == clf.tree_masses(X.iloc[[5]])
    with pytest.raises(ValueError, match="X has 3 features"):
        clf.predict_set(np.ones((2, 3)))


def test_the_classifier_keeps_its_own_labels():
    X, y = problem()
    labels = np.array(["z", "y", "x"])[y]
    clf = CautiousForestClassifier(booster(n_estimators=30)).fit(X, labels)
    assert clf.score(X, labels) > 0.8
    with pytest.raises(ValueError, match="has its own labels"):
        from_trained(clf.estimator_, X, labels, classes=["z", "y", "x"])


def test_other_kinds_of_model_are_refused():
    X, y = problem(2)
    regressor = lightgbm.LGBMRegressor(n_estimators=2, verbose=-1).fit(X, y)
    with pytest.raises(TypeError, match="regressor"):
        read_model(regressor)
    with pytest.raises(TypeError, match="'regression', gives no class probabilities"):
        read_model(regressor.booster_)
    with pytest.raises(ValueError, match="not class counts"):
        from_trained(booster().fit(X, y))
