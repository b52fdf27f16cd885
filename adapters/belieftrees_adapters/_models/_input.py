"""Checks on the input of XGBoost and LightGBM, which themselves accept too much."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from belieftrees._types import Floats
from belieftrees.frame import list_labels
from belieftrees_adapters._ensemble import Rows


def is_data_frame(X: Any) -> bool:
    return hasattr(X, "iloc") and X.ndim == 2


def category_columns(X: Any) -> list[int]:
    return [place for place, dtype in enumerate(X.dtypes) if dtype.name == "category"]


def as_array(X: Any, codes: Mapping[int, Floats], dtype: Any) -> Rows:
    """Convert a DataFrame, with `codes` in place of the columns at those positions."""
    if codes:
        X = X.copy(deep=False)
        for place, column in codes.items():
            X.isetitem(place, column)
    if others := [name for name, kind in X.dtypes.items() if kind.kind not in "biufO"]:
        raise TypeError(f"the columns {list_labels(others)} must hold numbers or categories")
    return X.to_numpy(dtype, na_value=np.nan)


def as_matrix(X: Any, dtype: Any) -> Rows:
    """Return an array or a CSR matrix. NaN and infinity pass, as they do in both libraries."""
    return check_array(X, accept_sparse="csr", dtype=dtype, ensure_all_finite=False)


def check_shape(rows: Rows, n_features: int) -> None:
    """XGBoost reads absent columns as missing, and surplus ones can kill the process."""
    if rows.shape[1] != n_features:
        raise ValueError(
            f"X has {rows.shape[1]} features, but the model is expecting {n_features} features "
            "as input"
        )
    if not rows.shape[0]:
        raise ValueError("X has no rows")


def check_names(given: Sequence[str], expected: Sequence[str]) -> None:
    if list(given) != list(expected):
        raise ValueError(
            f"the feature names of X, {list_labels(given)}, must be those that the model was "
            f"trained on, in the same order: {list_labels(expected)}"
        )
