"""Rows as users bring them, checked and then read a block at a time, never copied."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from belieftrees._utils import Floats, Ints, Label, as_count, as_pandas, check_same_order, chunks
from belieftrees.errors import spell
from belieftrees.geometry._columns import Column

# A block of this many floats stays in the processor's cache.
_BLOCK_CELLS = 2**16


@dataclass(frozen=True)
class Features:
    """A table as numbers. They are finite, but for NaN where a mixed table has no value.

    Attributes:
        parts: Matrices that lie side by side, in the user's own memory and types.
        names: The columns of a DataFrame, or None for an array.
        magnitude: The largest absolute value, unless the table is mixed.
        columns: For a mixed table, how each column was read.
    """

    parts: Sequence[NDArray[Any]]
    names: tuple[Label, ...] | None
    magnitude: float
    columns: Sequence[Column] = ()

    @classmethod
    def checked(cls, X: Any, what: str) -> Self:
        import pandas as pd

        X = as_pandas(X)
        names = tuple(X.columns) if hasattr(X, "columns") else None
        if isinstance(X, pd.DataFrame):
            _check_shape(X.shape, what)
            parts = [_column(column, f"column {name!r} of {what}") for name, column in X.items()]
        else:
            parts = [_numbers(_matrix(X, what), what)]
        ends = [float(end) for part in parts for end in (part.min(), part.max())]
        features = cls(parts, names, max(map(abs, ends)))
        if not all(map(math.isfinite, ends)):
            features._refuse_first_gap(what)
        return features

    @classmethod
    def mixed(cls, X: Any, what: str) -> Self:
        """Read numbers, times, categories and missing values."""
        import pandas as pd

        X = as_pandas(X)
        names = tuple(X.columns) if isinstance(X, pd.DataFrame) else None
        if not isinstance(X, pd.DataFrame):
            if np.ma.is_masked(X):
                X = np.where(X.mask, None, X.data)
            matrix = _matrix(X, what)
            # NumPy turns a list of numbers and text into text alone.
            X = pd.DataFrame(
                np.array(X, object) if matrix.dtype.kind in "SU" else matrix, copy=False
            )
        _check_shape(X.shape, what)
        columns = [Column.read(series, f"column {name!r} of {what}") for name, series in X.items()]
        features = cls.of_columns(columns, names)
        if any(np.isinf(column.values).any() for column in columns):
            features._refuse_first_gap(what)
        return features

    @classmethod
    def of_columns(cls, columns: Sequence[Column], names: tuple[Label, ...] | None) -> Self:
        return cls([column.values[:, None] for column in columns], names, 1.0, columns)

    def __len__(self) -> int:
        return len(self.parts[0])

    @property
    def width(self) -> int:
        return sum(part.shape[1] for part in self.parts)

    def read(self, rows: slice | Ints = slice(None)) -> Floats:
        """Return a new C-ordered float64 matrix."""
        pieces = [part[rows] for part in self.parts]
        return np.concatenate(pieces, axis=1, out=np.empty((len(pieces[0]), self.width)))

    def blocks(self, max_rows: int = _BLOCK_CELLS) -> Iterator[slice]:
        return chunks(len(self), min(max_rows, max(256, _BLOCK_CELLS // self.width)))

    def name_of(self, column: int) -> Label:
        return column if self.names is None else self.names[column]

    def aligned_to(self, full: "Features", what: str) -> Self:
        """Read another table in the full set's columns: by name if both have names."""
        order = self._order_of(full, what)
        if self.columns:
            columns = [
                self.columns[at].read_like(model, f"column {self.name_of(at)!r} of {what}")
                for at, model in zip(order, full.columns, strict=True)
            ]
            return self.of_columns(columns, full.names)
        if order == list(range(self.width)):
            return self
        parts = [column[:, None] for part in self.parts for column in part.T]
        return replace(self, parts=[parts[at] for at in order], names=full.names)

    def _order_of(self, full: "Features", what: str) -> list[int]:
        if self.names is None or full.names is None or self.names == full.names:
            if self.width != full.width:
                raise ValueError(
                    f"X has {full.width} columns and {what} has {self.width}; "
                    "give both the same features"
                )
            return list(range(self.width))
        absent = [name for name in full.names if name not in self.names]
        surplus = [name for name in self.names if name not in full.names]
        if absent or surplus:
            raise ValueError(
                f"the columns differ: only X has {absent} and only {what} has {surplus}; "
                "give both the same features"
            )
        if not len(set(self.names)) == self.width == full.width:
            raise ValueError("repeated column names cannot be matched; give each its own name")
        return [self.names.index(name) for name in full.names]

    def _refuse_first_gap(self, what: str) -> None:
        for rows in self.blocks():
            block = self.read(rows)
            if len(gaps := np.argwhere(np.isinf(block) if self.columns else ~np.isfinite(block))):
                row, column = gaps[0].tolist()
                place = f"row {rows.start + row}, column {self.name_of(column)!r}"
                if np.isnan(block[row, column]):
                    raise ValueError(f"{what} has NaN in {place}; impute it, or {_use_gower()}")
                raise ValueError(
                    f"{what} has infinity in {place}; distances need finite values, so replace it"
                )


