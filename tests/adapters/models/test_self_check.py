"""Each reader is compared with its library. These tests spoil a reader, and see it caught."""

import lightgbm
import numpy as np
import pytest
import sklearn
import xgboost
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier

from belieftrees.adapters import CautiousForestClassifier, margins
from belieftrees_adapters._models import read_model
from belieftrees_adapters._models import staged as _boosted
from belieftrees_adapters._models.readers import forest as _forest
from belieftrees_adapters._models.readers import histogram as _histogram
from belieftrees_adapters._models.readers import lightgbm as _lightgbm
from belieftrees_adapters._models.readers import xgboost as _xgboost
from belieftrees_adapters._models.routing import nodes as _nodes
from belieftrees_adapters._models.routing import sweep as _sweep
from belieftrees_adapters._models.routing import walker as _walker
from tests.models import categorical_problem, problem

X, Y = problem()
MODELS = {
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": ensemble.RandomForestClassifier(5, random_state=0),
    "bagging": ensemble.BaggingClassifier(max_features=0.5, random_state=0),
    "adaboost": ensemble.AdaBoostClassifier(n_estimators=8),
    "gradient": ensemble.GradientBoostingClassifier(n_estimators=5),
    "xgboost": xgboost.XGBClassifier(n_estimators=5, n_jobs=1),
    "lightgbm": lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1),
    "histogram": ensemble.HistGradientBoostingClassifier(max_iter=5),
}
WALKED = list(MODELS)[:7]


def spoil(monkeypatch, owner, name, change):
    sound = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **kwargs: change(sound(*args, **kwargs)))


@pytest.mark.parametrize("name", WALKED)
def test_a_threshold_one_float_off_gives_way_to_the_library(name, monkeypatch):
    model = MODELS[name].fit(X, Y)
    assert not read_model(model)[0].is_routed_by_library
    expected = CautiousForestClassifier.from_trained(model, X, Y, s=0.5).predict_mass(X)
    spoil(monkeypatch, _nodes, "_round_down", lambda at: np.nextafter(at, -np.inf))
    assert read_model(model)[0].is_routed_by_library
    found = CautiousForestClassifier.from_trained(model, X, Y, s=0.5).predict_mass(X)
    assert found.contour() == pytest.approx(expected.contour())


@pytest.mark.parametrize("name", ["forest", "xgboost", "lightgbm"])
def test_missing_values_are_probed_though_no_row_has_any(name, monkeypatch):
    model = MODELS[name].fit(X, Y)
    sound = _nodes.Nodes.__init__

    def misread(self, model):
        sound(self, model)
        self.missing_left = ~self.missing_left

    monkeypatch.setattr(_nodes.Nodes, "__init__", misread)
    assert read_model(model, X=X)[0].is_routed_by_library


@pytest.mark.parametrize("route", [(_sweep.Sweep, "look_up"), (_walker.Walker, "leaves")])
def test_both_routes_of_large_trees_are_probed(route, monkeypatch):
    rng = np.random.default_rng(0)
    model = DecisionTreeClassifier().fit(rng.random((1500, 2)), rng.integers(3, size=1500))
    assert not read_model(model)[0].is_routed_by_library
    spoil(monkeypatch, *route, lambda found: found[:, ::-1].copy())
    assert read_model(model)[0].is_routed_by_library


@pytest.mark.parametrize("with_rows", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_misread_leaves_are_refused_with_the_library_and_its_version(name, with_rows, monkeypatch):
    model = MODELS[name].fit(X, Y)
    spoil(monkeypatch, _forest.Forest, "_classes_of", lambda classes: classes[::-1])
    spoil(monkeypatch, _histogram, "score_per_class", lambda scores: 1.1 * scores)
    sound = _boosted.Terms.__init__
    monkeypatch.setattr(
        _boosted.Terms,
        "__init__",
        lambda self, values, columns, starts: sound(self, values, (columns + 1) % 3, starts),
    )
    library = {"xgboost": xgboost, "lightgbm": lightgbm}.get(name, sklearn)
    title = name if library is not sklearn else "scikit-learn"
    with pytest.raises(ValueError, match=f"{title} {library.__version__}: our probabilities"):
        CautiousForestClassifier.from_trained(model, *(X, Y) if with_rows else (), rule="ndc")


@pytest.mark.parametrize(
    ("model", "module", "function"),
    [
        (xgboost.XGBClassifier(enable_categorical=True), _xgboost, "training_codes"),
        (lightgbm.LGBMClassifier(verbose=-1), _lightgbm, "codes_among"),
    ],
)
def test_the_users_rows_show_misread_categories(model, module, function, monkeypatch):
    table, y = categorical_problem()
    model.set_params(n_estimators=5, n_jobs=1).fit(table, y)
    spoil(monkeypatch, module, function, lambda codes: (codes + 1) % 6)
    with pytest.raises(ValueError, match="cannot read this model"):
        CautiousForestClassifier.from_trained(model, table, y)


def test_margins_refuse_thresholds_that_the_library_does_not_follow(monkeypatch):
    model = MODELS["lightgbm"].fit(X, Y)
    spoil(monkeypatch, _lightgbm, "_threshold", lambda threshold: threshold + 0.5)
    with pytest.raises(ValueError, match=f"lightgbm {lightgbm.__version__}.*thresholds"):
        margins(model, X)
