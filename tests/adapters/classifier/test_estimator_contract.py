"""The classifier among scikit-learn's tools."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import belieftrees as bt
from belieftrees.adapters import CautiousForestClassifier, predict_mass, predict_set

X, Y = load_wine(return_X_y=True, as_frame=True)
X = X.assign(cellar=pd.Categorical(np.where(X["hue"] > 1, "north", "south")))
NUMERIC = X.drop(columns="cellar")
SMALL = RandomForestClassifier(10, random_state=0)


def bootstrap_failures(_):
    reason = "a bootstrap draw of weighted rows is not a draw of repeated rows"
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@parametrize_with_checks(
    [CautiousForestClassifier(SMALL, rule=rule) for rule in (None, "cdm_ave", "cdm_vote", "auto")],
    expected_failed_checks=bootstrap_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def by_name():
    return make_column_transformer(
        (StandardScaler(), ["proline", "alcohol"]), (OneHotEncoder(), ["cellar"])
    )


def test_a_pipeline_that_picks_columns_by_name_works_inside_and_outside():
    outside = make_pipeline(by_name(), CautiousForestClassifier(SMALL)).fit(X, Y)
    inside = CautiousForestClassifier(make_pipeline(by_name(), SMALL)).fit(X, Y)
    wrapped = CautiousForestClassifier.from_trained(
        make_pipeline(by_name(), clone(SMALL)).fit(X, Y), X, Y
    )
    assert predict_set(outside, X) == inside.predict_set(X) == wrapped.predict_set(X)
    assert predict_mass(outside, X) == inside.predict_mass(X)
    assert inside.feature_names_in_.tolist() == X.columns.tolist()
    assert inside.explain(X.iloc[0]).labels == inside.predict_set(X)[0]


def test_a_search_over_s_and_rule_scores_sets():
    grid = {
        "cautiousforestclassifier__s": [0.5, 500],
        "cautiousforestclassifier__rule": ["ave", "mva"],
    }
    pipeline = make_pipeline(by_name(), CautiousForestClassifier(SMALL))
    search = GridSearchCV(pipeline, grid, scoring=bt.metrics.make_scorer("u65"), cv=3).fit(X, Y)
    assert search.best_params_["cautiousforestclassifier__s"] == 0.5
    assert search.cv_results_["mean_test_score"].min() == pytest.approx(bt.utility.u65(3))
    assert predict_set(search, X) == predict_set(search.best_estimator_, X)


def test_the_scorer_counts_a_class_missing_from_training_as_a_miss():
    scoring = {"u80": bt.metrics.make_scorer("u80")}
    folds = [(np.flatnonzero(Y < 2), np.flatnonzero(Y == 2)), *KFold(2).split(X)]
    scores = cross_validate(CautiousForestClassifier(SMALL), NUMERIC, Y, scoring=scoring, cv=folds)
    assert scores["test_u80"][0] == 0


def test_clones_of_a_wrapped_model_stay_trained():
    clf = CautiousForestClassifier.from_trained(clone(SMALL).fit(NUMERIC, Y), s=2)
    refitted = clone(clf).fit(NUMERIC[::9], Y.to_numpy()[::9][::-1])
    assert refitted.predict_mass(NUMERIC) == clf.predict_mass(NUMERIC)


def test_random_state_seeds_the_clone_only():
    forest = RandomForestClassifier(5)
    first, second = (
        CautiousForestClassifier(make_pipeline(StandardScaler(), forest), random_state=1).fit(
            NUMERIC, Y
        )
        for _ in range(2)
    )
    assert first.predict_mass(NUMERIC) == second.predict_mass(NUMERIC)
    assert forest.random_state is None
    assert not hasattr(forest, "estimators_")


def test_labels_that_are_missing_or_reordered_are_named():
    clf = CautiousForestClassifier(SMALL)
    with pytest.raises(ValueError, match="NaN or None, in row 59"):
        clf.fit(NUMERIC, Y.map({0: "barolo", 2: "barbera"}))
    with pytest.raises(ValueError, match=r"different orders.*y.loc\[X.index\]"):
        clf.fit(NUMERIC[::2], Y[::2][::-1])


def test_sets_join_the_rows_that_they_belong_to():
    sets = CautiousForestClassifier(SMALL).fit(NUMERIC, Y).predict_set(NUMERIC[::-50])
    table = sets.to_pandas(index=NUMERIC[::-50].index).assign(labels=sets.tolist())
    assert (table.loc[27, 0], table.loc[27, "labels"]) == (True, {0})
