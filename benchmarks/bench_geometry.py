"""Epsilon beside SciPy's `cKDTree`, one tree per class, for a random 10% subset."""

import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from belieftrees.geometry import epsilon, representativeness, select_subset
from belieftrees.tables import Table
from benchmarks.harness import Ratio, compare, load_data


def with_subset(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    rows = np.sort(np.random.default_rng(1).choice(len(X), len(X) // 10, replace=False))
    return X, y, X[rows], y[rows]


def uniform(n_rows: int, width: int, n_classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    return rng.random((n_rows, width)), rng.integers(n_classes, size=n_rows)


def in_order(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.lexsort([X[:, 0], y])
    return X[order], y[order]


def by_tree(X: np.ndarray, y: np.ndarray, X_sub: np.ndarray, y_sub: np.ndarray) -> float:
    return max(
        cKDTree(X_sub[y_sub == label]).query(X[y == label], p=np.inf)[0].max()
        for label in np.unique(y)
    )


def race(
    task: str,
    data: tuple[np.ndarray, np.ndarray],
    target: float | None = None,
    measure: Callable[..., float] = epsilon,
) -> Ratio:
    arguments, answers = with_subset(*data), set()
    n_rows, width = data[0].shape
    ratio = compare(
        f"{task}, {n_rows:,} x {width}",
        lambda: answers.add(measure(*arguments)),
        {"cKDTree": lambda: answers.add(by_tree(*arguments))},
        target,
        rounds=1 if width > 20 else 3,  # There one turn of the peer takes seconds.
    )
    assert len(answers) == 1, answers
    return ratio


def memory() -> Table:
    """Trace what is allocated beside the data. The kernels' own buffers are a leaf in size."""
    X, y, X_sub, y_sub = with_subset(*uniform(1_000_000, 23))
    calls = {
        "epsilon": lambda: epsilon(X, y, X_sub, y_sub),
        "epsilon, scaled": lambda: epsilon(X, y, X_sub, y_sub, scale="standard"),
        "select_subset, 100 rows": lambda: select_subset(X, y, size=100),
    }
    select_subset(X[:9], y[:9], size=4)  # Loads the kernels.
    lines = []
    for name, call in calls.items():
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        lines.append((name, round(X.nbytes / 1e6), round(peak / 1e6), 1 + peak / X.nbytes))
    return Table(["1,000,000 x 23", "data, MB", "further peak, MB", "total / data"], lines)


def run(data: Path) -> Iterator[Ratio | Table]:
    wide, narrow = uniform(80_407, 23), uniform(300_000, 2)
    yield race("epsilon, uniform", wide, 1 / 30)
    yield race("epsilon, sorted", in_order(*wide), 1 / 30)
    yield race("epsilon, uniform", narrow, 1.1)
    yield race("epsilon, sorted", in_order(*narrow), 1.1)
    yield race("epsilon, uniform", uniform(100_000, 5))
    yield race("epsilon, uniform", uniform(80_000, 10))
    X, y = uniform(50_000, 6, n_classes=200)
    yield race("epsilon, 200 classes", (X, y))
    yield race("epsilon, integers 0 to 2", (np.floor(3 * X), y % 2))
    yield race("epsilon, letter", load_data(data, "letter"))
    for shape in wide, narrow:
        yield race("representativeness", shape, measure=lambda *a: representativeness(*a).epsilon)
    yield memory()
