"""The user's own columns, of any type, as numbers and category codes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from belieftrees._utils import Bools, Ints, as_pandas, is_data_frame
from belieftrees_adapters._models.base import Model

MISSING, UNSEEN = -1, -2

# The step of a ColumnTransformer under which `belieftrees fit` passes dates on as numbers.
DATES_STEP = "dates as days"

_MOST_CATEGORIES = 2000

# Up to this many columns, sparse rows are made dense, and a Pipeline is probed for what it uses.
NARROW = 128
_PROBE_ROWS = 50

# Squares of larger values would overflow.
_LARGEST = 1e150


class Cells(NamedTuple):
    """Rows as `numbers`, dense or sparse with NaN where missing, and the `codes` of categories."""

    numbers: Any
    codes: Ints

    def select(self, rows: Any) -> "Cells":
        return Cells(self.numbers[rows], self.codes[rows])


@dataclass(frozen=True)
class Columns:
    """Which of the user's columns bear on a prediction, and how each is read.

    Attributes:
        names: The labels of all the columns, if they came in a data frame.
        numeric: The positions of the columns of numbers.
        categorical: The positions of the columns of categories.
        categories: For each of those, its categories in training, the most frequent first.
        is_transformed: Whether the columns are those after the Pipeline, since its input is no
            table, as with a list of texts.
        is_sparse: Whether the numbers are kept sparse.
    """

    names: list[Any] | None
    numeric: list[int]
    categorical: list[int]
    categories: list[list[Any]]
    is_transformed: bool
    is_sparse: bool

    @classmethod
    def of(cls, model: Model, X: Any) -> "Columns":
        table = _as_table(X)
        if is_transformed := table is None:
            table = _as_table(model.inputs(X))
        if table is None:
            raise ValueError(
                "novelty_rate needs rows of columns; put the step that makes them, such as a "
                "vectorizer, in a Pipeline before the classifier"
            )
        if not is_data_frame(table):
            return cls(None, list(range(table.shape[1])), [], [], is_transformed, True)
        has_steps = bool(model.transformers) and not is_transformed
        used = [at for at, kind in enumerate(table.dtypes) if kind.kind not in "mM"]
        if has_steps and (days := _dates_as_days(model.transformers[0])):
            used = [at for at in used if table.columns[at] not in days]
        if has_steps and len(used) <= NARROW:
            used = _columns_in_use(model, X, table, used) or used
        if not used:
            raise ValueError("novelty_rate needs a column of numbers or categories, not only dates")
        encoded = [set(names) for step in model.transformers for names in _encoded_by(step)]
        declared = () if has_steps else model.categorical_columns
        categorical = [at for at in used if at in declared or _is_categorical(table, at, encoded)]
        counts = [table.iloc[:, at].astype(object).value_counts() for at in categorical]
        return cls(
            names=list(table.columns) if is_data_frame(as_pandas(X)) else None,
            numeric=sorted(set(used).difference(categorical)),
            categorical=categorical,
            categories=[count.index[:_MOST_CATEGORIES].tolist() for count in counts],
            is_transformed=is_transformed,
            is_sparse=False,
        )

    @property
    def labels(self) -> list[Any]:
        """The names or positions of the numeric columns, and then of the categorical ones."""
        return [self.names[at] if self.names else at for at in self.numeric + self.categorical]

    def read(self, model: Model, X: Any) -> Cells:
        X = model.inputs(X) if self.is_transformed else X
        if self.is_sparse:
            numbers = csr_array(X if hasattr(X, "tocsr") else np.asarray(X), dtype=np.float64)
            data = numbers.data.clip(-_LARGEST, _LARGEST)
            numbers = csr_array((data, numbers.indices, numbers.indptr), numbers.shape)
            return Cells(numbers, np.empty((numbers.shape[0], 0), np.intp))
        table = _as_table(X.toarray() if hasattr(X, "toarray") else X)
        places = self._places(table)
        numeric = table.iloc[:, places[: len(self.numeric)]]
        numbers = numeric.to_numpy(np.float64, na_value=np.nan).clip(-_LARGEST, _LARGEST)
        return Cells(numbers, self._codes(table))

    def _places(self, table: Any) -> list[int]:
        """A Pipeline may pick its columns by name, from a table in any order."""
        if self.names and list(table.columns) != self.names and set(self.labels) <= set(table):
            return list(table.columns.get_indexer(self.labels))
        return self.numeric + self.categorical

    def _codes(self, table: Any) -> Ints:
        codes = np.empty((len(table), len(self.categorical)), np.intp)
        places = self._places(table)[len(self.numeric) :]
        for column, (place, known) in enumerate(zip(places, self.categories, strict=True)):
            own, values = pd.factorize(table.iloc[:, place])
            # Unlike an Index, a dict takes True for 1, as the encoders do.
            code_of = {category: code for code, category in enumerate(known)}
            found = [code_of.get(value, UNSEEN) for value in values.tolist()]
            codes[:, column] = np.array([*found, MISSING])[own]
        return codes

    def mended(self, X: Any, typical: Any, is_odd: Bools) -> Any:
        """Return X with a `typical` value, one per column of `labels`, in each odd cell."""
        table = _as_table(X).copy()
        for column, place in enumerate(self._places(table)):
            if is_odd[:, column].any():
                values = table.iloc[:, place]
                if values.dtype == "category" and column >= len(self.numeric):
                    known = {*values.cat.categories, *self.categories[column - len(self.numeric)]}
                    values = values.cat.add_categories(
                        list(known.difference(values.cat.categories))
                    )
                table.isetitem(place, values.mask(is_odd[:, column], typical[column]))
        return _like(X, table)


def _as_table(X: Any) -> Any:
    """Return a DataFrame, wide sparse rows as they are, or None for input that is no table."""
    X = as_pandas(X)
    if hasattr(X, "tocsr"):
        return X if X.shape[1] > NARROW else pd.DataFrame(X.toarray())
    if is_data_frame(X):
        return X
    array = X if isinstance(X, np.ndarray) else np.array(X, object)
    return pd.DataFrame(array, copy=False) if array.ndim == 2 else None


def _like(X: Any, table: Any) -> Any:
    """Return a DataFrame as the kind of table that X is."""
    if hasattr(X, "tocsr"):
        return csr_array(table.to_numpy())
    if is_data_frame(X) or not hasattr(X, "columns"):
        return table if is_data_frame(X) else table.to_numpy()
    import narwhals.stable.v2 as narwhals
    import pyarrow

    columns = pyarrow.Table.from_pandas(table, preserve_index=False)
    return narwhals.from_arrow(columns, backend=narwhals.get_native_namespace(X)).to_native()


def _is_categorical(table: Any, place: int, encoded: Sequence[set[Any]]) -> bool:
    """Numbers are categories too, if they are those that some encoder was fitted on."""
    column = table.iloc[:, place]
    if column.dtype.kind not in "biuf":
        numbers = "integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"
        if column.dtype == "category" or pd.api.types.infer_dtype(column) not in numbers:
            return True
    values = set(column.dropna().unique()) if encoded else set()
    return any(values <= known and 2 * len(values) > len(known) for known in encoded)


def _dates_as_days(step: Any) -> list[Any]:
    parts = getattr(step, "transformers_", ())
    return next((titles for name, _, titles in parts if name == DATES_STEP), [])


def _encoded_by(step: Any) -> Iterator[Any]:
    """Yield the categories of every encoder within a fitted transformer."""
    yield from getattr(step, "categories_", ())
    for group in ("transformers_", "steps", "transformer_list"):
        for _, inner, *_ in getattr(step, group, ()):
            yield from _encoded_by(inner)


def _columns_in_use(model: Model, X: Any, table: Any, candidates: list[int]) -> list[int]:
    """Keep the columns whose change comes through the Pipeline. It may drop an identifier."""

    def output(rows: Any) -> Any:
        found = model.inputs(_like(X, rows))
        return pd.DataFrame(found.toarray() if hasattr(found, "toarray") else found)

    def is_used(place: int) -> bool:
        changed, column = sample.copy(), sample.iloc[:, place]
        if column.nunique(dropna=False) > 1:
            changed.isetitem(place, column.iloc[np.roll(np.arange(len(column)), 1)].array)
        else:
            changed.isetitem(place, column.fillna(0) + 1 if column.dtype.kind in "iuf" else "?")
        try:
            return not output(changed).equals(unchanged)
        except (TypeError, ValueError):  # Some step has read the value, and refuses it.
            return True

    sample = table.iloc[np.random.default_rng(0).permutation(len(table))[:_PROBE_ROWS]]
    unchanged = output(sample)
    return list(filter(is_used, candidates))
