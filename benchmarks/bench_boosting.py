"""Sets from boosted models with default settings, against their own `predict_proba`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.sparse import csr_matrix
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier, XGBRFClassifier

from belieftrees.adapters import CautiousForestClassifier
from benchmarks.harness import Ratio, compare, load_data

TARGET = 3


def with_categories(X: np.ndarray) -> pd.DataFrame:
    """Cut the first two columns into deciles."""
    table = pd.DataFrame(X).add_prefix("x")
    for name in ("x0", "x1"):
        table[name] = pd.qcut(table[name], 10, labels=False, duplicates="drop").astype("category")
    return table


# Name, model, data set, form of the input, rows.
CASES = [
    ("XGBoost", XGBClassifier(n_jobs=1), "pima", np.asarray, (20_000, 1)),
    ("XGBoost", XGBClassifier(n_jobs=1), "letter_2000", np.asarray, (5_000, 1)),
    ("XGBoost, sparse", XGBClassifier(n_jobs=1), "pima", csr_matrix, (20_000,)),
    (
        "XGBoost, categories",
        XGBClassifier(n_jobs=1, enable_categorical=True),
        "pima",
        with_categories,
        (20_000,),
    ),
    ("XGBoost's forest", XGBRFClassifier(n_jobs=1), "vehicle", np.asarray, (10_000,)),
    ("LightGBM", LGBMClassifier(n_jobs=1, verbose=-1), "pima", np.asarray, (10_000,)),
    ("LightGBM", LGBMClassifier(n_jobs=1, verbose=-1), "letter_2000", np.asarray, (1_000,)),
    ("GradientBoosting", GradientBoostingClassifier(), "pima", np.asarray, (20_000,)),
    ("HistGradientBoosting", HistGradientBoostingClassifier(), "pima", np.asarray, (10_000,)),
]


def run(data: Path) -> Iterator[Ratio]:
    for title, model, name, form, sizes in CASES:
        X, labels = load_data(data, name)
        X, y = form(X), np.unique(labels, return_inverse=True)[1]
        with threadpool_limits(1):
            clf = CautiousForestClassifier.from_trained(model.fit(X, y), X, y)
        for size in sizes:
            picks = np.random.default_rng(0).integers(len(y), size=size)
            rows = X.iloc[picks] if isinstance(X, pd.DataFrame) else X[picks]
            ours = clf.set_params(rule="ndc").predict_proba(rows)
            np.testing.assert_allclose(ours, model.predict_proba(rows), atol=1e-5)
            for rule in ("cdm_ave", "cdm_vote"):
                yield compare(
                    f"{title}, {rule}, {name}, {f'{size:,} rows' if size > 1 else 'one row'}",
                    partial(clf.set_params(rule=rule).predict_set, rows),
                    {"predict_proba": partial(model.predict_proba, rows)},
                    TARGET,
                    rounds=3,
                )
