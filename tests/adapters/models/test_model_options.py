"""Options, tables and later changes under which a model must still get its own answers."""

import copy

import dask.array as da
import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
import xgboost
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import belieftrees as bt
from belieftrees.adapters import CautiousForestClassifier as Cautious
from tests.models import categorical_problem, check_boosted, problem, reversed_towns

X, Y = problem()
NAMED = pd.DataFrame(X, columns=list("abcdef"))
FOREST = ensemble.RandomForestClassifier(10, random_state=0)
FOREIGN = [pl.from_pandas, pa.Table.from_pandas]


def xgb(**options):
    return xgboost.XGBClassifier(**{"n_estimators": 8, "n_jobs": 1} | options)


def lgbm(**options):
    return lightgbm.LGBMClassifier(**{"n_estimators": 8, "n_jobs": 1, "verbose": -1} | options)


def assert_own_probabilities(model, X, y, rows):
    clf, expected = Cautious.from_trained(model, X, y, s=0.5), model.predict_proba(rows)
    if not isinstance(model, ensemble.AdaBoostClassifier):
        last = clf.set_params(s=0).tree_masses(rows[:1]).singletons()
        is_forest = isinstance(model, ensemble.BaggingClassifier | ensemble.RandomForestClassifier)
        assert (last.mean(axis=0) if is_forest else last[-1]) == pytest.approx(
            expected[0], abs=1e-5
        )
    assert clf.set_params(rule="ndc").predict_proba(rows) == pytest.approx(expected, abs=1e-5)


@pytest.mark.skipif(
    "categorical_features" not in FOREST.get_params(), reason="needs scikit-learn 1.10"
)
@pytest.mark.parametrize("names", [np.arange(6) / 10, np.array(list("uvwxyz"), object)])
@pytest.mark.parametrize("as_table", [False, True])
@pytest.mark.parametrize("kind", ["tree", "forest", "extra", "bagging", "adaboost"])
def test_categorical_trees_of_scikit_learn(kind, as_table, names):
    codes, noise = np.arange(600) % 6, np.random.default_rng(0).random(600)
    rows, y = np.column_stack([noise, names[codes]]), codes % 2
    rows = pd.DataFrame({"noise": noise, "kind": names[codes]}) if as_table else rows
    tree = DecisionTreeClassifier(categorical_features=[1], random_state=0)
    model = {
        "tree": tree,
        "forest": clone(FOREST).set_params(categorical_features=[1], max_features=None),
        "extra": ensemble.ExtraTreesClassifier(9, categorical_features=[1], random_state=0),
        "bagging": ensemble.BaggingClassifier(tree, random_state=0),
        "adaboost": ensemble.AdaBoostClassifier(tree),
    }[kind].fit(rows, y)
    for rule in ("cdm_ave", "cdm_vote", "ndc"):
        assert Cautious.from_trained(model, rows, y, rule=rule).score(rows, y) == 1
    assert Cautious(model, rule="auto", random_state=0).fit(rows, y).score(rows, y) == 1
    nodes = bt.adapters.margins(model, rows).nodes
    of_kinds = nodes[nodes["feature"].isin([1, "kind"])]
    assert (len(of_kinds) > 0, of_kinds["margin"].max()) == (True, 0)
    assert of_kinds["threshold"].isna().all()
    assert bt.adapters.feature_importance(model).argmax() == 1
    assert bt.adapters.certify(model, rows, y, rows[:6], y[:6]).accuracy == 1


@pytest.mark.parametrize("options", [{"rate_drop": 0.3}, {"booster": "dart", "rate_drop": 0.3}])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_dropped_trees_keep_their_weights(options):
    model = xgb(**options).fit(X, Y)
    check_boosted(model, X, model.predict_proba(X))


@pytest.mark.parametrize("missing", [0, -1, 1.5])
def test_any_value_may_stand_for_missing(missing):
    rows, y = load_breast_cancer(return_X_y=True)
    model = xgb(missing=missing, n_estimators=30).fit(rows, y)
    check_boosted(model, rows, model.predict_proba(rows))


def test_xgboost_classes_without_a_label_are_refused():
    rows, y = load_iris(return_X_y=True)
    clf = Cautious(xgb(objective="multi:softprob", num_class=3))
    with pytest.raises(ValueError, match="num_class=3.*2 labels"):
        clf.fit(rows[y != 1], y[y != 1])
    assert clf.fit(rows[y < 2], y[y < 2]).score(rows[y < 2], y[y < 2]) == 1


def test_a_bagged_tree_may_lack_a_class():
    y = np.where(np.arange(300) < 2, 1, 2 * (Y > 0))
    with sklearn.config_context(enable_metadata_routing=True):
        tree = DecisionTreeClassifier().set_fit_request(sample_weight=False)
        model = ensemble.BaggingClassifier(tree, 30, random_state=0).fit(X, y)
    assert min(len(member.classes_) for member in model.estimators_) == 2
    for given in [(), (X, y)]:
        clf = Cautious.from_trained(model, *given, s=0)
        assert clf.predict_proba(X) == pytest.approx(model.predict_proba(X))


