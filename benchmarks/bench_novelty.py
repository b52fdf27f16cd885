"""`novelty_rate` beside other detectors of strange rows, and what it costs."""

import pickle
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from mapie.classification import SplitConformalClassifier
from scipy.spatial.distance import cdist
from sklearn.covariance import ledoit_wolf
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

import belieftrees as bt
from belieftrees._utils import progress
from belieftrees.adapters import CautiousForestClassifier as Cautious
from belieftrees.tables import Table
from benchmarks.harness import Ratio, compare, load_data, seconds
from benchmarks.protocol import CONFIRMATION_SETS, DEVELOPMENT_SETS

MOST_ROWS, TRAINING_SHARE, SEEDS, CLASSES_LEFT_OUT, FEWEST_IN_CLASS = 1200, 0.7, range(3), 2, 10
RATE, RATES = 0.01, (0.01, 0.05)
SEEDS_FOR_RARE_EVENTS = range(20)
TASKS = ("new class", "shuffled", "moved")
OURS = "familiarity"

Score = Callable[[np.ndarray], np.ndarray]


def leaf_boxes(forest: RandomForestClassifier, X: np.ndarray, scale: np.ndarray) -> Score:
    leaves, boxes = forest.apply(X), []
    for tree, own in zip(forest.estimators_, leaves.T, strict=True):
        low, high = (np.full((tree.tree_.node_count, X.shape[1]), end) for end in (np.inf, -np.inf))
        np.minimum.at(low, own, X)
        np.maximum.at(high, own, X)
        boxes.append((low, high))
    return lambda rows: sum(
        np.linalg.norm((np.clip(rows, low[own], high[own]) - rows) / scale, axis=1)
        for (low, high), own in zip(boxes, forest.apply(rows).T, strict=True)
    )


def class_neighbours(
    forest: RandomForestClassifier, X: np.ndarray, y: np.ndarray, scale: np.ndarray
) -> Score:
    deviations = X / scale - pd.DataFrame(X / scale).groupby(y).transform("mean").to_numpy()
    variances, directions = np.linalg.eigh(ledoit_wolf(deviations, assume_centered=True)[0])
    whiten = directions / np.sqrt(np.maximum(variances, 1e-9)) / scale[:, None]

    def score(rows: np.ndarray) -> np.ndarray:
        distances = cdist(rows @ whiten, X @ whiten)
        distances[forest.predict(rows)[:, None] != y] = np.nan
        return np.nanmean(np.sort(distances, axis=1)[:, :3], axis=1)

    return score


def detectors(X: np.ndarray, y: np.ndarray, rate: float) -> tuple[Cautious, dict[str, Score]]:
    forest, scale = RandomForestClassifier(random_state=0).fit(X, y), X.std(axis=0)
    scale[scale == 0] = 1
    ours = Cautious.from_trained(forest, X, y, rule="auto", novelty_rate=rate)
    boosted = Cautious(XGBClassifier(n_estimators=10), rule="ndc", novelty_rate=rate).fit(X, y)
    plain, isolation = Cautious.from_trained(forest), IsolationForest(random_state=0).fit(X)
    return ours, {
        "the mass on the frame, without it": lambda rows: plain.predict_mass(rows).mass(
            plain.classes_
        ),
        "1 - the top probability": lambda rows: -forest.predict_proba(rows).max(axis=1),
        "IsolationForest": lambda rows: -isolation.score_samples(rows),
        "5 neighbours, standardised": lambda rows: np.sort(cdist(rows / scale, X / scale))[
            :, :5
        ].mean(axis=1),
        "the boxes of the leaves": leaf_boxes(forest, X, scale),
        "3 neighbours of the predicted class, whitened": class_neighbours(forest, X, y, scale),
        OURS: lambda rows: -ours.familiarity(rows),
        f"{OURS}, with XGBoost": lambda rows: -boosted.familiarity(rows),
    }


def aurocs(scores: dict[str, Score], ordinary: np.ndarray, strange: dict) -> Iterator[tuple]:
    for name, score in scores.items():
        usual = score(ordinary)
        for task, rows in strange.items():
            is_strange = np.repeat([0, 1], [len(ordinary), len(rows)])
            yield name, task, roc_auc_score(is_strange, np.append(usual, score(rows)))


