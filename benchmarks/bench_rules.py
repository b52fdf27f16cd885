"""Every rule beside the plain forest, MAPIE and a cautious classifier without trees."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from mapie.classification import CrossConformalClassifier, SplitConformalClassifier
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from scipy.stats import wilcoxon
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

import belieftrees as bt
from belieftrees.adapters import CautiousForestClassifier
from belieftrees.tables import Table
from benchmarks.protocol import CONFIRMATION_SETS, DEVELOPMENT_SETS, Fold, named_folds

NOISE = {"clean": 0.0, "noisy": 0.3}
COVERAGE = 0.9
MAPIE = "MAPIE, cross-conformal"
UTILITIES = ("u65", "u80")
FORESTS = {
    "the default forest": RandomForestClassifier(),
    "extra trees": ExtraTreesClassifier(200, max_features=0.6, bootstrap=True),
}


def conformal_rivals(fold: Fold) -> dict[str, bt.SetArray]:
    """The split methods train on four fifths of the rows, and conformalize on the same fifth."""
    X, X_held, y, y_held = train_test_split(
        fold.X_train, fold.y_train, test_size=0.2, random_state=0
    )
    forest = RandomForestClassifier(random_state=0).fit(X, y)
    known = np.isin(y_held, forest.classes_)  # MAPIE refuses a class that the forest lacks.
    held = X_held[known], y_held[known]
    ours = CautiousForestClassifier.from_trained(forest, rule="conformal", coverage=COVERAGE)
    split = SplitConformalClassifier(forest, COVERAGE, prefit=True).conformalize(*held)
    folds = KFold(5, shuffle=True, random_state=0)
    cross = CrossConformalClassifier(clone(forest), COVERAGE, cv=folds)
    cross.fit_conformalize(fold.X_train, fold.y_train)
    return {
        "conformal, a fifth held out": ours.calibrate(*held).predict_set(fold.X_test),
        "MAPIE, split": bt.SetArray(split.predict_set(fold.X_test)[1][..., 0], forest.classes_),
        MAPIE: bt.SetArray(cross.predict_set(fold.X_test)[1][..., 0], np.unique(fold.y_train)),
    }


def tempered(forest: RandomForestClassifier, fold: Fold) -> np.ndarray:
    """Fit one temperature to the out-of-bag log loss, with a floor of one tree's vote."""
    logits = np.log(forest.oob_decision_function_ + 0.01)
    truth = fold.y_train[:, None] == forest.classes_
    best = minimize_scalar(
        lambda power: -log_softmax(power * logits, 1)[truth].sum(), bounds=(0, 9)
    )
    return softmax(best.x * np.log(forest.predict_proba(fold.X_test) + 0.01), axis=1)


def predictions(fold: Fold, utility: str, forest: RandomForestClassifier) -> dict[str, bt.SetArray]:
    """Return the sets of each method that maximises a utility."""
    X, y = fold.X_train, fold.y_train
    linear = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000)).fit(X, y)
    rivals = {
        "NDC on the temperature-scaled forest": tempered(forest, fold),
        "NDC on logistic regression": linear.predict_proba(fold.X_test),
    }
    clf = CautiousForestClassifier.from_trained(forest, X, y, rule="auto", utility=utility)
    return {
        rule: clf.set_params(rule=rule).predict_set(fold.X_test)
        for rule in ("auto", "ndc", "cdm_ave", "cdm_vote")
    } | {
        name: bt.decision.best_sets(bt.MassArray.from_quasi_bayesian(own, forest.classes_), utility)
        for name, own in rivals.items()
    }


def score_fold(fold: Fold, **tags: str) -> list[dict[str, object]]:
    warnings.simplefilter("ignore")  # Rare classes are absent from some folds.
    forest = RandomForestClassifier(oob_score=True, random_state=0).fit(fold.X_train, fold.y_train)
    clf = CautiousForestClassifier.from_trained(
        forest, fold.X_train, fold.y_train, rule="conformal", coverage=COVERAGE
    )
    regardless = {
        "the forest's single label": bt.SetArray.from_sets(
            forest.predict(fold.X_test), clf.classes_
        ),
        **{r: clf.set_params(rule=r).predict_set(fold.X_test) for r in ("ave", "mva", "conformal")},
        **conformal_rivals(fold),
    }
    under = {utility: predictions(fold, utility, forest) | regardless for utility in UTILITIES}
    return [
        tags
        | bt.metrics.report(fold.y_test, sets)
        | {
            "method": method,
            "u80": bt.metrics.discounted_utility(fold.y_test, under["u80"][method], "u80"),
            "mean_size": np.maximum(sets.sizes, 1).mean(),
        }
        for method, sets in under["u65"].items()
    ]