@pytest.mark.parametrize("requested", [False, True])
def test_weights_reach_the_trees_under_metadata_routing(requested):
    weights, scaler, forest = 1.0 * (Y < 2), StandardScaler(), clone(FOREST)
    with sklearn.config_context(enable_metadata_routing=True):
        if requested:
            scaler.set_fit_request(sample_weight=False), forest.set_fit_request(sample_weight=True)
        clf = Cautious(make_pipeline(scaler, forest), s=0.5).fit(X, Y, sample_weight=weights)
        assert set(clf.estimator_.predict(X)) == set(clf.predict(X)) == {0, 1}


@pytest.mark.parametrize("weight", [3, 1000])
@pytest.mark.parametrize("kind", [ensemble.RandomForestClassifier, ensemble.BaggingClassifier])
def test_the_scale_of_the_weights_does_not_remove_ignorance(kind, weight):
    def ignorance(clf):
        return clf.predict_mass(X).mass([0, 1, 2]).mean()

    clf = Cautious(kind(n_estimators=10, max_samples=0.8), s=2, random_state=0)
    plain = ignorance(clf.fit(X, Y))
    weighted = clf.fit(X, Y, np.full(300, weight))
    assert ignorance(weighted) == pytest.approx(plain, rel=0.2)
    wrapped = Cautious.from_trained(weighted.estimator_, X, Y, s=2)
    assert ignorance(wrapped) == pytest.approx(ignorance(weighted))


@pytest.mark.parametrize("convert", FOREIGN)
@pytest.mark.parametrize(
    "model", [FOREST, xgb(), lgbm(), ensemble.HistGradientBoostingClassifier(max_iter=5)]
)
def test_any_data_frame_is_checked_as_pandas_is(model, convert):
    table = convert(NAMED)
    for rule in ("cdm_ave", "conformal"):
        clf = Cautious(model, rule=rule, coverage=0.8, random_state=0)
        expected = clf.fit(NAMED, Y).predict_mass(NAMED)
        assert clf.fit(table, pl.Series(Y)).predict_mass(table) == expected
    assert clf.explain(table[:1]).mass == expected[0]
    with pytest.raises(ValueError, match="same order"):
        clf.predict_set(convert(NAMED[NAMED.columns[::-1]]))


@pytest.mark.parametrize("convert", FOREIGN)
def test_geometry_matches_any_data_frame_by_name(convert):
    subset = NAMED[NAMED.columns[::-1]][:50]
    expected = bt.geometry.epsilon(NAMED, Y, subset, Y[:50])
    assert bt.geometry.epsilon(convert(NAMED), Y, convert(subset), Y[:50]) == expected


@pytest.mark.parametrize("model", [xgb(enable_categorical=True), lgbm()])
def test_categories_that_look_like_numbers_and_large_integers(model):
    rng, names = np.random.default_rng(0), ["10", "20", "30"]
    codes, steps = rng.integers(3, size=400), rng.integers(8, size=400)
    table = pl.DataFrame(
        {"kind": pl.Series(np.array(names)[codes], dtype=pl.Enum(names)), "id": 2**28 + steps}
    )
    y = (codes == 1) ^ (steps > 3) * (codes == 0)
    model.fit(table.to_pandas(), y)
    clf = Cautious.from_trained(model, table, y, rule="ndc")
    reordered = table.with_columns(pl.col("kind").cast(str).cast(pl.Enum(names[::-1])))
    for rows in (table, reordered, table.to_arrow()):
        assert clf.predict_proba(rows) == pytest.approx(
            model.predict_proba(table.to_pandas()), abs=1e-6
        )


def test_categories_that_xgboost_does_not_name_are_taken_from_the_rows():
    table, y = categorical_problem()
    codes = np.column_stack([table["flow rate"], table["town"].cat.codes.replace(-1, np.nan)])
    model = xgb(enable_categorical=True, feature_types=["q", "c"]).fit(codes, y)
    clf = Cautious.from_trained(model, table, y, rule="ndc")
    assert clf.predict_proba(reversed_towns(table)) == pytest.approx(
        model.predict_proba(codes), abs=1e-6
    )
    is_old = xgboost.__version__ < "3.1"
    complains = pytest.raises(ValueError, match="order") if is_old else pytest.warns(match="order")
    with complains:
        Cautious.from_trained(model, rule="ndc").predict_set(table)


def test_infinity_beside_categories():
    table, y = categorical_problem()
    model = xgb(enable_categorical=True).fit(table, y)
    for value in (np.inf, -np.inf):
        assert_own_probabilities(model, table, y, table.assign(**{"flow rate": value}))


