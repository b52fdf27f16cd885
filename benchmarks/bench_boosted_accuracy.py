"""How good the sets from boosted models are, and whether their ignorance means something."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
)
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier, XGBRFClassifier

from belieftrees._utils import progress
from belieftrees.adapters import CautiousForestClassifier
from belieftrees.metrics import discounted_utility
from belieftrees.tables import Table
from benchmarks.harness import load_data

# The constants of the reading were chosen on the first group, and on pima.
CHOSEN_ON = ["glass", "letter_2000", "vehicle", "vowel", "wine_quality", "yeast"]
CONFIRMED_ON = [
    "balance_scale",
    "ecoli",
    "forest",
    "libras",
    "optdigits",
    "page_blocks",
    "seeds",
    "spectrometer",
    "waveform",
]
SMALL = ["balance_scale", "ecoli", "forest", "seeds", "pima"]
OTHER_MODELS = [
    XGBRFClassifier(n_jobs=1),
    LGBMClassifier(n_jobs=1, verbose=-1),
    HistGradientBoostingClassifier(),
    GradientBoostingClassifier(),
    AdaBoostClassifier(),
]
COLUMNS = ["accuracy", "ndc", "cdm_ave", "cdm_vote"]


def score_fold(model: Any, X: np.ndarray, y: np.ndarray, fold: Any, *, fully: bool) -> list[float]:
    """Return the model's accuracy and each rule's u65.

    `fully` adds u65 from literal leaves, then the mean mass on the frame with all reference
    rows, with a tenth of them, and for rows made up by shuffling each column on its own.
    """
    train, test = fold
    clf = CautiousForestClassifier(model, rule="cdm_ave", random_state=0).fit(X[train], y[train])

    def u65(clf: CautiousForestClassifier, rule: str) -> float:
        return discounted_utility(y[test], clf.set_params(rule=rule).predict_set(X[test]), "u65")

    def wrap(rows: np.ndarray, **options: str) -> CautiousForestClassifier:
        return clf.from_trained(clf.estimator_, X[rows], y[rows], classes=clf.classes_, **options)

    def ignorance(clf: CautiousForestClassifier, rows: np.ndarray) -> float:
        return clf.set_params(rule="cdm_ave").predict_mass(rows).mass(clf.classes_.tolist()).mean()

    accuracy = clf.set_params(rule="ndc").score(X[test], y[test])
    scores = [accuracy, *(u65(clf, rule) for rule in COLUMNS[1:])]
    if not fully:
        return scores
    literal, made_up = (
        wrap(train, reading="leaves"),
        np.random.default_rng(0).permuted(X[test], axis=0),
    )
    return [
        *scores,
        u65(literal, "cdm_ave"),
        u65(literal, "cdm_vote"),
        ignorance(clf, X[test]),
        ignorance(wrap(train[::10]), X[test]),
        ignorance(clf, made_up),
    ]


def cross_validate(model: Any, data: Path, name: str, n_folds: int, *, fully: bool) -> np.ndarray:
    X, y = load_data(data, name)
    folds = KFold(n_folds, shuffle=True, random_state=0).split(X)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=UserWarning):
        return np.mean([score_fold(model, X, y, fold, fully=fully) for fold in folds], axis=0)


def table(header: list[str], results: dict[str, np.ndarray], columns: slice) -> Table:
    rows = [(name, *(f"{value:.3f}" for value in row[columns])) for name, row in results.items()]
    return Table(header, rows)


def run(data: Path) -> Iterator[Table]:
    results = {
        name: cross_validate(XGBClassifier(n_jobs=1), data, name, 5, fully=True)
        for name in progress(CHOSEN_ON + CONFIRMED_ON, "XGBoost")
    }
    groups = {"first 6": CHOSEN_ON, "last 9": CONFIRMED_ON, "all 15": list(results)}
    for title, names in groups.items():
        results[f"mean, {title}"] = np.mean([results[name] for name in names], axis=0)
    yield table(["XGBoost", *COLUMNS, "leaves, cdm_ave", "leaves, cdm_vote"], results, slice(6))
    header = ["mass on the frame", "test rows", "a tenth of the reference", "made-up rows"]
    yield table(header, results, slice(6, None))

    others = {
        type(model).__name__: np.mean(
            [cross_validate(model, data, name, 3, fully=False) for name in SMALL], axis=0
        )
        for model in progress(OTHER_MODELS, "other models")
    }
    yield table(["model", *COLUMNS], others, slice(None))