def score_forests(fold: Fold, **tags: str) -> list[dict[str, object]]:
    """Score `auto` on each forest, also with a shuffled, useless twin of every column."""
    rng, y = np.random.default_rng(0), fold.y_train
    given = fold.X_train, fold.X_test
    padded = [np.hstack([X, rng.permuted(X, axis=0)]) for X in given]
    records = []
    for columns, (X, X_test) in {"as given": given, "half useless": padded}.items():
        for name, forest in FORESTS.items():
            sets = CautiousForestClassifier(forest, random_state=0).fit(X, y).predict_set(X_test)
            with warnings.catch_warnings(action="ignore"):
                u65 = bt.metrics.discounted_utility(fold.y_test, sets)
            records.append(tags | {"columns": columns, "forest": name, "u65": u65})
    return records


def by_forest(records: pd.DataFrame) -> Table:
    scores = records.pivot_table("u65", ["labels", "columns", "set"], "forest", sort=False)
    rows = [
        [*case, *own.mean().map("{:.3f}".format), *against(own["extra trees"], own.iloc[:, 0])]
        for case, own in scores.groupby(["labels", "columns"], sort=False)
    ]
    return Table(["labels", "columns", *FORESTS, "gain", "won-lost", "p"], rows)


def against(scores: pd.Series, rival: pd.Series) -> list[str]:
    """Compare two methods' u65 set by set."""
    gains = scores - rival
    tally = f"{(gains > 0).sum()}-{(gains < 0).sum()}"
    return [f"{gains.mean():+.3f}", tally, f"{wilcoxon(gains).pvalue if gains.any() else 1:.2g}"]


def summary(scores: pd.DataFrame, labels: str) -> Table:
    u65 = scores["u65"].unstack()
    means = scores.groupby("method", sort=False).mean()
    metrics = ["u65", "u80", "determinacy", "coverage", "mean_size"]
    rows = [
        [
            method,
            *(f"{value:.3f}" for value in means.loc[method, metrics]),
            *(["", "", ""] if method == "ndc" else against(u65[method], u65["ndc"])),
        ]
        for method in means.index
    ]
    return Table([f"{labels} labels", *metrics, "u65 - ndc", "won-lost", "p"], rows)


def by_set(scores: pd.DataFrame) -> Table:
    wide = scores.unstack(["labels", "method"])
    columns = {
        **{f"ndc, {labels}": wide["u65", labels, "ndc"] for labels in NOISE},
        **{f"auto, {labels}": wide["u65", labels, "auto"] for labels in NOISE},
        "conformal size": wide["mean_size", "clean", "conformal"],
        "MAPIE cross-conformal size": wide["mean_size", "clean", MAPIE],
    }
    order = ["ndc, clean", "auto, clean", "ndc, noisy", "auto, noisy", *list(columns)[4:]]
    table = pd.DataFrame(columns)[order]
    rows = []
    for group, names in [("development", DEVELOPMENT_SETS), ("confirmation", CONFIRMATION_SETS)]:
        rows += [(name, table.loc[name]) for name in names]
        rows.append((f"mean of the {group} sets", table.loc[list(names)].mean()))
    return Table(["set", *order], [[name, *(f"{v:.3f}" for v in row)] for name, row in rows])


def on_every_fold(data: Path, score: Callable[..., list[dict]]) -> pd.DataFrame:
    tasks = [
        delayed(score)(fold, labels=labels, set=name)
        for labels, noise in NOISE.items()
        for name in (*DEVELOPMENT_SETS, *CONFIRMATION_SETS)
        for fold in named_folds(data, name, noise)
    ]
    results = tqdm(Parallel(-1, return_as="generator")(tasks), "folds", len(tasks), disable=None)
    return pd.DataFrame([record for fold in results for record in fold])


def run(data: Path) -> Iterator[Table]:
    scores = on_every_fold(data, score_fold).groupby(["labels", "set", "method"], sort=False).mean()
    for labels in NOISE:
        yield summary(scores.loc[labels], labels)
    yield by_set(scores)
    yield by_forest(on_every_fold(data, score_forests))