def mapie_sets(X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> bt.SetArray:
    n_kept = int(0.8 * len(y))
    forest = RandomForestClassifier(random_state=0).fit(X[:n_kept], y[:n_kept])
    held = n_kept + np.flatnonzero(np.isin(y[n_kept:], forest.classes_))
    mapie = SplitConformalClassifier(forest, confidence_level=0.9, prefit=True)
    return bt.SetArray(
        mapie.conformalize(X[held], y[held]).predict_set(rows)[1][..., 0], forest.classes_
    )


def split(n_rows: int, rng: np.random.Generator) -> list[np.ndarray]:
    chosen = rng.permutation(n_rows)[:MOST_ROWS]
    return np.split(chosen, [int(TRAINING_SHARE * len(chosen))])


def false_alarms(X: np.ndarray, y: np.ndarray, seed: int) -> Iterator[tuple[str, str, float]]:
    """Familiarity does not look at the model, so the cheapest will do."""
    train, test = split(len(y), np.random.default_rng(seed))
    ours = Cautious(DummyClassifier(), rule="ndc", novelty_rate=RATE).fit(X[train], y[train])
    familiarity = ours.familiarity(X[test])
    yield from ((OURS, f"flagged at {rate}", np.mean(familiarity <= rate)) for rate in RATES)


def trial(X: np.ndarray, y: np.ndarray, seed: int) -> Iterator[tuple[str, str, float]]:
    """Yield a method, a measure and its value, for one split of one data set."""
    rng = np.random.default_rng(seed)
    chosen = np.concatenate(parts := split(len(y), rng))
    train, test = parts
    deviations, moved = X[train].std(axis=0), X[test].copy()
    columns = rng.choice(np.flatnonzero(deviations), len(test))
    moved[np.arange(len(test)), columns] += 4 * deviations[columns] * rng.choice([-1, 1], len(test))
    ours, scores = detectors(X[train], y[train], RATE)
    yield from aurocs(scores, X[test], {"shuffled": rng.permuted(X[test], axis=0), "moved": moved})

    classes, sizes = np.unique(y[chosen], return_counts=True)
    for label in rng.permutation(classes[sizes >= FEWEST_IN_CLASS])[:CLASSES_LEFT_OUT]:
        known = train[y[train] != label]
        strange = {"new class": X[chosen[y[chosen] == label]]}
        # Too few rows may be left for the lower rate, and the AUROC does not depend on the rate.
        _, scores = detectors(X[known], y[known], max(RATES))
        yield from aurocs(scores, X[test[y[test] != label]], strange)

    blamed = [ours.explain(row).strange_columns[0] for row in moved[:30]]
    yield OURS, "names the moved column", np.mean(blamed == columns[:30])

    # One row in five has a column in other units, ten times larger.
    mixed, wrong = X[test].copy(), np.arange(0, len(test), 5)
    mixed[wrong, rng.choice(np.flatnonzero(deviations), len(wrong))] *= 10
    wrap = partial(Cautious.from_trained, ours.estimator_, X[train], y[train])
    methods = {
        "auto": wrap(rule="auto").predict_set,
        "auto, with novelty_rate": ours.predict_set,
        "conformal": wrap(rule="conformal").predict_set,
        "conformal, with novelty_rate": wrap(rule="conformal", novelty_rate=RATE).predict_set,
        "MAPIE, split": partial(mapie_sets, X[train], y[train]),
    }
    for name, predict in methods.items():
        sets = predict(np.vstack([X[test], mixed]))
        for kind, part in [("ordinary", sets[: len(test)]), ("mixed", sets[len(test) :])]:
            report = bt.metrics.report(y[test], part)
            yield from (
                (name, f"{kind}, {metric}", report[metric]) for metric in ("u65", "coverage")
            )


def quality(data: Path) -> Iterator[Table]:
    names = DEVELOPMENT_SETS + CONFIRMATION_SETS
    with warnings.catch_warnings(action="ignore"):
        lines = [
            (name, *line)
            for name in progress(names, "data sets")
            for measure, seeds in [(trial, SEEDS), (false_alarms, SEEDS_FOR_RARE_EVENTS)]
            for seed in seeds
            for line in measure(*load_data(data, name), seed)
        ]
    found = pd.DataFrame(lines, columns=["set", "method", "measure", "value"])
    by_set = found.pivot_table("value", ["set", "method"], "measure", sort=False)

    def table(title: str, means: pd.DataFrame) -> Table:
        rows = means.dropna().map("{:.4f}".format)
        return Table([title, *rows.columns], rows.itertuples())

    def means(sets: tuple[str, ...]) -> pd.DataFrame:
        return by_set.loc[list(sets)].groupby("method", sort=False).mean()

    for title, sets in [
        ("15", names),
        ("8 development", DEVELOPMENT_SETS),
        ("7 confirmation", CONFIRMATION_SETS),
    ]:
        yield table(f"AUROC, {title} sets", means(sets)[list(TASKS)])
    yield table("method", means(names).filter(regex="ordinary|mixed"))
    ours, rivals = (
        by_set.xs(OURS, level="method"),
        by_set[list(TASKS)].query(f"~method.str.startswith('{OURS}')"),
    )
    leads = (ours[list(TASKS)] - rivals.groupby("set").max()).add_suffix(", lead")
    per_set = leads.join(ours.filter(regex="flagged|names"))
    yield table("set", pd.concat([per_set, per_set.mean().to_frame("mean").T]))


def growth() -> Table:
    X, y = make_classification(1_020_000, 16, n_informative=10, n_classes=5, random_state=0)
    forest, rows = RandomForestClassifier(5, max_depth=5, random_state=0), []
    for size in (1000, 10_000, 100_000, 1_000_000):
        forest.fit(X[:size], y[:size])
        plain, ours = (
            Cautious.from_trained(forest, X[:size], y[:size], rule="cdm_ave", novelty_rate=rate)
            for rate in (None, RATE)
        )
        flagged = np.mean(ours.familiarity(X[-20_000:]) <= RATE)
        micros = min(seconds(partial(ours.familiarity, X[-20_000:])) for _ in range(3)) / 0.02
        megabytes = (len(pickle.dumps(ours)) - len(pickle.dumps(plain))) / 1e6
        rows.append([f"{size:,}", f"{micros:.1f}", f"{megabytes:.2f}", f"{flagged:.3f}"])
    return Table(["training rows", "µs a row", "MB added to a pickle", f"flagged at {RATE}"], rows)


def speed(data: Path) -> Ratio:
    X, y = load_data(data, "letter")
    forest = RandomForestClassifier(random_state=0).fit(X[:16_000], y[:16_000])
    clf = Cautious.from_trained(forest, X[:16_000], y[:16_000], rule="cdm_ave", novelty_rate=RATE)
    peers = {"predict_proba": partial(forest.predict_proba, X[16_000:])}
    return compare(
        "predict_set, letter, 4,000 new rows", partial(clf.predict_set, X[16_000:]), peers, 2
    )


def run(data: Path) -> Iterator[Ratio | Table]:
    yield speed(data)
    yield growth()
    yield from quality(data)
