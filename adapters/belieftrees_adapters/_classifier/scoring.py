"""What it takes to score a file: the columns that a classifier reads, and its answers at once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from belieftrees import MassArray
from belieftrees_adapters._classifier.estimator import CautiousForestClassifier
from belieftrees_adapters._classifier.table import as_table, table_columns
from belieftrees_adapters._rules.base import Rule


class Inputs(NamedTuple):
    """What a fitted classifier shows of the columns that it takes, each known by its position.

    Attributes:
        categories: Those of training, for each column that is known to hold categories.
        dropped: The columns that a Pipeline does not use.
        has_steps: Whether there is a Pipeline, which may take text in any other column too.
        complete: The columns that varied in training, and had no gap.
    """

    categories: dict[int, list[Any]]
    dropped: set[int]
    has_steps: bool
    complete: Sequence[int]


def inputs_of(clf: CautiousForestClassifier) -> Inputs:
    model, complete = clf._fitted.model, clf._fitted.complete_columns
    if not model.transformers:
        unknown: dict[int, list[Any]] = {at: [] for at in model.categorical_columns}
        return Inputs(unknown | model.schema.categories, set(), False, complete)
    positions = np.arange(getattr(clf, "n_features_in_", 0))
    first = model.transformers[0]
    if not isinstance(first, ColumnTransformer):
        return Inputs(_categories(model.transformers, positions.tolist()), set(), True, complete)
    named = pd.Series(positions, getattr(first, "feature_names_in_", None))
    categories: dict[int, list[Any]] = {}
    dropped = set(positions.tolist())
    for _, step, chosen in first.transformers_:
        ends = [chosen.start, chosen.stop] if isinstance(chosen, slice) else np.ravel(chosen)
        by_name = any(isinstance(end, str) for end in ends)
        own = np.ravel((named.loc if by_name else named.iloc)[chosen]).tolist()
        if step != "drop":
            dropped -= set(own)
            categories |= _categories([step], own)
    return Inputs(categories, dropped, True, complete)


def _categories(steps: Sequence[Any], positions: list[int]) -> dict[int, list[Any]]:
    """Find an encoder that sees these columns as they come, but for their gaps."""
    step, *later = steps
    if isinstance(step, Pipeline):
        return _categories([*step.named_steps.values(), *later], positions)
    if isinstance(step, SimpleImputer) and later:
        return _categories(later, positions)
    if len(known := getattr(step, "categories_", ())) != len(positions):
        return {}
    return {at: own[~pd.isna(own)].tolist() for at, own in zip(positions, known, strict=True)}


class Scored(NamedTuple):
    """What `predict_table` and `predict_mass` give, and the masses before any discounting."""

    table: pd.DataFrame
    masses: MassArray
    undiscounted: MassArray | None


def score_rows(clf: CautiousForestClassifier, X: Any) -> Scored:
    """Route the rows once. Without a `novelty_rate`, `undiscounted` is None."""
    parts = clf._over_chunks(X, lambda *on: (table_columns(*on), Rule.discounted(*on), on[1]))
    columns, masses, plain = zip(*parts, strict=True)
    undiscounted = None if clf.novelty_rate is None else MassArray.concatenate(plain)
    return Scored(as_table(list(columns), None), MassArray.concatenate(masses), undiscounted)
