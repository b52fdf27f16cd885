"""What a user gets with no option set: the rule, and probabilities that decisions can rest on."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from xgboost import XGBClassifier

import belieftrees as bt
from belieftrees.adapters import CautiousForestClassifier as Cautious
from tests.models import problem
from tests.support import shared_file

X, Y = problem()
FOREST, BOOSTER = (
    RandomForestClassifier(20, random_state=0),
    XGBClassifier(n_estimators=9, n_jobs=1),
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def triage_cost(masses, y, miss):
    acts = bt.Acts.from_costs({"refer": {0: 1, 1: 1}, "pass": {0: 0, 1: miss}})
    return bt.metrics.mean_cost(y, bt.decision.choose(masses, acts, "maximin").best, acts)


@pytest.mark.parametrize(
    ("model", "wrapped", "with_rows"),
    [
        (FOREST, "cdm_ave", "auto"),
        (ExtraTreesClassifier(9), "cdm_ave", "cdm_ave"),
        (BOOSTER, "ndc", "ndc"),
        (LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1), "ndc", "ndc"),
        (LogisticRegression(), "ndc", "ndc"),
    ],
)
def test_the_rule_is_auto_wherever_there_are_unseen_rows(model, wrapped, with_rows):
    fitted = Cautious(model, random_state=0).fit(X[:200], Y[:200])
    assert (fitted.rule, fitted.rule_) == (None, "auto")
    assert Cautious.from_trained(fitted.estimator_, X[:200], Y[:200]).rule_ == with_rows
    clf = Cautious.from_trained(fitted.estimator_)
    assert clf.rule_ == wrapped
    assert clf.predict_set(X) == Cautious.from_trained(clf.estimator_, rule=wrapped).predict_set(X)
    assert pickle.loads(pickle.dumps(clf.calibrate(X[200:], Y[200:]))).rule_ == "auto"


def test_adaboost_is_not_judged_by_its_flat_probabilities():
    assert Cautious.from_trained(AdaBoostClassifier().fit(X, Y), X, Y).rule_ == "cdm_ave"


def test_s_alone_asks_for_the_papers_rule_and_no_setting_needs_a_new_fit():
    clf, paper = Cautious(FOREST).fit(X, Y), Cautious(FOREST, rule="cdm_ave", s=2).fit(X, Y)
    assert Cautious(FOREST, s=2).fit(X, Y).predict_mass(X) == paper.predict_mass(X)
    assert clf.set_params(s=2).predict_mass(X) == paper.predict_mass(X)
    options = {"s": None, "utility": "u80", "max_size": 2, "ordered": True}
    refitted = clone(clf).set_params(**options).fit(X, Y)
    assert clf.set_params(**options).predict_set(X) == refitted.predict_set(X)
    assert not hasattr(Cautious(), "rule_")


@pytest.mark.parametrize("rule", [None, "auto"])
@pytest.mark.parametrize("n_rows", [2, 3, 4, 6, 12, 30, 40])
def test_tiny_data_gets_its_own_labels_back(rule, n_rows):
    rows, y = np.arange(n_rows)[:, None], np.arange(n_rows) >= n_rows // 2
    for model in (None, LogisticRegression(C=1e4)):
        assert Cautious(model, rule=rule, random_state=0).fit(rows, y).score(rows, y) == 1


def test_a_class_of_one_row_is_still_predicted():
    rows, y = np.vstack([X, np.full(6, 9)]), np.append(Y, 7)
    clf = Cautious(random_state=0).fit(rows, y)
    assert (clf.rule_, clf.predict(rows[-1:])[0]) == ("auto", 7)


def test_a_model_that_needs_every_row_goes_without_a_calibration():
    model = KNeighborsClassifier(6)
    assert Cautious(model).fit(X[:6], [0, 1] * 3).rule_ == "ndc"
    with pytest.raises(ValueError, match="n_neighbors"):
        Cautious(model, rule="auto").fit(X[:6], [0, 1] * 3)


def test_a_category_of_one_row_does_not_stop_the_folds():
    table = pd.DataFrame({"x": X[:, 0], "town": [f"t{min(row, 9)}" for row in range(len(X))]})
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    clf = Cautious(make_pipeline(encode, BOOSTER), rule="auto").fit(table, Y)
    assert clf.calibration_.n_rows == len(X)


@pytest.mark.parametrize("model", [None, XGBClassifier(n_jobs=1)], ids=["forest", "xgboost"])
def test_a_rare_class_is_not_explained_away_as_noise(model):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(26_000, 6))
    chances = expit(rows[:, 0] + rows[:, 1] / 2 - 5.2)
    y = (rng.random(len(rows)) < chances).astype(int)
    clf = Cautious(model, random_state=0).fit(rows[:6000], y[:6000])
    assert clf.predict_proba(rows[6000:])[:, 1].mean() == pytest.approx(y[:6000].mean(), rel=0.25)
    own = Cautious.from_trained(clf.estimator_, rule="ndc")
    ours, theirs = (triage_cost(c.predict_mass(rows[6000:]), y[6000:], 100) for c in (clf, own))
    assert ours <= theirs


@pytest.mark.parametrize("miss", [50, 200])
def test_small_probabilities_have_no_floor(miss):
    cars = pd.read_csv(shared_file("data/rare/car_good.csv")).sample(frac=1, random_state=0)
    rows, y = pd.get_dummies(cars.iloc[:, :-1]), (cars["class"] == "positive").to_numpy(int)
    masses = Cautious(random_state=0).fit(rows[:1200], y[:1200]).predict_mass(rows[1200:])
    assert triage_cost(masses, y[1200:], miss) < 0.25


def test_wrong_labels_stay_in_the_probabilities_and_out_of_the_sets():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(4000, 3))
    truth = (rows[:, 0] > 0).astype(int)
    recorded = truth ^ (rng.random(4000) < 0.36)
    clf = Cautious(random_state=0).fit(rows[:2000], recorded[:2000])
    confidence = clf.predict_proba(rows[2000:]).max(axis=1).mean()
    assert confidence == pytest.approx(clf.score(rows[2000:], recorded[2000:]), abs=0.03)
    on_masses = bt.decision.best_sets(clf.predict_mass(rows[2000:]))
    u65 = [
        bt.metrics.discounted_utility(truth[2000:], s)
        for s in (clf.predict_set(rows[2000:]), on_masses)
    ]
    assert u65[0] > u65[1] + 0.03