@dataclass(frozen=True)
class Dataset:
    """Features and classes. Row i is of class `classes[codes[i]]`, which is None if unlabelled."""

    features: Features
    codes: Ints
    classes: tuple[Label, ...]

    @classmethod
    def checked(cls, X: Any, y: Any, suffix: str = "", *, mixed: bool = False) -> Self:
        features = (Features.mixed if mixed else Features.checked)(X, f"X{suffix}")
        if y is None:
            return cls.unlabelled(features)
        codes, classes = encode_classes(y, f"y{suffix}")
        check_same_order(X, y)
        if len(codes) != len(features):
            raise ValueError(
                f"X{suffix} has {len(features)} rows and y{suffix} has {len(codes)}; "
                "give one class per row"
            )
        return cls(features, codes, classes)

    @classmethod
    def unlabelled(cls, features: Features) -> Self:
        return cls(features, np.zeros(len(features), np.int64), (None,))

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def is_labelled(self) -> bool:
        return self.classes != (None,)

    @property
    def class_sizes(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.classes))

    def checked_subset(self, X_sub: Any, y_sub: Any) -> "Dataset":
        """Read a subset in this set's columns and codes. Classes of its own get later codes."""
        if self.is_labelled == (y_sub is None):
            raise ValueError("give both y and y_sub, or None for both to ignore the classes")
        subset = Dataset.checked(X_sub, y_sub, "_sub", mixed=bool(self.features.columns))
        if all(isinstance(label, str) for label in self.classes) != all(
            isinstance(label, str) for label in subset.classes
        ) and set(self.classes).isdisjoint(subset.classes):
            raise TypeError(
                f"y has classes like {self.classes[0]!r} and y_sub like {subset.classes[0]!r}; "
                "label both in the same way"
            )
        classes = tuple(dict.fromkeys(self.classes + subset.classes))
        code_of = {label: code for code, label in enumerate(classes)}
        codes = np.array([code_of[label] for label in subset.classes], np.int64)[subset.codes]
        return Dataset(subset.features.aligned_to(self.features, "X_sub"), codes, classes)


def encode_classes(y: Any, what: str) -> tuple[Ints, tuple[Label, ...]]:
    """Return each row's class as a code, and the classes, sorted if they can be."""
    import pandas as pd

    if not isinstance(y, pd.Series):
        # NumPy would turn a list of numbers and text into text alone.
        y = np.asarray(y, dtype=None if hasattr(y, "shape") else object)
        y = y[:, 0] if y.shape[1:] == (1,) else y
        if y.ndim != 1:
            raise ValueError(f"{what} must hold one class per row, not have shape {y.shape}")
    codes, distinct = pd.factorize(y)
    if (codes < 0).any():
        raise ValueError(f"{what} has no class (NaN or None) in row {codes.argmin()}; drop the row")
    labels = [x.item() if isinstance(x, np.generic) else x for x in distinct.tolist()]
    try:
        order = sorted(range(len(labels)), key=labels.__getitem__)
    except TypeError:
        order = list(range(len(labels)))
    return np.argsort(order).astype(np.int64)[codes], tuple(labels[code] for code in order)


def as_generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(as_count(random_state, "random_state", minimum=0))


def _check_shape(shape: tuple[int, ...], what: str) -> None:
    if 0 in shape:
        raise ValueError(f"{what} is empty, with shape {shape}; give at least one row and feature")
    if len(shape) != 2:
        raise ValueError(
            f"{what} must have one row per example and one column per feature, not shape {shape}; "
            "for a single feature use reshape(-1, 1) or to_frame()"
        )


def _matrix(X: Any, what: str) -> NDArray[Any]:
    if hasattr(X, "toarray"):
        raise TypeError(f"{what} is sparse; pass {what}.toarray()")
    if np.ma.is_masked(X):
        raise ValueError(f"{what} has masked values; impute them, or {_use_gower()}")
    try:
        matrix = np.asarray(X)
    except ValueError:
        raise ValueError(f"the rows of {what} differ in length; give each every feature") from None
    if not matrix.shape and matrix.dtype == object:
        raise TypeError(
            f"{what} must be an array or a data frame in memory, not {type(X).__name__}"
        )
    _check_shape(matrix.shape, what)
    return matrix


def _column(column: Any, what: str) -> NDArray[Any]:
    if column.dtype == "category":
        raise TypeError(f"{what} is categorical; drop it, or {_use_gower()}")
    return _numbers(column.to_numpy(), what)[:, None]


def _numbers(values: NDArray[Any], what: str) -> NDArray[Any]:
    import pandas as pd

    if values.dtype.kind in "biuf":
        return values
    if values.dtype.kind == "O":
        values = np.where(pd.isna(values), np.nan, values)
        others = (x for x in values.flat if not isinstance(x, Real | Decimal | np.bool_))
        if (other := next(others, None)) is None:
            return values.astype(np.float64)
        found = f"text such as {other!r}" if isinstance(other, str) else repr(other)
    else:
        found = "text" if values.dtype.kind in "SUT" else f"values of type {values.dtype}"
    raise TypeError(f"{what} holds {found}; drop the feature, or {_use_gower()}")


def _use_gower() -> str:
    return (
        f"pass {spell('metric', repr('gower'))}, which takes categories, dates and missing values"
    )