def test_lightgbm_names_with_tabs_or_of_its_own():
    table = NAMED.rename(columns={"a": "a\tb"})
    assert_own_probabilities(lgbm().fit(table, Y), table, Y, table)
    model = lgbm().fit(NAMED, Y, feature_name=list("uvwxyz"))
    assert_own_probabilities(model, NAMED, Y, NAMED)
    with pytest.raises(ValueError, match="same order"):
        Cautious.from_trained(model, NAMED, Y).predict_set(NAMED[NAMED.columns[::-1]])
    with pytest.raises(ValueError, match="rename the columns, pass an array"):
        Cautious.from_trained(model, rule="ndc").predict_set(NAMED)


def test_lightgbm_may_stop_predicting_early():
    options = {"pred_early_stop": True, "pred_early_stop_freq": 2, "pred_early_stop_margin": 0.5}
    model = lgbm(n_estimators=30, **options).fit(NAMED, Y)
    assert np.abs(model.predict_proba(NAMED) - model.booster_.predict(NAMED)).max() > 0.1
    assert_own_probabilities(model, NAMED, Y, NAMED)


@pytest.mark.parametrize("bootstrap", [False, True])
@pytest.mark.parametrize("kind", ["BalancedRandomForestClassifier", "BalancedBaggingClassifier"])
def test_the_balanced_ensembles_of_imbalanced_learn(kind, bootstrap):
    balanced = getattr(pytest.importorskip("imblearn.ensemble"), kind)
    model, y = balanced(n_estimators=10, bootstrap=bootstrap, random_state=0), Y == 0
    model.fit(X, y)
    for given in [(), (X, y)]:
        clf = Cautious.from_trained(model, *given, s=0)
        assert clf.predict_proba(X) == pytest.approx(model.predict_proba(X))
    assert Cautious(model, rule="conformal").fit(X, y).calibration_.source == "held-out"


@pytest.mark.parametrize("rule", ["cdm_ave", "ndc"])
@pytest.mark.parametrize(
    "model", [FOREST, xgb(), ensemble.GradientBoostingClassifier(n_estimators=5)]
)
def test_a_classifier_is_a_snapshot(model, rule):
    pipeline = make_pipeline(StandardScaler(), clone(model)).fit(X, Y)
    expected = Cautious.from_trained(copy.deepcopy(pipeline), X, Y, rule=rule).predict_proba(X)
    wrapped = Cautious.from_trained(pipeline, X, Y, rule=rule)
    fitted = Cautious(pipeline, rule=rule).fit(X, Y)
    before = fitted.predict(X)
    for tree in np.ravel(getattr(pipeline[-1], "estimators_", [])):
        tree.tree_.threshold[:] = tree.tree_.value[:] = 0
    pipeline[0].mean_ += 3
    pipeline.fit(10 - X, Y[::-1])
    fitted.estimator_.fit(10 - X, Y[::-1])
    fitted.classes_[:] = 7
    assert np.array_equal(wrapped.predict_proba(X), expected)
    assert np.array_equal(fitted.predict(X), before)


def test_a_search_that_holds_a_generator_can_be_wrapped():
    search = GridSearchCV(FOREST, {"max_depth": [3]}, cv=KFold(2).split(X)).fit(X, Y)
    assert Cautious.from_trained(search, s=0).predict_proba(X) == pytest.approx(
        search.predict_proba(X)
    )


def test_lazy_answers_are_those_of_the_moment_of_the_call():
    pipeline = make_pipeline(StandardScaler(), Cautious(FOREST, rule="ave")).fit(X, Y)
    expected = bt.adapters.predict_set(pipeline, X)
    lazy = bt.adapters.dask_predict_set(pipeline, da.from_array(X, (100, -1)))
    pipeline[-1].set_params(s=50)
    pipeline.fit(10 - X, Y)
    assert np.array_equal(lazy.compute(), expected)


@pytest.mark.parametrize(
    "model",
    [
        lgbm(linear_tree=True, min_child_samples=2),
        ensemble.GradientBoostingClassifier(n_estimators=2, init=LogisticRegression()),
    ],
)
def test_nothing_is_certified_by_leaves_that_do_not_fix_the_prediction(model):
    rows, y = np.repeat([[0.0], [0.1], [9.0], [9.1]], 10, axis=0), np.repeat([0, 1], 20)
    certificate = bt.adapters.certify(model.fit(rows, y), rows, y, rows[::20], y[::20])
    assert ("leaves" in certificate.failures, certificate.bound) == (True, 1)


def test_the_bounds_hold_in_floats_too():
    rng, reached = np.random.default_rng(0), 0
    for n_rows in range(20, 120):
        rows = np.sort(rng.random((n_rows, 1)), axis=0)
        y = np.arange(n_rows) >= n_rows // 2
        tree, chosen = DecisionTreeClassifier().fit(rows, rows[:, 0] > rng.random()), [0, -1]
        found = bt.adapters.certify(tree, rows, y, rows[chosen], y[chosen])
        gap = abs(found.accuracy - found.weighted_accuracy)
        assert gap <= found.prediction_bound <= found.bound
        reached += 0 < gap == pytest.approx(found.bound)
    assert reached > 20
