"""Triage of a rare class: the default classifier beside a threshold on the same model."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from scipy.special import logit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, cross_val_predict
from tqdm import tqdm
from xgboost import XGBClassifier

import belieftrees as bt
from belieftrees.adapters import CautiousForestClassifier
from belieftrees.tables import Table

SETS = "abalone9_18", "car_good", "page_blocks0", "winequality_red_4", "yeast4"
MISSES = 10, 50, 200
REPEATS = 3
MODELS = {
    "forest": RandomForestClassifier(oob_score=True, random_state=0),
    "XGBoost": XGBClassifier(n_jobs=1, random_state=0),
    "LightGBM": LGBMClassifier(n_jobs=1, verbose=-1, random_state=0),
}
OURS, THRESHOLD, PLATT = "belieftrees", "own threshold", "Platt"

# Keeps log-odds finite. Of 0.005, 0.001 and 0.000001, these served Platt's method best.
CLIPS = {"forest": 0.005, "XGBoost": 1e-6, "LightGBM": 1e-6}


def platt(name: str, model: object, X: np.ndarray, y: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Fit a logistic curve to the log-odds of rows that are out of bag, or else out of fold."""
    if name == "forest":
        unseen = model.oob_decision_function_
    else:
        folds = StratifiedKFold(5, shuffle=True, random_state=0)
        unseen = cross_val_predict(clone(model), X, y, cv=folds, method="predict_proba")
    before, after = (
        logit(np.clip(p.astype(float), CLIPS[name], 1 - CLIPS[name]))[:, None]
        for p in (unseen[:, 1], own)
    )
    return LogisticRegression(C=1e6).fit(before, y).predict_proba(after)[:, 1]


def score_fold(name: str, data_set: str, X: np.ndarray, y: np.ndarray, fold: tuple) -> list[dict]:
    train, test = fold
    clf = CautiousForestClassifier(MODELS[name], random_state=0).fit(X[train], y[train])
    masses, own = clf.predict_mass(X[test]), clf.estimator_.predict_proba(X[test])[:, 1]
    rivals = {THRESHOLD: own, PLATT: platt(name, clf.estimator_, X[train], y[train], own)}
    records = []
    for miss in MISSES:
        acts = bt.Acts.from_costs({"refer": {0: 1, 1: 1}, "pass": {0: 0, 1: miss}})
        chosen = bt.decision.choose(masses, acts, "maximin").best
        costs = {OURS: len(test) * bt.metrics.mean_cost(y[test], chosen, acts)} | {
            rival: np.where(p * miss > 1, 1, miss * y[test]).sum() for rival, p in rivals.items()
        }
        totals = {
            "rows": len(test),
            "rare": y[test].sum(),
            "expected": masses.pignistic()[:, 1].sum(),
        }
        records.append({"model": name, "set": data_set, "miss": miss} | costs | totals)
    return records


def table(title: str, shares: pd.DataFrame) -> Table:
    rows = shares.map("{:.3f}".format)
    return Table([title, *rows.columns], rows.itertuples())


def run(data: Path) -> Iterator[Table]:
    tasks = []
    for data_set in SETS:
        rows = pd.read_csv(data / "rare" / f"{data_set}.csv")
        X = pd.get_dummies(rows.iloc[:, :-1]).to_numpy(float)
        y = (rows.iloc[:, -1] == "positive").to_numpy(int)
        for fold in RepeatedStratifiedKFold(n_repeats=REPEATS, random_state=0).split(X, y):
            tasks += [delayed(score_fold)(name, data_set, X, y, fold) for name in MODELS]
    results = tqdm(Parallel(-1, return_as="generator")(tasks), "folds", len(tasks), disable=None)
    records = pd.DataFrame([record for fold in results for record in fold])
    totals = records.groupby(["model", "set", "miss"], sort=False).sum()
    constant = np.minimum(totals["rows"], totals["rare"] * totals.index.get_level_values("miss"))
    shares = totals[[OURS, THRESHOLD, PLATT]].div(constant, axis=0)
    for level in ("model", "miss", "set"):
        means = shares.groupby(level, sort=False).mean()
        yield table(f"cost, by {level}", pd.concat([means, shares.mean().to_frame("mean").T]))
    ratios = (totals["expected"] / totals["rare"]).groupby(["set", "model"], sort=False).mean()
    yield table("mean probability / share of the rows", ratios.unstack(sort=False))
