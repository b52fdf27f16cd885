import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import belieftrees as bt
from belieftrees.adapters import CautiousForestClassifier
from belieftrees_adapters._rules import RULES
from tests.support import all_subsets, brute_bel

X, CODES = load_iris(return_X_y=True, as_frame=True)
Y = np.array(["<b>setosa</b>", "versicolor", "virginica"])[CODES]
DOUBTFUL = X.iloc[[133]]


def fitted(**params):
    forest = RandomForestClassifier(30, max_depth=3, random_state=0)
    return CautiousForestClassifier(forest, **params).fit(X[::2], Y[::2])


def test_the_trees_masses_combine_into_the_forests():
    clf = fitted(s=2)
    trees = clf.tree_masses(DOUBTFUL)
    assert len(trees) == 30
    assert bt.combine.average(*trees).isclose(clf.predict_mass(DOUBTFUL)[0])
    assert bt.combine.vote(*trees).isclose(clf.set_params(rule="mva").predict_mass(DOUBTFUL)[0])


@pytest.mark.parametrize("rule", RULES)
def test_an_explanation_agrees_with_the_prediction(rule):
    clf = fitted(rule=rule)
    explanation, m = clf.explain(DOUBTFUL), clf.predict_mass(DOUBTFUL)[0]
    assert explanation.labels == clf.predict_set(DOUBTFUL)[0] != explanation.runner_up
    assert explanation.intervals["virginica"] == pytest.approx(
        (m.bel("virginica"), m.pl("virginica"))
    )
    assert sum(explanation.votes.values()) == 30
    assert "<b>" not in explanation._repr_html_()
    assert pickle.loads(pickle.dumps(explanation)).votes == explanation.votes


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("scale", [1, 10])
def test_the_parts_add_up_to_the_doubt_that_is_shown(rule, scale):
    why = fitted(rule=rule, novelty_rate=0.02).explain(DOUBTFUL * scale)
    parts = why.small_leaves, why.mixed_leaves, why.disagreement, why.unfamiliarity
    assert sum(parts) == pytest.approx(1 - max(bel for bel, _ in why.intervals.values()))
    assert ("the row is unfamiliar" in why) == (scale == 10)


def test_the_runner_up_is_second_and_the_doubt_adds_up():
    explanation = fitted(rule="cdm_ave").explain(DOUBTFUL)
    m = explanation.mass
    ranked = sorted(all_subsets(m.frame), key=lambda s: -bt.utility.u65(len(s)) * brute_bel(m, s))
    assert [explanation.labels, explanation.runner_up] == ranked[:2]
    doubt = explanation.small_leaves + explanation.mixed_leaves + explanation.disagreement
    assert doubt == pytest.approx(1 - max(map(m.bel, m.frame)))
    assert explanation.disagreement > 0


def test_one_tree_cannot_disagree():
    clf = CautiousForestClassifier(DecisionTreeClassifier(), s=2)
    explanation = clf.fit(np.zeros((10, 1)), [0] * 8 + [1] * 2).explain([0])
    figures = explanation.small_leaves, explanation.mixed_leaves, explanation.disagreement
    assert figures == pytest.approx((1 / 6, 1 / 6, 0))


def test_a_row_may_come_in_any_usual_form():
    clf = fitted()
    assert clf.explain(DOUBTFUL) == clf.explain(X.iloc[133]) == clf.explain(X.iloc[133].to_dict())
    with pytest.raises(ValueError, match="one row, not 150"):
        clf.explain(X)
